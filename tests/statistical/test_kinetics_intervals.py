"""Coverage of the confidence intervals of kinetic parameters."""

import numpy as np
import pandas as pd
import pytest

import elute
from tests.support import textbook
from tests.support.release_curves import DENSE_TIMES

CURVE_COUNT = 1_000


def test_parameter_intervals_have_nominal_coverage():
    parameters = {"a": 9, "b": 1.3}
    noise = np.random.default_rng(0).normal(0, 1.5, (CURVE_COUNT, len(DENSE_TIMES)))
    release = textbook.compute_release("weibull", DENSE_TIMES, **parameters) + noise
    table = pd.DataFrame(release, columns=[f"{time:.6f} h" for time in DENSE_TIMES]).assign(ID=range(CURVE_COUNT))

    result = elute.fit(table, law="weibull")

    for name, true_value in parameters.items():
        is_covered = (result[f"{name}_lower"] < true_value) & (true_value < result[f"{name}_upper"])
        assert is_covered.mean() == pytest.approx(0.95, abs=0.02)
