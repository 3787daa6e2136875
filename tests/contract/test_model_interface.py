"""The `Model` and `PredictiveDistribution` interfaces, on saved models of each kind."""

import numpy as np
import pandas as pd
import pytest

import elute
from elute.reading.builders.query import read_query
from tests.support.model_files import SAVED_MODELS_DIRECTORY

pytestmark = pytest.mark.slow

MODEL_DIRECTORY = SAVED_MODELS_DIRECTORY / "v1"


@pytest.fixture(scope="module", params=["auto", "gp", "implied", "pulsed", "spectra"])
def model_name(request):
    return request.param


@pytest.fixture(scope="module")
def model(model_name):
    return elute.load(MODEL_DIRECTORY / f"{model_name}.elute")


@pytest.fixture(scope="module")
def distribution(model):
    query = model.dataset
    if model.supports_pulses:
        # The training data of a pulsed model have no times.
        query = read_query(MODEL_DIRECTORY / "simulated_powers.csv", model.roles, times=[10, 35, 120]).dataset
    return model.predict_distribution(query)


def test_loaded_model_is_instance_of_public_class(model):
    assert isinstance(model, elute.Model)


def test_predict_method_equals_predict_function(model, model_name):
    query_path = MODEL_DIRECTORY / ("simulated_powers.csv" if model_name == "pulsed" else "simulated_new.csv")
    expected = elute.predict(model, query_path, level=0.8).table
    pd.testing.assert_frame_equal(model.predict(query_path, level=0.8).table, expected)


def test_intervals_nest_by_level(distribution):
    wide_intervals = distribution.get_intervals(0.9)
    for name, narrow in distribution.get_intervals(0.5).items():
        wide = wide_intervals[name]
        limits = [wide.lower, narrow.lower, narrow.predicted, narrow.upper, wide.upper]
        assert np.diff(limits, axis=0).min() >= -1e-9


@pytest.mark.parametrize("model_name", ["auto", "pulsed"], scope="module")
def test_curve_interval_agrees_with_row_intervals(model, distribution):
    target = model.roles.targets[0]
    row_mask = distribution.query.curve_index == 1
    times = distribution.query.table[model.roles.time_column].to_numpy(float)[row_mask]
    expected = np.array(distribution.get_intervals(0.9)[target.name])[:, row_mask]
    np.testing.assert_allclose(distribution.get_curve_interval(target, 1, times, 0.9), expected, atol=1e-9)


def test_masks_have_query_length(model, distribution):
    masks = [violation.row_mask for violation in distribution.find_domain_violations()]
    masks += [distribution.find_given_rows(target) for target in model.roles.targets]
    masks.append(distribution.is_in_domain())
    assert {mask.shape for mask in masks} == {(len(distribution.query),)}


def test_samples_have_query_length_for_each_target(model, distribution):
    samples = distribution.draw_samples(3, np.random.default_rng(0))
    actual = {name: values.shape for name, values in samples.items()}
    assert actual == {target.name: (3, len(distribution.query)) for target in model.roles.targets}


@pytest.mark.parametrize("method_name", ["predict", "sample"])
def test_pulsed_model_rejects_given_before_reading_it(method_name):
    method = getattr(elute.load(MODEL_DIRECTORY / "pulsed.elute"), method_name)
    query_path = MODEL_DIRECTORY / "simulated_powers.csv"
    with pytest.raises(elute.EluteError, match="takes no `given`"):
        method(query_path, given=query_path)
