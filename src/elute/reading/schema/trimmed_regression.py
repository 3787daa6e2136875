"""Batched least squares that disregards a few mistyped rows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from elute.core.typing import BoolArray, FloatArray

# All thresholds are heuristics.
# At most one row in this many is a typing error.
ROWS_PER_OUTLIER = 9
# This bounds the time of a fit.
MAX_OUTLIER_COUNT = 3
# A row is a typing error only beyond this many SDs of the other rows, so that ordinary scatter is never trimmed.
MIN_OUTLIER_DEVIATION = 8
# A row with a leverage of 1 is fitted exactly, so its residual is divided by at least this.
MIN_RESIDUAL_VARIANCE_FRACTION = 1e-12
# The normal equations are used if at least this fraction of the second term's sum of squares is independent of the
# first. Their error is then below the second fraction of the response's sum of squares.
MIN_INDEPENDENT_FRACTION = 1e-6
CANCELLATION_ERROR = 1e-8


class TrimmedFit(NamedTuple):
    """The results of `fit_trimmed`, for each regression.

    Attributes
    ----------
    residuals
        Of shape (regression_count, row_count); NaN for an outlier or an incomplete row.
    residual_sd
        The SD of the residuals, corrected for the number of terms.
    slope
        The coefficient of the last term.
    """

    residuals: FloatArray
    residual_sd: FloatArray
    slope: FloatArray


def fit_trimmed(terms: Sequence[FloatArray], response: FloatArray) -> TrimmedFit:
    """Regress `response`, of shape (row_count,), on `terms`, each of shape (regression_count, row_count)."""
    is_complete = np.isfinite(terms).all(axis=0) & np.isfinite(response)
    terms = [np.where(is_complete, term, 0.0) for term in terms]
    responses = np.where(is_complete, response, 0.0)
    outlier_limits = is_complete.sum(axis=1) // ROWS_PER_OUTLIER
    is_used = is_complete.copy()
    with np.errstate(all="ignore"):
        for outlier_count in range(min(outlier_limits.max(), MAX_OUTLIER_COUNT)):
            fit, leverages = _fit_rows(terms, responses, is_used)
            # Deleting a row lowers the sum of squares by this much.
            influences = fit.residuals**2 / np.maximum(1 - leverages, MIN_RESIDUAL_VARIANCE_FRACTION)
            worst_rows = np.where(is_used, influences, -1).argmax(axis=1)
            is_used[np.arange(len(is_used)), worst_rows] &= outlier_count >= outlier_limits
        fit, _ = _fit_rows(terms, responses, is_used)
        is_used |= is_complete & (np.abs(fit.residuals) < MIN_OUTLIER_DEVIATION * fit.residual_sd[:, np.newaxis])
        fit, _ = _fit_rows(terms, responses, is_used)
    return fit._replace(residuals=np.where(is_used, fit.residuals, np.nan))


def fit_row_subsets(first: FloatArray, second: FloatArray, response: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Fit disjoint subsets of the rows, one of which has no outlier, by the normal equations.

    The terms `first` and `second` and the finite `response` are as for `fit_trimmed`. Return the sums of squares and
    the slopes, each of shape (regression_count, subset_count). The least of the sums is a lower bound on that of
    `fit_trimmed`, at a fraction of the cost.
    """
    subset_count = min(len(response) // ROWS_PER_OUTLIER, MAX_OUTLIER_COUNT) + 1
    membership = np.eye(subset_count)[np.arange(len(response)) % subset_count]
    subset_responses = membership * response[:, np.newaxis]
    is_complete = np.isfinite(first) & np.isfinite(second)
    a, b = np.where(is_complete, first, 0.0), np.where(is_complete, second, 0.0)
    aa, ab, bb = (a * a) @ membership, (a * b) @ membership, (b * b) @ membership
    ay, by, yy = a @ subset_responses, b @ subset_responses, is_complete @ (subset_responses**2)
    with np.errstate(all="ignore"):
        remaining_bb, remaining_by = bb - ab * ab / aa, by - ab * ay / aa
        slopes = remaining_by / remaining_bb
        squared_sums = yy * (1 - CANCELLATION_ERROR) - ay * ay / aa - slopes * remaining_by
    is_well_conditioned = remaining_bb > MIN_INDEPENDENT_FRACTION * bb
    return np.where(is_well_conditioned, squared_sums, 0.0), np.where(is_well_conditioned, slopes, 0.0)


def _fit_rows(terms: Sequence[FloatArray], responses: FloatArray, is_used: BoolArray) -> tuple[TrimmedFit, FloatArray]:
    """Fit the rows that `is_used` marks by Gram-Schmidt orthogonalization; return residuals and leverages of all."""
    remainders = np.array([*terms, responses])
    leverages = np.zeros(responses.shape)
    coefficients = np.zeros((1, len(responses), 1))
    for _ in terms:
        direction, remainders = remainders[0], remainders[1:]
        used_direction = direction * is_used
        squared_norms = np.einsum("ij,ij->i", used_direction, direction)[:, np.newaxis]
        squared_norms = np.where(squared_norms > 0, squared_norms, np.inf)
        coefficients = np.einsum("kij,ij->ki", remainders, used_direction)[..., np.newaxis] / squared_norms
        remainders = remainders - coefficients * direction
        leverages += direction**2 / squared_norms
    residuals = remainders[0]
    residual_sd = np.sqrt((residuals**2 * is_used).sum(axis=1) / (is_used.sum(axis=1) - len(terms)))
    return TrimmedFit(residuals=residuals, residual_sd=residual_sd, slope=coefficients[0, :, 0]), leverages
