"""Response surfaces and optimal ranges, for functions with a known optimum."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import elute
from elute.protocols.nanocarrier.surfaces import compute_response_surface, find_optimal_ranges

SIZE = "Size (nm)"
ZETA = "Zeta potential (mV)"
ATTRIBUTION = SimpleNamespace(target="EE (%)", ranking=pd.DataFrame({"column": [ZETA, SIZE]}))


@pytest.fixture(scope="module")
def dataset():
    columns = {SIZE: [100, 130, 180, 220, 260, 300], ZETA: [5, -20, 20, -8, 12, -3], "EE (%)": [50, 72, 61, 80, 43, 66]}
    return elute.read(pd.DataFrame(columns), target="EE (%)")


def test_response_surface_reproduces_linear_function(dataset):
    size_index = dataset.roles.numeric_features.index(SIZE)
    zeta_index = dataset.roles.numeric_features.index(ZETA)

    def predict(features):
        return features.numeric[:, size_index] - 2 * features.numeric[:, zeta_index]

    surface = compute_response_surface(predict, dataset, ATTRIBUTION)

    assert set(surface["x_column"]) == {SIZE}
    np.testing.assert_allclose(surface["predicted"], surface["x"] - 2 * surface["y"])


def test_optimal_range_excludes_secondary_peak(dataset):
    size_index = dataset.roles.numeric_features.index(SIZE)

    def predict(features):
        return np.interp(features.numeric[:, size_index], [100, 160, 220, 280, 300], [0, 100, 0, 95, 0])

    size_range = find_optimal_ranges(predict, dataset, ATTRIBUTION).set_index("column").loc[SIZE]

    assert size_range[["from", "best", "to"]].tolist() == pytest.approx([150, 160, 170])
