"""The binding model, against a worked example."""

import numpy as np
import pytest

from elute.mechanistic.binding import compute_encapsulation_efficiency
from elute.mechanistic.mass_balance import MassBalance
from tests.support.binding_model import TRUE_PARAMETERS


def test_efficiency_and_loading_match_reference_values():
    efficiencies = compute_encapsulation_efficiency(TRUE_PARAMETERS, np.array([[120, 20, 0.2, 5, 1_800, 263.2]]))
    loadings = MassBalance().compute_loadings(efficiencies, np.array([0.2]))
    assert 100 * efficiencies[0] == pytest.approx(81.276, abs=1e-3)
    assert 100 * loadings[0] == pytest.approx(13.982, abs=1e-3)
