"""Bootstrap intervals of f2. Whole units are resampled from each product, and the cutoff is applied to each resample.

See Efron and Tibshirani, An Introduction to the Bootstrap (1993), chapters 13 and 14.
"""

from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist

import numpy as np

from elute.core.exceptions import EluteError, InvalidParameterError
from elute.core.typing import FloatArray
from elute.similarity.f2 import (
    ROUNDING_TOLERANCE,
    STATISTIC_LABELS,
    MeanProfile,
    compute_f2_statistics,
    compute_resampled_means,
)
from elute.similarity.guidelines import CutoffRule

# On each side of the 90% interval that the guidelines ask for.
TAIL_PROBABILITY = 0.05
# The minimum is that of the guidelines; the maximum limits the run time.
MIN_RESAMPLE_COUNT = 5_000
MAX_RESAMPLE_COUNT = 1_000_000
# Limits memory: the largest array has a value for each resample and each unit or time.
MAX_ARRAY_SIZE = 20_000_000
# Below this sum of squared influence values, the units are identical apart from rounding error.
MIN_INFLUENCE_SUM_OF_SQUARES = 1e-18

_STANDARD_NORMAL = NormalDist()


@dataclass(frozen=True, kw_only=True)
class ConfidenceInterval:
    """A two-sided 90% interval. `monte_carlo_error` is the standard error of `lower` from seed to seed."""

    lower: float
    upper: float
    monte_carlo_error: float


UNDEFINED_INTERVAL = ConfidenceInterval(lower=np.nan, upper=np.nan, monte_carlo_error=np.nan)
# By statistic (`f2` or `expected_f2`), and then by method (`percentile` or `bca`).
IntervalsByStatistic = dict[str, dict[str, ConfidenceInterval]]


def validate_resample_count(resample_count: int) -> None:
    """Raise `InvalidParameterError` unless `resample_count` is from `MIN_RESAMPLE_COUNT` to `MAX_RESAMPLE_COUNT`."""
    if not MIN_RESAMPLE_COUNT <= resample_count <= MAX_RESAMPLE_COUNT:
        requirement = f"from {MIN_RESAMPLE_COUNT:,} to {MAX_RESAMPLE_COUNT:,}"
        raise InvalidParameterError(parameter="resamples", value=resample_count, requirement=requirement)


class UnitResampler:
    """Draws `resample_count` resamples that depend only on `seed`, the product's role and its number of units.

    All comparisons share the draws, so adding a product to a table changes no other result.
    """

    def __init__(self, resample_count: int, seed: int) -> None:
        self.resample_count = resample_count
        self._seed = seed
        self._cache: dict[tuple[int, int], FloatArray] = {}

    def draw_unit_counts(self, product_index: int, unit_count: int) -> FloatArray:
        """Return how often each unit occurs in each resample, with shape (unit_count, resamples).

        `product_index` is 0 for the reference and 1 for the test product, whose draws are independent.
        """
        key = (product_index, unit_count)
        if key not in self._cache:
            rng = np.random.default_rng([self._seed, product_index])
            unit_indices = rng.integers(unit_count, size=(unit_count, self.resample_count))
            flat_indices = unit_indices * self.resample_count + np.arange(self.resample_count)
            counts = np.bincount(flat_indices.ravel(), minlength=unit_indices.size)
            self._cache[key] = counts.reshape(unit_indices.shape).astype(float)
        return self._cache[key]


class F2Bootstrap:
    """The bootstrap distribution of f2 for one pair of products.

    Parameters
    ----------
    reference, test : ndarray of shape (times, units)
        Dissolution in percent, at the same times.
    resampler
        The source of the resamples.

    Raises
    ------
    EluteError
        If an array would have more than `MAX_ARRAY_SIZE` values.
    """

    def __init__(self, reference: FloatArray, test: FloatArray, resampler: UnitResampler) -> None:
        resample_count = resampler.resample_count
        if max(*reference.shape, *test.shape) * resample_count > MAX_ARRAY_SIZE:
            raise EluteError(
                f"A bootstrap with {resample_count:,} resamples takes up to {MAX_ARRAY_SIZE // resample_count:,} "
                "units and as many times. Lower `resamples`, or choose time points with `times`."
            )
        self._reference = _sort_units(reference)
        self._test = _sort_units(test)
        reference_counts = resampler.draw_unit_counts(0, reference.shape[1])
        test_counts = resampler.draw_unit_counts(1, test.shape[1])
        self._resampled_reference = compute_resampled_means(self._reference, reference_counts)
        self._resampled_test = compute_resampled_means(self._test, test_counts)
        self._intervals_by_rule: dict[CutoffRule | None, IntervalsByStatistic] = {}

    def compute_intervals(self, cutoff_rule: CutoffRule | None) -> IntervalsByStatistic:
        """Return the percentile and BCa intervals of f2 and expected f2 under `cutoff_rule`."""
        if cutoff_rule in self._intervals_by_rule:
            return self._intervals_by_rule[cutoff_rule]
        resampled = compute_f2_statistics(self._resampled_reference, self._resampled_test, cutoff_rule)
        jackknife = compute_f2_statistics(*self._jackknife_means, cutoff_rule)
        intervals = {}
        for name in STATISTIC_LABELS:
            sorted_values = np.sort(resampled[name][~np.isnan(resampled[name])])
            intervals[name] = {
                "percentile": _compute_quantile_interval(sorted_values, TAIL_PROBABILITY, 1 - TAIL_PROBABILITY),
                "bca": self._compute_bca_interval(sorted_values, jackknife[name][0], jackknife[name][1:]),
            }
        self._intervals_by_rule[cutoff_rule] = intervals
        return intervals

    @cached_property
    def _jackknife_means(self) -> tuple[MeanProfile, MeanProfile]:
        """The reference and test means of the whole sample, and then of the sample without each unit in turn."""
        reference_count = self._reference.shape[1]
        total_count = reference_count + self._test.shape[1]
        unit_counts = 1 - np.eye(total_count, total_count + 1, 1)
        return (
            compute_resampled_means(self._reference, unit_counts[:reference_count]),
            compute_resampled_means(self._test, unit_counts[reference_count:]),
        )

    def _compute_bca_interval(
        self, sorted_values: FloatArray, estimate: float, jackknife_values: FloatArray
    ) -> ConfidenceInterval:
        """Return the bias-corrected and accelerated interval of `estimate` from its resampled `sorted_values`."""
        # Values that tie with the estimate count half.
        tie_indices = np.searchsorted(sorted_values, [estimate - ROUNDING_TOLERANCE, estimate + ROUNDING_TOLERANCE])
        fraction_below = tie_indices.mean() / max(len(sorted_values), 1)
        values_by_product = np.split(jackknife_values, [self._reference.shape[1]])
        influence = np.concatenate(
            [(values.mean() - values) * (len(values) - 1) / len(values) for values in values_by_product]
        )
        if not 0 < fraction_below < 1 or np.isnan(influence).any():
            return UNDEFINED_INTERVAL

        bias = _STANDARD_NORMAL.inv_cdf(fraction_below)
        sum_of_squares = (influence**2).sum()
        acceleration = 0.0
        if sum_of_squares > MIN_INFLUENCE_SUM_OF_SQUARES:
            acceleration = (influence**3).sum() / (6 * sum_of_squares**1.5)

        def adjust_probability(probability: float) -> float:
            shifted_quantile = bias + _STANDARD_NORMAL.inv_cdf(probability)
            return _STANDARD_NORMAL.cdf(bias + shifted_quantile / (1 - acceleration * shifted_quantile))

        return _compute_quantile_interval(
            sorted_values, adjust_probability(TAIL_PROBABILITY), adjust_probability(1 - TAIL_PROBABILITY)
        )


def _sort_units(readings: FloatArray) -> FloatArray:
    """Sort the columns of `readings`, so that the order of the vessels in a file does not change the resamples."""
    return readings[:, np.lexsort(readings.round(9))]


def _compute_quantile_interval(
    sorted_values: FloatArray, lower_probability: float, upper_probability: float
) -> ConfidenceInterval:
    """Return two quantiles of `sorted_values`, of Hyndman and Fan's type 7: the default of R, NumPy and Excel."""
    value_count = len(sorted_values)
    if not value_count or np.isnan(lower_probability):
        return UNDEFINED_INTERVAL
    # The fraction of resamples below a fixed value is a binomial proportion. The quantiles two of its standard errors
    # on either side of the lower limit are therefore four Monte Carlo errors apart.
    margin = 2 * np.sqrt(lower_probability * (1 - lower_probability) / value_count)
    probabilities = [lower_probability, upper_probability, lower_probability - margin, lower_probability + margin]
    positions = np.array(probabilities) * (value_count - 1)
    lower, upper, below_lower, above_lower = np.interp(positions, np.arange(value_count), sorted_values).tolist()
    return ConfidenceInterval(lower=lower, upper=upper, monte_carlo_error=(above_lower - below_lower) / 4)
