"""The registry of report builders, by the type of the result.

A builder is a function from a result to its `Report`::

    @build_report.register
    def build_design_report(result: Design) -> Report: ...

Builders are imported on first use. For a result defined in ``elute.models.pulsed.trainer``, the modules
``elute.report.builders.models`` and ``elute.report.builders.models.pulsed`` are imported, and so on for as long as such
a module exists. A result that is defined outside Elute registers its builder in its own file. A result without a
builder gets a generic report of its table and notes.
"""

from functools import cache, singledispatch
from importlib import import_module
from importlib.util import find_spec

from elute.core.result import Result
from elute.report.document import DEFAULT_SHEET_NAME, Report, Section, Summary
from elute.report.formatting import format_count

BUILDER_PACKAGE = "elute.report.builders"


def build_generic_report(result: Result) -> Report:
    """Return a report that shows the table and the notes of `result`."""
    title = type(result).__name__
    row_count, column_count = result.table.shape
    headline = f"{title} with {format_count(row_count, 'row')} and {format_count(column_count, 'column')}."
    return Report(
        result=result,
        title=title,
        summaries=[Summary(headline=headline)],
        sections=[Section(title="Results", tables=lambda: [result.table], show_in_terminal=True)],
        sheets=lambda: {DEFAULT_SHEET_NAME: result.table},
    )


class _ReportDispatcher:
    """A `functools.singledispatch` function that imports the builders of a result's type before it dispatches."""

    def __init__(self) -> None:
        self._dispatch = singledispatch(build_generic_report)
        self.register = self._dispatch.register

    def __call__(self, result: Result) -> Report:
        """Return the report of `result`, from the builder of its type or of its nearest base class."""
        for result_type in type(result).__mro__:
            _import_builders(result_type.__module__)
        return self._dispatch(result)


build_report = _ReportDispatcher()


@cache
def _import_builders(result_module: str) -> None:
    """Import the builder modules of the results that the module named `result_module` defines."""
    root_package, *module_path = result_module.split(".")
    if root_package != "elute":
        return
    builder_module = BUILDER_PACKAGE
    for name in module_path:
        builder_module += f".{name}"
        module_spec = find_spec(builder_module)
        if module_spec is None:
            return
        import_module(builder_module)
        is_package = module_spec.submodule_search_locations is not None
        if not is_package:
            return
