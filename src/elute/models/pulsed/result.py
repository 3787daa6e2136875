"""The result of `elute.train` for pulsed release."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
import pandas as pd

from elute.core.grouping import find_first_rows
from elute.metrics.regression import Scores
from elute.models.distribution import Interval
from elute.models.pulsed.model import PulsedModel
from elute.models.pulsed.runs import PulsedRuns
from elute.models.training.result import Training
from elute.models.training.schemes import ValidationScheme
from elute.models.training.validation import IntervalScores, TargetValidation, compute_gain_p_value

# The columns of the candidate baselines. As for any model, the one with the lower MAE over all folds is reported.
BASELINE_COLUMNS = ("mean", "median")


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class PulsedValidation(TargetValidation):
    """A `TargetValidation` on held-out runs and powers. Its `held_out` table also has the column `power`.

    Attributes
    ----------
    by_power : DataFrame
        A row for each scored point at a held-out power, with the columns `predicted`, `interpolated` and `inside`
        (whether the power lies between the training powers). Empty if all runs have one power.
    powers : DataFrame
        A row for each held-out power, with the `rmse` of the model and the `interpolation_rmse`.
    """

    by_power: pd.DataFrame

    held_out_label: ClassVar[str] = "New run"

    @classmethod
    def from_predictions(cls, runs: PulsedRuns, by_run: pd.DataFrame, by_power: pd.DataFrame, level: float) -> Self:
        """Score the tables of held-out `runs`: `by_run` of all folds, with intervals at `level`, and `by_power`."""
        measured = by_run["measured"].to_numpy()
        group_index = runs.dataset.group_index[by_run["curve"].to_numpy()]
        baseline_kind = min(BASELINE_COLUMNS, key=lambda column: _score_column(by_run, column).mae)
        baseline = by_run[baseline_kind].to_numpy()
        interval = Interval(*by_run[list(Interval._fields)].to_numpy().T)
        half_widths = by_run["constant_half_width"].to_numpy()
        constant_width_interval = Interval(
            predicted=interval.predicted,
            lower=(interval.predicted - half_widths).clip(0, runs.full_scale),
            upper=(interval.predicted + half_widths).clip(0, runs.full_scale),
        )
        scheme_scores = {}
        if len(by_power):
            scheme_scores[ValidationScheme.NEW_POWER] = _score_column(by_power, "predicted")
            scheme_scores[ValidationScheme.NEW_POWER_INTERPOLATION] = _score_column(by_power, "interpolated")
        return cls(
            target=runs.target,
            n_groups=runs.dataset.group_count,
            n_folds=by_run["fold"].nunique(),
            scores=_score_column(by_run, "predicted"),
            baseline=_score_column(by_run, baseline_kind),
            baseline_kind=baseline_kind,
            p_value=compute_gain_p_value(measured, interval.predicted, [baseline], group_index),
            # The model knows the pulses and the power, and the baseline only the time.
            has_descriptors=True,
            scheme_scores=scheme_scores,
            out_of_bounds_fraction=float(1 - by_run["measured"].between(0, runs.full_scale).mean()),
            intervals=IntervalScores.from_intervals(
                measured, group_index, interval=interval, constant_width_interval=constant_width_interval, level=level
            ),
            held_out=by_run.drop(columns=[*BASELINE_COLUMNS, "constant_half_width"]).assign(baseline=baseline),
            by_power=by_power,
        )

    @cached_property
    def powers(self) -> pd.DataFrame:
        """For each held-out power, the RMSE of the model and of interpolation between the neighboring mean curves."""
        if self.by_power.empty:
            return pd.DataFrame()
        return pd.DataFrame(
            [
                {
                    "power": power,
                    "inside": bool(rows["inside"].iloc[0]),
                    "rmse": _score_column(rows, "predicted").rmse,
                    "interpolation_rmse": _score_column(rows, "interpolated").rmse,
                }
                for power, rows in self.by_power.groupby("power")
            ]
        )

    def to_dict(self) -> dict[str, object]:
        """Return the validation as it appears in JSON output."""
        return {**super().to_dict(), "kind": "pulsed curve", "powers": self.powers}


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class PulsedTraining(Training):
    """A `Training` on pulsed release.

    Attributes
    ----------
    runs : PulsedRuns
        The training runs with their pulses.
    fitted_curves : DataFrame
        The mean and fitted curve of each condition, for plots.
    """

    model: PulsedModel
    targets: Mapping[str, PulsedValidation]
    runs: PulsedRuns

    @cached_property
    def fitted_curves(self) -> pd.DataFrame:
        """For each condition, the mean and SD of its runs and the fitted curve, by time since the first pulse."""
        runs = self.runs
        tables = []
        for condition, run in enumerate(find_first_rows(runs.condition_index)):
            release = pd.DataFrame(runs.full_scale * runs.gridded_release[runs.condition_index == condition])
            features = runs.features.select_rows(np.array([run]))
            curves = self.model.law.predict_curves(features, runs.pulses[run], runs.duration)
            columns = {
                "unit": condition,
                "name": runs.condition_names[run],
                "time": runs.grid,
                "mean": release.mean(),
                "sd": release.std(),
                "fitted": runs.full_scale * np.interp(runs.grid, curves.times, curves.fractions[0]),
            }
            tables.append(pd.DataFrame(columns))
        return pd.concat(tables, ignore_index=True).dropna(subset="mean")

    def _describe_data(self) -> dict[str, object]:
        return {**super()._describe_data(), "n_rows": len(self.runs.traces.time), "n_runs": len(self.runs)}

    def _describe_model(self) -> dict[str, object]:
        return {**super()._describe_model(), "pulses": self.model.pulses.tolist()}


def _score_column(table: pd.DataFrame, column: str) -> Scores:
    return Scores.from_predictions(table["measured"].to_numpy(), table[column].to_numpy())
