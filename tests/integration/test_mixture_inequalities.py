"""Upper and lower limits on the total of a mixture, in first batches, `suggest` and `design`."""

import numpy as np
import pandas as pd
import pytest

import elute
from elute.datasets.lipid_blends import COMPONENT_COLUMNS, EE_COLUMN, SIZE_COLUMN, simulate_blends

COMPONENTS = ["Oil", "Wax", "Surfactant"]
FACTORS = [f"{name}=0..60" for name in COMPONENTS]


def generate_totals(mixture, factors=FACTORS):
    """Return the total of the components in each run of a first batch with `mixture` and `factors`."""
    table = elute.suggest(factor=factors, mixture=mixture, n=30).table
    assert list(table.columns) == ["Run", *COMPONENTS]
    return table[COMPONENTS].sum(axis=1)


@pytest.fixture(scope="module")
def model():
    """Return a model in which every component raises the encapsulation efficiency."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.uniform(0, 60, (40, 3)).round(1), columns=COMPONENTS)
    table[EE_COLUMN] = 10 + 0.4 * table.sum(axis=1) + rng.normal(size=len(table))
    return elute.train(table, model="quadratic").model


@pytest.mark.parametrize("operator", ["<=", " ≤ ", "<", "=<"])
def test_first_batch_covers_totals_up_to_limit(operator):
    totals = generate_totals(f"Oil+Wax+Surfactant{operator}80")
    assert 75 <= totals.max() <= 80
    assert totals.min() < 45
    assert (totals == 80).mean() < 0.3


def test_first_batch_covers_totals_from_limit():
    totals = generate_totals("Oil+Wax+Surfactant>=120")
    assert 120 <= totals.min() <= 125
    assert totals.max() > 145


def test_first_batch_meets_two_limits_with_coarse_steps():
    factors = [f"{factor} step 7" for factor in FACTORS]
    totals = generate_totals(["Oil+Wax+Surfactant>=50", "Oil+Wax+Surfactant<=80"], factors)
    assert set(totals) == {56, 63, 70, 77}


def test_first_batch_combines_limit_with_fixed_total():
    table = elute.suggest(mixture=["Oil+Wax+Water=100", "Oil+Wax<=40"], n=20).table
    np.testing.assert_allclose(table[["Oil", "Wax", "Water"]].sum(axis=1), 100)
    assert table["Water"].min() >= 60


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        ({"mixture": "Oil+Wax<=80", "design": "mixture"}, "cannot keep to the inequality Oil . Wax ≤ 80"),
        ({"mixture": "Oil+Wax>=20", "design": "factorial"}, "cannot keep to the inequality"),
        ({"mixture": "Oil+Wax>=130"}, "is impossible"),
        ({"mixture": "Oil+Water>=20"}, "gives 'Water' an upper limit"),
        ({"mixture": "20<=Oil+Wax<=80"}, "one comparison in each"),
        ({"mixture": "Oil+Wax==80"}, "one comparison in each"),
        ({"mixture": ["Oil+Wax<=20", "Oil+Wax>=30"]}, "No settings .* satisfy"),
    ],
)
def test_first_batch_rejects_unusable_limit(options, expected_message):
    with pytest.raises(elute.EluteError, match=expected_message):
        elute.suggest(factor=FACTORS, **options)


@pytest.mark.slow
@pytest.mark.parametrize("command", [elute.suggest, elute.design])
def test_search_reaches_active_limit_and_ignores_inactive_limit(command, model):
    active = command(model, goal="maximise EE", mixture="Oil+Wax+Surfactant<=80").table[COMPONENTS].sum(axis=1)
    assert 78 <= active.max() <= 80 + 1e-9
    inactive = command(model, goal="maximise EE", mixture="Oil+Wax+Surfactant>=80").table[COMPONENTS].sum(axis=1)
    assert inactive.min() > 100


@pytest.mark.slow
def test_design_ranges_leave_room_below_limit(model):
    ranges = elute.design(model, goal="EE>=25", mixture="Oil+Wax+Surfactant<=120").ranges
    assert ranges["low"].sum() < 110
    assert (ranges["low"] <= ranges["best"]).all()
    assert (ranges["best"] <= ranges["high"]).all()


@pytest.mark.slow
def test_limit_on_some_components_keeps_total_from_data():
    training = elute.train(simulate_blends(20), target=[SIZE_COLUMN, EE_COLUMN], model="knn")
    table = elute.suggest(training, goal="EE>=75", mixture="Lipid+Oil<=70").table
    np.testing.assert_allclose(table[COMPONENT_COLUMNS].sum(axis=1), 100)
    assert table[["Lipid (%)", "Oil (%)"]].sum(axis=1).max() <= 70 + 1e-9
