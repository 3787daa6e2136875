"""Multi-criteria ranking of models, and rank tests."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from elute.core.typing import BoolArray, FloatArray


class FriedmanResult(NamedTuple):
    """Friedman's test, with Nemenyi's post-hoc comparisons.

    Attributes
    ----------
    test
        The keys ``statistic``, ``df`` and ``p``.
    mean_ranks
        Mean rank of each model over the blocks, of shape (model_count,). Rank 1 is the lowest error.
    pairwise_p_values
        Nemenyi's p-values, of shape (model_count, model_count).
    """

    test: dict[str, float]
    mean_ranks: FloatArray
    pairwise_p_values: FloatArray


def compute_topsis_scores(metrics: FloatArray, is_benefit: BoolArray) -> FloatArray:
    """Compute each model's relative closeness to the ideal solution (TOPSIS; Hwang and Yoon 1981).

    Parameters
    ----------
    metrics
        Values of shape (model_count, metric_count). A metric that is all zero, or not all finite, is ignored.
    is_benefit
        Whether a higher value is better, for each metric.

    Returns
    -------
    ndarray of shape (model_count,)
        From 0 (worst in every metric) to 1 (best in every metric); 0.5 if all models are equal.
    """
    is_usable = np.isfinite(metrics).all(axis=0) & metrics.any(axis=0)
    signed_metrics = metrics * np.where(is_benefit, 1, -1)
    normalized = signed_metrics[:, is_usable] / np.linalg.norm(metrics[:, is_usable], axis=0)
    distance_to_best = np.linalg.norm(normalized - normalized.max(axis=0), axis=1)
    distance_to_worst = np.linalg.norm(normalized - normalized.min(axis=0), axis=1)
    total_distance = distance_to_best + distance_to_worst
    return np.divide(distance_to_worst, total_distance, out=np.full(len(metrics), 0.5), where=total_distance > 0)


def run_kruskal_wallis_test(values: FloatArray, labels: NDArray[Any]) -> dict[str, float]:
    """Test whether `values` differ between the samples that `labels` define.

    Returns the keys ``statistic``, ``df`` and ``p``. The first and last are NaN for one sample or constant `values`.
    """
    from scipy.stats import kruskal

    samples = [values[labels == label] for label in np.unique(labels)]
    statistic = p_value = np.nan
    if len(samples) > 1 and np.ptp(values):
        statistic, p_value = kruskal(*samples)
    return {"statistic": float(statistic), "df": len(samples) - 1, "p": float(p_value)}


def run_friedman_test(errors: FloatArray) -> FriedmanResult:
    """Compare models by the ranks of their `errors`, of shape (block_count, model_count). See Demšar (2006).

    The statistic and its p-value are NaN if all models tie in every block.
    """
    from scipy.stats import friedmanchisquare, rankdata, studentized_range

    block_count, model_count = errors.shape
    statistic = p_value = np.nan
    if np.ptp(errors, axis=1).any():
        statistic, p_value = friedmanchisquare(*errors.T)

    mean_ranks = rankdata(errors, axis=1).mean(axis=0)
    standard_error = np.sqrt(model_count * (model_count + 1) / (12 * block_count))
    studentized_ranges = np.abs(mean_ranks[:, None] - mean_ranks) / standard_error
    # The survival function integrates numerically, so it is evaluated once per distinct value.
    distinct_ranges, inverse_indices = np.unique(studentized_ranges, return_inverse=True)
    distinct_p_values = studentized_range.sf(distinct_ranges, model_count, np.inf)
    return FriedmanResult(
        test={"statistic": float(statistic), "df": model_count - 1, "p": float(p_value)},
        mean_ranks=mean_ranks,
        pairwise_p_values=distinct_p_values[inverse_indices].reshape(studentized_ranges.shape),
    )
