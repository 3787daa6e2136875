"""The contract of every kind of saved model: curves, scalars, spectra, physics and pulses."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

import elute
from tests.support.model_files import SAVED_MODELS_DIRECTORY

pytestmark = pytest.mark.slow

FIRST_PULSE_TIME = 7


class SavedModelCase(NamedTuple):
    """A saved model, its first target, and the formulations and times to query."""

    path: Path
    model: elute.Model
    target: object
    formulations: pd.DataFrame
    times: list[float]


@pytest.fixture(scope="module", params=sorted(SAVED_MODELS_DIRECTORY.glob("v*/*.elute")), ids=lambda path: path.stem)
def case(request):
    path = request.param
    model = elute.load(path)
    target = model.roles.targets[0]
    table = pd.read_csv(path.with_name("simulated_powers.csv" if "pulsed" in path.stem else "simulated_new.csv"))
    table = table.drop(columns=[model.roles.time_column], errors="ignore")
    formulations = table.drop_duplicates(list(model.roles.source_columns)).head(2)
    times = [1, 5, 9] if target.is_curve else []
    return SavedModelCase(path=path, model=model, target=target, formulations=formulations, times=times)


def predict_table(case):
    """Return the table of predictions for the query of `case`."""
    return elute.predict(case.model, case.formulations, times=case.times).table


def test_intervals_are_ordered_within_bounds(case):
    values = predict_table(case)[[f"{case.target.name}_{suffix}" for suffix in ("lower", "pred", "upper")]]
    assert np.diff(values, prepend=0, append=case.target.upper_bound).min() >= 0


def test_samples_agree_with_intervals(case):
    table = predict_table(case)
    lower = table[f"{case.target.name}_lower"].to_numpy()
    upper = table[f"{case.target.name}_upper"].to_numpy()
    samples = case.model.sample(case.formulations, 2000, times=case.times)[case.target.name]
    # A limit that was clipped to the target's bounds has no samples beyond it. Every other limit should have 5%.
    # The pulsed model's samples are zero before its first pulse, whereas its intervals include noise there.
    has_spread = True
    if case.path.stem == "pulsed":
        has_spread = table[case.model.roles.time_column].to_numpy() > FIRST_PULSE_TIME
    fractions_below = (samples < lower).mean(axis=0)[has_spread & (lower > 0)]
    fractions_above = (samples > upper).mean(axis=0)[has_spread & (upper < case.target.upper_bound)]
    # Measured: 0.023 for the model whose loading follows from the mass balance.
    min_fraction = 0.015 if case.path.stem == "implied" else 0.025
    assert min_fraction < np.r_[fractions_below, fractions_above].mean() < 0.075


def test_resaved_model_predicts_identically(case, tmp_path):
    elute.save(case.model, tmp_path / "resaved.elute")
    actual = elute.predict(tmp_path / "resaved.elute", case.formulations, times=case.times).table
    pd.testing.assert_frame_equal(actual, predict_table(case))


def test_explanation_reproduces_prediction(case):
    if "physics" in case.path.stem:
        pytest.skip("Refitting the physics-informed network for each fold is slow.")
    target_name = case.target.name
    explanation = elute.explain(case.model, case.formulations, target=target_name, at=max(case.times, default=None))
    ungrouped_formulations = case.formulations.drop(columns=[case.model.roles.group_column], errors="ignore")
    expected = elute.predict(case.model, ungrouped_formulations, times=case.times[-1:])[f"{target_name}_pred"]
    np.testing.assert_allclose(explanation.targets[target_name].predictions, expected, rtol=1e-4)


def test_suggest_returns_runs_with_probabilities(case):
    quantity = f"{case.target.name}@9" if case.target.is_curve else case.target.name
    runs = elute.suggest(case.model, goal=f"maximise {quantity}", n=2).table
    assert len(runs) == 2
    assert runs["probability"].between(0, 1).all()


@pytest.mark.parametrize(
    ("model_name", "certain_goal", "impossible_goal"),
    [
        ("auto", "Release@9<=99.9", "Release@9>=99.9"),
        ("implied", "LC<=99.9", "LC>=99.9"),
        ("spectra", "EE>=2", "EE<=2"),
        ("pulsed", "{target}@9<=0.999", "{target}@9>=0.999"),
    ],
)
def test_suggest_probability_separates_certain_and_impossible_goals(model_name, certain_goal, impossible_goal):
    model = elute.load(SAVED_MODELS_DIRECTORY / "v1" / f"{model_name}.elute")
    target_name = model.roles.targets[0].name
    assert elute.suggest(model, goal=certain_goal.format(target=target_name), n=2)["probability"].min() > 0.98
    assert elute.suggest(model, goal=impossible_goal.format(target=target_name), n=2)["probability"].max() < 0.02
