"""The multivariate statistical distance."""

import pytest

import elute

pytestmark = pytest.mark.real_data


def test_msd_at_all_times_matches_tsong_1996(shared):
    row = elute.compare(shared / "dissolution" / "tsong1996.csv", reference="R", times="all").table.iloc[0]
    assert row[["msd", "msd_limit", "msd_upper"]].tolist() == pytest.approx([26.4856, 19.4272, 33.3180], abs=5e-5)


def test_msd_at_two_times_matches_tsong_1996(shared):
    result = elute.compare(shared / "dissolution" / "tsong1996.csv", reference="R", times=[15, 90])
    assert result["msd"][0] == pytest.approx(10.4405, abs=1e-4)
