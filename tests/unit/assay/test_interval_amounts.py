"""Cumulative release from amounts per interval."""

import pandas as pd
import pytest

import elute
from elute.core.exceptions import AmbiguousInputError, DataError


@pytest.mark.parametrize(("header", "scale"), [("Drug released (mg)", 1), ("Amount (µg)", 1000)])
def test_decreasing_amounts_are_summed(header, scale):
    table = pd.DataFrame({"Day": [1, 2, 3, 4], header: [8 * scale, 4 * scale, 2 * scale, scale]})
    result = elute.release(table, dose=20)
    assert result["Release (%)"].tolist() == pytest.approx([40, 60, 70, 75])
    assert "per interval" in str(result)


def test_increasing_amounts_are_ambiguous():
    table = pd.DataFrame({"Day": [1, 2, 3], "Amount (mg)": [1, 2, 4]})
    with pytest.raises(AmbiguousInputError) as error:
        elute.release(table)
    totals = [elute.release(table, **choice.options)["Release (mg)"].max() for choice in error.value.interpretations]
    assert totals == [7, 4]


@pytest.mark.parametrize("header", ["Released per interval (%)", "Non-cumulative release (%)"])
def test_percentages_per_interval_are_summed(header):
    result = elute.release(pd.DataFrame({"Day": [1, 2, 3], header: [10, 20, 40]}))

    assert result["Release (%)"].tolist() == pytest.approx([10, 30, 70])
    assert elute.fit(result.table, law="zero-order").profiles.value.tolist() == pytest.approx([10, 30, 70])


def test_percentages_that_exceed_dose_are_not_summed():
    with pytest.raises(elute.EluteError, match="more than the dose"):
        elute.release(pd.DataFrame({"Day": [1, 2, 3], "Release at each interval (%)": [40, 70, 95]}))


def test_missing_interval_is_rejected():
    with pytest.raises(DataError, match="later sums are unknown"):
        elute.release(pd.DataFrame({"Day": [1, 2, 3], "Amount (mg)": [4, None, 1]}), withdrawn="all")
