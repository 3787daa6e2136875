"""The result of the ultrasound study."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from elute.core.result import Result, add_simulated_column, to_json_compatible
from elute.models.pulsed.runs import PulsedRuns
from elute.protocols.scoring import compute_grouped_scores

SPLIT_TITLES = {"runs": "Held-out runs", "powers": "Held-out powers", "rows": "Random rows"}
# Labels the fits to all runs of a ligand, which predict curves at untested powers and have no scores.
UNTESTED_SPLIT = "untested"
# Linear interpolation in power between the mean training curves.
INTERPOLATION_MODEL = "interpolation"


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class UltrasoundStudy(Result):
    """The result of ``elute.protocol("ultrasound", ...)``.

    Times, powers and release values are in the units of the input columns.

    Attributes
    ----------
    scores : DataFrame
        ``n``, ``mae``, ``mse``, ``rmse``, ``r2``, ``r2_pearson`` and ``a20`` for each ``split`` and ``model``.
    details : DataFrame
        The same metrics for each ``split``, ``ligand``, ``power`` and ``model``.
    statistics : DataFrame
        Descriptive statistics of the times and release values, for each ligand and power.
    predictions : DataFrame
        The ``measured`` and ``predicted`` value of each scored held-out point.
    curves : DataFrame
        Each model's complete predicted curves, at the tested powers and, with the split ``untested``, between them.
    settings : DataFrame
        The selected hyperparameters of each fit.
    runs : PulsedRuns
        The input data, with the detected pulses.
    notes : tuple of str
        Warnings about the data and the run.
    """

    runs: PulsedRuns
    predictions: pd.DataFrame
    curves: pd.DataFrame
    settings: pd.DataFrame
    notes: tuple[str, ...]

    @property
    def is_simulated(self) -> bool:
        """Whether the input data is simulated."""
        return self.runs.traces.is_simulated

    @property
    def table(self) -> pd.DataFrame:
        """`details`, labeled if the data is simulated."""
        return add_simulated_column(self.details, self.is_simulated)

    @property
    def scores(self) -> pd.DataFrame:
        """The metrics, pooled over ligands and powers."""
        return self._compute_metrics(["split", "model"])

    @property
    def details(self) -> pd.DataFrame:
        """The metrics for each ligand and power."""
        return self._compute_metrics(["split", "ligand", "power", "model"])

    @property
    def statistics(self) -> pd.DataFrame:
        """The counts of runs and rows, and statistics of the times (``t_*``) and the release values."""
        traces = self.runs.traces
        ligand_codes = self.runs.dataset.formulation_index
        points = pd.DataFrame({"run": traces.run_index, "time": traces.time, "value": traces.value})
        table = points.groupby([ligand_codes[traces.run_index], self.runs.power[traces.run_index]]).agg(
            runs=("run", "nunique"),
            rows=("run", "size"),
            t_max=("time", "max"),
            t_mean=("time", "mean"),
            t_sd=("time", "std"),
            min=("value", "min"),
            max=("value", "max"),
            mean=("value", "mean"),
            sd=("value", "std"),
        )
        ligand_names = dict(zip(ligand_codes, self.runs.formulation_names, strict=True))
        return table.rename(index=ligand_names, level=0).rename_axis(["ligand", "power"]).reset_index()

    def to_dict(self) -> dict[str, Any]:
        """Return the result as JSON-compatible values."""
        return to_json_compatible(
            {
                "protocol": "ultrasound",
                "source": self.runs.traces.source,
                "simulated": self.is_simulated,
                "scores": self.scores,
                "details": self.details,
                "statistics": self.statistics,
                "settings": self.settings,
                "notes": self.notes,
            }
        )

    def _compute_metrics(self, key_columns: list[str]) -> pd.DataFrame:
        """Compute the study's metrics for each combination of `key_columns` in `predictions`."""
        scores = compute_grouped_scores(self.predictions, key_columns)
        scores["mse"] = scores["rmse"] ** 2
        scores["r2_pearson"] = [
            _compute_squared_correlation(rows) for _, rows in self.predictions.groupby(key_columns, sort=False)
        ]
        return scores[[*key_columns, "n", "mae", "mse", "rmse", "r2", "r2_pearson", "a20"]]


def _compute_squared_correlation(predictions: pd.DataFrame) -> float:
    """Compute the squared Pearson correlation of the measured and predicted values; NaN for constant predictions."""
    if predictions["predicted"].nunique() <= 1:
        return np.nan
    return predictions["measured"].corr(predictions["predicted"]) ** 2
