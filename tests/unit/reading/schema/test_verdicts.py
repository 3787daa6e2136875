"""Tests of leaks through grades, drug content and labeled responses."""

import numpy as np
import pandas as pd
import pytest

import elute
from elute.core.exceptions import AmbiguousInputError
from tests.support.files import write_rows

RNG = np.random.default_rng(0)
BATCHES = pd.DataFrame(
    {
        "PLGA (mg)": RNG.choice([50, 100, 150], 24),
        "Drug (mg)": RNG.choice([10, 20], 24),
        "EE (%)": RNG.uniform(40, 90, 24).round(1),
    }
)
FACTORS = ("Drug (mg)", "PLGA (mg)")


def test_verdict_is_excluded():
    table = BATCHES.assign(QC=np.where(BATCHES["EE (%)"] > 65, "Pass", "Fail"))
    assert elute.read(table).roles.features == FACTORS
    assert "QC" in elute.read(table, descriptor="QC").roles.features


@pytest.mark.parametrize(("header", "levels"), [("Tier", ("A", "B")), ("Success", (1, 0))])
def test_column_that_cuts_target_is_ambiguous(header, levels):
    table = BATCHES.assign(**{header: np.where(BATCHES["EE (%)"] > BATCHES["EE (%)"].quantile(0.7), *levels)})
    with pytest.raises(AmbiguousInputError, match="one range of"):
        elute.read(table)


def test_materials_are_not_grades():
    table = BATCHES.assign(Cap=np.where(BATCHES["EE (%)"] > BATCHES["EE (%)"].quantile(0.7), "acid", "ester"))
    assert "Cap" in elute.read(table).roles.features


def test_dominant_factor_is_kept():
    is_ionic = np.arange(24) < 9
    table = BATCHES.assign(Method=np.where(is_ionic, "A", "B"))
    table["EE (%)"] = (BATCHES["EE (%)"] / 5 + np.where(is_ionic, 30, 70)).round(1)
    assert "Method" in elute.read(table).roles.features


@pytest.mark.parametrize("full_scale", [100, 1000])
def test_drug_content_under_neutral_header_is_excluded(full_scale):
    entrapped = BATCHES["EE (%)"] * BATCHES["Drug (mg)"] / 100
    table = BATCHES.assign(Z=(full_scale * entrapped / (entrapped + BATCHES["PLGA (mg)"])).round(2))
    assert elute.read(table).roles.features == FACTORS


def test_column_under_response_label_is_excluded(tmp_path):
    rows = [
        ["", "Factor 1", "Factor 2", "Response 1", "Response 2"],
        ["Run", "A:PLGA", "B:Drug", "Adhesion", "EE"],
        *([index + 1, plga, drug, 5 * (index % 4), ee] for index, (plga, drug, ee) in enumerate(BATCHES.to_numpy())),
    ]
    assert elute.read(write_rows(tmp_path / "design.csv", rows)).roles.features == ("A:PLGA", "B:Drug")
