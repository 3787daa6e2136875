"""Training and validation of the ensemble model."""

from typing import get_type_hints

import numpy as np
import pandas as pd
import pytest

import elute
from elute.models.config import ModelConfig
from elute.models.observations import Observations
from elute.models.training.fit_plan import plan_cross_validation
from elute.serialization.model_files import serialize_model
from tests.support.tables import simulate_box_behnken, simulate_tablets

RELEASE = "Release (%)"
TIME = "Time (h)"


@pytest.fixture(scope="module")
def tablet_training():
    return elute.train(simulate_tablets())


def test_plan_of_five_folds_has_16_fits_that_exclude_their_held_out_groups():
    dataset = elute.read(simulate_tablets())
    (target,) = dataset.roles.targets
    observations = Observations.from_dataset(dataset, target).drop_time_zero()

    plan = plan_cross_validation(observations, target, ModelConfig(), seed=0, with_comparisons=False)

    assert len(plan.fits) == 16
    for fit in plan.fits:
        training_groups = set(plan.select_training_observations(fit).group_index)
        for fold in fit.excluded_folds:
            assert training_groups.isdisjoint(plan.select_held_out_observations(fit, fold).group_index)


def test_training_annotations_resolve():
    assert get_type_hints(elute.Training)["model"] is elute.Model


@pytest.mark.slow
def test_reprs_are_short(tablet_training):
    assert len(repr(tablet_training)) < 200
    assert len(repr(tablet_training.targets[RELEASE])) < 200


@pytest.mark.slow
def test_held_out_values_do_not_leak_into_their_predictions_or_intervals(tablet_training):
    original = tablet_training.targets[RELEASE].held_out
    is_in_fold = original["fold"] == 0
    table = simulate_tablets()
    table.loc[table["Formulation"].isin(original["name"][is_in_fold]), RELEASE] *= 0.3

    changed = elute.train(table).targets[RELEASE].held_out

    columns = ["predicted", "lower", "upper"]
    pd.testing.assert_frame_equal(changed.loc[is_in_fold, columns], original.loc[is_in_fold, columns], check_exact=True)
    assert not np.allclose(changed.loc[~is_in_fold, columns], original.loc[~is_in_fold, columns])


@pytest.mark.slow
def test_baseline_is_better_of_mean_and_median_at_each_time(tablet_training):
    validation = tablet_training.targets[RELEASE]
    held_out = validation.held_out
    maes = []
    for statistic in ("mean", "median"):
        curve_by_fold = {
            fold: held_out[held_out["fold"] != fold].groupby("time")["measured"].agg(statistic)
            for fold in set(held_out["fold"])
        }
        maes.append(np.mean([abs(curve_by_fold[row.fold][row.time] - row.measured) for row in held_out.itertuples()]))
    assert validation.baseline.mae == pytest.approx(min(maes))


@pytest.mark.slow
def test_model_does_not_depend_on_core_count(monkeypatch):
    table = simulate_tablets(17)
    table["EE"] = 50 + table["HPMC (%)"] + 5 * np.sin(table["Force (kN)"])
    expected = elute.train(table, target=[RELEASE, "EE"]).model
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "2")
    actual = elute.train(table, target=[RELEASE, "EE"]).model
    assert serialize_model(actual) == serialize_model(expected)


@pytest.mark.slow
def test_scores_do_not_depend_on_row_or_column_order(tablet_training):
    actual = elute.train(simulate_tablets().sample(frac=1, random_state=1).iloc[:, ::-1])
    pd.testing.assert_frame_equal(actual.table, tablet_training.table)


@pytest.mark.slow
def test_scores_do_not_depend_on_units(tablet_training):
    table = simulate_tablets()
    rescaled_table = table.drop(columns=[TIME, RELEASE]).assign(Minutes=table[TIME] * 60, Release=table[RELEASE] / 100)
    actual = 100 * elute.train(rescaled_table).targets["Release"].scores.mae
    assert actual == pytest.approx(tablet_training.targets[RELEASE].scores.mae, rel=0.01)


@pytest.mark.slow
def test_informative_descriptors_beat_baseline(trained):
    validation = trained.targets[RELEASE]
    assert validation.beats_baseline
    assert validation.shuffled_rows.mae < validation.known_group.mae
    assert validation.known_group.mae < validation.scores.mae
    assert validation.scores.mae < 0.8 * validation.baseline.mae
    assert validation.intervals.interval_score < validation.intervals.constant_width_interval_score


@pytest.mark.slow
def test_model_of_uninformative_descriptors_shrinks_to_baseline():
    validations = [elute.train(simulate_tablets(24, seed, informative=False)).targets[RELEASE] for seed in range(3)]
    assert not any(validation.beats_baseline for validation in validations)
    assert np.mean([validation.scores.mae / validation.baseline.mae for validation in validations]) < 1.05


@pytest.mark.slow
def test_default_model_approaches_response_surface_on_designed_experiment():
    table = simulate_box_behnken().drop(columns="Size (nm)")
    default = elute.train(table, model="auto").targets["%EE"]
    quadratic = elute.train(table, model="quadratic").targets["%EE"]
    assert default.beats_baseline
    assert default.scores.mae < 1.5 * quadratic.scores.mae
    assert 1.5 * quadratic.scores.mae < 0.6 * default.baseline.mae


@pytest.mark.slow
def test_forecast_error_decreases_with_observed_fraction(trained):
    forecasts = trained.targets[RELEASE].forecasts
    assert (forecasts["mae"].iloc[1:] < forecasts["mae_without"].iloc[1:]).all()
    assert forecasts["mae"].iloc[-1] < 0.5 * forecasts["mae"].iloc[0]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "expected"), [("auto", "the prior dominates"), ("knn", "Too few groups for 90% intervals")]
)
def test_train_warns_that_three_formulations_are_too_few(model, expected):
    training = elute.train(simulate_tablets(3), model=model)
    assert expected in training.notes[0]
    assert not training.targets[RELEASE].beats_baseline


@pytest.mark.slow
def test_model_without_descriptors_predicts_mean_curve():
    training = elute.train(simulate_tablets()[["Formulation", TIME, RELEASE]])
    expected = simulate_tablets().groupby(TIME)[RELEASE].mean()
    actual = elute.predict(training, pd.DataFrame({TIME: expected.index}))[f"{RELEASE}_pred"]
    assert not training.targets[RELEASE].has_descriptors
    # The prediction lies between the mean and the median curve; measured: at most 2.3 points below the mean.
    np.testing.assert_allclose(actual, expected, atol=3)


@pytest.mark.slow
def test_row_with_one_missing_target_is_used_for_other_target():
    table = simulate_box_behnken()
    table.loc[:2, "%EE"] = np.nan
    table.loc[5, "Lipid (mg)"] = np.nan
    validations = elute.train(table, target=["%EE", "Size (nm)"], model="knn").targets
    assert [validation.scores.n for validation in validations.values()] == [14, 17]


@pytest.mark.slow
def test_gain_from_test_conditions_does_not_beat_baseline():
    table = simulate_tablets(24).rename(columns={"HPMC (%)": "Temperature"})
    validation = elute.train(table).targets[RELEASE]
    assert validation.scores.mae < 0.5 * validation.baseline.mae
    assert not validation.beats_baseline


@pytest.mark.slow
def test_row_without_measured_features_is_predicted_by_process_only_model():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"Lipid": rng.uniform(1, 9, 340), "Size (nm)": rng.uniform(100, 200, 340)})
    table["EE"] = 2 * table["Lipid"] + 0.3 * table["Size (nm)"] + rng.normal(0, 0.5, 340)
    training = elute.train(table.head(40), model="quadratic")
    validation = training.targets["EE"]

    prediction = elute.predict(training, table.tail(300).drop(columns="Size (nm)"))

    assert validation.before_making.mae > 5 * validation.scores.mae
    assert prediction.scores["EE"].mae == pytest.approx(validation.before_making.mae, rel=0.3)
    assert prediction.coverage["EE"] > 0.85
    assert prediction["in_domain"].mean() > 0.8


@pytest.mark.slow
def test_train_accepts_curves_with_one_time_each():
    table = simulate_tablets(8)
    training = elute.train(table[table[TIME] == 4], model="forest")
    assert elute.predict(training, table)["in_domain"].sum() == 8 * 4


@pytest.mark.slow
def test_each_replicate_batch_keeps_its_scalar_value():
    table = pd.concat([simulate_tablets(5).assign(Replicate=replicate) for replicate in (0, 1)])
    table["EE"] = 40 + table["HPMC (%)"] + table["Replicate"] * table["Force (kN)"]
    assert elute.train(table, target="EE", model="knn").targets["EE"].scores.n == 10


@pytest.mark.slow
@pytest.mark.parametrize(
    ("given_release", "true_release"), [([32.4, 38.6, 39.9], 40), ([0.1, 0.2, 0.3], 30), ([60, 40, 20], 60)]
)
def test_atypical_given_points_are_out_of_domain_and_widen_forecast(tablet_training, given_release, true_release):
    given = simulate_tablets().head(3).assign(**{RELEASE: given_release})
    row = elute.predict(tablet_training, simulate_tablets().iloc[[5]], given=given).table.iloc[0]
    assert not row["in_domain"]
    assert row[f"{RELEASE}_lower"] <= true_release <= row[f"{RELEASE}_upper"]


@pytest.mark.slow
def test_forecast_passes_through_closely_spaced_given_points(tablet_training):
    given = simulate_tablets().head(4).assign(**{TIME: [0.02, 0.05, 0.1, 0.2], RELEASE: [20, 22, 23, 24]})
    actual = elute.predict(tablet_training, given, given=given)[f"{RELEASE}_pred"]
    np.testing.assert_allclose(actual, given[RELEASE], atol=1e-5)


@pytest.mark.slow
def test_samples_agree_with_interval_at_last_time(tablet_training):
    row = simulate_tablets().iloc[[17]]
    samples = tablet_training.model.sample(row, 4000)[RELEASE]
    lower_limit = elute.predict(tablet_training, row)[f"{RELEASE}_lower"].item()
    assert (samples < lower_limit).mean() == pytest.approx(0.05, abs=0.025)
