"""Quantiles of Student's t distribution."""

import numpy as np
import pytest
from scipy.stats import t as student_t

from elute.numerics.student_t import compute_t_quantiles


@pytest.mark.parametrize("degrees_of_freedom", [1, 2, 3, 7.5, 40, 2_000])
def test_quantiles_match_scipy(degrees_of_freedom):
    probabilities = np.array([0.0005, 0.05, 0.3, 0.7, 0.975])
    expected = student_t.ppf(probabilities, degrees_of_freedom)
    np.testing.assert_allclose(compute_t_quantiles(degrees_of_freedom, probabilities), expected, rtol=1e-3)
