"""Predictions for held-out pulsed runs and powers. The pulse timing too is learned without the held-out runs."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from elute.core.grouping import factorize_sorted, find_first_rows
from elute.core.typing import BoolArray, FloatArray, IntArray
from elute.data.pulse_schedule import compute_cumulative_on_time
from elute.model_selection.splitters import assign_group_folds
from elute.models.pulsed.error_model import PulsedErrorModel
from elute.models.pulsed.law import PulsedLaw
from elute.models.pulsed.runs import PulsedRuns
from elute.models.training.validation import get_group_labels

# Fewer than the outer folds, since every outer fold and the final model each fit the law this many times more.
INNER_FOLD_COUNT = 3


class CalibratedLaw(NamedTuple):
    """A `law`, and its `error_model` with the inner-fold `residuals`, as fractions, that it was fitted to."""

    law: PulsedLaw
    error_model: PulsedErrorModel
    residuals: FloatArray


class FoldOutput(NamedTuple):
    """The `law` that was fitted without some runs, and a `table` with a row for each of their scored points."""

    law: PulsedLaw
    table: pd.DataFrame


def fit_calibrated_law(runs: PulsedRuns, training_mask: BoolArray, seed: int) -> CalibratedLaw:
    """Fit the law to the `runs` in `training_mask`, and its error model to inner folds of their groups."""
    law = PulsedLaw.fit(runs, training_mask)
    fold_index = np.full(len(runs), -1)
    fold_index[training_mask] = assign_group_folds(runs.dataset.group_index[training_mask], INNER_FOLD_COUNT, seed)
    points_by_fold = []
    predictions_by_fold = []
    for fold in range(fold_index.max() + 1):
        inner_mask = training_mask & (fold_index != fold)
        inner_law = PulsedLaw.fit(runs, inner_mask, law) if inner_mask.any() else law
        fold_points = runs.select_scored_points(fold_index == fold)
        points_by_fold.append(fold_points)
        predictions_by_fold.append(inner_law.predict_points(runs, fold_points))
    points = np.concatenate(points_by_fold)
    fractions, slopes = np.hstack(predictions_by_fold)
    residuals = runs.traces.value[points] / runs.full_scale - fractions
    run_index = runs.traces.run_index[points]
    error_model = PulsedErrorModel.fit(
        residuals, fractions, slopes, factorize_sorted(run_index), runs.dataset.group_index[run_index]
    )
    return CalibratedLaw(law=law, error_model=error_model, residuals=residuals)


def predict_held_out_fold(runs: PulsedRuns, fold_index: IntArray, fold: int, level: float, seed: int) -> FoldOutput:
    """Predict the `runs` whose `fold_index` is `fold` from the others, with intervals at `level`.

    Besides the columns of `held_out`, the table has the candidate baselines `mean` and `median`, and the
    `constant_half_width` of an interval for comparison.
    """
    training_mask = fold_index != fold
    runs = runs.retime_from_runs(training_mask)
    law, error_model, residuals = fit_calibrated_law(runs, training_mask, seed)
    points = runs.select_scored_points(~training_mask)
    fractions, slopes = law.predict_points(runs, points)
    half_widths = error_model.pointwise.get_multiplier(level) * error_model.predict_sd(fractions, slopes)
    training_curves = pd.DataFrame(runs.gridded_release[training_mask]).dropna(axis=1, how="all")
    times = runs.time_since_onset[points]
    baseline_times = runs.grid[training_curves.columns]
    table = _tabulate_points(runs, points, fold).assign(
        predicted=runs.full_scale * fractions.clip(0, 1),
        lower=runs.full_scale * (fractions - half_widths).clip(0, 1),
        upper=runs.full_scale * (fractions + half_widths).clip(0, 1),
        mean=runs.full_scale * np.interp(times, baseline_times, training_curves.mean()),
        median=runs.full_scale * np.interp(times, baseline_times, training_curves.median()),
        constant_half_width=runs.full_scale * np.quantile(np.abs(residuals), level, method="higher"),
    )
    return FoldOutput(law=law, table=table)


def predict_held_out_power(runs: PulsedRuns, power: float, fold: int) -> FoldOutput:
    """Predict the `runs` at `power` from the others, by the law and by interpolation. `fold` numbers the power."""
    training_mask = runs.power != power
    runs = runs.retime_from_runs(training_mask)
    law = PulsedLaw.fit(runs, training_mask)
    points = runs.select_scored_points(~training_mask)
    training_powers = runs.power[training_mask]
    table = _tabulate_points(runs, points, fold).assign(
        predicted=runs.full_scale * law.predict_points(runs, points).fractions,
        interpolated=interpolate_between_powers(runs, training_mask, points),
        inside=bool(training_powers.min() < power < training_powers.max()),
    )
    return FoldOutput(law=law, table=table)


def interpolate_between_powers(
    runs: PulsedRuns, training_mask: BoolArray, points: IntArray, training_runs: PulsedRuns | None = None
) -> FloatArray:
    """Predict without a model: linearly in power between the mean training curves of the same formulation.

    Parameters
    ----------
    runs
        All runs.
    training_mask : ndarray of shape (run_count,)
        The runs whose curves may be used.
    points : ndarray of shape (point_count,)
        Indices of the readings of `runs` to predict.
    training_runs
        `runs` with only the readings that may be used, if parts of training runs are held out.

    Returns
    -------
    ndarray of shape (point_count,)
        Predictions in the unit of the target.
    """
    if training_runs is None:
        training_runs = runs
    fractions = np.zeros(len(points))
    condition_index = runs.condition_index[runs.traces.run_index[points]]
    for run in find_first_rows(runs.condition_index):
        rows = np.flatnonzero(condition_index == runs.condition_index[run])
        if len(rows):
            times = runs.time_since_onset[points[rows]]
            fractions[rows] = _interpolate_run(runs, training_runs, training_mask, run, times)
    return runs.full_scale * fractions


def _interpolate_run(
    runs: PulsedRuns, training_runs: PulsedRuns, training_mask: BoolArray, run: int, times: FloatArray
) -> FloatArray:
    """Interpolate the fraction that `run` has released at `times` since its onset."""
    formulation_index = runs.dataset.formulation_index
    reference_mask = training_mask & (formulation_index == formulation_index[run])
    if not reference_mask.any():
        reference_mask = training_mask
    # Runs with the same schedule are preferred, unless that would skip a neighboring power.
    same_schedule_mask = reference_mask & runs.find_runs_with_same_schedule(run)
    has_same_schedule = set(runs.power[same_schedule_mask]) == set(runs.power[reference_mask])
    if has_same_schedule:
        reference_mask = same_schedule_mask

    powers = np.unique(runs.power[reference_mask])
    curves = []
    for power in powers:
        power_mask = reference_mask & (runs.power == power)
        mean_curve = pd.DataFrame(training_runs.gridded_release[power_mask]).mean().dropna()
        query_times = times
        reference_times = training_runs.grid[mean_curve.index]
        if not has_same_schedule:
            # Curves under different schedules are compared at equal time with the source on.
            query_times = compute_cumulative_on_time(runs.pulses[run], times)
            reference_times = compute_cumulative_on_time(runs.pulses[power_mask.argmax()], reference_times)
        curves.append(np.interp(query_times, np.r_[0, reference_times], np.r_[0, mean_curve]))
    weights = np.array([np.interp(runs.power[run], powers, indicator) for indicator in np.eye(len(powers))])
    return weights @ np.array(curves)


def _tabulate_points(runs: PulsedRuns, points: IntArray, fold: int) -> pd.DataFrame:
    """Return a row for each of the readings `points` of `runs`, which are held out in `fold`."""
    run_index = runs.traces.run_index[points]
    return pd.DataFrame(
        {
            "curve": run_index,
            "name": np.array(runs.traces.run_names)[run_index],
            "group": get_group_labels(runs.dataset, run_index),
            "fold": fold,
            "power": runs.power[run_index],
            "time": runs.traces.time[points],
            "measured": runs.traces.value[points],
        }
    )
