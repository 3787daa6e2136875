"""Checks for spectra that are empty, truncated, flat or incomplete.

An array of `points` has the shape (2, point_count): the ascending axis, and the intensities. Each `describe_*`
function returns the predicate of a sentence about the spectrum, followed by a remedy. The thresholds are heuristics.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from elute.core.exceptions import EluteError
from elute.core.typing import FloatArray
from elute.data.spectra import MIN_SPECTRUM_POINTS, Spectrum

# A training spectrum may lack this fraction of the typical range, and then shortens the common axis.
MAX_MISSING_RANGE_FRACTION = 0.1
# This fraction of an axis may be filled in: by interpolation in a gap, or at the ends of a model's fixed axis.
MAX_FILLED_AXIS_FRACTION = 0.02
# A gap is also interpolated if it spans at most this many points of the axis, or this multiple of the median spacing.
MAX_GAP_POINTS = 5
MAX_GAP_SPACING_RATIO = 5

# A spectrum is flat if the range between these quantiles, which exclude spikes, is at the level of rounding error.
FLATNESS_QUANTILES = (0.02, 0.98)
FLATNESS_TOLERANCE = 1e-9

# Padding is a run of at least this many identical intensities. Shorter runs occur in rounded data.
MIN_PADDING_POINTS = 7
# Unlike a clean baseline, it borders on a step of more than this multiple of the median of the adjacent steps.
PADDING_STEP_RATIO = 1.5
# The number of steps that are examined on each side of the run.
PADDING_WINDOW_STEPS = 20


class AxisRange(NamedTuple):
    """The lowest and highest position on a spectral axis."""

    low: float
    high: float


def validate_scans(sample_name: str, scans: Sequence[Spectrum]) -> None:
    """Raise `EluteError` if one of the repeated `scans` of `sample_name` has a defect, which averaging would hide."""
    all_points = [remove_padding(scan.points) for scan in scans]
    typical_range = find_typical_range(get_axis_bounds(all_points))
    longest_axis = max((points[0] for points in all_points), key=len)
    for scan, points in zip(scans, all_points, strict=True):
        defect = describe_defect(points, typical_range, is_model_axis=False) or describe_gap(points[0], longest_axis)
        if defect:
            raise EluteError(f"The scan '{scan.name}' of '{sample_name}' {defect}")


def get_axis_bounds(all_points: Sequence[FloatArray]) -> FloatArray:
    """Return the first and last position of each of `all_points`, in shape (spectrum_count, 2); zeros if empty."""
    return np.array([(axis[0], axis[-1]) if len(axis) else (0, 0) for axis, _ in all_points])


def find_typical_range(axis_bounds: FloatArray) -> AxisRange:
    """Return the row of `axis_bounds` that is closest to the median bounds; the widest on a tie."""
    distances = np.abs(axis_bounds - np.median(axis_bounds, axis=0)).sum(axis=1)
    negative_widths = axis_bounds[:, 0] - axis_bounds[:, 1]
    low, high = axis_bounds[np.lexsort((negative_widths, distances))[0]]
    return AxisRange(low=float(low), high=float(high))


def remove_padding(points: FloatArray) -> FloatArray:
    """Return `points` without the runs of one intensity that software has substituted for a missing region.

    Such a run has abrupt borders, and either has the value 0 or lies at an end of the spectrum.
    """
    intensities = points[1]
    steps = np.abs(np.diff(intensities))
    # The index of the last point of each run of identical intensities, after -1 for the start.
    run_ends = np.r_[-1, np.flatnonzero(steps), len(steps)]
    if len(run_ends) < MIN_SPECTRUM_POINTS:
        # A spectrum that is nearly all constant is left intact, to be reported as flat.
        return points
    is_kept = np.ones(len(intensities), bool)
    for run_index in np.flatnonzero(np.diff(run_ends) >= MIN_PADDING_POINTS):
        start = run_ends[run_index] + 1
        last = run_ends[run_index + 1]
        # Both are ordered away from the run, so that the first step is the border.
        steps_before = steps[max(start - PADDING_WINDOW_STEPS, 0) : start][::-1]
        steps_after = steps[last : last + PADDING_WINDOW_STEPS]
        has_abrupt_borders = all(_is_first_step_abrupt(side) for side in (steps_before, steps_after) if len(side) > 1)
        is_at_end = len(steps_before) == 0 or len(steps_after) == 0
        if has_abrupt_borders and (intensities[last] == 0 or is_at_end):
            is_kept[start : last + 1] = False
    return points[:, is_kept]


def _is_first_step_abrupt(steps: FloatArray) -> bool:
    return bool(steps[0] > PADDING_STEP_RATIO * np.median(steps[1:]) > 0)


def describe_defect(points: FloatArray, expected_range: AxisRange, *, is_model_axis: bool) -> str | None:
    """Describe why `points` are empty, flat or do not cover `expected_range`; return None if they are usable.

    If `is_model_axis` is set, `expected_range` is that of a trained model and cannot be shortened.
    """
    axis, intensities = points
    if len(axis) == 0:
        return "has no values. Export it again, or remove the sample."

    low, high = expected_range
    range_owner = "the model needs" if is_model_axis else "the others"
    comparison = f"it spans {axis[0]:g} to {axis[-1]:g}, and {range_owner} {low:g} to {high:g}"
    overlap = min(axis[-1], high) - max(axis[0], low)
    has_enough_points = len(axis) >= MIN_SPECTRUM_POINTS
    if has_enough_points and overlap <= 0:
        return f"does not overlap the rest: {comparison}. Check the unit of its axis, or remove the sample."
    max_missing_fraction = MAX_FILLED_AXIS_FRACTION if is_model_axis else MAX_MISSING_RANGE_FRACTION
    if not has_enough_points or overlap < (1 - max_missing_fraction) * (high - low):
        return f"is truncated, or of another kind: {comparison}. Export it over the whole range, or remove the sample."

    if _is_flat(intensities[(axis >= low) & (axis <= high)]):
        middle_intensity = intensities[len(intensities) // 2]
        return f"is flat: every value is {middle_intensity:g}. Measure it again, or remove the sample."
    return None


def _is_flat(intensities: FloatArray) -> bool:
    if len(intensities) == 0:
        return True
    robust_range = np.ptp(np.quantile(intensities, FLATNESS_QUANTILES))
    return bool(robust_range <= FLATNESS_TOLERANCE * np.abs(intensities).max())


def describe_gap(axis: FloatArray, common_axis: FloatArray) -> str | None:
    """Describe the widest gap in `axis` if it is too wide to interpolate on `common_axis`; otherwise return None.

    A region that is cut from every spectrum, such as the CO₂ band, has no points on `common_axis` and is no gap.
    """
    spanned_point_counts = np.diff(np.searchsorted(common_axis, axis))
    max_point_count = max(
        MAX_FILLED_AXIS_FRACTION * len(common_axis),
        MAX_GAP_SPACING_RATIO * float(np.median(spanned_point_counts)),
        MAX_GAP_POINTS,
    )
    gap_index = spanned_point_counts.argmax()
    if spanned_point_counts[gap_index] <= max_point_count:
        return None
    return f"has no values from {axis[gap_index]:g} to {axis[gap_index + 1]:g}. Fill them in, or remove the sample."
