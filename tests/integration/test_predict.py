"""`predict` and `Model.sample` on simulated depot formulations."""

import numpy as np
import pandas as pd
import pytest

import elute
from elute.datasets.lipid_blends import simulate_blends
from elute.datasets.microspheres import RELEASE_COLUMN, TIME_COLUMN
from elute.models.ensemble import target_model

pytestmark = pytest.mark.slow

EE = "EE (%)"
PREDICTED = f"{RELEASE_COLUMN}_pred"
LOWER = f"{RELEASE_COLUMN}_lower"
UPPER = f"{RELEASE_COLUMN}_upper"


@pytest.fixture
def query(depots):
    """Return the studies that the model was not trained on."""
    return depots[1].copy()


def compute_mean_width(prediction, target=RELEASE_COLUMN):
    return (prediction[f"{target}_upper"] - prediction[f"{target}_lower"]).mean()


def test_predict_keeps_row_order_and_ignores_targets_and_groups(trained, query):
    features = query.sample(frac=1, random_state=0).drop(columns=[RELEASE_COLUMN, EE, "Study", "Formulation"])
    table = elute.predict(trained, features).table
    pd.testing.assert_frame_equal(table[features.columns], features)
    np.testing.assert_allclose(table[PREDICTED].sort_index(), elute.predict(trained, query)[PREDICTED])


def test_prediction_is_independent_of_other_rows(trained, query, monkeypatch):
    early_points = query[query[TIME_COLUMN] <= 2]
    expected = elute.predict(trained, query, given=early_points).table.iloc[9::13]
    monkeypatch.setattr(target_model, "CURVE_BATCH_SIZE", 7)
    actual = elute.predict(trained, query.iloc[9::13], given=early_points).table
    pd.testing.assert_frame_equal(actual, expected)


@pytest.mark.parametrize(("level", "min_coverage", "max_coverage"), [(0.9, 0.85, 0.97), (0.5, 0.4, 0.65)])
def test_intervals_cover_new_studies(trained, query, level, min_coverage, max_coverage):
    assert min_coverage < elute.predict(trained, query, level=level).coverage[RELEASE_COLUMN] < max_coverage


def test_whole_curve_bands_cover_whole_curves(trained, query):
    def compute_curve_coverage(whole_curve):
        table = elute.predict(trained, query, level=0.8, whole_curve=whole_curve).table
        return table[RELEASE_COLUMN].between(table[LOWER], table[UPPER]).groupby(table["Formulation"]).all().mean()

    assert compute_curve_coverage(whole_curve=False) < 0.7
    assert compute_curve_coverage(whole_curve=True) > 0.7


def test_missing_descriptor_in_one_row_does_not_split_curve(trained, query):
    expected = elute.predict(trained, query.head(13))[PREDICTED]
    query.loc[5, "Drug logP"] = np.nan
    pd.testing.assert_series_equal(elute.predict(trained, query.head(13))[PREDICTED], expected)


def test_predict_warns_of_level_that_needs_more_groups(trained, query):
    assert any("needs 99" in note for note in elute.predict(trained, query, level=0.99).notes)


@pytest.mark.parametrize(
    ("column", "value", "expected_reason"),
    [
        ("End cap", "amine", "category not seen"),
        ("Polymer MW (kDa)", 300, "outside its training range"),
        ("Polymer MW (kDa)", np.nan, "is missing"),
        (TIME_COLUMN, 200, "past the last"),
    ],
)
def test_out_of_domain_rows_are_predicted_and_flagged(trained, depots, column, value, expected_reason):
    assert elute.predict(trained, depots[0])["in_domain"].all()
    prediction = elute.predict(trained, depots[0].head(3).assign(**{column: value}))
    assert not prediction["in_domain"].any()
    assert prediction[PREDICTED].notna().all()
    assert any(expected_reason in note for note in prediction.notes)


def test_early_points_reduce_error_and_interval_width(trained, query):
    late_points = query[query[TIME_COLUMN] > 14]
    prior = elute.predict(trained, late_points)
    after_4_days = elute.predict(trained, late_points, given=query[query[TIME_COLUMN] <= 4])
    after_14_days = elute.predict(trained, late_points, given=query[query[TIME_COLUMN] <= 14])
    assert after_4_days.scores[RELEASE_COLUMN].mae < prior.scores[RELEASE_COLUMN].mae
    assert after_14_days.scores[RELEASE_COLUMN].mae < 0.85 * prior.scores[RELEASE_COLUMN].mae
    assert compute_mean_width(after_14_days) < compute_mean_width(after_4_days) < compute_mean_width(prior)
    assert after_14_days.coverage[RELEASE_COLUMN] > 0.8


def test_forecast_passes_through_given_points_at_any_times(trained, query):
    curve = (
        query[query["Formulation"] == "F061"].drop(columns=[EE, "Study"]).head(3).assign(**{TIME_COLUMN: [3.3, 30, 90]})
    )
    given = pd.DataFrame({"formulation": "f061", TIME_COLUMN: [90, 3.3, 30], RELEASE_COLUMN: [41, 7, 22]})
    np.testing.assert_allclose(elute.predict(trained, curve, given=given)[PREDICTED], [7, 22, 41])


def test_given_points_and_scalars_are_not_scored(trained, query):
    early_points = query[query[TIME_COLUMN] <= 4]
    all_times = elute.predict(trained, query[query[TIME_COLUMN] > 0], given=early_points)
    late_times = elute.predict(trained, query[query[TIME_COLUMN] > 4], given=early_points)
    assert all_times.scores[RELEASE_COLUMN].mae == pytest.approx(late_times.scores[RELEASE_COLUMN].mae)
    assert EE not in late_times.scores


def test_given_points_do_not_affect_other_studies(trained, query):
    posterior = elute.predict(trained, query, given=query[query["Formulation"] == "F061"])[PREDICTED]
    is_changed = ~np.isclose(posterior, elute.predict(trained, query)[PREDICTED])
    assert set(query["Formulation"][is_changed]) == {"F061", "F062", "F063"}


def test_given_formulations_improve_others_of_their_study(trained, query):
    is_last = query["Formulation"] == query.groupby("Study")["Formulation"].transform("last")
    prior = elute.predict(trained, query[is_last])
    posterior = elute.predict(trained, query[is_last], given=query[~is_last])
    assert posterior.scores[EE].mae < 0.9 * prior.scores[EE].mae
    assert compute_mean_width(posterior, EE) < compute_mean_width(prior, EE)


@pytest.mark.parametrize("last_given_day", [0, 7])
def test_samples_match_intervals_and_correlate_over_time(trained, query, last_given_day):
    curve = query[query["Formulation"] == "F070"]
    given = curve[curve[TIME_COLUMN] <= last_given_day].drop(columns=EE) if last_given_day else None
    late_points = curve[curve[TIME_COLUMN].between(14, 28)]
    samples = trained.model.sample(late_points, 4000, given=given)[RELEASE_COLUMN]
    expected = elute.predict(trained, late_points, given=given, level=0.8).table[[LOWER, PREDICTED, UPPER]].T
    np.testing.assert_allclose(np.quantile(samples, [0.1, 0.5, 0.9], axis=0), expected, atol=2.5)
    assert np.corrcoef(samples.T)[0, 1] > 0.5


def test_samples_keep_correlation_between_targets(trained, query):
    # In the simulation, a study that releases fast also encapsulates less.
    samples = trained.model.sample(query.iloc[[8]], 4000)
    assert np.corrcoef(samples[RELEASE_COLUMN][:, 0], samples[EE][:, 0])[0, 1] < -0.1


@pytest.mark.parametrize(
    ("modify_table", "expected_message"),
    [
        (lambda table: table.drop(columns="Drug logP"), "no column 'Drug logP'"),
        (lambda table: table.rename(columns={TIME_COLUMN: "Time (h)"}), "unit of the training data"),
        (lambda table: table.assign(**{"Drug logP": "high"}), "'high' where a number is needed"),
    ],
)
def test_predict_rejects_invalid_table(trained, query, modify_table, expected_message):
    with pytest.raises(elute.EluteError, match=expected_message):
        elute.predict(trained, modify_table(query))


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        ({"times": [1]}, "has its own times"),
        ({"given": pd.DataFrame({"Formulation": ["F061"], TIME_COLUMN: 1})}, "of measurements for (--|`)given"),
        ({"given": pd.DataFrame({"Formulation": ["G1"], TIME_COLUMN: 1, RELEASE_COLUMN: 5})}, "names nothing"),
        ({"given": pd.DataFrame({"Formulation": ["F061"], TIME_COLUMN: 1, RELEASE_COLUMN: 500})}, "runs from 0 to 100"),
    ],
)
def test_predict_rejects_invalid_options(trained, query, options, expected_message):
    with pytest.raises(elute.EluteError, match=expected_message):
        elute.predict(trained, query, **options)


def test_predict_rejects_given_rows_that_match_nothing(trained, depots):
    with pytest.raises(elute.EluteError, match="No measurement in"):
        elute.predict(trained, depots[1], given=depots[0])


def test_changed_mixture_total_is_out_of_domain():
    table = simulate_blends(12)
    training = elute.train(table, model="knn")
    batches = table.iloc[[table["Oil (%)"].argmin()] * 2].assign(Batch=["same", "more"])
    prediction = elute.predict(training, batches.assign(**{"Oil (%)": batches["Oil (%)"] + [0, 10]}))
    assert prediction["in_domain"].tolist() == [True, False]
    assert any("Lipid (%) + Oil (%) + Surfactant (%) = 100" in note for note in prediction.notes)
