"""The candidate scales of a single value."""

import numpy as np
import pytest

from elute.data.schema import Target
from elute.models.bayesian.links import build_links


@pytest.mark.parametrize(
    ("values", "lower_bound", "upper_bound", "link_count"),
    [
        ([0, 20, 40, 60, 75, 100], 0, 100, 5),
        ([50, 60, 75, 90, 400, 9_000], 0, None, 5),
        ([0, 1, 5], 0, None, 3),
        ([-30, 4], None, None, 1),
    ],
)
def test_links_are_invertible_and_have_unit_jacobian(values, lower_bound, upper_bound, link_count):
    values = np.array(values, float)
    links = build_links(
        Target.from_header("y", is_curve=False, lower_bound=lower_bound, upper_bound=upper_bound), values
    )
    assert len(links) == link_count
    steps = np.where(values == upper_bound, -1e-6, 1e-6)
    for link in links:
        np.testing.assert_allclose(link.invert(link.apply(values)), values, atol=1e-8)
        derivatives = (link.apply(values + steps) - link.apply(values)) / steps
        assert np.log(derivatives).mean() == pytest.approx(0, abs=1e-3)
