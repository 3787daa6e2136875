"""Tests of the settings of an assay that a table implies without a standard header."""

import pandas as pd
import pytest

import elute
from elute.core.exceptions import AmbiguousInputError, DataError
from tests.support.files import write_rows

VESSEL = {"volume": 1000, "withdrawn": 0}


def collect_answers(table, **options):
    """Return the amounts that each interpretation of the question about `table` gives."""
    with pytest.raises(AmbiguousInputError) as error:
        elute.release(table, **VESSEL, **options)
    results = [elute.release(table, **VESSEL, **options, **choice.options) for choice in error.value.interpretations]
    return [(len(result.profiles.curves), result["Release (mg)"].round(6).tolist()) for result in results]


def test_column_that_splits_curve_is_ambiguous():
    table = pd.DataFrame({"Time (h)": [1, 2, 4, 8], "Abs": [0.1, 0.2, 0.15, 0.2], "K": [1, 1, 2, 2]})
    assert collect_answers(table, slope=0.1) == [(1, [1, 2, 3, 4]), (1, [1, 2, 1.5, 2]), (2, [1, 2, 1.5, 2])]


def test_constant_factor_is_ambiguous():
    table = pd.DataFrame({"Time (h)": [1, 2], "Abs": [0.1, 0.2], "Factor": 10})
    assert collect_answers(table, slope=0.1)[0] == (1, [10, 20])


def test_column_that_separates_equal_times_names_curves():
    table = pd.DataFrame({"Time (h)": [1, 2, 1, 2], "Abs": [0.1, 0.2, 0.3, 0.4], "K": [1, 1, 2, 2]})
    assert len(elute.release(table, slope=0.1, **VESSEL).profiles.curves) == 2


def test_placebo_curve_is_ambiguous():
    table = pd.DataFrame({"Time (h)": [1, 2, 4], "Abs gel": [0.2, 0.3, 0.4], "Abs placebo": 0.1})
    assert collect_answers(table, slope=0.1) == [(1, [1, 2, 3]), (2, [2, 3, 4, 1, 1, 1])]


@pytest.mark.parametrize(
    ("title", "header", "expected"),
    [
        ("All concentrations in ng/mL", "Conc", 0.005),
        ("Solubility: 5 mg/mL", "Conc", 5),
        ("Run 3", "Conc (mg/100 mL)", 50),
        ("Run 3", "Conc (?g/mL)", 5),
    ],
)
def test_concentration_unit_is_read(title, header, expected, tmp_path):
    path = write_rows(tmp_path / "run.csv", [[title], ["Time (h)", header], [1, 5], [2, 8]])
    assert elute.release(path, **VESSEL)["Release (mg)"].iloc[0] == pytest.approx(expected)


def test_unit_of_another_quantity_is_ambiguous(tmp_path):
    path = write_rows(tmp_path / "run.csv", [["Stock in mg/mL"], ["Time (h)", "Conc"], [1, 5], [2, 8]])
    assert collect_answers(path) == [(1, [5000, 8000]), (1, [5, 8])]


def test_text_in_mass_column_is_refused():
    table = pd.DataFrame({"Total drug (mg)": 10, "Free drug (mg)": [2, 3, 4], "Particles (mg)": [50, "broke", "spilt"]})
    with pytest.raises(DataError, match="Particles"):
        elute.release(table.assign(**{"Polymer (mg)": 100}))


def test_concentration_after_lysis_is_ambiguous():
    table = pd.DataFrame({"Total drug (mg)": [10, 10], "Conc after lysis (µg/mL)": [800, 700]})
    with pytest.raises(AmbiguousInputError) as error:
        elute.release(table, volume=10)
    result = elute.release(table, volume=10, **error.value.interpretations[0].options)
    assert result["EE (%)"].tolist() == pytest.approx([80, 70])
