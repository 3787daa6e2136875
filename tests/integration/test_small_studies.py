"""The default model on one laboratory's runs. All tables are simulated, with a known truth."""

from functools import cache
from itertools import product

import numpy as np
import pandas as pd
import pytest

import elute
from elute.models.blending import HANDOVER_RUN_COUNTS, compute_bayesian_weight
from elute.models.config import ModelConfig
from elute.models.observations import Observations
from tests.support.tables import simulate_tablets

pytestmark = pytest.mark.slow

RELEASE = "Release (%)"
TIME = "Time (h)"
SIZE = "Size (nm)"
HOURS = np.array([1, 2, 4, 8, 12, 24.0])


def simulate_runs(run_count, seed=0):
    """Simulate sizes with a minimum at 2% PVA, an effect of oil that depends on the solvent, and inert stirring."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "PVA (%)": rng.uniform(0.5, 3.5, run_count),
            "Oil (%)": rng.uniform(5, 15, run_count),
            "Stirring (rpm)": rng.uniform(400, 1200, run_count),
            "Solvent": np.resize(["acetone", "ethanol"], run_count),
        }
    )
    oil_slopes = np.where(table["Solvent"] == "acetone", 14, 3)
    sizes = 150 + 35 * (table["PVA (%)"] - 2) ** 2 + oil_slopes * (table["Oil (%)"] - 5)
    return table.assign(**{SIZE: sizes + rng.normal(0, 4, run_count)})


def tabulate_curves(descriptors, compute_release, times=HOURS):
    """Return the long table of `compute_release(row, times)` for each row of `descriptors`, with assay noise."""
    rng = np.random.default_rng(0)
    curves = [
        pd.DataFrame(
            {**row, TIME: times, RELEASE: np.abs(compute_release(row, times) + rng.normal(0, 0.7, len(times)))}
        )
        for row in descriptors.to_dict("records")
    ]
    return pd.concat(curves, ignore_index=True)


def compute_erosion(row, times):
    """Return a release with a lag, whose time scales with molecular weight and is four times shorter at 45 °C."""
    half_time = 6 * (row["MW"] / 20) ** 0.7 * (0.25 if row["Temperature"] == 45 else 1) * row.get("delay", 1)
    return 96 / (1 + (times / half_time) ** -6)


@cache
def train_runs():
    return elute.train(simulate_runs(24))


@cache
def train_tablets():
    return elute.train(simulate_tablets())


def test_held_out_predictions_equal_true_refits():
    table = simulate_runs(24)
    held_out = train_runs().targets[SIZE].held_out
    is_held_out = table[SIZE].isin(held_out["measured"][held_out["fold"] == 0])

    actual = elute.predict(elute.train(table[~is_held_out]), table[is_held_out]).table.sort_values(SIZE)

    expected = held_out[held_out["fold"] == 0].sort_values("measured")
    np.testing.assert_allclose(
        actual[[f"{SIZE}_pred", f"{SIZE}_lower", f"{SIZE}_upper"]], expected[["predicted", "lower", "upper"]], rtol=1e-6
    )


def test_new_runs_are_predicted_accurately_with_nominal_coverage():
    new_runs = simulate_runs(400, seed=9)
    predictions = [elute.predict(elute.train(simulate_runs(24, seed)), new_runs) for seed in range(4)]
    worst_mae = max(prediction.scores[SIZE].mae for prediction in predictions)
    assert worst_mae < 0.25 * train_runs().targets[SIZE].baseline.mae
    # The coverage of one table varies with its estimate of the noise.
    assert 0.85 < np.mean([prediction.coverage[SIZE] for prediction in predictions]) < 0.95


def test_explain_names_optimum_direction_level_and_interaction_but_no_inert_factor():
    explanation = elute.explain(train_runs())
    effects = explanation.targets[SIZE].effects
    ranking = explanation.to_dict()["targets"][SIZE]["ranking"]
    assert {row["column"]: row["effect"] for row in ranking} == {
        "PVA (%)": "optimum",
        "Oil (%)": "increases",
        "Solvent": "depends on level",
        "Stirring (rpm)": "no clear effect",
    }
    assert effects["PVA (%)"].optimum == pytest.approx(2, abs=0.35)
    assert effects["Oil (%)"].size == pytest.approx(85, rel=0.25)
    assert effects["Solvent"].highest_level == "acetone"
    assert effects["Oil (%)"].interactions == ("Solvent",)
    headline = repr(explanation).splitlines()[0]
    assert "'PVA (%)'" in headline
    assert "Stirring" not in headline


def test_explain_names_nothing_in_noise():
    table = simulate_runs(20).assign(**{SIZE: np.random.default_rng(5).normal(200, 20, 20)})
    assert "No column has a clear effect" in repr(elute.explain(elute.train(table)))


@pytest.mark.parametrize("simulate", [simulate_runs, simulate_tablets])
def test_two_runs_give_wide_intervals_and_say_that_prior_dominates(simulate):
    training = elute.train(simulate(2))
    (name,) = training.targets
    prediction = elute.predict(training, simulate(60, seed=3))
    assert any("the prior dominates" in note for note in training.notes)
    assert any("the prior dominates" in note for note in prediction.notes)
    assert prediction.coverage[name] > 0.8


def test_bayesian_weight_falls_without_a_step():
    first_count, last_count = HANDOVER_RUN_COUNTS
    counts = [first_count, first_count + 1, last_count - 1, last_count]
    datasets = [elute.read(simulate_runs(count)) for count in counts]
    weights = [
        compute_bayesian_weight(
            Observations.from_dataset(dataset, *dataset.roles.targets), ModelConfig(), is_curve=False
        )
        for dataset in datasets
    ]
    assert weights == pytest.approx([1, 0.97, 0.03, 0], abs=0.01)


def test_blend_lies_between_its_parts_and_survives_saving(tmp_path):
    training = elute.train(simulate_runs(60), out=tmp_path / "model.elute")
    validation = training.targets[SIZE]
    new_runs = simulate_runs(5, seed=1)
    expected = elute.predict(training, new_runs).table
    samples = training.model.sample(new_runs, 4_000)[SIZE]
    assert sum(validation.weights.values()) == pytest.approx(1)
    assert validation.member_mae["bayesian"] < validation.scores.mae < validation.member_mae["mixed-forest"]
    pd.testing.assert_frame_equal(elute.predict(tmp_path / "model.elute", new_runs).table, expected)
    np.testing.assert_allclose(np.mean(samples < expected[f"{SIZE}_lower"].to_numpy(), axis=0), 0.05, atol=0.02)


def test_falling_curves_and_plateaus_above_100_are_modeled_as_measured():
    def compute_release(row, times):
        precipitated_fractions = (row["Polymer"] < 4) * 0.7 * times / 24
        return (100 + row["Polymer"]) * -np.expm1(-times / 2) * (1 - precipitated_fractions)

    table = tabulate_curves(pd.DataFrame({"Polymer": np.linspace(1, 10, 14).round(2)}), compute_release)
    actual = elute.predict(elute.train(table), pd.DataFrame({"Polymer": [2, 9]}), times=[24])[f"{RELEASE}_pred"]
    np.testing.assert_allclose(actual, [30.6, 109], atol=4)


def test_slower_batch_in_accelerated_test_delays_real_time_curve():
    times = np.array([0.5, 1, 2, 3, 4, 6, 8, 11, 15, 19, 23, 28, 35, 45, 60])
    descriptors = pd.DataFrame(product([20, 32, 60, 80], [37, 45]), columns=["MW", "Temperature"])
    training = elute.train(tabulate_curves(descriptors, compute_erosion, times))
    batch = tabulate_curves(pd.DataFrame({"MW": 46, "Temperature": [37, 45], "delay": 2}), compute_erosion, times)
    real_time, accelerated = (rows.drop(columns="delay") for _, rows in batch.groupby("Temperature"))

    prediction = elute.predict(training, real_time, given=accelerated)

    assert prediction.scores[RELEASE].mae < 0.3 * elute.predict(training, real_time).scores[RELEASE].mae
    assert prediction.coverage[RELEASE] > 0.85


def test_dose_dumping_is_flagged_and_covered():
    table = simulate_tablets()
    slowest = table[table["HPMC (%)"] == table["HPMC (%)"].max()]
    dumping = slowest.assign(**{RELEASE: 97 * -np.expm1(-slowest[TIME] / 1.2)})
    prediction = elute.predict(train_tablets(), dumping, given=dumping.head(2))
    assert not prediction["in_domain"].any()
    assert prediction.coverage[RELEASE] == 1


def test_whole_curve_intervals_contain_whole_sampled_curves():
    rows = simulate_tablets().head(6)
    samples = train_tablets().model.sample(rows, 4_000)[RELEASE]
    fractions = []
    for whole_curve in (False, True):
        table = elute.predict(train_tablets(), rows, whole_curve=whole_curve).table
        lower, upper = table[[f"{RELEASE}_lower", f"{RELEASE}_upper"]].to_numpy().T
        fractions.append(((lower <= samples) & (samples <= upper)).all(axis=1).mean())
    assert fractions[0] < 0.86
    # The level holds for all times at once, so it is exceeded at six of them.
    assert 0.9 <= fractions[1] < 0.97


def test_given_curve_that_falls_or_passes_100_keeps_its_measurements():
    rows = simulate_tablets().head(6)
    falling, exceeding = (
        elute.predict(train_tablets(), rows, given=rows.head(4).assign(**{RELEASE: values})).table
        for values in ([40, 70, 55, 40], [40, 95, 108, 112])
    )
    np.testing.assert_allclose(falling[f"{RELEASE}_pred"][:4], [40, 70, 55, 40])
    np.testing.assert_allclose(exceeding[f"{RELEASE}_pred"][:4], [40, 95, 108, 112])
    assert falling[f"{RELEASE}_pred"].iloc[-1] < 40
    assert not falling["in_domain"].any()


def test_given_values_of_new_study_move_its_predictions_beyond_training_range():
    table = simulate_runs(24).assign(Study=np.repeat(list("ABCDEF"), 4))
    new_study = simulate_runs(12, seed=1).assign(Study="G")
    new_study[SIZE] += 300
    prediction = elute.predict(elute.train(table), new_study.tail(6), given=new_study.head(6))
    assert prediction.scores[SIZE].mae < 30


def test_upper_limit_allows_for_late_phase_after_last_training_time():
    table = tabulate_curves(pd.DataFrame({"Polymer": range(1, 7)}), lambda row, times: row["Polymer"] + times**0.5)
    prediction = elute.predict(elute.train(table), pd.DataFrame({"Polymer": [3]}), times=[24, 120])
    assert prediction[f"{RELEASE}_upper"][0] < 15
    assert prediction[f"{RELEASE}_upper"][1] > 90


def test_outlier_is_named_and_hides_no_effect():
    table = simulate_runs(20)
    table.loc[4, SIZE] = 2_400
    training = elute.train(table)
    assert any("outliers" in note and "2400" in note for note in training.notes)
    assert elute.explain(training).targets[SIZE].effects["Oil (%)"].kind == "increases"


def test_components_of_binary_blend_have_opposite_effects():
    oil = np.linspace(10, 90, 9)
    table = pd.DataFrame({"Oil (%)": oil, "Surfactant (%)": 100 - oil, SIZE: 80 + 2 * oil + 4 * np.sin(oil)})
    effects = elute.explain(elute.train(table)).targets[SIZE].effects
    assert [effect.kind for effect in effects.values()] == ["increases", "decreases"]
    assert effects["Oil (%)"].size == pytest.approx(160, rel=0.1)
    assert effects["Oil (%)"].balanced_by == ("Surfactant (%)",)


def test_few_values_or_two_groups_in_large_table_get_bayesian_model():
    table = simulate_runs(100)
    sparse = elute.train(table.assign(**{SIZE: table[SIZE].head(12)}))
    two_studies = elute.train(table.head(52).assign(Study=np.resize(["A", "A", "B", "B"], 52)), group="Study")
    assert sparse.targets[SIZE].weights == {"bayesian": 1}
    assert two_studies.targets[SIZE].weights == {"bayesian": 1}
