"""Model-free summaries."""

import pytest

import elute
from tests.support.release_curves import make_curve_table


def test_summaries_match_manual_calculation():
    row = elute.fit(make_curve_table([1, 2, 4], [40, 60, 100]), law="higuchi").summaries.iloc[0]
    expected = {
        "t25": 0.625,
        "t50": 1.5,
        "t90": 3.5,
        "auc": 230,
        "dissolution_efficiency": 57.5,
        "mdt": 1.7,
        "vdt": 0.4 * 1.2**2 + 0.2 * 0.2**2 + 0.4 * 1.3**2,
    }
    assert row[list(expected)].to_dict() == pytest.approx(expected)
