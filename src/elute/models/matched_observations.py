"""Matching of observations to the curves and groups of a query."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from elute.core.table_grouping import factorize_jointly
from elute.core.typing import BoolArray, FloatArray, IntArray
from elute.data.dataset import Dataset
from elute.data.schema import Roles, Target
from elute.models.observations import Observations

NO_MATCH = -1


@dataclass(frozen=True, kw_only=True)
class MatchedObservations:
    """Observations of one target, and the curves of a query on which they bear.

    Attributes
    ----------
    observations
        The observations after time zero.
    matched_curve_index : ndarray of shape (query_curve_count,)
        For each curve of the query, the curve of `observations` that it continues, or `NO_MATCH`.
    matched_group_index : ndarray of shape (query_curve_count,)
        For each curve of the query, its group in `observations.group_index`, or `NO_MATCH`.
    """

    observations: Observations
    matched_curve_index: IntArray
    matched_group_index: IntArray

    @classmethod
    def from_datasets(cls, given: Dataset, query: Dataset, target: Target) -> "MatchedObservations | None":
        """Match the observations of `target` in `given` to `query`. Return None if it has none after time zero."""
        if target.name not in given.table:
            return None
        observations = Observations.from_dataset(given, target).drop_time_zero()
        if not len(observations):
            return None
        query_curves = query.curve_table
        given_curves = given.curve_table.iloc[observations.dataset_curve_index]
        matched_curve_index = np.full(len(query_curves), NO_MATCH)
        if target.is_curve:
            matched_curve_index = _match_curves(query_curves, given_curves, given.roles)
        matched_group_index, given_group_index = _match_groups(query_curves, given_curves, given.roles)
        return cls(
            observations=replace(observations, group_index=given_group_index),
            matched_curve_index=matched_curve_index,
            matched_group_index=matched_group_index,
        )

    @property
    def has_matches(self) -> bool:
        """Whether any observation belongs to a curve or group of the query."""
        return bool((self.matched_curve_index >= 0).any() or (self.matched_group_index >= 0).any())

    def has_observation_at(self, curve_index: IntArray, times: FloatArray) -> BoolArray:
        """Return whether the query's curve `curve_index[i]` has an observation at `times[i]`, for each i."""
        observed_points = pd.MultiIndex.from_arrays([self.observations.curve_index, self.observations.time])
        return pd.MultiIndex.from_arrays([self.matched_curve_index[curve_index], times]).isin(observed_points)


def find_given_rows(given: Dataset, query: Dataset, target: Target) -> BoolArray:
    """Return a mask of the rows of `query` whose measurement of `target` is also in `given`.

    A row matches if it has the same descriptors, time and value as a given row. For a scalar target, it also
    matches if it has the same ID, group and test conditions, even if the value was rounded differently.
    """
    if target.name not in given.table or target.name not in query.table:
        return np.zeros(len(query), bool)
    roles = given.roles
    given_table = given.table[given.table[target.name].notna().to_numpy()]
    query_table = query.table
    labels = _find_label_columns(query_table, given_table, roles)
    formulation_columns = [*roles.formulation_features, *roles.spectrum_columns]

    def match_rows(columns: Sequence[str]) -> BoolArray:
        query_codes, given_codes = factorize_jointly(query_table, given_table, list(dict.fromkeys(columns)))
        return np.isin(query_codes, given_codes)

    if target.is_curve:
        return match_rows(
            [*labels, *formulation_columns, *roles.condition_features, str(roles.time_column), target.name]
        )
    is_given = match_rows([*formulation_columns, target.name])
    if roles.id_column in labels:
        has_id = query_table[roles.id_column].notna().to_numpy()
        is_given |= match_rows([*labels, *roles.condition_features]) & has_id
    return is_given


def _find_label_columns(query_table: pd.DataFrame, given_table: pd.DataFrame, roles: Roles) -> list[str]:
    """Return those of the group and ID columns that both tables have."""
    names = (roles.group_column, roles.id_column)
    return [name for name in names if name and name in query_table and name in given_table]


def _match_curves(query_curves: pd.DataFrame, given_curves: pd.DataFrame, roles: Roles) -> IntArray:
    """Return, for each row of `query_curves`, the row of `given_curves` that is the same curve, or `NO_MATCH`."""
    labels = _find_label_columns(query_curves, given_curves, roles)
    by_features = _find_unique_matches(query_curves, given_curves, [*labels, *roles.features, *roles.spectrum_columns])
    if roles.id_column not in labels:
        return by_features
    # An ID matches even where a descriptor was rounded differently, or has been measured since.
    by_id = _find_unique_matches(query_curves, given_curves, [*labels, *roles.condition_features], one_to_one=True)
    return np.where((by_features < 0) & query_curves[roles.id_column].notna(), by_id, by_features)


def _match_groups(query_curves: pd.DataFrame, given_curves: pd.DataFrame, roles: Roles) -> tuple[IntArray, IntArray]:
    """Return the group index of each query curve (`NO_MATCH` if no given curve shares it) and of each given curve.

    Without a group column, each formulation is a group. A group's index is that of its first query curve, so that
    matches with different tables agree.
    """
    labels = _find_label_columns(query_curves, given_curves, roles)
    if roles.group_column is not None and roles.group_column in labels:
        columns = [roles.group_column]
        has_group = query_curves[roles.group_column].notna().to_numpy()
    else:
        columns = [*roles.formulation_features, *roles.spectrum_columns] or labels
        has_group = np.full(len(query_curves), bool(columns))
    query_codes, given_codes = factorize_jointly(query_curves, given_curves, columns)
    query_count = len(query_codes)
    index_by_code = query_count + np.arange(max(query_codes.max(), given_codes.max()) + 1)
    # The last assignment to a repeated code wins, so the reversed order keeps the first curve.
    index_by_code[query_codes[::-1]] = np.arange(query_count)[::-1]
    is_matched = has_group & np.isin(query_codes, given_codes)
    return np.where(is_matched, index_by_code[query_codes], NO_MATCH), index_by_code[given_codes]


def _find_unique_matches(
    query_curves: pd.DataFrame, given_curves: pd.DataFrame, columns: Sequence[str], *, one_to_one: bool = False
) -> IntArray:
    """Return, for each row of `query_curves`, the only row of `given_curves` that is equal in `columns`.

    The result is `NO_MATCH` where there is none or several and, if `one_to_one`, where several query rows are equal.
    """
    query_codes, given_codes = factorize_jointly(query_curves, given_curves, list(dict.fromkeys(columns)))
    code_count = max(query_codes.max(), given_codes.max()) + 1
    given_row_by_code = np.full(code_count, NO_MATCH)
    given_row_by_code[given_codes] = np.arange(len(given_codes))
    is_unique = np.bincount(given_codes, minlength=code_count) == 1
    if one_to_one:
        is_unique &= np.bincount(query_codes, minlength=code_count) == 1
    return np.where(is_unique[query_codes], given_row_by_code[query_codes], NO_MATCH)
