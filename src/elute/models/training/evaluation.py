"""Scores and tables of one target's held-out predictions."""

import numpy as np
import pandas as pd

from elute.core.arrays import select_evenly_spaced_indices
from elute.core.grouping import compute_group_means
from elute.core.typing import FloatArray
from elute.data.dataset import Dataset
from elute.metrics.regression import Scores
from elute.models.curves.target_transform import TargetTransform
from elute.models.distribution import Interval
from elute.models.ensemble.baseline import BASELINE_KINDS
from elute.models.observations import Observations
from elute.models.training.forecast_evaluation import evaluate_forecasts
from elute.models.training.out_of_fold import OutOfFoldPredictions
from elute.models.training.outcome import PlanOutcome
from elute.models.training.schemes import ValidationScheme
from elute.models.training.validation import IntervalScores, TargetValidation, compute_gain_p_value, get_group_labels

# The number of panels in the report's figure of held-out curves.
EXAMPLE_CURVE_COUNT = 12
# Enough times for a plotted curve to look smooth.
EXAMPLE_TIME_COUNT = 60
# Baselines whose MAE agree to this many decimals are tied, so that rounding error does not choose between them.
BASELINE_MAE_DECIMALS = 12


def evaluate_target(
    outcome: PlanOutcome,
    predictions: OutOfFoldPredictions,
    reported_outcome: PlanOutcome,
    dataset: Dataset,
    level: float,
) -> TargetValidation:
    """Score one target.

    Parameters
    ----------
    outcome
        The target's cross-validation.
    predictions
        Its held-out predictions, after any mass balance.
    reported_outcome
        The outcome whose weights and hyperparameters are reported. For a loading, it may be that of the efficiency.
    dataset
        The training data.
    level
        Nominal coverage of the intervals in `predictions`.
    """
    plan = outcome.plan
    observations = predictions.observations
    measured = observations.value
    group_index = observations.group_index[observations.curve_index]
    all_observations = Observations.from_dataset(dataset, plan.target)
    initial_observations = all_observations.select_rows(all_observations.time == 0)

    def score_predictions(predicted: FloatArray) -> Scores:
        return _score_with_initial_values(measured, predicted, initial_observations.value)

    baseline_maes = np.abs(predictions.baselines - measured).mean(axis=1)
    baseline_index = int(baseline_maes.round(BASELINE_MAE_DECIMALS).argmin())
    baseline = predictions.baselines[baseline_index]
    reference_predictions = [baseline]
    if ValidationScheme.CONDITIONS_ONLY in predictions.scheme_predictions:
        reference_predictions.append(predictions.scheme_predictions[ValidationScheme.CONDITIONS_ONLY])

    scheme_scores: dict[ValidationScheme, Scores] = {}
    for scheme, predicted in predictions.scheme_predictions.items():
        if scheme is not ValidationScheme.KNOWN_GROUP:
            scheme_scores[scheme] = score_predictions(predicted)
        elif not np.isnan(predicted).all():
            scheme_scores[scheme] = _score_partial_predictions(observations, predicted, initial_observations)

    transform = TargetTransform.fit(plan.target, measured, observations.curve_index)
    interval = Interval(*predictions.limits)
    constant_width_interval = Interval(
        predicted=interval.predicted,
        lower=transform.clip_to_bounds(interval.predicted - predictions.constant_half_widths),
        upper=transform.clip_to_bounds(interval.predicted + predictions.constant_half_widths),
    )
    held_out = _build_held_out_table(predictions, baseline, dataset)
    is_curve = plan.target.is_curve
    examples = _build_example_curves(outcome, held_out, level) if is_curve else pd.DataFrame()
    weights = reported_outcome.get_member_weights()
    return TargetValidation(
        target=plan.target,
        n_groups=len(np.unique(group_index)),
        n_folds=len(plan.folds),
        scores=score_predictions(interval.predicted),
        baseline=score_predictions(baseline),
        baseline_kind=BASELINE_KINDS[baseline_index],
        p_value=compute_gain_p_value(measured, interval.predicted, reference_predictions, group_index),
        has_descriptors=plan.has_descriptors,
        scheme_scores=scheme_scores,
        out_of_bounds_fraction=float(np.mean(transform.clip_to_bounds(measured) != measured)),
        intervals=IntervalScores.from_intervals(
            measured, group_index, interval=interval, constant_width_interval=constant_width_interval, level=level
        ),
        held_out=held_out if is_curve else held_out.drop(columns="time"),
        forecasts=evaluate_forecasts(outcome.collect_forecasts(level)),
        example_curves=examples,
        weights=weights,
        member_mae={
            name: score_predictions(predicted).mae
            # The weights may end with that of the baseline, which is not a member.
            for name, predicted in zip(weights, predictions.member_predictions, strict=False)
        },
        settings=reported_outcome.get_settings(),
    )


def _score_with_initial_values(measured: FloatArray, predicted: FloatArray, initial_values: FloatArray) -> Scores:
    """Score `predicted` on `measured`, and a prediction of zero on the `initial_values` at time zero."""
    return Scores.from_predictions(np.r_[measured, initial_values], np.pad(predicted, (0, len(initial_values))))


def _score_partial_predictions(
    observations: Observations, predicted: FloatArray, initial_observations: Observations
) -> Scores:
    """Score the `observations` for which `predicted` is not NaN, with the `initial_observations` of their curves."""
    is_scored = ~np.isnan(predicted)
    scored_curves = observations.dataset_curve_index[observations.curve_index[is_scored]]
    initial_curves = initial_observations.dataset_curve_index[initial_observations.curve_index]
    initial_values = initial_observations.value[np.isin(initial_curves, scored_curves)]
    return _score_with_initial_values(observations.value[is_scored], predicted[is_scored], initial_values)


def _build_held_out_table(predictions: OutOfFoldPredictions, baseline: FloatArray, dataset: Dataset) -> pd.DataFrame:
    observations = predictions.observations
    dataset_curve_index = observations.dataset_curve_index[observations.curve_index]
    predicted, lower, upper = predictions.limits
    return pd.DataFrame(
        {
            "curve": observations.curve_index,
            "name": np.asarray(dataset.curve_labels)[dataset_curve_index],
            "group": get_group_labels(dataset, dataset_curve_index),
            "fold": predictions.fold_index,
            "time": observations.time,
            "measured": observations.value,
            "predicted": predicted,
            "lower": lower,
            "upper": upper,
            "baseline": baseline,
        }
    )


def _build_example_curves(outcome: PlanOutcome, held_out: pd.DataFrame, level: float) -> pd.DataFrame:
    """Tabulate smooth held-out curves with their measurements, evenly spaced in rank from lowest to highest MAE."""
    observations = outcome.plan.observations
    absolute_errors = (held_out["predicted"] - held_out["measured"]).abs().to_numpy()
    ranked_curves = np.argsort(compute_group_means(observations.curve_index, absolute_errors), kind="stable")
    tables = []
    for curve_index in ranked_curves[select_evenly_spaced_indices(len(ranked_curves), EXAMPLE_CURVE_COUNT)]:
        row_mask = observations.curve_index == curve_index
        # Quadratic spacing resolves the initial burst.
        times = observations.time[row_mask].max() * np.linspace(0, 1, EXAMPLE_TIME_COUNT) ** 2
        interval = Interval(*outcome.predict_held_out_curve(int(curve_index), times, level))
        smooth_curve = pd.DataFrame({"time": times, **interval._asdict()})
        table = pd.concat([smooth_curve, held_out.loc[row_mask, ["time", "measured"]]])
        tables.append(table.assign(unit=curve_index, name=held_out["name"][row_mask].iloc[0]))
    return pd.concat(tables, ignore_index=True)
