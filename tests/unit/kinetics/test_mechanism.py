"""Classification of the release mechanism."""

import numpy as np
import pytest

import elute
from tests.support.release_curves import RELEASE, TIMES, make_curve_table

SQUARE_ROOT_RELEASE = 12 * np.sqrt(TIMES)
ALTERNATING_NOISE = np.array([1, -1, 1, -1, 1, -1, 1, -1])


def classify_curve(release, shape=None):
    return elute.fit(make_curve_table(TIMES, release), law="higuchi", shape=shape).mechanisms.iloc[0]


def test_mechanism_is_named_if_all_shapes_agree():
    assert classify_curve(RELEASE)["mechanism"] == "anomalous transport"


@pytest.mark.parametrize(("shape", "expected"), [("film", "Fickian diffusion"), ("sphere", "anomalous transport")])
def test_mechanism_follows_given_shape(shape, expected):
    assert classify_curve(SQUARE_ROOT_RELEASE + 0.05 * ALTERNATING_NOISE, shape)["mechanism"] == expected


def test_mechanism_is_omitted_if_shapes_disagree():
    assert "shape" in classify_curve(SQUARE_ROOT_RELEASE + 0.05 * ALTERNATING_NOISE)["why_none"]


def test_mechanism_is_omitted_if_interval_is_wide():
    assert "spans classes" in classify_curve(SQUARE_ROOT_RELEASE + 2 * ALTERNATING_NOISE, "film")["why_none"]
