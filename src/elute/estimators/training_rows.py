"""The validated arrays that a regressor is fitted to."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from elute.core.arrays import select_evenly_spaced_indices
from elute.core.typing import BoolArray, FloatArray, IntArray


@dataclass(frozen=True, kw_only=True)
class TrainingRows:
    """Standardized features and targets, with each row's weight and group.

    Attributes
    ----------
    features
        Features, with shape (row_count, feature_count).
    targets
        Targets, with shape (row_count,).
    weights
        Positive sample weights, with shape (row_count,).
    group_index
        Index of each row's group, with shape (row_count,).
    outcomes
        For the physics-informed network: encapsulation efficiency and loading as fractions, NaN where not measured.
        Shape (row_count, 2).
    output_index
        The column of `outcomes` to predict.
    cache
        Intermediate results that fits to these rows with other hyperparameters can reuse.
    """

    features: FloatArray
    targets: FloatArray
    weights: FloatArray
    group_index: IntArray
    outcomes: FloatArray | None = None
    output_index: int = 0
    cache: dict[Hashable, Any] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.targets)

    @property
    def has_equal_weights(self) -> bool:
        """Whether all rows have the same weight."""
        return bool(np.ptp(self.weights) == 0)

    @property
    def normalized_weights(self) -> FloatArray:
        """The weights scaled to mean 1, and exactly 1 if they are equal."""
        return np.ones(len(self)) if self.has_equal_weights else self.weights / self.weights.mean()

    def __getitem__(self, selection: IntArray | BoolArray) -> "TrainingRows":
        """Return the rows that the indices or the mask `selection` select, with an empty cache."""
        return TrainingRows(
            features=self.features[selection],
            targets=self.targets[selection],
            weights=self.weights[selection],
            group_index=self.group_index[selection],
            outcomes=None if self.outcomes is None else self.outcomes[selection],
            output_index=self.output_index,
        )

    def subsample_rows(self, max_row_count: int) -> "TrainingRows":
        """Return at most `max_row_count` evenly spaced rows."""
        return self[select_evenly_spaced_indices(len(self), max_row_count)]
