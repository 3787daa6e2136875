"""Checks of supposed replicates against their readings."""

import numpy as np
import pandas as pd
import pytest

import elute

TIMES = np.array([5.0, 10, 20, 30, 45])
EQUAL_RATES = [0.05, 0.052, 0.049, 0.051, 0.048, 0.05]
TWO_RATES = [0.03, 0.031, 0.03, 0.07, 0.071, 0.069]


def make_vessels(rate_constants, **columns):
    """Return simulated first-order curves of one formulation, with `rate_constants` in 1/min and per-unit `columns`."""
    units = pd.DataFrame({"Formulation": "F1", "Vessel": np.arange(len(rate_constants)) + 1, **columns})
    table = units.merge(pd.DataFrame({"Time (min)": TIMES}), how="cross")
    return table.assign(**{"Release (%)": (-100 * np.expm1(-np.outer(rate_constants, TIMES))).ravel().round(1)})


def count_profiles(table, **options):
    return len(elute.fit(table, law="first-order", mean=True, **options).profiles.mean_profiles.curves)


@pytest.mark.parametrize(
    ("rate_constants", "columns", "expected_count"),
    [
        (TWO_RATES, {"Hardness (N)": [120, 120, 120, 60, 60, 60]}, 2),
        ([0.02, 0.04, 0.06], {"X": [0.0, 0.5, 1.0]}, 3),
        (EQUAL_RATES, {"Hardness (N)": [80, 60, 100, 70, 110, 85]}, 1),
        ([0.035, 0.04, 0.05, 0.055, 0.06, 0.065], {"Weight (mg)": [248, 249, 250, 251, 252, 253]}, 1),
    ],
)
def test_column_that_explains_differences_is_condition(rate_constants, columns, expected_count):
    assert count_profiles(make_vessels(rate_constants, **columns)) == expected_count


@pytest.mark.parametrize(("rate_constants", "omitted_columns"), [(TWO_RATES, ["Vessel"]), ([0.01, 0.1], [])])
def test_replicates_that_differ_too_much_raise_question(rate_constants, omitted_columns):
    table = pd.concat([make_vessels(rate_constants), make_vessels(EQUAL_RATES).assign(Formulation="F2")])
    table = table.drop(columns=omitted_columns)
    with pytest.raises(elute.AmbiguousInputError, match="'F1' differ too much") as error:
        count_profiles(table)

    counts = [count_profiles(table, **reading.options) for reading in error.value.interpretations]
    assert counts == [len(rate_constants) + 1, 2]


def test_labeled_units_in_two_groups_are_pooled_with_warning():
    result = elute.fit(make_vessels(TWO_RATES), law="first-order", mean=True)

    assert len(result.table) == 1
    assert any("two distinct groups" in note for note in result.notes)


def test_highly_variable_units_remain_replicates():
    assert count_profiles(make_vessels([0.025, 0.035, 0.045, 0.055, 0.07, 0.09])) == 1
