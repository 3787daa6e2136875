"""Goodness of fit, information criteria and the ranking of laws."""

from typing import NamedTuple

import numpy as np

from elute.core.typing import FloatArray, IntArray

# As a fraction of the dose. Smaller residuals are rounding error, which must not rank one exact law above another.
MIN_RESIDUAL = 1e-7
# Values of AICc that agree to this many decimals are tied.
AICC_DECIMALS = 5


class Ranking(NamedTuple):
    """The rank, from 1, and the Akaike weight of each law; NaN for a law that is not ranked."""

    rank: FloatArray
    weight: FloatArray


def rank_by_aicc(aicc: FloatArray) -> Ranking:
    """Rank the columns in each row of `aicc`, which is infinite for a law to leave out. The earlier law wins a tie."""
    is_ranked = np.isfinite(aicc)
    with np.errstate(invalid="ignore"):
        relative_likelihood = np.exp(-0.5 * (aicc - aicc.min(axis=1, keepdims=True)))
    rank = aicc.round(AICC_DECIMALS).argsort(axis=1, kind="stable").argsort(axis=1) + 1.0
    weight = relative_likelihood / relative_likelihood.sum(axis=1, keepdims=True)
    return Ranking(rank=np.where(is_ranked, rank, np.nan), weight=np.where(is_ranked, weight, np.nan))


def compute_fit_criteria(
    *, sse: FloatArray, sst: FloatArray, reading_counts: IntArray, parameter_counts: IntArray, unit_scale: float
) -> dict[str, FloatArray]:
    """Return the goodness-of-fit columns of the result table by name, each of shape (curves, laws).

    Parameters
    ----------
    sse, sst : ndarray of shape (curves, laws)
        Weighted residual and total sums of squares, with release as a fraction of the dose.
    reading_counts : ndarray of shape (curves, laws)
        Number of readings in each fit.
    parameter_counts : ndarray of shape (laws,)
        Number of parameters of each law.
    unit_scale
        Factor that converts the sums of squares to the user's unit of release.
    """
    n = reading_counts
    p = parameter_counts
    with np.errstate(all="ignore"):
        sse = sse * unit_scale
        sst = np.where(sst > n * MIN_RESIDUAL**2, sst * unit_scale, np.nan)
        floored_sse = np.maximum(sse, n * unit_scale * MIN_RESIDUAL**2)
        deviance = n * np.log(floored_sse / n)
        return {
            "sse": sse,
            "rmse": np.sqrt(sse / n),
            "r2": 1 - sse / sst,
            "adjusted_r2": 1 - sse / sst * (n - 1) / (n - p),
            "aicc": np.where(n > p + 1, deviance + 2 * p * n / (n - p - 1), np.nan),
            "bic": deviance + p * np.log(n),
            "msc": np.log(sst / floored_sse) - 2 * p / n,
            "aic_ddsolver": n * np.log(floored_sse) + 2 * p,
        }
