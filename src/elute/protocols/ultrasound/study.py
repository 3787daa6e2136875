"""The ultrasound study (Shomope et al. 2024, doi:10.1177/15330338241296725): a random forest against SVR."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from elute.core.arrays import select_evenly_spaced_indices
from elute.core.exceptions import EluteError
from elute.core.grouping import factorize_sorted
from elute.core.typing import FloatArray, IntArray
from elute.models.model_choice import PULSED_MODEL
from elute.models.pulsed.cross_validation import interpolate_between_powers
from elute.models.pulsed.law import PulsedLaw
from elute.models.pulsed.runs import PulsedRuns
from elute.protocols.splits import parse_split_names
from elute.protocols.ultrasound.estimators import MAX_TRAINING_ROWS, tune_and_predict
from elute.protocols.ultrasound.result import INTERPOLATION_MODEL, SPLIT_TITLES, UNTESTED_SPLIT, UltrasoundStudy
from elute.protocols.ultrasound.splits import SPLIT_ALIASES, Partition, make_partitions
from elute.runtime.checkpoints import TaskRunner
from elute.runtime.executors import Task

INNER_FOLD_COUNT = 3
# Adjacent points are nearly identical, so an evenly spaced subsample of a test set gives nearly the same scores.
MAX_SCORED_POINTS = 3_000
# The number of times in each predicted curve, which is enough to show the steps of the pulses in a figure.
CURVE_POINT_COUNT = 300


@dataclass(frozen=True, kw_only=True, eq=False)
class _Query:
    """What the models of one partition predict.

    Attributes
    ----------
    partition
        The training and test points.
    point_indices
        The test points that are scored.
    curve_times
        The times of the complete curve at each of the partition's powers.
    """

    partition: Partition
    point_indices: IntArray
    curve_times: FloatArray

    @property
    def curve_points(self) -> FloatArray:
        """The time and power of each point of the complete curves, of shape (power_count * time_count, 2)."""
        powers = self.partition.powers
        return np.column_stack([np.tile(self.curve_times, len(powers)), np.repeat(powers, len(self.curve_times))])


class _Prediction(NamedTuple):
    """One model's predictions for a query, in the target's unit. `curve_values` is None if it predicts no curves."""

    point_values: FloatArray
    curve_values: FloatArray | None


def run_ultrasound_study(
    runs: PulsedRuns, *, split_names: Sequence[str], seed: int, runner: TaskRunner
) -> UltrasoundStudy:
    """Validate the study's models, Elute's pulsed model and interpolation, for each ligand and power.

    Parameters
    ----------
    runs
        The release traces, with their powers and pulses.
    split_names
        The splits to run. If empty, all that the data permits.
    seed
        The seed of the splits, subsamples and forests.
    runner
        Executes and checkpoints the searches.

    Returns
    -------
    UltrasoundStudy
        The held-out predictions and the predicted curves.

    Raises
    ------
    EluteError
        If a split is unknown, or `runs` permits none of the requested splits.
    """
    requested_splits = parse_split_names(split_names, SPLIT_TITLES, SPLIT_ALIASES) or set(SPLIT_TITLES)
    partitions = make_partitions(runs, requested_splits, seed)
    tested_splits = {partition.split for partition in partitions} - {UNTESTED_SPLIT}
    if not tested_splits:
        raise EluteError(f"{runs.traces.source} has too few runs or powers for that split.")

    queries = [_make_query(runs, partition) for partition in partitions]
    tasks = []
    reference_predictions = []
    for query in queries:
        # The pulse times are estimated from the training points only, so that the test points do not leak into a fit.
        retimed_runs = runs.retime_from_points(query.partition.is_training)
        tasks.append(_make_tuning_task(retimed_runs, query, seed))
        reference_predictions.append(_predict_reference_models(retimed_runs, query))
    task_results = runner.run_tasks(tasks)

    settings = []
    point_tables = []
    curve_tables = []
    for query, tuned_models, references in zip(queries, task_results, reference_predictions, strict=True):
        partition = query.partition
        labels = {"split": partition.split, "ligand": runs.formulation_names[partition.first_run]}
        predictions = {}
        for model, tuned in tuned_models.items():
            settings.append({**labels, "power": partition.powers[0], "model": model, **tuned["settings"]})
            values = runs.full_scale * np.array(tuned["predicted"])
            point_values, curve_values = np.split(values, [len(query.point_indices)])
            predictions[model] = _Prediction(point_values=point_values, curve_values=curve_values)
        for model, prediction in (predictions | references).items():
            model_labels = {**labels, "model": model}
            point_tables.append(_tabulate_points(runs, query, prediction.point_values, model_labels))
            if prediction.curve_values is not None:
                curve_tables.append(_tabulate_curves(query, prediction.curve_values, model_labels))

    notes = list(runs.dataset.notes)
    if "powers" in requested_splits and "powers" not in tested_splits:
        notes.append("No power was held out, which needs two or more for a ligand.")
    return UltrasoundStudy(
        runs=runs,
        predictions=pd.concat(point_tables, ignore_index=True),
        curves=pd.concat(curve_tables, ignore_index=True),
        settings=pd.DataFrame(settings),
        notes=(*notes, *runner.finish_run()),
    )


def _make_query(runs: PulsedRuns, partition: Partition) -> _Query:
    """Subsample the test points of `partition`, and space the curves' times over the duration of `runs`."""
    test_indices = np.flatnonzero(partition.is_test)
    return _Query(
        partition=partition,
        point_indices=test_indices[select_evenly_spaced_indices(len(test_indices), MAX_SCORED_POINTS)],
        curve_times=np.linspace(0, runs.traces.time.max(), CURVE_POINT_COUNT),
    )


def _compute_median_onset(runs: PulsedRuns) -> float:
    """Return the median time of the first pulse in the training runs. All models align the runs at this time."""
    return float(np.median(runs.onset[runs.is_training]))


def _make_tuning_task(runs: PulsedRuns, query: _Query, seed: int) -> Task:
    """Make the task that fits the study's models to `runs`, and predicts the points and then the curves of `query`."""
    traces = runs.traces
    aligned_times = runs.time_since_onset + _compute_median_onset(runs)
    X = np.column_stack([aligned_times, runs.power[traces.run_index]])
    y = traces.value / runs.full_scale
    shuffled_indices = np.random.default_rng(seed).permutation(np.flatnonzero(query.partition.is_training))
    training_indices = shuffled_indices[:MAX_TRAINING_ROWS]

    # The inner folds hold out rows if the outer split does, and otherwise runs: there are too few powers to hold out.
    is_row_split = query.partition.split == "rows"
    fold_labels = (
        np.arange(len(training_indices)) if is_row_split else factorize_sorted(traces.run_index[training_indices])
    )
    return partial(
        tune_and_predict,
        X=X[training_indices],
        y=y[training_indices],
        fold_index=fold_labels % INNER_FOLD_COUNT,
        X_query=np.vstack([X[query.point_indices], query.curve_points]),
        seed=seed,
    )


def _predict_reference_models(runs: PulsedRuns, query: _Query) -> dict[str, _Prediction]:
    """Predict `query` with Elute's pulsed model and by interpolation, from its training points in `runs`."""
    partition = query.partition
    training_runs = replace(runs, traces=runs.traces.select_points(partition.is_training))
    law = PulsedLaw.fit(training_runs, runs.is_training)
    point_fractions, _ = law.predict_points(runs, query.point_indices)

    # The first numeric feature is the power. The curves use the pulses of the first training run.
    features = runs.features.select_rows(np.full(len(partition.powers), partition.first_run))
    features.numeric[:, 0] = partition.powers
    pulses = runs.pulses[int(runs.is_training.argmax())]
    grid_times, grid_fractions, _ = law.predict_curves(features, pulses, float(query.curve_times[-1]))
    times_since_onset = query.curve_times - _compute_median_onset(runs)
    curve_fractions = np.concatenate([np.interp(times_since_onset, grid_times, curve) for curve in grid_fractions])

    predictions = {
        PULSED_MODEL: _Prediction(
            point_values=runs.full_scale * point_fractions, curve_values=runs.full_scale * curve_fractions
        )
    }
    if len(query.point_indices):
        interpolated = interpolate_between_powers(runs, runs.is_training, query.point_indices, training_runs)
        predictions[INTERPOLATION_MODEL] = _Prediction(point_values=interpolated, curve_values=None)
    return predictions


def _tabulate_points(runs: PulsedRuns, query: _Query, predicted: FloatArray, labels: dict[str, str]) -> pd.DataFrame:
    """Build rows of `UltrasoundStudy.predictions` for the points of `query`, with the constant columns `labels`."""
    powers = runs.power[runs.traces.run_index[query.point_indices]]
    measured = runs.traces.value[query.point_indices]
    return pd.DataFrame({**labels, "power": powers, "measured": measured, "predicted": predicted})


def _tabulate_curves(query: _Query, predicted: FloatArray, labels: dict[str, str]) -> pd.DataFrame:
    """Build rows of `UltrasoundStudy.curves` for the curves of `query`, with the constant columns `labels`."""
    times, powers = query.curve_points.T
    return pd.DataFrame({**labels, "power": powers, "time": times, "predicted": predicted})
