"""Prediction of loading from encapsulation efficiency by the mass balance."""

import numpy as np
import pandas as pd
import pytest

import elute
from elute.datasets.nanocarriers import EE_COLUMN, LE_COLUMN, RATIO_COLUMN, SIZE_COLUMN, simulate_nanocarriers
from elute.models.training.physical_parameters import estimate_physical_parameters


def find_first_complete_row(table):
    return table[[EE_COLUMN, LE_COLUMN]].dropna().index[0]


def compute_max_loading_percents(table):
    return 100 * table[RATIO_COLUMN] / (1 + table[RATIO_COLUMN])


@pytest.fixture(scope="module")
def training_table():
    """Simulate 24 studies with missing values, and one row that violates the mass balance."""
    table = simulate_nanocarriers(90, seed=1)
    table.loc[find_first_complete_row(table), LE_COLUMN] *= 0.5
    return table


@pytest.fixture(scope="module")
def new_table():
    """Simulate 30 other studies without missing values."""
    table = simulate_nanocarriers(180, 30, seed=2, has_missing_values=False)
    return table.assign(Study="new " + table["Study"])


@pytest.fixture(scope="module")
def training(training_table):
    return elute.train(training_table)


@pytest.mark.slow
def test_predicted_efficiency_and_loading_follow_mass_balance(training, new_table):
    result = elute.predict(training, new_table)
    samples = training.model.sample(new_table.head(5), 200)

    entrapped_ratios = new_table[RATIO_COLUMN] * result[f"{EE_COLUMN}_pred"] / 100
    np.testing.assert_allclose(result[f"{LE_COLUMN}_pred"], 100 * entrapped_ratios / (1 + entrapped_ratios))
    assert (result[f"{LE_COLUMN}_upper"] <= compute_max_loading_percents(new_table) + 1e-9).all()
    assert np.corrcoef(samples[EE_COLUMN][:, 0], samples[LE_COLUMN][:, 0])[0, 1] > 0.9
    assert all(0.8 < coverage <= 1 for coverage in result.coverage.values())


@pytest.mark.slow
@pytest.mark.parametrize("target", [EE_COLUMN, LE_COLUMN])
def test_train_scores_only_measured_values(target, training, training_table):
    assert training.targets[target].scores.n == training_table[target].count()


@pytest.mark.slow
def test_train_names_row_that_violates_mass_balance(training, training_table):
    location = f"The table, column '{LE_COLUMN}', row {find_first_complete_row(training_table)}"
    expected = f"1 of 90 rows break the mass balance, and were kept: {location}"
    assert any(expected in note for note in training.notes)


@pytest.mark.slow
def test_loading_without_efficiency_column_is_modeled_through_efficiency(training_table, new_table, tmp_path):
    model_path = tmp_path / "le.elute"
    elute.train(training_table.drop(columns=[EE_COLUMN, SIZE_COLUMN]), out=model_path)
    query = new_table.drop(columns=EE_COLUMN)
    query.loc[0, RATIO_COLUMN] = np.nan

    result = elute.predict(model_path, query)

    assert (result[f"{LE_COLUMN}_pred"] < compute_max_loading_percents(new_table))[1:].all()
    assert result[f"{LE_COLUMN}_pred"].notna().all()
    assert result.scores[LE_COLUMN].r2 > 0.8


@pytest.mark.slow
@pytest.mark.parametrize(("study_names", "inconsistent_study"), [("AABCD", ""), ("ABCDE", "B")])
def test_held_out_study_does_not_decide_whether_its_fold_uses_mass_balance(study_names, inconsistent_study):
    """Corrupting study A makes the whole table inconsistent, whether or not the other studies are consistent."""
    table = simulate_nanocarriers()[[RATIO_COLUMN, EE_COLUMN]].dropna().head(25)
    table["Study"] = np.repeat(list(study_names), 5)
    entrapped_ratios = table[RATIO_COLUMN] * table[EE_COLUMN] / 100
    error_factors = np.where(table["Study"] == inconsistent_study, 0.5, 1)
    table[LE_COLUMN] = 100 * entrapped_ratios / (1 + entrapped_ratios) * error_factors
    table.loc[table.index[-1], EE_COLUMN] = np.nan
    corrupted_table = table.assign(**{LE_COLUMN: table[LE_COLUMN] * np.where(table["Study"] == "A", 0.5, 1)})

    original_training = elute.train(table, group="Study")
    corrupted_training = elute.train(corrupted_table, group="Study")

    assert original_training.model.loading_constraint is not None
    assert corrupted_training.model.loading_constraint is None
    for target in (EE_COLUMN, LE_COLUMN):
        expected = original_training.targets[target].held_out.query("group == 'A'")["predicted"]
        actual = corrupted_training.targets[target].held_out.query("group == 'A'")["predicted"]
        np.testing.assert_allclose(np.sort(actual), np.sort(expected))


@pytest.mark.slow
def test_drug_free_batch_has_zero_loading(training, new_table):
    result = elute.predict(training, new_table.head(1).assign(**{RATIO_COLUMN: 0.0}))
    assert result[f"{LE_COLUMN}_upper"][0] == 0


@pytest.mark.slow
@pytest.mark.parametrize(
    ("given_values", "dropped_column", "message_pattern"),
    [
        ({LE_COLUMN: 95.0, RATIO_COLUMN: 0.5}, EE_COLUMN, "more loading than the drug supplied"),
        ({EE_COLUMN: 0.6}, LE_COLUMN, "the model's are percentages"),
    ],
)
def test_predict_rejects_impossible_given_rows(given_values, dropped_column, message_pattern, training, new_table):
    given_table = new_table.head(2).assign(**given_values).drop(columns=dropped_column)
    with pytest.raises(elute.EluteError, match=message_pattern):
        elute.predict(training, new_table, given=given_table)


def test_inconsistent_loadings_do_not_change_physical_parameters():
    table = simulate_nanocarriers(has_missing_values=False)
    corrupted_table = table.assign(**{LE_COLUMN: np.random.default_rng(0).uniform(0.2, 1.5, len(table))})
    actual = estimate_physical_parameters(elute.read(corrupted_table))
    expected = estimate_physical_parameters(elute.read(table))
    pd.testing.assert_frame_equal(actual, expected)
