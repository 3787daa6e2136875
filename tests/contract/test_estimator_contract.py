"""The contract of every registered estimator, alone and as the only member of an ensemble."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

import elute
from elute.estimators.registry import ESTIMATORS
from elute.estimators.regressors.physics import PhysicsInformedRegressor
from elute.mechanistic.binding import DEFAULT_QUANTITIES
from elute.models.config import ModelConfig
from elute.models.ensemble.members import BaseModels
from elute.models.observations import Observations
from elute.serialization.document import DocumentDecoder, DocumentEncoder
from elute.serialization.registry import REGISTRY
from tests.support.regression_rows import X
from tests.support.tables import simulate_tablets

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

# The physics-informed estimators need physical quantities as features, and predict only scalar targets.
GENERAL_NAMES = [name for name, spec in ESTIMATORS.items() if not spec.is_physics_informed]

WEIGHT_EQUIVALENCE_CHECK = "check_sample_weight_equivalence_on_dense_data"
# Why a weight of 2 is not equivalent to a repeated row, by class name.
WEIGHT_EQUIVALENCE_EXCEPTIONS = {
    "AdaBoostR2Regressor": "The bootstrap samples depend on the row count.",
    "ForestRegressor": "The bootstrap samples depend on the row count.",
    "GPRegressor": "It ignores the weights, which made its held-out error worse.",
    "NearestNeighborsRegressor": "A repeated row counts as several neighbors.",
    "PLSRegressor": "The folds that select the component count depend on the row count.",
    "PaddedPhysicsRegressor": "The synthetic rows and the weight decay depend on the row count.",
    "QuadraticRegressor": "The weights are normalized, and leave-one-out selection treats repeats separately.",
    "SupportVectorRegressor": "The kernel width follows the unweighted variance of the features.",
    "XGBoostRegressor": "The subsamples depend on the row count.",
}


def append_physical_columns(features):
    """Append the default physical quantities, or NaN where they are infinite, and the ratio indicator to `features`."""
    return np.hstack([features, np.tile([*np.nan_to_num(DEFAULT_QUANTITIES, posinf=np.nan), 1], (len(features), 1))])


@dataclass
class PaddedPredictor:
    predictor: object

    def predict(self, features):
        return self.predictor.predict(append_physical_columns(features))


class PaddedPhysicsRegressor(PhysicsInformedRegressor):
    """The physics-informed regressor, with the physical columns that the data of scikit-learn's checks lack."""

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        # It predicts fractions, and the targets of the checks are not.
        tags.regressor_tags.poor_score = True
        return tags

    def fit_predictor(self, rows):
        padded_rows = replace(
            rows, features=append_physical_columns(np.nan_to_num(rows.features)), outcomes=rows.outcomes.clip(0, 1)
        )
        return PaddedPredictor(super().fit_predictor(padded_rows))


def build_untuned_estimator(name):
    """Build the estimator `name` as an untuned training does."""
    spec = ESTIMATORS[name]
    return spec.build_estimator(spec.untuned_hyperparameters, seed=0)


def get_expected_failures(estimator):
    """Return the reason for each of scikit-learn's checks that does not apply to `estimator`."""
    reason = WEIGHT_EQUIVALENCE_EXCEPTIONS.get(type(estimator).__name__)
    return {} if reason is None else {WEIGHT_EQUIVALENCE_CHECK: reason}


@pytest.mark.slow
@parametrize_with_checks(
    [*map(build_untuned_estimator, GENERAL_NAMES), PaddedPhysicsRegressor(strength=10.0)],
    expected_failed_checks=get_expected_failures,
)
def test_estimator_passes_sklearn_check(estimator, check):
    check(estimator)


# The Gaussian process ignores the weights, for the reason in its docstring.
@pytest.mark.parametrize("name", [name for name in GENERAL_NAMES if name != "gp"])
def test_estimator_follows_rows_with_larger_weight(name):
    # Every point is measured twice, with results that differ by 2.
    features = np.vstack([X[:40], X[:40]])
    targets = np.repeat([-1.0, 1.0], 40)

    def predict_mean(group_weights):
        estimator = build_untuned_estimator(name).fit(features, targets, np.repeat(group_weights, 40))
        return estimator.predict(X[:40]).mean()

    assert predict_mean([1.95, 0.05]) < -0.3
    assert predict_mean([0.05, 1.95]) > 0.3


@pytest.mark.parametrize(
    ("name", "target_name"),
    [*((name, "Release (%)") for name in ["auto", *GENERAL_NAMES]), *((name, "EE") for name in ["auto", *ESTIMATORS])],
)
def test_members_predict_within_bounds_and_survive_serialization(name, target_name):
    table = simulate_tablets(9)
    table["EE"] = 55 + table["HPMC (%)"] + 3 * np.sin(table["Force (kN)"])
    table.loc[table["Formulation"] == "F3", "Force (kN)"] = np.nan
    dataset = elute.read(table, target=target_name)
    (target,) = dataset.roles.targets
    observations = Observations.from_dataset(dataset, target).drop_time_zero()
    base_models = BaseModels.fit(observations, target, ModelConfig.from_options(name), {}, 0)
    encoder = DocumentEncoder(REGISTRY)

    document = encoder.encode_value(base_models)
    restored = DocumentDecoder(REGISTRY, encoder.array_files.__getitem__).decode_value(document, BaseModels)

    expected = base_models.predict_members(observations.features).member_values
    np.testing.assert_array_equal(restored.predict_members(observations.features).member_values, expected)
    assert expected.min() >= 0
    assert expected.max() <= 100
