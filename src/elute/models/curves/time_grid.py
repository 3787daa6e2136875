"""The logarithmic time axis on which curves are predicted."""

from dataclasses import dataclass

import numpy as np

from elute.core.typing import FloatArray
from elute.numerics.interpolation import resample_curves, smooth_curves

# Each knot costs one prediction for every curve and estimator.
MAX_KNOT_COUNT = 24
# Log times of the extrapolation nodes beyond the last knot. They double, because the tail flattens.
DEFAULT_TAIL_OFFSETS = (0.35, 0.7, 1.4, 2.8, 5.6)
# The time scale is this low quantile of the sampling times, so that nearly all lie in the logarithmic range.
TIME_SCALE_QUANTILE = 0.02
# Lower limit of the time scale relative to the last time, which bounds the length of the log time axis.
MIN_TIME_SCALE_FRACTION = 1e-6
# Keeps the first knot distinct from the origin, in log time.
MIN_KNOT = 1e-3
# Heuristic: the largest spacing of nodes in log time, unless the axis is too long for `MAX_KNOT_COUNT` such steps.
MAX_NODE_SPACING = 0.3
# Resolution of the empirical distribution of sampling times from which knots are selected.
KNOT_QUANTILE_COUNT = 200
# Rounding keeps floating-point noise, such as that from a change of time unit, out of the results.
LOG_TIME_DECIMALS = 9
# The initial slope of the tail is the secant over this many final segments, which is less noisy than over one.
TAIL_SLOPE_SEGMENT_COUNT = 2
# Prevents division by zero for a curve that has reached its plateau.
MIN_REMAINING_RELEASE = 1e-12


@dataclass(frozen=True, kw_only=True)
class TimeGrid:
    """A grid in log time, log(1 + t / time_scale), which does not depend on the unit of t.

    Attributes
    ----------
    time_scale
        Time at which the axis changes from linear to logarithmic, in the time unit of the training data.
    knots : ndarray of shape (knot_count,)
        Log times at which the estimators predict.
    nodes : ndarray of shape (node_count,)
        Log times at which curves are stored: zero, the knots, subdivisions of wide knot intervals, and the tail.
    anchor_index
        Index of the knot nearest to the median sampling time.
    is_sampling_schedule
        Whether the knots are exactly the distinct sampling times of the training data.
    tail_offsets
        Distances in log time from the last knot to the final nodes, at which curves are extrapolated.
    """

    time_scale: float
    knots: FloatArray
    nodes: FloatArray
    anchor_index: int
    is_sampling_schedule: bool
    tail_offsets: tuple[float, ...]

    def __post_init__(self) -> None:
        if not np.array_equal(self.tail_nodes, self.knots[-1] + np.array(self.tail_offsets)):
            raise ValueError("the last nodes of its time grid do not match the tail offsets")

    @classmethod
    def fit(cls, times: FloatArray) -> "TimeGrid":
        """Build the grid for the positive sampling `times` of all training curves."""
        early_time = np.quantile(times, TIME_SCALE_QUANTILE, method="lower")
        time_scale = float(max(early_time, MIN_TIME_SCALE_FRACTION * times.max()))
        log_times = np.maximum(_compute_log_times(times, time_scale), MIN_KNOT)
        distinct_log_times = np.unique(log_times)
        is_sampling_schedule = len(distinct_log_times) <= MAX_KNOT_COUNT
        knots = distinct_log_times if is_sampling_schedule else _select_knots(log_times)
        return cls(
            time_scale=time_scale,
            knots=knots,
            nodes=np.concatenate([_subdivide_knots(knots), knots[-1] + np.array(DEFAULT_TAIL_OFFSETS)]),
            anchor_index=int(np.abs(knots - np.median(log_times)).argmin()),
            is_sampling_schedule=is_sampling_schedule,
            tail_offsets=DEFAULT_TAIL_OFFSETS,
        )

    @property
    def tail_nodes(self) -> FloatArray:
        """The nodes beyond the last knot."""
        return self.nodes[-len(self.tail_offsets) :]

    def to_log_time(self, times: FloatArray) -> FloatArray:
        """Convert `times` from the time unit of the training data to log time."""
        return _compute_log_times(times, self.time_scale)

    def from_log_time(self, log_times: FloatArray) -> FloatArray:
        """Convert `log_times` to the time unit of the training data."""
        return self.time_scale * np.expm1(log_times)

    def build_monotonic_curves(self, knot_values: FloatArray, plateau: float) -> FloatArray:
        """Make `knot_values` non-decreasing, and convert them to curves as `build_curves` does."""
        values = knot_values.copy()
        # Only fast formulations are sampled very early and only slow ones very late, so both ends are biased.
        # Monotonicity is therefore enforced outwards from the well-sampled anchor.
        values[:, self.anchor_index :] = np.maximum.accumulate(values[:, self.anchor_index :], axis=1)
        values[:, self.anchor_index :: -1] = np.minimum.accumulate(values[:, self.anchor_index :: -1], axis=1)
        return self.build_curves(values, plateau)

    def build_curves(self, knot_values: FloatArray, plateau: float) -> FloatArray:
        """Convert unconstrained predictions at the knots to smooth, bounded curves at the nodes.

        Parameters
        ----------
        knot_values : ndarray of shape (curve_count, knot_count)
            Predictions in the unit of the target.
        plateau
            Upper limit of every curve, and asymptote of those that are rising at the last knot.

        Returns
        -------
        ndarray of shape (curve_count, node_count)
            Curves that start at zero.
        """
        values = np.clip(knot_values, 0, plateau)
        if not self.is_sampling_schedule:
            values = smooth_curves(values)
        log_times = np.r_[0, self.knots]
        values = np.pad(values, ((0, 0), (1, 0)))
        interpolated = resample_curves(log_times, values, self.nodes[: -len(self.tail_offsets)], smooth=True)
        return np.hstack([interpolated, self._extrapolate_tail(log_times, values, plateau)])

    def _extrapolate_tail(self, log_times: FloatArray, values: FloatArray, plateau: float) -> FloatArray:
        """Continue `values` from the last of `log_times` to the tail nodes, by exponential approach to `plateau`.

        At the offset d, the value is last + remaining * (1 - exp(-slope * d / remaining)). A falling curve
        approaches zero instead, so its `remaining` is negative.
        """
        start_index = max(len(log_times) - 1 - TAIL_SLOPE_SEGMENT_COUNT, 0)
        last_values = values[:, -1:]
        slopes = (last_values - values[:, [start_index]]) / (log_times[-1] - log_times[start_index])
        remaining = np.where(
            slopes < 0,
            -np.maximum(last_values, MIN_REMAINING_RELEASE),
            np.maximum(plateau - last_values, MIN_REMAINING_RELEASE),
        )
        tail_values = last_values - remaining * np.expm1(-slopes * np.array(self.tail_offsets) / remaining)
        return np.clip(tail_values, 0, plateau)


def _compute_log_times(times: FloatArray, time_scale: float) -> FloatArray:
    return np.log1p(times / time_scale).round(LOG_TIME_DECIMALS)


def _select_knots(log_times: FloatArray) -> FloatArray:
    """Select knots at equal steps of the sum of the empirical and the uniform distribution function of `log_times`.

    The knots are then dense where the data are, and no interval between them is very wide.
    """
    empirical_cdf = np.linspace(0, 1, KNOT_QUANTILE_COUNT)
    quantiles = np.quantile(log_times, empirical_cdf)
    uniform_cdf = (quantiles - log_times.min()) / np.ptp(log_times)
    knots = np.interp(np.linspace(0, 2, MAX_KNOT_COUNT), empirical_cdf + uniform_cdf, quantiles)
    return np.unique(knots.round(LOG_TIME_DECIMALS))


def _subdivide_knots(knots: FloatArray) -> FloatArray:
    """Return zero and `knots`, with evenly spaced nodes inserted in each interval that is too wide."""
    edges = np.r_[0, knots]
    max_spacing = max(MAX_NODE_SPACING, knots[-1] / MAX_KNOT_COUNT)
    step_counts = np.ceil(np.diff(edges) / max_spacing).astype(int)
    interval_nodes = [
        np.linspace(edges[index], edges[index + 1], step_count + 1)[1:] for index, step_count in enumerate(step_counts)
    ]
    return np.concatenate([[0], *interval_nodes])
