"""The groups of features among which a prediction is attributed: the user's columns, and regions of a spectrum."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from elute.core.typing import BoolArray, IntArray
from elute.data.dataset import Dataset
from elute.data.schema import Roles
from elute.preprocessing.features import Features

# Few enough for a readable figure; each region adds to the cost of sampling.
SPECTRAL_REGION_COUNT = 12


@dataclass(frozen=True, kw_only=True)
class FeatureGroups:
    """The players of the Shapley game. Features that are derived from one column belong to that column's group.

    Attributes
    ----------
    names
        Name of each group.
    numeric_groups, categorical_groups, spectral_groups
        Group index of each numeric feature, of each categorical feature, and of each point of a spectrum.
    """

    names: tuple[str, ...]
    numeric_groups: IntArray
    categorical_groups: IntArray
    spectral_groups: IntArray

    @classmethod
    def from_roles(cls, roles: Roles) -> "FeatureGroups":
        """Return one group for each source column of `roles`, followed by the spectral regions."""
        columns = roles.source_columns

        def find_groups(feature_names: tuple[str, ...]) -> IntArray:
            return np.array([columns.index(roles.get_source_column(name)) for name in feature_names], int)

        regions = []
        if roles.spectral_preprocessing:
            regions = np.array_split(roles.spectral_preprocessing.axis, SPECTRAL_REGION_COUNT)
        region_names = [f"Spectrum {region[0]:.5g}–{region[-1]:.5g}" for region in regions]
        return cls(
            names=(*columns, *region_names),
            numeric_groups=find_groups(roles.numeric_features),
            categorical_groups=find_groups(roles.categorical_features),
            spectral_groups=np.repeat(len(columns) + np.arange(len(regions)), [len(region) for region in regions]),
        )

    def __len__(self) -> int:
        return len(self.names)

    def find_differences(self, rows: Features, background: Features) -> BoolArray:
        """Return a mask of shape (row_count, group_count) of the groups in which paired rows may differ."""
        are_both_missing = np.isnan(rows.numeric) & np.isnan(background.numeric)
        is_equal = (rows.numeric == background.numeric) | are_both_missing
        feature_differs = np.hstack([~is_equal, rows.categorical != background.categorical])
        feature_groups = np.concatenate([self.numeric_groups, self.categorical_groups])
        group_differs = feature_differs @ (feature_groups[:, None] == np.arange(len(self)))
        group_differs[:, np.unique(self.spectral_groups)] = True
        return group_differs

    def mix_rows(self, rows: Features, background: Features, coalitions: BoolArray) -> Features:
        """Return `rows` with the paired row of `background` in the groups where `coalitions` is False."""
        mixed = replace(
            rows,
            numeric=np.where(coalitions[:, self.numeric_groups], rows.numeric, background.numeric),
            categorical=np.where(coalitions[:, self.categorical_groups], rows.categorical, background.categorical),
        )
        if not rows.has_spectra:
            return mixed
        spectra = np.where(
            coalitions[:, self.spectral_groups],
            rows.spectra[rows.spectrum_index],
            background.spectra[background.spectrum_index],
        )
        return replace(mixed, spectra=spectra, spectrum_index=np.arange(len(spectra)))

    def tabulate_values(self, dataset: Dataset) -> pd.DataFrame:
        """Return each group's value for each curve of `dataset`. A spectral region has its mean intensity."""
        features = Features.from_dataset(dataset)
        region_means = {}
        for group in np.unique(self.spectral_groups):
            means = features.spectra[:, self.spectral_groups == group].mean(axis=1)
            region_means[self.names[group]] = means[features.spectrum_index]
        return dataset.curve_table[list(dataset.roles.source_columns)].assign(**region_means)
