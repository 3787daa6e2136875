"""Inputs and outputs of `predict`: given measurements, datasets and workbooks."""

import pandas as pd
import pytest

import elute
from elute.datasets.coatings import simulate_coatings
from elute.datasets.microspheres import RELEASE_COLUMN, TIME_COLUMN, simulate_microspheres
from elute.report.references import render_text

pytestmark = pytest.mark.slow

EE = "EE (%)"


@pytest.fixture(scope="module")
def formulations():
    """Return one row for each of 48 formulations from 16 studies."""
    table = simulate_microspheres(study_count=16, formulations_per_study=3, seed=7)
    return table.drop(columns=[TIME_COLUMN, RELEASE_COLUMN]).drop_duplicates().reset_index(drop=True)


@pytest.fixture(scope="module")
def model(formulations):
    return elute.train(formulations[formulations["Study"] <= "S12"], target=EE, model="knn").model


@pytest.fixture
def query(formulations):
    return formulations[formulations["Study"] > "S12"]


@pytest.mark.parametrize("dropped_columns", [[], ["Formulation"], ["Formulation", "Study"]])
def test_predict_does_not_score_given_scalars(model, query, dropped_columns):
    query = query.drop(columns=dropped_columns)
    prediction = elute.predict(model, query, given=query.iloc[::3])
    assert prediction.scores[EE].n == 8
    assert any("4 values are also in `given`" in note for note in prediction.notes)
    assert EE not in elute.predict(model, query, given=query).scores


def test_predict_matches_rounded_given_scalars_by_id(model, query):
    given = query.iloc[::3].round({EE: 0})
    assert elute.predict(model, query, given=given).scores[EE].n == 8


def test_predict_scores_another_batch_of_given_formulation(model, query):
    other_batches = query.assign(**{"Formulation": query["Formulation"] + "b", EE: query[EE] - 0.123})
    assert elute.predict(model, query, given=other_batches).scores[EE].n == 12


def test_predict_does_not_score_given_replicate_curves_without_id(trained, depots):
    curve = depots[1].query("Formulation == 'F061'").drop(columns=EE)
    curve = curve[curve[TIME_COLUMN] > 0]
    early_points = curve[curve[TIME_COLUMN] <= 4]
    given = pd.concat([early_points, early_points.assign(Formulation="F061b")])
    prediction = elute.predict(trained, curve.drop(columns="Formulation"), given=given)
    assert prediction.scores[RELEASE_COLUMN].n == len(curve) - len(early_points)


def test_prediction_workbook_has_notes_and_can_be_read_back(model, query, tmp_path):
    path = tmp_path / "predictions.xlsx"
    prediction = elute.predict(model, query, level=0.99, out=path)
    sheets = pd.read_excel(path, sheet_name=None, engine="openpyxl")
    assert list(sheets) == ["Elute", "Notes"]
    assert sheets["Notes"]["Notes"].str.contains("Too few groups for 99% intervals").any()
    assert elute.predict(model, path)[f"{EE}_pred"].tolist() == pytest.approx(prediction[f"{EE}_pred"].tolist())


def test_score_workbook_has_notes(formulations, tmp_path):
    path = tmp_path / "scores.xlsx"
    training = elute.train(formulations.head(18), target=EE, model="knn", level=0.99, scores=path)
    assert training.notes
    expected = {render_text(note) for note in training.notes}
    assert expected <= set(pd.read_excel(path, sheet_name="Notes", engine="openpyxl")["Notes"])


def test_predict_accepts_datasets(trained, depots):
    query = depots[1].query("Study <= 'S23'")
    given = query[query[TIME_COLUMN] <= 4]
    expected = elute.predict(trained, query, given=given)
    actual = elute.predict(trained, elute.read(query), given=elute.read(given))
    columns = [f"{RELEASE_COLUMN}_pred", f"{RELEASE_COLUMN}_upper", f"{EE}_pred", "in_domain"]
    pd.testing.assert_frame_equal(actual.table[columns], expected.table[columns])


def test_predict_uses_spectra_of_dataset():
    table, spectra = simulate_coatings(8, point_count=60)
    dataset = elute.read(table, spectra=spectra, preprocess="snv")
    training = elute.train(dataset, model="knn")
    expected = elute.predict(training, table, spectra=spectra).table.filter(like="_pred")
    actual = elute.predict(training, dataset).table.filter(like="_pred")
    pd.testing.assert_frame_equal(actual, expected)


def test_predict_reports_swapped_arguments(model, query):
    for data in (query, elute.read(query, target=EE)):
        with pytest.raises(elute.EluteError, match=r"model is the first argument.*predict\(model, data\)"):
            elute.predict(data, model)
