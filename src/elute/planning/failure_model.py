"""The probability that a run gives no result at all, as when a batch gels."""

from dataclasses import dataclass

import numpy as np

from elute.core.grouping import compute_group_maxima
from elute.core.typing import BoolArray, FloatArray
from elute.data.dataset import Dataset
from elute.data.schema import FAILURE_COLUMN
from elute.estimators.trees import TreeEnsemble, fit_forest
from elute.preprocessing.encoder import Encoder
from elute.preprocessing.features import Features
from elute.preprocessing.projection import PRINCIPAL_COMPONENTS

# Assumed fraction of failures that are independent of the settings. It keeps one failure from excluding a region.
BACKGROUND_FAILURE_FRACTION = 0.3
# A small forest of mostly randomized trees, which gives a smooth probability from few failures (heuristic).
BAGGED_TREE_COUNT = 20
EXTRA_TREE_COUNT = 40
MAX_FEATURE_FRACTION = 0.8


@dataclass(frozen=True, kw_only=True)
class FailureModel:
    """A forest on the indicator of failure, mixed with the overall `failure_rate`."""

    encoder: Encoder
    forest: TreeEnsemble
    failure_rate: float

    @classmethod
    def fit(cls, dataset: Dataset) -> "FailureModel | None":
        """Fit to the runs of `dataset` that failed or have a result. Return None if none failed."""
        has_failed = find_failed_runs(dataset)
        if not has_failed.any():
            return None
        roles = dataset.roles
        row_has_result = (
            dataset.table[[target.name for target in roles.targets]].notna().any(axis=1).to_numpy().astype(float)
        )
        completed_runs = np.flatnonzero(has_failed | (compute_group_maxima(dataset.curve_index, row_has_result) > 0))
        features = Features.from_dataset(dataset).select_rows(completed_runs)
        features = features.without_columns(np.isin(roles.features, roles.measured_features))
        encoder = Encoder.fit(features, spectral_config=PRINCIPAL_COMPONENTS)
        forest = fit_forest(
            encoder.transform(features),
            has_failed[completed_runs].astype(float),
            np.ones(len(completed_runs)),
            seed=0,
            bagged_tree_count=BAGGED_TREE_COUNT,
            extra_tree_count=EXTRA_TREE_COUNT,
            max_features=MAX_FEATURE_FRACTION,
            min_samples_leaf=1,
        )
        return cls(encoder=encoder, forest=forest, failure_rate=float(has_failed.mean()))

    def predict_completion(self, runs: Dataset) -> FloatArray:
        """Return the probability that each of `runs` gives a result."""
        local_rates = self.forest.predict(self.encoder.transform(Features.from_dataset(runs)))
        return 1 - (1 - BACKGROUND_FAILURE_FRACTION) * local_rates - BACKGROUND_FAILURE_FRACTION * self.failure_rate


def find_failed_runs(dataset: Dataset) -> BoolArray:
    """Return a mask of the curves of `dataset` whose batch is marked as failed."""
    row_failures = np.zeros(len(dataset)) + np.asarray(dataset.table.get(FAILURE_COLUMN, 0.0))
    return compute_group_maxima(dataset.curve_index, row_failures) > 0
