"""Curves as a shape and a shift in log time, so that one can be faster or slower than another.

A curve is stored as a *state*: its values on a link scale at evenly spaced nodes in log time, followed by its shift.
With the shift s, the curve at the time t is the shape at log(t) - s.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from elute.core.typing import FloatArray, IntArray
from elute.data.schema import Target
from elute.models.curves.monotonicity import has_falling_curves
from elute.models.curves.target_transform import TargetTransform
from elute.models.observations import Observations, PaddedCurves
from elute.numerics.interpolation import resample_curves

# Resolves an erosion phase that lasts a fifth of its onset time, in a test that spans three decades.
NODE_COUNT = 80
# The nodes start at this quantile of the sampling times, and extend by this much log time on each side.
FIRST_TIME_QUANTILE = 0.02
NODE_MARGIN = 1.2
# The arcsine-root link is applied to a range that is wider by this fraction at each end. Its slope is then finite at
# 0 and 100%, where it would otherwise amplify assay noise.
LINK_MARGIN = 0.05
# Heuristics for continuing a curve past its last point: its slope is taken over this much log time, decays over the
# second distance, and gives way to the mean slope of the other curves over the third.
END_SLOPE_WINDOW = 0.5
END_SLOPE_DECAY = 1.0
MEAN_SLOPE_DISTANCE = 0.7
# Shifts from a twentieth to twenty times the typical time.
CANDIDATE_SHIFTS = np.linspace(-3, 3, 121)
# Penalties, in squared link units, on a shift and on a change of amplitude. The first keeps a flat curve unshifted.
SHIFT_PENALTY = 0.003
AMPLITUDE_PENALTY = 0.01
# Candidate shifts whose mean squared residuals differ by about this much, that of assay noise, are averaged.
SHIFT_COST_TOLERANCE = 2e-4
REGISTRATION_ITERATION_COUNT = 3

_MIN_ANGLE = float(np.arcsin(np.sqrt(LINK_MARGIN / (1 + 2 * LINK_MARGIN))))
_ANGLE_RANGE = np.pi / 2 - 2 * _MIN_ANGLE


class PredictedStates(NamedTuple):
    """The `means` of some states, a row for each, and the `variances` by which `CurveErrors` are scaled."""

    means: FloatArray
    variances: FloatArray


class NodePositions(NamedTuple):
    """Positions between nodes: the index of the node before each, and the weight of the node after it."""

    left_index: IntArray
    right_weight: FloatArray

    def interpolate(self, get_values: Callable[[IntArray], FloatArray]) -> FloatArray:
        """Interpolate linearly between the values that `get_values` returns for an array of node indices."""
        left_values = get_values(self.left_index)
        return left_values + self.right_weight * (get_values(self.left_index + 1) - left_values)


@dataclass(frozen=True, kw_only=True)
class CurveAxes:
    """The axes of a state.

    Attributes
    ----------
    first_node, last_node
        The range of the nodes, as logarithms of a time in the unit of the training data.
    node_count
        Number of nodes.
    plateau
        The highest value of a curve, in the unit of the target. The link maps 0 and `plateau` to 0 and 1.
    is_monotonic
        Whether curves never decrease.
    """

    first_node: float
    last_node: float
    node_count: int
    plateau: float
    is_monotonic: bool

    def __post_init__(self) -> None:
        if not (0 < self.plateau < np.inf and self.first_node + NODE_MARGIN < self.last_node < np.inf):
            raise ValueError("the range of its curves is empty")

    @classmethod
    def fit(cls, observations: Observations, target: Target) -> Self:
        """Fit to the training `observations` of `target`."""
        log_times = np.log(observations.time)
        return cls(
            first_node=float(np.quantile(log_times, FIRST_TIME_QUANTILE)) - NODE_MARGIN,
            last_node=float(log_times.max()) + NODE_MARGIN,
            node_count=NODE_COUNT,
            plateau=TargetTransform.fit(target, observations.value, observations.curve_index).plateau,
            is_monotonic=not has_falling_curves(observations.padded_curves),
        )

    @cached_property
    def nodes(self) -> FloatArray:
        """The log times of the nodes."""
        return np.linspace(self.first_node, self.last_node, self.node_count)

    @property
    def node_spacing(self) -> float:
        """The distance between nodes, in log time."""
        return (self.last_node - self.first_node) / (self.node_count - 1)

    def apply_link(self, values: FloatArray) -> FloatArray:
        """Convert `values` from the unit of the target to the link scale."""
        fractions = (np.clip(values / self.plateau, 0, 1) + LINK_MARGIN) / (1 + 2 * LINK_MARGIN)
        return (np.arcsin(np.sqrt(fractions)) - _MIN_ANGLE) / _ANGLE_RANGE

    def invert_link(self, link_values: FloatArray) -> FloatArray:
        """Convert `link_values` to the unit of the target."""
        sines = np.sin(_MIN_ANGLE + _ANGLE_RANGE * np.clip(link_values, 0, 1))
        return self.plateau * np.clip((1 + 2 * LINK_MARGIN) * sines**2 - LINK_MARGIN, 0, 1)

    def to_log_time(self, times: FloatArray) -> FloatArray:
        """Return the logarithm of `times`, limited below by the first node."""
        return np.log(np.maximum(times, np.exp(self.first_node)))

    def compute_onset_factors(self, times: FloatArray) -> FloatArray:
        """Return the factor that takes a curve from zero at time zero, linearly, to its value at the first node."""
        return np.clip(times / np.exp(self.first_node), 0, 1)

    def locate_nodes(self, log_times: FloatArray) -> NodePositions:
        """Return the positions of `log_times`, limited to the range of the nodes."""
        positions = np.clip((log_times - self.first_node) / self.node_spacing, 0, self.node_count - 1)
        left_index = np.minimum(positions.astype(int), self.node_count - 2)
        return NodePositions(left_index, positions - left_index)

    def evaluate_states(self, states: FloatArray, log_times: FloatArray) -> FloatArray:
        """Return the link values of each row of `states` at `log_times`, of shape (state_count, time_count)."""
        rows = np.arange(len(states))[:, None]
        return self.locate_nodes(log_times - states[:, -1:]).interpolate(lambda index: states[rows, index])


def build_states(curves: PaddedCurves, shifts: FloatArray, axes: CurveAxes) -> FloatArray:
    """Return the state of each of `curves`, which have the given `shifts`. Unobserved parts are extrapolated."""
    last_times = curves.time[:, -1:]
    times = np.exp(axes.nodes + shifts[:, None])
    shapes = axes.apply_link(_interpolate_curves(curves, np.minimum(times, last_times)))
    window_times = last_times * np.exp([-END_SLOPE_WINDOW, 0])
    end_slopes = np.diff(axes.apply_link(_interpolate_curves(curves, window_times))) / END_SLOPE_WINDOW

    # The following arrays have a column for each interval between nodes.
    distances = np.maximum(np.log(times / last_times)[:, 1:], 0)
    unobserved_fractions = np.minimum(distances / axes.node_spacing, 1)
    increments = np.diff(shapes)
    observed_counts = np.sum(1 - unobserved_fractions, axis=0)
    # Where hardly any curve was observed, a curve keeps its own slope.
    mean_weights = -np.expm1(-distances / MEAN_SLOPE_DISTANCE) / (observed_counts + 0.5)
    own_increments = end_slopes * axes.node_spacing * np.exp(-distances / END_SLOPE_DECAY)
    extrapolated = (1 - mean_weights * observed_counts) * own_increments + mean_weights * increments.sum(axis=0)
    increments += unobserved_fractions * (np.maximum(extrapolated, 0) if axes.is_monotonic else extrapolated)
    shapes = np.cumsum(np.column_stack([shapes[:, 0], increments]), axis=1)
    return np.column_stack([np.clip(shapes, 0, 1), shifts])


def estimate_shifts(curves: PaddedCurves, axes: CurveAxes) -> FloatArray:
    """Return the shift in log time that best superimposes each of `curves` on their mean, at any amplitude."""
    weights = curves.is_observed[:, 1:] / curves.point_count[:, None]
    shifted_log_times = np.log(curves.time[:, 1:]) - CANDIDATE_SHIFTS[:, None, None]
    link_values = axes.apply_link(curves.value[:, 1:])
    shifts = np.zeros(len(curves))
    for _ in range(REGISTRATION_ITERATION_COUNT):
        mean_shape = build_states(curves, shifts, axes)[:, :-1].mean(axis=0)
        templates = np.interp(shifted_log_times, axes.nodes, mean_shape)
        # The penalized cost at the best amplitude, apart from a constant; a row for each candidate.
        products = np.sum(weights * link_values * templates, axis=2) + AMPLITUDE_PENALTY
        squares = np.sum(weights * templates**2, axis=2) + AMPLITUDE_PENALTY
        costs = SHIFT_PENALTY * CANDIDATE_SHIFTS[:, None] ** 2 - products**2 / squares
        candidate_weights = np.exp((costs.min(axis=0) - costs) / SHIFT_COST_TOLERANCE)
        shifts = CANDIDATE_SHIFTS @ candidate_weights / candidate_weights.sum(axis=0)
        shifts -= shifts.mean()
    return shifts


def _interpolate_curves(curves: PaddedCurves, times: FloatArray) -> FloatArray:
    """Interpolate each of `curves` at its row of `times`, on an axis that is linear up to its first point."""
    first_times = curves.time[:, 1:2]
    positions = np.log1p(curves.time / first_times)
    # The spline needs ascending nodes, so the padding continues the last segment.
    rows = np.arange(len(curves))
    padding_steps = np.maximum(np.arange(positions.shape[1]) - curves.point_count[:, None], 0)

    def extend_last_segment(coordinates: FloatArray) -> FloatArray:
        return coordinates + padding_steps * (coordinates[:, -1] - coordinates[rows, curves.point_count - 1])[:, None]

    return resample_curves(
        extend_last_segment(positions), extend_last_segment(curves.value), np.log1p(times / first_times), smooth=True
    )
