"""Encoded descriptors, and the terms of pairs of runs from which every kernel is a weighted sum."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from elute.core.grouping import factorize_rows, factorize_sorted
from elute.core.typing import BoolArray, FloatArray, IntArray
from elute.preprocessing.encoder import Encoder, choose_symmetrizing_scale
from elute.preprocessing.features import Features

# The group of a run that shares its errors with no other run.
NEW_GROUP = -1
# The square of a column is standardized, but not amplified beyond this SD, as it would be if it were nearly constant.
MIN_SQUARE_SD = 0.7


@dataclass(frozen=True, kw_only=True)
class Inputs:
    """Encoded `descriptors` of shape (row_count, column_count), and each row's `group_index` or `NEW_GROUP`."""

    descriptors: FloatArray
    group_index: IntArray

    def __len__(self) -> int:
        return len(self.group_index)

    def select_rows(self, rows: IntArray | BoolArray | slice) -> "Inputs":
        """Return the inputs of `rows`, which may repeat."""
        return Inputs(descriptors=self.descriptors[rows], group_index=self.group_index[rows])

    def append(self, other: "Inputs") -> "Inputs":
        """Return these rows followed by those of `other`."""
        return Inputs(
            descriptors=np.vstack([self.descriptors, other.descriptors]),
            group_index=np.r_[self.group_index, other.group_index],
        )

    def find_runs(self) -> IntArray:
        """Number the runs in order of first occurrence. Rows with the same group and descriptors are replicates."""
        return factorize_rows([self.group_index, *self.descriptors.T], len(self))


class PairTerms(NamedTuple):
    """Functions of pairs of rows, with a column for each pair.

    Attributes
    ----------
    products, square_products, squared_distances, distances : ndarray of shape (factor_count, pair_count)
        For each factor: x·x', the same for the standardized squares, (x - x')² and |x - x'|.
    identities : ndarray of shape (3, pair_count)
        1 where the rows have the same group, where they differ only in test conditions, and where they are one run.
    """

    products: FloatArray
    square_products: FloatArray
    squared_distances: FloatArray
    distances: FloatArray
    identities: FloatArray


@dataclass(frozen=True, kw_only=True)
class InputSpace:
    """The encoding of the descriptors. A factor is a descriptor that varied in training.

    Attributes
    ----------
    encoder
        Imputes and standardizes the descriptors.
    has_nested_groups
        Whether any training group has several formulations, so that the effect of a group can be learned.
    factor_index : ndarray of shape (column_count,)
        The factor of each encoded column. A categorical factor has a column for each level.
    is_condition : ndarray of shape (factor_count,)
        Whether each factor is a condition of the release test.
    square_means, square_scales : ndarray of shape (column_count,)
        The square of a column is standardized as (x² - mean)·scale. The scale is zero for a column with two levels.
    """

    encoder: Encoder
    has_nested_groups: bool
    factor_index: IntArray
    is_condition: BoolArray
    square_means: FloatArray
    square_scales: FloatArray

    @classmethod
    def fit(cls, features: Features, *, has_nested_groups: bool) -> Self:
        """Fit to the training `features`, whose groups are described by `has_nested_groups`."""
        encoder = Encoder.fit(features, choose_asinh_scale=choose_symmetrizing_scale)
        descriptors = encoder.transform(features)
        source_columns = encoder.get_source_columns(features)
        has_curvature = np.array([len(np.unique(column)) > 2 for column in descriptors.T])
        # Without any factor, the encoder returns one column of zeros.
        has_factors = len(source_columns) > 0
        return cls(
            encoder=encoder,
            has_nested_groups=has_nested_groups,
            factor_index=factorize_sorted(source_columns) if has_factors else np.zeros(1, int),
            is_condition=features.is_condition[np.unique(source_columns)] if has_factors else np.zeros(1, bool),
            square_means=np.mean(descriptors**2, axis=0),
            square_scales=has_curvature / np.maximum(np.std(descriptors**2, axis=0), MIN_SQUARE_SD),
        )

    @property
    def factor_count(self) -> int:
        """The number of factors, or 1 if there is none."""
        return len(self.is_condition)

    def encode(self, features: Features, group_index: IntArray | None = None) -> Inputs:
        """Return the inputs of `features`, in the groups `group_index` or else each in a new group."""
        if group_index is None:
            group_index = np.full(len(features), NEW_GROUP)
        return Inputs(descriptors=self.encoder.transform(features), group_index=group_index)

    def compute_paired_terms(self, first: Inputs, second: Inputs) -> PairTerms:
        """Return the terms of each row of `first` with the row of `second` at the same index."""
        differences = (first.descriptors - second.descriptors).T
        distances = self._sum_by_factor(np.abs(differences))
        is_same_group = (first.group_index == second.group_index) & (first.group_index != NEW_GROUP)
        is_same_formulation = ~distances[~self.is_condition].any(axis=0)
        return PairTerms(
            products=self._sum_by_factor((first.descriptors * second.descriptors).T),
            square_products=self._sum_by_factor(
                (self._standardize_squares(first) * self._standardize_squares(second)).T
            ),
            squared_distances=self._sum_by_factor(differences**2),
            distances=distances,
            identities=np.array([is_same_group, is_same_formulation, is_same_group & ~distances.any(axis=0)], float),
        )

    def compute_crossed_terms(self, first: Inputs, second: Inputs) -> PairTerms:
        """Return the terms of each row of `first` with each row of `second`, ordered by the row of `first`."""
        first_rows, second_rows = np.divmod(np.arange(len(first) * len(second)), len(second))
        return self.compute_paired_terms(first.select_rows(first_rows), second.select_rows(second_rows))

    def compute_own_terms(self, inputs: Inputs) -> PairTerms:
        """Return the terms of each row of `inputs` with itself."""
        terms = self.compute_paired_terms(inputs, inputs)
        return terms._replace(identities=np.ones_like(terms.identities))

    def _sum_by_factor(self, column_terms: FloatArray) -> FloatArray:
        """Add the rows of `column_terms` that belong to one factor. The columns of a factor are adjacent."""
        if len(column_terms) == self.factor_count:
            return column_terms
        return np.add.reduceat(column_terms, np.searchsorted(self.factor_index, np.arange(self.factor_count)))

    def _standardize_squares(self, inputs: Inputs) -> FloatArray:
        return (inputs.descriptors**2 - self.square_means) * self.square_scales
