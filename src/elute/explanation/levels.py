"""The levels over which a column is varied, without leaving the recipes that the training table allows."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from elute.core.arrays import select_evenly_spaced_indices
from elute.core.typing import BoolArray
from elute.data.schema import Roles
from elute.explanation.feature_groups import FeatureGroups
from elute.preprocessing.features import Features
from elute.preprocessing.relations import find_mixtures

# A numeric column is varied over this many levels, and a categorical one over at most as many of its commonest.
LEVEL_COUNT = 11
# Heuristic: no small study separates columns with this correlation, so they are varied together.
MIN_CONFOUNDED_CORRELATION = 0.98
# Fewer rows in common than this are often as correlated by chance.
MIN_CORRELATION_ROW_COUNT = 5


@dataclass(frozen=True, kw_only=True)
class Levels:
    """The levels of one column.

    Attributes
    ----------
    values
        The column's value at each level.
    features
        A row for each level, which has that value.
    group_mask : ndarray of shape (group_count,)
        The feature groups that are taken from that row: the column, and those that are `confounded_with` it.
    confounded_with
        The columns that varied in step with this one in training.
    balancing_mask : ndarray of shape (numeric_count,)
        The features `balanced_by`, which are scaled to keep a constant total.
    balanced_by
        The other components of the column's mixture.
    """

    values: list[float | str]
    features: Features
    group_mask: BoolArray
    confounded_with: tuple[str, ...]
    balancing_mask: BoolArray
    balanced_by: tuple[str, ...]

    def select(self, values: list[float | str]) -> "Levels":
        """Return the levels that have the given `values`."""
        indices = np.array([self.values.index(value) for value in values])
        return replace(self, values=values, features=self.features.select_rows(indices))

    def apply_to(self, rows: Features, groups: FeatureGroups) -> Features:
        """Return all `rows` at the first level, then all at the second, and so on."""
        level_index, row_index = np.divmod(np.arange(len(self.values) * len(rows)), len(rows))
        originals = rows.select_rows(row_index)
        changed = groups.mix_rows(
            self.features.select_rows(level_index), originals, np.tile(self.group_mask, (len(row_index), 1))
        )
        if not self.balanced_by:
            return changed
        # The other components keep their proportions (Cox's direction), or get equal parts if they were all absent.
        numeric = changed.numeric.copy()
        others = numeric[:, self.balancing_mask]
        remainders = np.maximum(others.sum(axis=1) - np.nansum(numeric - originals.numeric, axis=1), 0)
        others[others.sum(axis=1) == 0] = 1
        numeric[:, self.balancing_mask] = others * (remainders / others.sum(axis=1))[:, None]
        return replace(changed, numeric=numeric)


def choose_levels(values: pd.DataFrame, features: Features, groups: FeatureGroups, roles: Roles) -> dict[str, Levels]:
    """Return the levels of each column of `values`, which has the value of each of `groups` in the rows `features`."""
    numeric_values = values.select_dtypes("number")
    correlations = numeric_values.corr(min_periods=MIN_CORRELATION_ROW_COUNT).abs()
    plain_names = [name for name in roles.numeric_features if name in numeric_values]
    components = {name: mixture.names for mixture in find_mixtures(values[plain_names]) for name in mixture.names}
    levels = {}
    for name in groups.names:
        balanced_by = tuple(other for other in components.get(name, ()) if other != name)
        confounded_with: tuple[str, ...] = ()
        if name in correlations and not balanced_by:
            is_confounded = correlations[name].drop(name) >= MIN_CONFOUNDED_CORRELATION
            confounded_with = tuple(is_confounded.index[is_confounded])
        group_mask = np.isin(groups.names, [name, *confounded_with])
        level_values, level_features = _choose_values(values[name], features, group_mask[groups.numeric_groups])
        levels[name] = Levels(
            values=level_values,
            features=level_features,
            group_mask=group_mask,
            confounded_with=confounded_with,
            balancing_mask=np.isin(roles.numeric_features, balanced_by),
            balanced_by=balanced_by,
        )
    return levels


def _choose_values(values: pd.Series, features: Features, is_varied: BoolArray) -> tuple[list[float | str], Features]:
    """Return levels of the column `values` with their rows. `is_varied` masks the numeric features that follow it."""
    distinct_values = values.dropna().drop_duplicates()
    if distinct_values.empty:
        return [""], features.select_rows(np.zeros(1, int))
    if not pd.api.types.is_numeric_dtype(values):
        distinct_values = distinct_values[distinct_values.isin(values.value_counts().index[:LEVEL_COUNT])]
    elif is_varied.sum() == 1 and len(distinct_values) > 2:
        grid = np.quantile(distinct_values, np.linspace(0, 1, LEVEL_COUNT))
        rows = features.select_rows(np.zeros(LEVEL_COUNT, int))
        return grid.tolist(), replace(rows, numeric=np.where(is_varied, grid[:, None], rows.numeric))
    else:
        distinct_values = distinct_values.sort_values().iloc[
            select_evenly_spaced_indices(len(distinct_values), LEVEL_COUNT)
        ]
    return distinct_values.tolist(), features.select_rows(distinct_values.index.to_numpy())
