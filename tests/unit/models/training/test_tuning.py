"""Tuning of estimators inside cross-validation."""

import numpy as np
import pandas as pd
import pytest

import elute
from elute.datasets.coatings import simulate_coatings
from elute.estimators.registry import ESTIMATORS
from elute.model_selection.budget import SearchBudget
from elute.model_selection.splitters import assign_group_folds
from elute.models.observations import Observations
from elute.models.training.tuning import Tuner, tune_estimator
from tests.support.tables import simulate_tablets

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")]

RELEASE = "Release (%)"


@pytest.fixture(scope="module")
def coatings():
    release, spectra = simulate_coatings(7, point_count=60)
    return elute.read(release[release["Medium"] != "dog"], spectra=spectra)


@pytest.mark.parametrize("name", [name for name, spec in ESTIMATORS.items() if not spec.is_physics_informed])
def test_refit_reproduces_tuned_score(name, coatings):
    spec = ESTIMATORS[name]
    target = coatings.roles.targets[0]
    observations = Observations.from_dataset(coatings, target)
    fold_index = assign_group_folds(observations.group_index[observations.curve_index], 3, 0)
    budget = SearchBudget(iterations=1, population=1)

    actual = tune_estimator(spec, observations, target, fold_index, "random", budget, 0)

    expected = np.zeros(len(observations))
    for fold in Tuner(spec, observations, target, fold_index, 0).folds:
        predictions = spec.fit_predictor(fold.training_rows, actual["settings"], 0).predict(fold.held_out_features)
        expected[fold.is_held_out] = fold.preprocessor.inverse_transform_target(predictions, fold.grid)
    assert set(actual["settings"]) == set(spec.search_space)
    np.testing.assert_allclose(actual["predicted"], expected, atol=1e-3)
    assert actual["rmse"] == pytest.approx(np.sqrt(np.mean((expected - observations.value) ** 2)), rel=1e-4)


def test_tuning_uses_no_held_out_group():
    options = {"model": "knn+quadratic", "ensemble": "damsphere", "tune": "kite", "iterations": 1, "population": 3}
    table = simulate_tablets(9)
    original = elute.train(table, **options).targets[RELEASE].held_out
    is_first_fold = original["fold"] == 0
    first_fold_formulations = original["name"][is_first_fold].str.split().str[0]
    table.loc[table["Formulation"].isin(first_fold_formulations), RELEASE] *= 0.3

    perturbed = elute.train(table, **options).targets[RELEASE].held_out

    pd.testing.assert_series_equal(perturbed["predicted"][is_first_fold], original["predicted"][is_first_fold])
    assert not np.allclose(perturbed["predicted"][~is_first_fold], original["predicted"][~is_first_fold])
