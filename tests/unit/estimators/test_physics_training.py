"""The physics-informed network for encapsulation efficiency."""

import numpy as np
import pytest
from scipy.optimize import approx_fprime

import elute
from elute.datasets.nanocarriers import (
    EE_COLUMN,
    LE_COLUMN,
    RATIO_COLUMN,
    SIZE_COLUMN,
    ZETA_COLUMN,
    simulate_nanocarriers,
)
from elute.estimators.physics_training import PhysicsNetworkTrainer
from elute.estimators.registry import ESTIMATORS
from elute.models.ensemble.member_predictions import OutputGrid
from elute.models.ensemble.row_member import EstimatorPreprocessor
from elute.models.observations import Observations


@pytest.mark.parametrize("diffusion_solver", ["series", None])
def test_loss_gradient_matches_finite_differences(diffusion_solver):
    dataset = elute.read(simulate_nanocarriers())
    target = dataset.roles.targets[0]
    observations = Observations.from_dataset(dataset, target)
    output_grid = OutputGrid.fit(observations, target)
    preprocessor = EstimatorPreprocessor.fit(ESTIMATORS["physics"], observations, target, output_grid)
    rows = preprocessor.build_training_rows(observations, output_grid)
    trainer = PhysicsNetworkTrainer(
        rows, seed=0, diffusion=diffusion_solver, uses_synthetic_rows=True, uses_mass_balance=True, affinity=50.0
    )
    parameters = trainer.pack_parameters() + 0.05
    penalty_weight = 0.7

    _, actual = trainer.compute_loss(parameters, penalty_weight)

    expected = approx_fprime(parameters, lambda trial: trainer.compute_loss(trial, penalty_weight)[0], 1e-7)
    np.testing.assert_allclose(actual, expected, rtol=1e-3, atol=1e-5)


@pytest.mark.slow
def test_physics_model_extrapolates_ratio_better_than_forest(tmp_path):
    table = simulate_nanocarriers(100, 12, seed=3, has_missing_values=False).drop(columns=LE_COLUMN)
    training_table = table[table[RATIO_COLUMN] < 1.2]
    test_table = table[table[RATIO_COLUMN] > 1.5].drop(columns="Study")
    report_path = tmp_path / "page.html"

    physics_training = elute.train(
        training_table, model="physics", descriptor=[SIZE_COLUMN, ZETA_COLUMN], report=report_path
    )
    forest_training = elute.train(training_table, model="forest")

    physics_mae = elute.predict(physics_training, test_table).scores[EE_COLUMN].mae
    forest_mae = elute.predict(forest_training, test_table).scores[EE_COLUMN].mae
    assert physics_mae < 0.5 * forest_mae
    assert "not identified: the table has no wash time" in report_path.read_text(encoding="utf-8")
