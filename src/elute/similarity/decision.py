"""The verdict that follows from the statistics and conditions of a pair.

Each function takes an `evaluation` that has its statistics, and returns a copy with the verdict and its reason.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from elute.similarity.bootstrap import ConfidenceInterval
from elute.similarity.conditions import UNIT_COUNT_CONDITION
from elute.similarity.evaluation import NOT_SIMILAR, SIMILAR, Condition, Evaluation
from elute.similarity.f2 import ROUNDING_TOLERANCE, STATISTIC_LABELS
from elute.similarity.guidelines import (
    CUTOFF_PERCENT,
    MIN_F2,
    MIN_TIME_COUNT,
    MIN_UNIT_COUNT,
    VERY_RAPID_MINUTES,
    Guideline,
)
from elute.similarity.msd import MultivariateDistance

# Another seed may move the lower confidence limit by up to about this many Monte Carlo standard errors.
SEED_SENSITIVITY_ERRORS = 3


def decide_very_rapid(evaluation: Evaluation, unit_count: int) -> Evaluation:
    """Decide for two products that dissolve very rapidly, as shown by at least `unit_count` units of each."""
    has_enough_units = unit_count >= MIN_UNIT_COUNT
    criterion = f"{CUTOFF_PERCENT:g}% within {VERY_RAPID_MINUTES} min"
    conditions = (
        Condition(name=UNIT_COUNT_CONDITION, is_met=has_enough_units, detail=f"at least {unit_count} of each"),
        Condition(name=criterion, is_met=True, detail="both products"),
    )
    evaluation = replace(evaluation, conditions=conditions)
    if has_enough_units:
        reason = f"Both reach {criterion}, so f2 is not needed."
        return _with_verdict(evaluation, is_similar=True, method="very rapid", reason=reason)
    reason = f"Both reach {criterion}, but {MIN_UNIT_COUNT} units of each are needed."
    return replace(evaluation, reason=reason, is_exploratory=True)


def decide_similarity(
    evaluation: Evaluation,
    guideline: Guideline,
    *,
    design_conditions: Sequence[Condition],
    variability: Condition,
    interval_method: str,
) -> Evaluation:
    """Decide by f2 if all conditions are met, and by the fallback of `guideline` if only `variability` is not.

    `design_conditions` are those on the units and times. `interval_method` selects the bootstrap interval.
    """
    evaluation = replace(evaluation, conditions=(*design_conditions, variability))
    unmet_conditions = [condition for condition in design_conditions if not condition.is_met]
    if unmet_conditions:
        return _decide_exploratory(evaluation, unmet_conditions)
    max_difference = guideline.max_difference
    if max_difference is not None and evaluation.max_difference > max_difference + ROUNDING_TOLERANCE:
        reason = (
            f"The means differ by {evaluation.max_difference:.1f} points at one time; {max_difference:g} are allowed."
        )
        return _with_verdict(evaluation, is_similar=False, method="largest gap", reason=reason)
    if variability.is_met:
        reason = f"{_describe_f2(evaluation)}, and every condition is met."
        return _with_verdict(evaluation, is_similar=_is_f2_sufficient(evaluation), method="f2", reason=reason)

    preamble = f"The units vary too much for f2 alone ({variability.detail})"
    if guideline.fallback is None:
        return replace(evaluation, reason=f"{preamble}, and these rules have no fallback.")
    if guideline.fallback == "MSD" and evaluation.distance is not None:
        return _decide_by_msd(evaluation, evaluation.distance, preamble)
    if guideline.fallback == "bootstrap":
        interval = evaluation.intervals[guideline.statistic][interval_method]
        if not np.isnan(interval.lower):
            return _decide_by_bootstrap(evaluation, guideline, interval, preamble)
    return replace(evaluation, reason=f"{preamble}, and the {guideline.fallback} cannot be computed from these units.")


def _decide_exploratory(evaluation: Evaluation, unmet_conditions: Sequence[Condition]) -> Evaluation:
    """Decide for a test with `unmet_conditions`, which can show a difference but never similarity."""
    requirements = " and ".join(f"{condition.name} ({condition.detail})" for condition in unmet_conditions)
    reason = f"{_describe_f2(evaluation)}, but this is exploratory. The rules ask for {requirements}."
    evaluation = replace(evaluation, reason=reason, is_exploratory=True)
    upper_limit = evaluation.intervals["f2"]["percentile"].upper if evaluation.intervals else evaluation.f2
    if not _is_f2_sufficient(evaluation) and upper_limit < MIN_F2 and evaluation.point_count >= MIN_TIME_COUNT:
        return replace(evaluation, verdict=NOT_SIMILAR, method="f2")
    return evaluation


def _decide_by_msd(evaluation: Evaluation, distance: MultivariateDistance, preamble: str) -> Evaluation:
    is_similar = distance.upper <= distance.limit
    relation = "within" if is_similar else "above"
    reason = (
        f"{preamble}. The distance's upper bound is {distance.upper:.2f}, {relation} the limit of {distance.limit:.2f}."
    )
    return _with_verdict(evaluation, is_similar=is_similar, method="MSD", reason=reason)


def _decide_by_bootstrap(
    evaluation: Evaluation, guideline: Guideline, interval: ConfidenceInterval, preamble: str
) -> Evaluation:
    """Require both the lower limit of `interval` and f2 itself to be high enough for `guideline`."""
    is_f2_sufficient = _is_f2_sufficient(evaluation)
    is_limit_sufficient = interval.lower >= guideline.min_lower_limit
    relation = "at least" if is_limit_sufficient else "below"
    reason = (
        f"{preamble}. The bootstrap's lower limit for {STATISTIC_LABELS[guideline.statistic]} is "
        f"{interval.lower:.2f}, {relation} {guideline.min_lower_limit:g}"
    )
    if is_limit_sufficient and not is_f2_sufficient:
        reason += f", but {_describe_f2(evaluation)}"
    is_borderline = (
        abs(interval.lower - guideline.min_lower_limit) < SEED_SENSITIVITY_ERRORS * interval.monte_carlo_error
    )
    evaluation = replace(evaluation, depends_on_seed=is_f2_sufficient and is_borderline)
    is_similar = is_limit_sufficient and is_f2_sufficient
    return _with_verdict(evaluation, is_similar=is_similar, method="bootstrap", reason=f"{reason}.")


def _is_f2_sufficient(evaluation: Evaluation) -> bool:
    return evaluation.f2 >= MIN_F2 - ROUNDING_TOLERANCE


def _describe_f2(evaluation: Evaluation) -> str:
    relation = "at least" if _is_f2_sufficient(evaluation) else "below"
    return f"f2 is {evaluation.f2:.2f}, {relation} {MIN_F2:g}"


def _with_verdict(evaluation: Evaluation, *, is_similar: bool, method: str, reason: str) -> Evaluation:
    return replace(evaluation, verdict=SIMILAR if is_similar else NOT_SIMILAR, method=method, reason=reason)
