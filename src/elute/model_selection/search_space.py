"""Discrete hyperparameter spaces, and their mapping from the unit cube."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from elute.core.typing import FloatArray

Hyperparameters = dict[str, Any]
# The ordered candidate values of each hyperparameter. The space is discrete because finer steps change a score by less
# than its noise, and a repeated combination then needs no new fit.
SearchSpace = Mapping[str, Sequence[Any]]


def make_linear_grid(low: float, high: float, count: int) -> list[float]:
    """Return `count` evenly spaced values from `low` to `high`, rounded to three significant digits."""
    return _round_significant_digits(np.linspace(low, high, count))


def make_geometric_grid(low: float, high: float, count: int) -> list[float]:
    """Return `count` geometrically spaced values from `low` to `high`, rounded to three significant digits."""
    return _round_significant_digits(np.geomspace(low, high, count))


def make_geometric_integer_grid(low: int, high: int, count: int) -> list[int]:
    """Return at most `count` distinct, geometrically spaced integers from `low` to `high`."""
    return sorted({round(value) for value in np.geomspace(low, high, count)})


def decode_point(space: SearchSpace, point: FloatArray) -> Hyperparameters:
    """Return the hyperparameters at `point`, which has one coordinate from 0 to 1 for each entry of `space`.

    Each axis is divided into equal intervals, one per candidate value.
    """
    hyperparameters = {}
    for (name, candidates), coordinate in zip(space.items(), point, strict=True):
        index = min(int(coordinate * len(candidates)), len(candidates) - 1)
        hyperparameters[name] = candidates[index]
    return hyperparameters


def _round_significant_digits(values: FloatArray) -> list[float]:
    return [float(f"{value:.3g}") for value in values]
