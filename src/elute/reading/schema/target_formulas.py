"""Detection of the measurements from which a single-valued target was calculated.

A mass balance such as EE = 100 (1 − free / total) holds to rounding error, whereas the effect of a factor includes
experimental error. Only such formulas are tested, so that a strong but empirical relation is never mistaken for one.
A few mistyped rows are disregarded, and the rounding of each column is allowed for.
"""

import itertools
from collections.abc import Callable, Collection
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from elute.core.arrays import select_evenly_spaced_indices
from elute.core.typing import BoolArray, FloatArray, IntArray
from elute.data.schema import FRACTION_SCALE, PERCENT_SCALE
from elute.reading.schema.designs import find_resolution
from elute.reading.schema.trimmed_regression import fit_row_subsets, fit_trimmed

# All thresholds are heuristics.
# With fewer distinct values of the target, one of the many formulas could fit by chance.
MIN_DISTINCT_TARGET_COUNT = 8
# Limits of the residual, relative to the spread of the target. A part of a whole is normally a calculated value, so
# its limit allows for coarsely rounded readings.
MAX_FRACTIONAL_TARGET_RESIDUAL = 0.05
MAX_OTHER_TARGET_RESIDUAL = 0.002
# A larger residual is accepted if it is within this multiple of the error that rounding causes. Up to the first limit,
# relative to the spread of the target, the formula is certain; up to the second, it is possible.
MAX_ROUNDING_ERROR_RATIO = 1.5
MAX_CERTAIN_ROUNDED_RESIDUAL = 0.12
MAX_POSSIBLE_ROUNDED_RESIDUAL = 0.5
# A rounded copy of the target is nowhere further from a fitted line than this many rounding steps.
MAX_COPY_DEVIATION = 0.7
# Rounding to a step adds an error with this SD, in steps.
ROUNDING_SD = 12**-0.5
# A formula must have at most this fraction of the residual of a linear model, which it can otherwise approximate.
MAX_RESIDUAL_RATIO = 0.5
# Up to this fraction, the formula is possible.
MAX_POSSIBLE_RESIDUAL_RATIO = 0.85
# The slope of all rows is at most this multiple of that of a subset without outliers.
SUBSET_SLOPE_MARGIN = 2
# The interquartile range of the standard normal distribution.
NORMAL_INTERQUARTILE_RANGE = 1.349
# These bound the time of the search. The column limits are by the number of operands besides the measurement.
MAX_TESTED_ROW_COUNT = 40
MAX_COLUMN_COUNTS = {1: 100, 2: 15}


class _Formula(NamedTuple):
    """A formula: target = offset + (slope × `compute_amount` + intercept) × `compute_scale`.

    Both functions take the measurement `m` and `operand_count` other columns. The slope and intercept stand for a
    calibration line and for constant volumes or masses. The offset is zero or full scale.
    """

    operand_count: int
    compute_amount: Callable[..., FloatArray]
    compute_scale: Callable[..., FloatArray]


_FORMULAS = (
    # Free or entrapped drug over total drug.
    _Formula(1, lambda m, total: m, lambda m, total: 1 / total),
    # Entrapped drug over the sum of itself and the free drug or the carrier.
    _Formula(1, lambda m, remainder: m, lambda m, remainder: 1 / (m + remainder)),
    # A reading times a dilution factor or a volume, without and with a varying total.
    _Formula(1, lambda m, dilution: m, lambda m, dilution: dilution),
    _Formula(2, lambda m, dilution, total: m, lambda m, dilution, total: dilution / total),
    # A reading corrected for its blank; or loading, from free drug and the mass of the particles or of the carrier.
    _Formula(2, lambda m, total, mass: total - m, lambda m, total, mass: 1 / mass),
    _Formula(2, lambda m, total, carrier: total - m, lambda m, total, carrier: 1 / (total - m + carrier)),
    # The drug content of the particles: of the solids that were weighed in, or in % or mg/g of the loaded particles.
    _Formula(2, lambda m, total, carrier: m, lambda m, total, carrier: (total + carrier) / total),
    _Formula(2, lambda m, total, carrier: m, lambda m, total, carrier: carrier / total / (100 - m)),
    _Formula(2, lambda m, total, carrier: m, lambda m, total, carrier: carrier / total / (1000 - m)),
)


class _Candidates(NamedTuple):
    """The rank of the formula, its operands, and its two terms, for each regression to be tried."""

    ranks: IntArray
    operand_indices: list[IntArray]
    scales: FloatArray
    products: FloatArray


class FormulaMatch(NamedTuple):
    """A formula that gives the target from one measurement.

    Attributes
    ----------
    operands
        The other columns of the formula.
    is_certain
        False if the measurement is rounded so coarsely that a factor with a strong effect could fit as well.
    rank
        The index of the formula. Where two columns each fit with the other, the lower rank is the measurement.
    """

    operands: list[str]
    is_certain: bool
    rank: int


def find_target_formulas(
    columns: pd.DataFrame, target: FloatArray, measurement_names: Collection[str], *, is_fractional: bool
) -> dict[str, FormulaMatch]:
    """Return the formula for each of `measurement_names` from which `target` follows.

    Parameters
    ----------
    columns
        The numeric columns, with NaN for a missing value.
    target
        The value of the target in each row of `columns`.
    measurement_names
        The columns that may be measurements.
    is_fractional
        Whether the target is a part of a whole.
    """
    observed_rows = np.flatnonzero(~np.isnan(target))
    # Sorting makes the sample independent of the row order.
    observed_rows = observed_rows[np.argsort(target[observed_rows], kind="stable")]
    if not measurement_names or len(np.unique(target[observed_rows])) < MIN_DISTINCT_TARGET_COUNT:
        return {}
    rows = observed_rows[select_evenly_spaced_indices(len(observed_rows), MAX_TESTED_ROW_COUNT)]
    target = target[rows]
    sample = columns.to_numpy(float)[rows].T
    names = columns.columns.tolist()

    matches = {}
    for name in measurement_names:
        index = names.index(name)
        operand_names = [*names[:index], *names[index + 1 :]]
        match = _search_formulas(sample[index], np.delete(sample, index, axis=0), operand_names, target, is_fractional)
        if match is not None:
            matches[name] = match
        elif is_fractional and _is_rounded_copy(sample[index], target):
            matches[name] = FormulaMatch(operands=[], is_certain=False, rank=len(_FORMULAS))
    return {
        name: match
        for name, match in matches.items()
        if not any(
            other in matches and name in matches[other].operands and matches[other].rank < match.rank
            for other in match.operands
        )
    }


def _search_formulas(
    measurement: FloatArray, operands: FloatArray, operand_names: list[str], target: FloatArray, is_fractional: bool
) -> FormulaMatch | None:
    """Return the first certain, or else possible, formula for `target` in `measurement` and the rows of `operands`."""
    candidates = _list_candidates(measurement, operands)
    if not candidates.ranks.size:
        return None
    spread = _compute_spread(target)
    tolerance = spread * (MAX_FRACTIONAL_TARGET_RESIDUAL if is_fractional else MAX_OTHER_TARGET_RESIDUAL)
    measurement_step = find_resolution(measurement)
    target_step = find_resolution(target)

    def compute_limits(slopes: FloatArray, typical_scales: FloatArray) -> FloatArray:
        """Return the largest residual SD of a match for each of `slopes`, whose rows have `typical_scales`."""
        errors = ROUNDING_SD * np.hypot(slopes * typical_scales[:, np.newaxis] * measurement_step, target_step)
        rounding_limits = np.minimum(MAX_ROUNDING_ERROR_RATIO * errors, MAX_POSSIBLE_ROUNDED_RESIDUAL * spread)
        return np.maximum(tolerance, rounding_limits if is_fractional else np.zeros_like(errors))

    typical_scales = _compute_root_mean_squares(candidates.scales, np.isfinite(candidates.scales))
    matches: list[tuple[int, float, BoolArray]] = []
    for offset in (0.0, PERCENT_SCALE if np.median(target) > FRACTION_SCALE else FRACTION_SCALE):
        with np.errstate(all="ignore"):
            squared_sums, slopes = fit_row_subsets(candidates.scales, candidates.products, target - offset)
            limits = compute_limits(SUBSET_SLOPE_MARGIN * slopes, typical_scales)
            indices = np.flatnonzero((squared_sums <= len(target) * limits**2).any(axis=1))
            if not indices.size:
                continue
            fit = fit_trimmed([candidates.scales[indices], candidates.products[indices]], target - offset)
            is_used = np.isfinite(fit.residuals)
            limits = compute_limits(
                fit.slope[:, np.newaxis], _compute_root_mean_squares(candidates.scales[indices], is_used)
            )[:, 0]
        is_match = (fit.residual_sd < limits) & _has_enough_rows(fit.residuals)
        matches += zip(indices[is_match], fit.residual_sd[is_match], is_used[is_match], strict=True)

    possible_match = None
    for index, residual_sd, is_used_row in sorted(matches, key=lambda match: candidates.ranks[match[0]]):
        rank, operand_indices = int(candidates.ranks[index]), candidates.operand_indices[index]
        predictors = [np.ones(len(target)), measurement, *operands[operand_indices]]
        linear_fit = fit_trimmed([term[np.newaxis] for term in predictors], np.where(is_used_row, target, np.nan))
        residual_ratio = residual_sd / max(linear_fit.residual_sd[0], np.finfo(float).eps * spread)
        names = [operand_names[operand_index] for operand_index in operand_indices]
        # Only the first formula is unlike any effect of a factor, so only it is certain from rounded values.
        certain_limit = tolerance if rank else MAX_CERTAIN_ROUNDED_RESIDUAL * spread
        if residual_ratio < MAX_RESIDUAL_RATIO and residual_sd < certain_limit:
            return FormulaMatch(operands=names, is_certain=True, rank=rank)
        if residual_ratio < MAX_POSSIBLE_RESIDUAL_RATIO and possible_match is None:
            possible_match = FormulaMatch(operands=names, is_certain=False, rank=rank)
    return possible_match


def _list_candidates(measurement: FloatArray, operands: FloatArray) -> _Candidates:
    """Evaluate each formula for `measurement`, with each choice among the rows of `operands`."""
    ranks: list[int] = []
    operand_indices: list[IntArray] = []
    scales: list[FloatArray] = [np.empty((0, len(measurement)))]
    products = scales.copy()
    for rank, formula in enumerate(_FORMULAS):
        if not formula.operand_count <= len(operands) <= MAX_COLUMN_COUNTS[formula.operand_count]:
            continue
        combinations = _list_permutations(len(operands), formula.operand_count)
        arguments = (measurement, *operands[combinations.T])
        with np.errstate(all="ignore"):
            scales.append(formula.compute_scale(*arguments))
            products.append(formula.compute_amount(*arguments) * scales[-1])
        ranks += [rank] * len(combinations)
        operand_indices += list(combinations)
    return _Candidates(np.array(ranks), operand_indices, np.concatenate(scales), np.concatenate(products))


def _compute_root_mean_squares(values: FloatArray, is_used: BoolArray) -> FloatArray:
    """Return the root mean square of the entries in each row of `values` that `is_used` marks."""
    used_values = np.where(is_used, values, 0)
    return np.sqrt(np.einsum("ij,ij->i", used_values, used_values) / np.maximum(is_used.sum(axis=1), 1))


@cache
def _list_permutations(item_count: int, length: int) -> IntArray:
    return np.array(list(itertools.permutations(range(item_count), length)))


def _is_rounded_copy(measurement: FloatArray, target: FloatArray) -> bool:
    """Return whether `measurement` is a linear function of `target` to within its rounding, as at a fixed total."""
    fit = fit_trimmed([np.ones((1, len(target))), target[np.newaxis]], measurement)
    step = np.hypot(find_resolution(measurement), fit.slope[0] * find_resolution(target))
    return bool(_has_enough_rows(fit.residuals)[0] and np.nanmax(np.abs(fit.residuals)) < MAX_COPY_DEVIATION * step)


def _has_enough_rows(residuals: FloatArray) -> BoolArray:
    """Return whether each row of `residuals` has enough finite values to show that a formula holds."""
    return np.isfinite(residuals).sum(axis=1) >= max(MIN_DISTINCT_TARGET_COUNT, residuals.shape[1] / 2)


def _compute_spread(values: FloatArray) -> float:
    """Return an estimate of the SD of `values` that a mistyped value does not change."""
    return float(np.ptp(np.quantile(values, [0.25, 0.75]))) / NORMAL_INTERQUARTILE_RANGE
