"""The members of one target's ensemble, fitted to one set of training observations."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from elute.core.arrays import select_evenly_spaced_indices
from elute.core.typing import FloatArray
from elute.data.schema import Target
from elute.models.config import ModelConfig
from elute.models.ensemble.baseline import Baseline
from elute.models.ensemble.member_interface import EnsembleMember, MemberTrainingData
from elute.models.ensemble.member_predictions import MemberPredictions, OutputGrid
from elute.models.observations import Observations
from elute.numerics.distances import compute_min_squared_distances
from elute.numerics.interpolation import resample_curves, smooth_curves
from elute.preprocessing.encoder import Encoder
from elute.preprocessing.features import Features
from elute.preprocessing.projection import PRINCIPAL_COMPONENTS

# Bounds the file size and the time of the nearest-neighbor search.
MAX_REFERENCE_ROW_COUNT = 3_000
# Weight of the mean, against the median, in the baseline. With few groups, a mix is more stable than a choice between
# them. The median has more weight for a scalar target, because only those have long tails.
SCALAR_BASELINE_MEAN_WEIGHT = 0.5
CURVE_BASELINE_MEAN_WEIGHT = 0.7
# Rounding gives a training row the distance 0, which floating-point error would not.
DISTANCE_DECIMALS = 5


@dataclass(frozen=True, kw_only=True)
class BaseModels:
    """The fitted members and the baseline, which predict one target from the features alone.

    Attributes
    ----------
    grid
        The transform of the target, and the times at which predictions are held.
    encoder
        The feature encoder that the members share.
    reference_features
        A subsample of the distinct encoded training rows, for measuring a query's distance from the training data.
    baseline
        The predictions that use no formulation features.
    members
        The members, in the order of `ModelConfig.select_members`.
    """

    grid: OutputGrid
    encoder: Encoder
    reference_features: FloatArray
    baseline: Baseline
    members: tuple[EnsembleMember, ...]

    def __post_init__(self) -> None:
        if not np.isfinite(self.reference_features).all():
            raise ValueError("its training inputs are not all numbers")

    @classmethod
    def fit(
        cls,
        observations: Observations,
        target: Target,
        config: ModelConfig,
        hyperparameters_by_name: Mapping[str, Mapping[str, Any]],
        seed: int,
    ) -> "BaseModels":
        """Fit the members that `config` selects for `target` to `observations`.

        `hyperparameters_by_name` has the hyperparameters of the members that were tuned. A name that is not a member's
        raises `ValueError`, because that member would otherwise be fitted untuned without notice.
        """
        member_specs = config.select_members(target.is_curve, observations.features.has_spectra)
        unknown_names = hyperparameters_by_name.keys() - {name for spec in member_specs for name in spec.prior_weights}
        if unknown_names:
            raise ValueError(f"Hyperparameters must be keyed by the names of members; got {sorted(unknown_names)}.")
        encoder = Encoder.fit(observations.features, spectral_config=PRINCIPAL_COMPONENTS)
        training_data = MemberTrainingData(
            observations=observations,
            target=target,
            grid=OutputGrid.fit(observations, target),
            encoder=encoder,
            encoded_features=encoder.transform(observations.features),
            hyperparameters_by_name=hyperparameters_by_name,
            seed=seed,
        )
        distinct_rows = np.unique(training_data.encoded_features, axis=0)
        return cls(
            grid=training_data.grid,
            encoder=encoder,
            reference_features=distinct_rows[select_evenly_spaced_indices(len(distinct_rows), MAX_REFERENCE_ROW_COUNT)],
            baseline=Baseline.fit(observations, training_data.grid.time_grid),
            members=tuple(spec.fit_member(training_data) for spec in member_specs),
        )

    def predict_members(self, features: Features) -> MemberPredictions:
        """Predict each row of `features` with each member and baseline, and compute the error model's features."""
        encoded_features = self.encoder.transform(features)
        knot_predictions = [
            predictions
            for member in self.members
            for predictions in member.predict_knots(features, encoded_features, self.grid)
        ]
        member_values = np.array([self._constrain_values(predictions.values) for predictions in knot_predictions])
        squared_distances = compute_min_squared_distances(encoded_features, self.reference_features)
        distances = np.sqrt(squared_distances / encoded_features.shape[1]).round(DISTANCE_DECIMALS)
        return MemberPredictions(
            grid=self.grid,
            member_values=member_values,
            baseline_predictions=self._predict_baselines(features),
            error_features=self._build_error_features(member_values, knot_predictions[0].link_spread, distances),
            nearest_neighbor_distance=distances,
            unseen_category_fraction=self.encoder.compute_unseen_fraction(features),
        )

    def _predict_baselines(self, features: Features) -> FloatArray:
        """Predict `features` with each baseline, as a mix of its mean and its median."""
        baselines = self.baseline.predict(features)
        means = baselines[::2]
        medians = baselines[1::2]
        mean_weight = SCALAR_BASELINE_MEAN_WEIGHT if self.grid.time_grid is None else CURVE_BASELINE_MEAN_WEIGHT
        mixed_baselines = mean_weight * means + (1 - mean_weight) * medians
        return np.array([self._constrain_values(values) for values in mixed_baselines])

    def _build_error_features(
        self, member_values: FloatArray, knot_spread: FloatArray | None, distances: FloatArray
    ) -> FloatArray:
        """Return the predictors of the error scale, with shape (5, curve_count, node_count).

        They are the spread within the first member, the spread between the members, the closeness to the middle of the
        target's range, the distance from the training data, and the sensitivity of the link.
        """
        transform = self.grid.transform
        time_grid = self.grid.time_grid
        link_values = transform.apply_link(member_values)
        shape = member_values.shape[1:]
        within_member_spread = np.zeros(shape) if knot_spread is None else knot_spread
        if knot_spread is not None and time_grid is not None:
            within_member_spread = smooth_curves(resample_curves(time_grid.knots, knot_spread, time_grid.nodes))
        # Errors are largest at half release, or midway between the bounds of a scalar target.
        midrange_closeness = np.zeros(shape) if transform.upper_bound is None else np.sin(2 * link_values.mean(axis=0))
        return np.array(
            [
                within_member_spread,
                link_values.std(axis=0),
                midrange_closeness,
                np.broadcast_to(distances[:, None], shape),
                transform.compute_link_sensitivity(member_values.mean(axis=0)),
            ]
        )

    def _constrain_values(self, knot_values: FloatArray) -> FloatArray:
        """Clip scalar `knot_values` to the target's bounds, or convert them to curves at the nodes."""
        time_grid = self.grid.time_grid
        if time_grid is None:
            return self.grid.transform.clip_to_bounds(knot_values)
        build_curves = time_grid.build_monotonic_curves if self.grid.is_monotonic else time_grid.build_curves
        return build_curves(knot_values, self.grid.transform.plateau)
