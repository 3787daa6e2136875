"""Release times and the next sampling time, from the posterior of one curve."""

from typing import NamedTuple

import numpy as np

from elute.core.typing import FloatArray
from elute.forecasting.library import LAST_READING_NODE, LOG_TIME_NODES, from_root_scale, to_root_scale
from elute.forecasting.posterior import Posterior, select_quantiles
from elute.forecasting.prior import SingleArray

# The next sample is due when release has changed by this fraction of the dose with this probability. Such steps
# resolve a curve in about ten readings, and the low probability anticipates a late phase.
SAMPLING_STEP = 0.1
SAMPLING_STEP_PROBABILITY = 0.3
# Limits of the next sampling time, as multiples of the last. A longer interval could contain a whole late phase.
MIN_SAMPLING_RATIO = 1.1
MAX_SAMPLING_RATIO = 3.0

_FUTURE_LOG_TIMES = LOG_TIME_NODES[LAST_READING_NODE:]
_REMAINING_NODE_COUNTS = np.arange(len(_FUTURE_LOG_TIMES), 0, -1, dtype=np.uint8)[:, None]


class ReleaseTime(NamedTuple):
    """The time to a given release, its limits, and the probability that it is finite. Infinity means never."""

    median: float
    lower: float
    upper: float
    probability: float


def estimate_release_time(posterior: Posterior, fraction: float, probabilities: FloatArray) -> ReleaseTime:
    """Return the time after the last reading at which release first reaches `fraction` of the dose.

    `probabilities` are those of the median and of the lower and upper limits.
    """
    threshold = float(to_root_scale(np.array(fraction / posterior.scale)))
    positions = _find_first_crossings(posterior.root_paths[LAST_READING_NODE:], threshold)
    median, lower, upper = posterior.last_time * _compute_time_quantiles(positions, probabilities)
    return ReleaseTime(
        median=median, lower=lower, upper=upper, probability=np.count_nonzero(positions < np.inf) / len(positions)
    )


def choose_next_sampling_time(posterior: Posterior) -> float:
    """Return when to sample next, or NaN if release is unlikely to change by `SAMPLING_STEP` at any later time."""
    paths = from_root_scale(posterior.root_paths[LAST_READING_NODE:])
    positions = _find_first_crossings(np.abs(paths - paths[0]), SAMPLING_STEP)
    (ratio,) = _compute_time_quantiles(positions, np.array([SAMPLING_STEP_PROBABILITY]))
    if np.isinf(ratio):
        return np.nan
    return posterior.last_time * float(min(max(ratio, MIN_SAMPLING_RATIO), MAX_SAMPLING_RATIO))


def _find_first_crossings(paths: SingleArray, threshold: float) -> SingleArray:
    """Return the fractional row index at which each column of `paths` first reaches `threshold`, or infinity."""
    node_count, draw_count = paths.shape
    # Equivalent to argmax along the first axis, which is several times slower.
    remaining_counts = ((paths >= threshold) * _REMAINING_NODE_COUNTS).max(axis=0)
    positions = np.where(remaining_counts, np.float32(0), np.float32(np.inf))
    draw_indices = np.flatnonzero((remaining_counts > 0) & (remaining_counts < node_count))
    end_nodes = node_count - remaining_counts[draw_indices].astype(int)
    flat_indices = end_nodes * draw_count + draw_indices
    end_values = paths.take(flat_indices)
    positions[draw_indices] = end_nodes - (end_values - threshold) / (
        end_values - paths.take(flat_indices - draw_count)
    )
    return positions


def _compute_time_quantiles(positions: SingleArray, probabilities: FloatArray) -> FloatArray:
    """Return the quantiles of `positions`, fractional indices into `_FUTURE_LOG_TIMES`, as relative times."""
    quantiles = select_quantiles(positions, probabilities)
    return np.exp(np.interp(quantiles, np.arange(len(_FUTURE_LOG_TIMES)), _FUTURE_LOG_TIMES, right=np.inf))
