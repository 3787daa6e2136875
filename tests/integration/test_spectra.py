"""Training on spectra, and prediction for new ones."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import elute
from elute.datasets.coatings import simulate_coatings
from tests.support.reading_inputs import join_spectra_as_columns

pytestmark = pytest.mark.slow

TARGET = "Release (%)"
POINT_COUNT = 200


@dataclass(frozen=True, kw_only=True)
class CoatingScreen:
    """A model trained on the coatings C01 to C20, the release of C21 to C40, and the spectra of all 40."""

    model_path: Path
    training: elute.Training
    new_release: pd.DataFrame
    spectra: pd.DataFrame


@pytest.fixture(scope="module")
def screen(tmp_path_factory):
    release, spectra = simulate_coatings(40, point_count=POINT_COUNT, seed=3)
    is_training_row = release["Coating"] <= "C20"
    model_path = tmp_path_factory.mktemp("spectra") / "model.elute"
    training = elute.train(release[is_training_row], spectra=spectra, out=model_path)
    return CoatingScreen(
        model_path=model_path, training=training, new_release=release[~is_training_row], spectra=spectra
    )


def test_predict_beats_baseline_on_new_coatings(screen):
    prediction = elute.predict(screen.model_path, screen.new_release, spectra=screen.spectra)

    validation = screen.training.targets[TARGET]
    assert validation.beats_baseline
    assert prediction.scores[TARGET].mae < 0.7 * validation.baseline.mae
    assert prediction.coverage[TARGET] > 0.75
    assert prediction["in_domain"].mean() > 0.7


def test_predict_gives_same_result_for_spectra_in_columns(screen):
    expected = elute.predict(screen.model_path, screen.new_release, spectra=screen.spectra)

    actual = elute.predict(screen.model_path, join_spectra_as_columns(screen.new_release, screen.spectra))

    np.testing.assert_allclose(actual[f"{TARGET}_pred"], expected[f"{TARGET}_pred"])
    assert actual.table.shape[1] == expected.table.shape[1] + POINT_COUNT


def test_predict_flags_dissimilar_spectra_as_out_of_domain(screen):
    _, unrelated_spectra = simulate_coatings(1, point_count=POINT_COUNT, seed=9)
    spectra = screen.spectra.assign(
        C21=unrelated_spectra["C01"], C22=50 * screen.spectra["C01"], C23=screen.spectra["C02"]
    )
    query = screen.new_release[screen.new_release["Coating"] <= "C23"]

    prediction = elute.predict(screen.model_path, query, spectra=spectra)

    assert prediction.table.groupby("Coating")["in_domain"].mean().tolist() == [0, 0, 1]
    assert any("unlike every training spectrum" in note for note in prediction.notes)


def test_predict_matches_given_points_to_spectra_by_id(screen):
    query = join_spectra_as_columns(screen.new_release, screen.spectra)
    early_points = screen.new_release[screen.new_release["Time (h)"] <= 8]

    prediction = elute.predict(screen.model_path, query, given=early_points)

    assert any("continued 80 of 80" in note for note in prediction.notes)


def test_predict_rejects_query_without_spectra(screen):
    with pytest.raises(elute.EluteError, match="needs spectra"):
        elute.predict(screen.model_path, screen.new_release)


@pytest.mark.parametrize("model", ["pls", "xgboost", "auto"])
def test_band_selection_does_not_leak_held_out_rows(model):
    """With many bands and few samples, a leak would make noise look predictable."""
    rng = np.random.default_rng(1)
    table = pd.DataFrame(rng.normal(size=(30, 600)), columns=range(400, 1_000)).assign(EE=rng.uniform(30, 90, 30))

    validation = elute.train(table, model=model).targets["EE"]

    assert validation.scores.r2 < 0.1
    assert not validation.beats_baseline
