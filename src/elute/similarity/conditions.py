"""Checks of the conditions under which a guideline accepts f2.

`aligned` is always a pair at the times that are compared, of which the first `point_count` are used.
"""

import numpy as np

from elute.core.typing import BoolArray, FloatArray
from elute.data.profiles import format_time
from elute.similarity.evaluation import Condition
from elute.similarity.f2 import ROUNDING_TOLERANCE, is_cutoff_reached
from elute.similarity.guidelines import (
    CUTOFF_PERCENT,
    MAX_EARLY_CV,
    MAX_LATE_CV,
    MIN_TIME_COUNT,
    MIN_UNIT_COUNT,
    RAPID_MINUTES,
    VERY_RAPID_MINUTES,
    CutoffRule,
    Guideline,
)
from elute.similarity.product_profile import ProfilePair

# A time may exceed a limit by this factor, because 10 min may be written as 0.17 h.
TIME_TOLERANCE_FACTOR = 1.025
UNIT_COUNT_CONDITION = f"{MIN_UNIT_COUNT} units of each"


def check_unit_counts(aligned: ProfilePair, point_count: int) -> Condition:
    """Check that both products of `aligned` have enough units at each of the first `point_count` times."""
    reference_count = int(aligned.reference.unit_counts[:point_count].min())
    test_count = int(aligned.test.unit_counts[:point_count].min())
    if max(reference_count, test_count) == 1:
        detail = "means only"
    else:
        detail = f"{reference_count} reference and {test_count} test units at every time used"
    is_met = min(reference_count, test_count) >= MIN_UNIT_COUNT
    return Condition(name=UNIT_COUNT_CONDITION, is_met=is_met, detail=detail)


def check_time_points(
    *,
    used_times: FloatArray,
    unshared_times: FloatArray,
    all_points: ProfilePair,
    cutoff_rule: CutoffRule,
    time_unit: str | None,
) -> list[Condition]:
    """Check that the products share their times up to the cutoff, and that exactly those are used.

    Parameters
    ----------
    used_times
        The times at which the statistics are computed.
    unshared_times
        The times at which only one product was sampled.
    all_points
        The pair aligned at all available times, from which the cutoff is found.
    cutoff_rule
        The guideline's rule for the last time point.
    time_unit
        The unit of the times, for the details.
    """
    all_times = all_points.reference.time
    is_reached = is_cutoff_reached(all_points.reference.mean, all_points.test.mean, cutoff_rule)
    cutoff_time = all_times[is_reached.argmax()] if is_reached.any() else np.inf
    unshared_times = unshared_times[unshared_times <= cutoff_time]
    schedule_detail = "both were sampled alike"
    if len(unshared_times):
        schedule_detail = f"only one was sampled at {format_time(unshared_times[0], time_unit)}"
    return [
        Condition(name="the same times", is_met=not len(unshared_times), detail=schedule_detail),
        Condition(
            name=f"{MIN_TIME_COUNT} or more times",
            is_met=len(used_times) >= MIN_TIME_COUNT,
            detail=f"{len(used_times)} used",
        ),
        Condition(
            name=f"every point up to the {CUTOFF_PERCENT:g}% cut and none beyond",
            is_met=np.array_equal(used_times, all_times[all_times <= cutoff_time]),
            detail=f"all up to {format_time(min(cutoff_time, all_times[-1]), time_unit)}",
        ),
    ]


def check_rapid_sampling(pair: ProfilePair, minutes_per_unit: float) -> list[Condition]:
    """Check that `pair` was sampled before and at 15 min, if a product first reaches 85% between 15 and 30 min.

    EMA also asks for a sample near 85%, without a tolerance, so that is not checked. The result has the condition
    only if it applies and is not met.
    """
    minutes_by_product = [product.time * minutes_per_unit for product in pair.products]
    cutoff_minutes = np.array(
        [
            minutes[product.mean >= CUTOFF_PERCENT - ROUNDING_TOLERANCE].min(initial=np.inf)
            for product, minutes in zip(pair.products, minutes_by_product, strict=True)
        ]
    )
    is_rapid = _is_within_minutes(cutoff_minutes, RAPID_MINUTES) & ~_is_within_minutes(
        cutoff_minutes, VERY_RAPID_MINUTES
    )
    if not is_rapid.any():
        return []
    name = f"samples before and at {VERY_RAPID_MINUTES} min, as {CUTOFF_PERCENT:g}% is reached by {RAPID_MINUTES} min"
    for minutes in minutes_by_product:
        is_before = minutes * TIME_TOLERANCE_FACTOR < VERY_RAPID_MINUTES
        if not (_is_within_minutes(minutes, VERY_RAPID_MINUTES) & ~is_before).any():
            return [Condition(name=name, is_met=False, detail=f"none at {VERY_RAPID_MINUTES} min")]
        if not (is_before & (minutes > 0)).any():
            return [Condition(name=name, is_met=False, detail=f"none before {VERY_RAPID_MINUTES} min")]
    return []


def check_variability(
    aligned: ProfilePair, point_count: int, guideline: Guideline, *, minutes_per_unit: float, time_unit: str | None
) -> Condition:
    """Check the SD or CV of both products against `guideline`, and report the value that is highest for its limit."""
    time = aligned.reference.time[:point_count]
    sd = np.array([product.sd[:point_count] for product in aligned.products])
    variability: FloatArray
    if guideline.max_sd is None:
        name = f"CV within {MAX_EARLY_CV:g}% up to {guideline.early_minutes:g} min, then {MAX_LATE_CV:g}%"
        means = np.array([product.mean[:point_count] for product in aligned.products])
        variability = 100 * sd / np.maximum(np.abs(means), ROUNDING_TOLERANCE)
        is_early = _is_within_minutes(time * minutes_per_unit, guideline.early_minutes)
        if guideline.is_first_point_early:
            name = f"CV within {MAX_EARLY_CV:g}% at the first time, then {MAX_LATE_CV:g}%"
            is_early = np.arange(point_count) == 0
        limits = np.where(is_early, MAX_EARLY_CV, MAX_LATE_CV)
        value_format = "CV {:.1f}%"
    else:
        name = f"SD within {guideline.max_sd:g} points"
        variability = sd
        limits = np.full(point_count, guideline.max_sd)
        value_format = "SD {:.1f}"
    if np.isnan(sd).any():
        return Condition(name=name, is_met=None, detail="not known without the single units")

    product_index, time_index = np.unravel_index(np.argmax(variability / limits), variability.shape)
    value = variability[product_index, time_index]
    product_name = aligned.products[product_index].name
    detail = f"{value_format.format(value)} for '{product_name}' at {format_time(time[time_index], time_unit)}"
    if value <= limits[time_index] + ROUNDING_TOLERANCE:
        return Condition(name=name, is_met=True, detail=f"nearest the limit is {detail}")
    return Condition(name=name, is_met=False, detail=detail)


def count_very_rapid_units(pair: ProfilePair, minutes_per_unit: float) -> int:
    """Return the number of units with which both products of `pair` show very rapid dissolution; 0 if one does not."""
    unit_counts = []
    for product in pair.products:
        is_early = _is_within_minutes(product.time * minutes_per_unit, VERY_RAPID_MINUTES)
        is_dissolved = product.mean >= CUTOFF_PERCENT - ROUNDING_TOLERANCE
        unit_counts.append(int(product.unit_counts[is_early & is_dissolved].max(initial=0)))
    return min(unit_counts)


def _is_within_minutes(minutes: FloatArray, max_minutes: float) -> BoolArray:
    return minutes <= max_minutes * TIME_TOLERANCE_FACTOR
