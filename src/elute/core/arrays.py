"""Array operations that NumPy lacks."""

import numpy as np

from elute.core.typing import FloatArray, IntArray


def compute_trimmed_mean(values: FloatArray, trim_fraction: float) -> FloatArray:
    """Return the mean along the last axis of `values`, without `trim_fraction` of them at each end.

    Equal to `scipy.stats.trim_mean`, which is not used because prediction would then import `scipy.stats`.
    """
    value_count = values.shape[-1]
    trim_count = int(trim_fraction * value_count)
    return np.sort(values)[..., trim_count : value_count - trim_count].mean(axis=-1)


def select_evenly_spaced_indices(item_count: int, max_count: int) -> IntArray:
    """Select at most `max_count` evenly spaced indices from `range(item_count)`.

    Parameters
    ----------
    item_count
        Length of the sequence to subsample.
    max_count
        Maximum number of indices. If at least 2, the first and last index are included.

    Returns
    -------
    ndarray of shape (min(item_count, max_count),)
        Indices in ascending order.
    """
    index_count = min(item_count, max_count)
    return np.linspace(0, item_count - 1, index_count).round().astype(int)


def split_into_slices(item_count: int, batch_size: int) -> list[slice]:
    """Split `range(item_count)` into consecutive slices of `batch_size` items, or of one if that is less."""
    step = max(batch_size, 1)
    return [slice(start, start + step) for start in range(0, item_count, step)]
