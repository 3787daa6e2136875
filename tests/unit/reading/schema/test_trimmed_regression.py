"""Tests of the screening that precedes a trimmed regression."""

import numpy as np
import pytest

from elute.reading.schema.trimmed_regression import fit_row_subsets, fit_trimmed


@pytest.mark.parametrize("row_count", [8, 20, 40])
def test_subsets_bound_trimmed_sum_of_squares(row_count):
    rng = np.random.default_rng(row_count)
    first, second = rng.uniform(1, 2, (2, 50, row_count))
    response = 3 * first[0] + 2 * second[0] + rng.normal(0, 1e-4, row_count)
    response[: min(row_count // 9, 3)] += 50
    first[1, 4] = np.nan
    second[2] = first[2]

    bounds = fit_row_subsets(first, second, response)[0].min(axis=1)

    assert (bounds <= np.nansum(fit_trimmed([first, second], response).residuals ** 2, axis=1)).all()
    assert bounds[0] < 1e-6 < 0.01 < np.median(bounds)
