"""Interpolation and smoothing of many curves at once.

The functions share these parameters:

nodes : ndarray of shape (node_count,) or (curve_count, node_count)
    Ascending abscissas, either shared by all curves or separate for each.
values : ndarray of shape (curve_count, node_count)
    Value of each curve at each node.
curve_index, positions : ndarray
    The curve and the abscissa of each query. They broadcast against each other to the shape of the result.

Outside its nodes, a curve is constant at its first or last value.
"""

from typing import NamedTuple

import numpy as np

from elute.core.typing import FloatArray, IntArray

# Prevents division by zero in the segment between two equal nodes.
MIN_SEGMENT_WIDTH = 1e-12


class _Segments(NamedTuple):
    """For each query: the index of its segment's left node, its relative position from 0 to 1, and the width."""

    left_index: IntArray
    fraction: FloatArray
    width: FloatArray


def enforce_monotonicity(values: FloatArray) -> FloatArray:
    """Make `values` non-decreasing along the last axis, by averaging their upper and lower monotone envelopes."""
    upper_envelope = np.maximum.accumulate(values, axis=-1)
    lower_envelope = np.minimum.accumulate(values[..., ::-1], axis=-1)[..., ::-1]
    return (upper_envelope + lower_envelope) / 2


def smooth_curves(values: FloatArray) -> FloatArray:
    """Apply the binomial filter (1, 2, 1) / 4 along the last axis of `values`, preserving ends and monotonicity."""
    smoothed = values.copy()
    smoothed[..., 1:-1] = (values[..., :-2] + 2 * values[..., 1:-1] + values[..., 2:]) / 4
    return smoothed


def interpolate_linear(
    nodes: FloatArray, values: FloatArray, curve_index: IntArray, positions: FloatArray
) -> FloatArray:
    """Interpolate the curves `curve_index` of `values` linearly at `positions`. `nodes` may contain duplicates."""
    if values.shape[1] == 1:
        return values[curve_index, 0] * np.ones_like(positions)
    segments = _find_segments(nodes, curve_index, positions)
    left_values = values[curve_index, segments.left_index]
    return left_values + segments.fraction * (values[curve_index, segments.left_index + 1] - left_values)


def interpolate_cubic(
    nodes: FloatArray, values: FloatArray, curve_index: IntArray, positions: FloatArray
) -> FloatArray:
    """Interpolate the curves `curve_index` of `values` at `positions` by monotone cubic Hermite splines (PCHIP).

    `nodes` must be strictly ascending. SciPy's `PchipInterpolator` gives the same result except in the first and last
    segment, but needs one object for each row of `nodes`.
    """
    left_index, fraction, width = _find_segments(nodes, curve_index, positions)
    slopes = _compute_pchip_slopes(nodes, values)
    left_values = values[curve_index, left_index]
    increments = values[curve_index, left_index + 1] - left_values
    # The Hermite polynomial is written as the chord plus a term that vanishes at both nodes.
    left_deviation = slopes[curve_index, left_index] * width - increments
    right_deviation = slopes[curve_index, left_index + 1] * width - increments
    cubic_term = (1 - fraction) * left_deviation - fraction * right_deviation
    return left_values + fraction * increments + fraction * (1 - fraction) * cubic_term


def resample_curves(
    nodes: FloatArray, values: FloatArray, positions: FloatArray, *, smooth: bool = False
) -> FloatArray:
    """Interpolate every curve of `values` at `positions`: by PCHIP if `smooth`, otherwise linearly.

    `positions` has the shape (position_count,) or (curve_count, position_count). The result has the latter.
    """
    interpolate = interpolate_cubic if smooth else interpolate_linear
    return interpolate(nodes, values, np.arange(len(values))[:, None], positions)


def _find_segments(nodes: FloatArray, curve_index: IntArray, positions: FloatArray) -> _Segments:
    """Find the segment of `nodes` that contains each of `positions`, or else the nearest segment."""
    last_segment_index = nodes.shape[-1] - 2
    if nodes.ndim == 1:
        left_index = np.clip(np.searchsorted(nodes, positions, side="right") - 1, 0, last_segment_index)
        left_nodes = nodes[left_index]
        right_nodes = nodes[left_index + 1]
    else:
        # Offsetting each row by more than the range of the nodes gives one sorted array, and so one binary search.
        row_offset = np.ptp(nodes) + 1
        flat_nodes = (nodes + row_offset * np.arange(len(nodes))[:, None]).ravel()
        flat_index = np.searchsorted(flat_nodes, positions + row_offset * curve_index, side="right") - 1
        left_index = np.clip(flat_index - curve_index * nodes.shape[1], 0, last_segment_index)
        left_nodes = nodes[curve_index, left_index]
        right_nodes = nodes[curve_index, left_index + 1]
    width = right_nodes - left_nodes
    fraction = np.clip((positions - left_nodes) / np.maximum(width, MIN_SEGMENT_WIDTH), 0, 1)
    return _Segments(left_index=left_index, fraction=fraction, width=width)


def _compute_pchip_slopes(nodes: FloatArray, values: FloatArray) -> FloatArray:
    """Compute the derivative of `values` at each of `nodes` (Fritsch and Butland, 1984).

    It is a weighted harmonic mean of the two adjacent secants, zero at a local extremum, and the secant at each end.
    """
    widths = np.diff(nodes, axis=-1)
    secants = np.diff(values, axis=-1) / widths
    left_secants = secants[:, :-1]
    right_secants = secants[:, 1:]
    left_weights = 2 * widths[..., 1:] + widths[..., :-1]
    right_weights = widths[..., 1:] + 2 * widths[..., :-1]
    secant_products = left_secants * right_secants
    interior_slopes = np.divide(
        (left_weights + right_weights) * secant_products,
        left_weights * right_secants + right_weights * left_secants,
        out=np.zeros_like(secant_products),
        where=secant_products > 0,
    )
    return np.hstack([secants[:, :1], interior_slopes, secants[:, -1:]])
