"""The contract of every ensemble, whichever estimator it has, on extreme and incomplete formulations.

Most models reuse one calibration with refitted members, which avoids a cross-validation for each estimator.
"""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest

import elute
from elute.estimators.registry import ESTIMATORS
from elute.models.config import ModelConfig
from elute.models.ensemble.members import BaseModels
from elute.models.observations import Observations
from tests.support.tables import simulate_tablets

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")]

RELEASE = "Release (%)"
TIMES = np.r_[np.linspace(0, 12, 241), 20, 100, 1e9]
FORMULATIONS = pd.DataFrame(
    {
        "Formulation": ["typical", "incomplete", "extreme", "unseen filler"],
        "HPMC (%)": [25, 14, 1e6, 30],
        "Force (kN)": [9, None, -50, 8],
        "Filler": ["mcc", "lactose", "MCC", "chalk"],
    }
)
NON_MONOTONIC_POINTS = pd.DataFrame({"Formulation": "typical", "Time (h)": [0.7, 1, 3], RELEASE: [30, 28, 104]})
CURVE_MODEL_NAMES = ["auto", *(name for name, spec in ESTIMATORS.items() if not spec.is_physics_informed)]


@cache
def train_tablet_model(name):
    """Train and validate the estimator `name` on release curves and efficiencies."""
    table = simulate_tablets(9)
    table["EE"] = 55 + table["HPMC (%)"] + 3 * np.sin(table["Force (kN)"])
    table.loc[table["Formulation"] == "F3", "Force (kN)"] = np.nan
    return elute.train(table, target=[RELEASE, "EE"], model=name)


@cache
def build_model(name):
    """Return the default model, or else a model with the estimator `name` and the calibration of ``knn``."""
    if name == "auto":
        return train_tablet_model(name).model
    training = train_tablet_model("knn")
    config = ModelConfig.from_options(name)
    target_models = []
    for target_model in training.model.target_models:
        target = target_model.target
        if config.has_physics and target.is_curve:
            target_models.append(target_model)
            continue
        observations = Observations.from_dataset(training.dataset, target).drop_time_zero()
        target_models.append(replace(target_model, base_models=BaseModels.fit(observations, target, config, {}, 0)))
    return replace(training.model, target_models=tuple(target_models))


def assert_ordered_within_percent_bounds(table, target_name):
    """Assert that 0 <= lower <= prediction <= upper <= 100 for `target_name` in each row of `table`."""
    values = table[[f"{target_name}_{suffix}" for suffix in ("lower", "pred", "upper")]]
    assert np.diff(values, prepend=0, append=100).min() >= 0


@pytest.mark.parametrize("given", [None, NON_MONOTONIC_POINTS], ids=["prior", "forecast"])
@pytest.mark.parametrize("name", CURVE_MODEL_NAMES)
def test_curves_start_at_zero_and_increase_within_bounds(name, given):
    table = elute.predict(build_model(name), FORMULATIONS, times=TIMES, given=given).table
    curves = table[f"{RELEASE}_pred"].to_numpy().reshape(len(FORMULATIONS), -1)
    upper_limits = table[f"{RELEASE}_upper"].to_numpy().reshape(curves.shape)
    assert (upper_limits[:, 0] == 0).all()
    assert np.diff(curves).min() > -1e-9
    assert_ordered_within_percent_bounds(table, RELEASE)
    assert_ordered_within_percent_bounds(table, "EE")
    assert (table.groupby("Formulation")["EE_pred"].nunique() == 1).all()


@pytest.mark.parametrize("name", CURVE_MODEL_NAMES)
def test_curves_are_smooth(name):
    curve = elute.predict(build_model(name), FORMULATIONS.head(1), times=np.linspace(1, 12, 1101))[f"{RELEASE}_pred"]
    # A step would give a ratio of 1. Measured: 0.054 for knn, whose curve has the sharpest bends.
    max_ratio = 0.1 if name == "knn" else 0.05
    assert np.abs(np.diff(curve, 2)).max() < max_ratio * np.diff(curve).max()


@pytest.mark.parametrize("name", ["auto", *ESTIMATORS])
def test_saved_model_predicts_identically_within_bounds(name, tmp_path):
    model = build_model(name)
    formulations = FORMULATIONS.copy()
    elute.save(model, tmp_path / "model.elute")
    expected = elute.predict(model, formulations, times=[1, 5]).table
    actual = elute.predict(tmp_path / "model.elute", formulations, times=[1, 5]).table
    assert_ordered_within_percent_bounds(expected, "EE")
    pd.testing.assert_frame_equal(actual, expected)
    pd.testing.assert_frame_equal(formulations, FORMULATIONS)


@pytest.mark.parametrize("name", CURVE_MODEL_NAMES)
def test_samples_are_increasing_curves(name):
    samples = build_model(name).sample(FORMULATIONS, 50, times=TIMES)[RELEASE].reshape(50, len(FORMULATIONS), -1)
    assert (samples[..., 0] == 0).all()
    assert np.diff(samples).min() > -1e-9
    assert samples.max() <= 100
    assert samples[:, 0, 80].std() > 0
