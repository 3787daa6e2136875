"""Spellings of the pulsed-release model in the `model` parameter of `train`."""

import pytest

import elute
from elute.datasets.ultrasound import UltrasoundSimulator


@pytest.mark.parametrize("model", ["pulsed", "Pulsed", " PULSED ", ["pulsed"]])
def test_train_recognizes_pulsed_model_in_any_case(model):
    # Only the pulsed model refuses tuning, and it does so before any fit.
    with pytest.raises(elute.EluteError, match="Pulsed release has a model of its own"):
        elute.train(UltrasoundSimulator().simulate_table().head(), model=model, tune="grid")


@pytest.mark.parametrize(
    ("model", "expected_message"), [("pulse", "Did you mean 'pulsed'"), ("pulsed+knn", "cannot be combined")]
)
def test_train_reports_invalid_use_of_pulsed_model(model, expected_message):
    with pytest.raises(elute.EluteError, match=expected_message):
        elute.train(UltrasoundSimulator().simulate_table().head(), model=model)
