"""The registry of commands, from which the command line and the app derive."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from typing import Any

from elute.commands.options import OptionSpec
from elute.commands.options.introspection import PROGRESS_PARAMETER, extract_description, extract_options


@dataclass(frozen=True, kw_only=True)
class CommandSpec:
    """A command. Its module is imported on first use, so that listing the commands loads no scientific library.

    Attributes
    ----------
    name
        Name of the command and of its public function.
    summary
        One line for the list of commands.
    module_name
        Module of the function. By default, ``elute.commands.<name>``.
    progress_label
        Label of the progress bar, if the function has a ``progress`` parameter.
    output_hint
        Advice that the terminal shows unless one of the outputs that it refers to was requested.
    directory_files
        The main files that the command writes, if its ``out`` is a directory.
    has_result
        Whether the function returns a result to display.
    saves_model
        Whether ``out`` is a model file, and ``scores`` the result's table.
    is_long_running
        Whether the app runs the command in the queue for long jobs.
    """

    name: str
    summary: str
    module_name: str | None = None
    progress_label: str = ""
    output_hint: str = ""
    directory_files: tuple[str, ...] = ()
    has_result: bool = True
    saves_model: bool = False
    is_long_running: bool = False

    def load_function(self) -> Callable[..., Any]:
        """Import and return the public function."""
        module = import_module(self.module_name or f"elute.commands.{self.name}")
        return getattr(module, self.name)

    @cached_property
    def options(self) -> dict[str, OptionSpec]:
        """The options by keyword, in the order of the function's signature."""
        return extract_options(self.load_function())

    @property
    def description(self) -> str:
        """The introduction of the function's docstring."""
        return extract_description(self.load_function())

    def run(self, options: Mapping[str, object], progress: Callable[[int, int], None] | None = None) -> Any:
        """Call the function with `options` as keywords, and with `progress` if it reports progress."""
        function = self.load_function()
        keywords = dict(options)
        if PROGRESS_PARAMETER in inspect.signature(function).parameters:
            keywords[PROGRESS_PARAMETER] = progress
        return function(**keywords)


_TABLES_HINT = "`out='results.xlsx'` writes every table, and `report='report.html'` a page with figures."

_COMMAND_SPECS = (
    CommandSpec(
        name="app",
        summary="Open Elute in your browser. Nothing leaves this computer.",
        module_name="elute.web.server",
        has_result=False,
    ),
    CommandSpec(
        name="demo",
        summary="Train on a simulated study, and write its model and reports.",
        progress_label="Fitting and validating",
        directory_files=("report.html", "forecast.html", "model.elute"),
    ),
    CommandSpec(
        name="inspect", summary="Show how a file is understood, with statistics and plots.", output_hint=_TABLES_HINT
    ),
    CommandSpec(
        name="release",
        summary="Turn readings into cumulative release, or total and free drug into EE and LC.",
        output_hint=_TABLES_HINT,
    ),
    CommandSpec(
        name="fit",
        summary="Fit kinetic laws to every curve, and rank them.",
        progress_label="Fitting",
        output_hint=_TABLES_HINT,
    ),
    CommandSpec(
        name="forecast",
        summary="Forecast the rest of each curve from its early readings, without a model.",
        output_hint="`report='forecast.html'` has the figure, and `out='forecast.xlsx'` every table.",
    ),
    CommandSpec(
        name="compare", summary="Say whether dissolution profiles are similar to a reference.", output_hint=_TABLES_HINT
    ),
    CommandSpec(
        name="trace",
        summary="Turn raw fluorescence into the fraction released, and find the pulses.",
        output_hint="`report='trace.html'` shows what was found; `out='release.csv'` is ready for `elute.train`.",
    ),
    CommandSpec(
        name="train",
        summary="Fit a model, and measure on held-out groups how far to trust it.",
        progress_label="Fitting and validating",
        output_hint="No model was saved; `out='model.elute'` saves it.",
        saves_model=True,
        is_long_running=True,
    ),
    CommandSpec(
        name="predict",
        summary="Predict each row of a table, with an interval.",
        output_hint="`out='predictions.xlsx'` writes the whole table.",
    ),
    CommandSpec(
        name="explain",
        summary="Show which columns drive a model's predictions.",
        output_hint="`report='why.html'` has the plots.",
        is_long_running=True,
    ),
    CommandSpec(
        name="design",
        summary="Find the settings that are most likely to meet your goals.",
        progress_label="Searching",
        output_hint="`report='design.html'` has the maps.",
        is_long_running=True,
    ),
    CommandSpec(
        name="suggest",
        summary="Choose the next runs to make or, without a model, a first batch.",
        progress_label="Searching",
        output_hint="`out='runs.xlsx'` writes the run sheet.",
        is_long_running=True,
    ),
    CommandSpec(
        name="protocol",
        summary="Run a published study's models on your table, beside tests on held-out groups.",
        progress_label="Tuning and validating",
        output_hint="`report='study.html'` has every table and figure.",
        is_long_running=True,
    ),
)
COMMANDS = {command.name: command for command in _COMMAND_SPECS}
