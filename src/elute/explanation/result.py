"""The result of `elute.explain`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from elute.core.result import Result, add_simulated_column, to_json_compatible
from elute.explanation.attribution import Attribution


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Explanation(Result):
    """The Shapley values of a model's predictions.

    Attributes
    ----------
    table : DataFrame
        One row for each target and formulation: ``base``, each ``<column>_shapley``, and ``prediction``.
    targets : dict of str to Attribution
        For each target, its ``shapley`` values, the ``ranking`` of the columns and the ``stability`` of that ranking.
    row : int
        Index, among the explained formulations, of the one in the waterfall plot.
    source : str
        Name of the explained table.
    is_simulated : bool
        Whether the training data or the explained table are simulated.
    notes : tuple of str
        Assumptions and limits of the explanation.
    """

    targets: Mapping[str, Attribution]
    row: int
    source: str
    is_simulated: bool
    notes: tuple[str, ...]

    @property
    def table(self) -> pd.DataFrame:
        """One row for each target and formulation: ``base``, each ``<column>_shapley``, and their sum."""
        tables = []
        for attribution in self.targets.values():
            table = pd.DataFrame({"id": attribution.names, "target": attribution.target})
            if attribution.time is not None:
                table["at_time"] = attribution.time
            table["base"] = attribution.base
            table = table.join(attribution.shapley.add_suffix("_shapley"))
            tables.append(table.assign(prediction=attribution.predictions))
        return add_simulated_column(pd.concat(tables, ignore_index=True), self.is_simulated)

    def to_dict(self) -> dict[str, Any]:
        """Return the attributions and notes as JSON-compatible values."""
        return to_json_compatible(
            {
                "source": self.source,
                "simulated": self.is_simulated,
                "targets": {name: attribution.to_dict() for name, attribution in self.targets.items()},
                "notes": self.notes,
            }
        )
