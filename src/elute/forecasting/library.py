"""Simulated curves, tabulated on a square-root scale and sorted for the lookup of those near a reading."""

from collections.abc import Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from elute.core.typing import FloatArray, IntArray
from elute.forecasting.prior import SingleArray, sample_prior
from elute.forecasting.product_kinds import FALLING_FAMILY, PRODUCT_KINDS, CurveFamily, get_families

ArrayT = TypeVar("ArrayT", FloatArray, SingleArray)

# The logarithms of the relative times at which curves are tabulated: 1/1,800 to 1,800, and densest around 1.
LAST_READING_NODE = 14
LOG_TIME_NODES = 2 * np.sinh(np.r_[np.linspace(-2.03, 0, LAST_READING_NODE + 1), np.linspace(0, 2.03, 33)[1:]])
# Added to a fraction before its square root, so that assay noise does not vanish at zero release.
ROOT_OFFSET = 0.02

# A compromise between speed and the dependence of a forecast on the seed.
CURVE_COUNT = 16_000
# Falling curves are rare, so they are oversampled and weighted down. They are candidates only if the last reading is
# this far below the highest on the square-root scale, which is about 2.5 percentage points at 70% release.
FALLING_CURVE_COUNT = 6_000
MIN_ROOT_DECREASE = 0.015
# Curves more than this many standard deviations from the last reading would get almost no weight, so they are not
# candidates, unless they are among the nearest on their side.
CANDIDATE_SD_COUNT = 3
MIN_CANDIDATES_PER_SIDE = 500

# A curve's duration ends at this fraction of its maximum on the square-root scale, which is about 80% of its plateau.
DURATION_ROOT_FRACTION = 0.88
# The simulated curves already have a distribution of relative durations. A known absolute duration replaces this
# fraction of its log density. The rest remains, since early readings are timed by the duration that is expected.
RELATIVE_DURATION_DISCOUNT = 0.6
# Log durations follow Student's t, so that an atypical product is governed by its readings.
DURATION_DEGREES_OF_FREEDOM = 4
# The interquartile range of that distribution, in units of its scale.
DURATION_INTERQUARTILE_RANGE = 1.48


class Candidates(NamedTuple):
    """The columns `indices` of a library, their values `roots`, and their prior log weights."""

    indices: IntArray
    roots: SingleArray
    log_weights: SingleArray


class CurveLibrary:
    """Simulated curves of `kind` (None for any product), drawn with `rng`.

    Attributes
    ----------
    roots
        Release on the square-root scale, with a row for each of `LOG_TIME_NODES`. The columns are `CURVE_COUNT` curves
        of `kind` followed by the falling curves, each sorted by release at the last reading.
    """

    def __init__(self, kind: str | None, rng: np.random.Generator) -> None:
        self.roots = np.empty((len(LOG_TIME_NODES), CURVE_COUNT + FALLING_CURVE_COUNT), np.float32)
        _tabulate_curves(get_families(kind), rng, self.roots[:, :CURVE_COUNT])
        _tabulate_curves([FALLING_FAMILY], rng, self.roots[:, CURVE_COUNT:])
        self._log_weights = np.zeros(self.roots.shape[1], np.float32)
        self._log_weights[CURVE_COUNT:] = np.log(FALLING_FAMILY.mixture_weight * CURVE_COUNT / FALLING_CURVE_COUNT)
        self._duration_seconds = None if kind is None else PRODUCT_KINDS[kind].duration_seconds
        if kind is not None:
            end_nodes = (self.roots >= DURATION_ROOT_FRACTION * self.roots.max(axis=0)).argmax(axis=0)
            self._log_durations = LOG_TIME_NODES[end_nodes]
            lower, median, upper = np.quantile(self._log_durations[:CURVE_COUNT], [0.25, 0.5, 0.75])
            scale = (upper - lower) / DURATION_INTERQUARTILE_RANGE
            self._relative_log_densities = _compute_t_log_density((self._log_durations - median) / scale)

    def find_candidates(self, reading_roots: FloatArray, last_sd: float, last_seconds: float | None) -> Candidates:
        """Return the curves near the last of `reading_roots`, whose standard deviation is `last_sd`.

        `last_seconds` is the time of that reading, if its unit is known. The kind's typical duration then contributes.
        """
        limits = (reading_roots[-1] + CANDIDATE_SD_COUNT * last_sd * np.array([-1, 0, 1])).astype(np.float32)
        last_roots = self.roots[LAST_READING_NODE]
        indices = _find_neighbors(last_roots[:CURVE_COUNT], limits)
        roots = self.roots[:, indices[0] : indices[-1] + 1]
        if reading_roots.max() - reading_roots[-1] > MIN_ROOT_DECREASE:
            indices = np.r_[indices, CURVE_COUNT + _find_neighbors(last_roots[CURVE_COUNT:], limits)]
            roots = self.roots[:, indices]
        log_weights = self._log_weights[indices]
        if self._duration_seconds is not None and last_seconds is not None:
            median, sigma = self._duration_seconds
            log_weights += _compute_t_log_density(
                (self._log_durations[indices] + np.log(last_seconds / median)) / sigma
            )
            log_weights -= RELATIVE_DURATION_DISCOUNT * self._relative_log_densities[indices]
        return Candidates(indices=indices, roots=roots, log_weights=log_weights)


def to_root_scale(fractions: ArrayT) -> ArrayT:
    """Return the variance-stabilizing transform of `fractions`. It is odd, so that negative readings are valid."""
    return np.copysign(np.sqrt(np.abs(fractions) + ROOT_OFFSET) - ROOT_OFFSET**0.5, fractions)


def from_root_scale(roots: ArrayT) -> ArrayT:
    """Return the inverse of `to_root_scale`."""
    return roots * (np.abs(roots) + 2 * ROOT_OFFSET**0.5)


def _tabulate_curves(families: Sequence[CurveFamily], rng: np.random.Generator, roots: SingleArray) -> None:
    """Fill the columns of `roots` with curves of `families`, in ascending order of release at the last reading."""
    curves = sample_prior(roots.shape[1], families, rng)
    curves = curves[np.argsort(curves.compute_release(np.ones(1))[0])]
    # One node at a time, so that the temporary arrays stay in the processor's cache.
    for node_index, relative_time in enumerate(np.exp(LOG_TIME_NODES)):
        roots[node_index] = to_root_scale(curves.compute_release(np.array([relative_time]))[0])


def _find_neighbors(sorted_values: SingleArray, limits: SingleArray) -> IntArray:
    """Return the indices of the `sorted_values` between the outer two `limits`, or nearest to the middle one."""
    start, center, stop = np.searchsorted(sorted_values, limits)
    start, stop = min(start, center - MIN_CANDIDATES_PER_SIDE), max(stop, center + MIN_CANDIDATES_PER_SIDE)
    return np.arange(max(start, 0), min(stop, len(sorted_values)))


def _compute_t_log_density(deviations: FloatArray) -> FloatArray:
    """Compute the log density of `deviations` under the t distribution of durations, up to a constant."""
    return -(DURATION_DEGREES_OF_FREEDOM + 1) / 2 * np.log(1 + deviations**2 / DURATION_DEGREES_OF_FREEDOM)
