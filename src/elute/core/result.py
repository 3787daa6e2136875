"""The base class of the results of all commands, and helpers for their tables and JSON."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from elute.core.notes import get_severity

if TYPE_CHECKING:
    from elute.report.renderers.notebook import FigureCollection

SIMULATED_COLUMN = "simulated"


class Result(ABC):
    """Base class of what a command returns.

    A subclass provides the three attributes below, as fields or properties, and `to_dict`. A dataclass must set
    ``repr=False``, or it replaces the summary that ``repr(result)`` returns. The summary, the notebook display and the
    figures come from the result's report; see `elute.report.registry`. The renderer is imported when one of them is
    requested, since it belongs to a higher layer.

    Attributes
    ----------
    table : DataFrame
        The main table, which `out` writes. ``result[column]`` reads one column.
    notes : sequence of str
        Assumptions and limitations of the result, both warnings and minor notes. ``to_dict()["note_severities"]``
        tells them apart.
    is_simulated : bool
        Whether the result is based on simulated data.
    """

    # Declared for type checkers only: a dataclass would take an inherited property as the default of its field.
    if TYPE_CHECKING:

        @property
        def table(self) -> pd.DataFrame: ...

        @property
        def notes(self) -> Sequence[str]: ...

        @property
        def is_simulated(self) -> bool: ...

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """Return the result as JSON-compatible values."""

    def plot(self) -> "FigureCollection":
        """Return the figures of the result's report.

        Returns
        -------
        FigureCollection
            Displays in a notebook. ``figures[0]`` or ``figures[name]`` selects one figure, and
            ``figures.save(directory)`` writes all as SVG and PNG files.
        """
        from elute.report.renderers.notebook import collect_figures

        return collect_figures(self)

    def __getitem__(self, column: str) -> pd.Series:
        return self.table[column]

    def __repr__(self) -> str:
        from elute.report.renderers.notebook import render_text_summary

        return render_text_summary(self)

    def _repr_html_(self) -> str:
        from elute.report.renderers.notebook import render_notebook_html

        return render_notebook_html(self)


def add_simulated_column(table: pd.DataFrame, is_simulated: bool) -> pd.DataFrame:
    """Return a copy of `table`, with a column that labels its rows as simulated if `is_simulated`."""
    return table.assign(**{SIMULATED_COLUMN: "yes"}) if is_simulated else table.copy(deep=False)


def to_json_compatible(value: Any) -> Any:
    """Convert `value` recursively to what strict JSON can hold. A missing or non-finite number becomes None.

    JSON strings have no severity, so a list under the key ``notes`` gets the parallel list ``note_severities``.
    """
    if isinstance(value, Mapping):
        document = {str(key): to_json_compatible(item) for key, item in value.items()}
        if isinstance(document.get("notes"), list):
            document["note_severities"] = [get_severity(note) for note in document["notes"]]
        return document
    if isinstance(value, pd.DataFrame):
        return to_json_compatible(value.to_dict("records"))
    if isinstance(value, np.ndarray | pd.Series | pd.Index):
        return to_json_compatible(value.tolist())
    if isinstance(value, np.generic):
        return to_json_compatible(value.item())
    if isinstance(value, list | tuple):
        return [to_json_compatible(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, str | int):
        return value
    return None if pd.isna(value) else str(value)
