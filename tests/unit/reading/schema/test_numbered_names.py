"""Tests that numbered names are replicates only if their curves scatter like replicates."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest

import elute
from elute.core.exceptions import AmbiguousInputError
from elute.reading.builders.profiles import read_profiles
from tests.support.files import write_rows

TIMES = np.array([10, 20, 30, 45])
UNIT_FACTORS = [1.0, 1.03, 0.98, 1.01, 0.97, 1.02]


def simulate_curve(rate):
    return (100 * (1 - np.exp(-rate * TIMES))).round(1)


def simulate_units(stem, rate, count=6):
    return {f"{stem}{number}": simulate_curve(rate * factor) for number, factor in enumerate(UNIT_FACTORS[:count], 1)}


def build_wide_frame(curves):
    return pd.DataFrame({"Time (min)": TIMES, **curves})


def build_long_frame(curves):
    return build_wide_frame(curves).melt("Time (min)", var_name="Sample", value_name="Release (%)")


def count_units(source, **options):
    return dict(Counter(read_profiles(source, options).curves.profile_names))


@pytest.mark.parametrize("build_frame", [build_wide_frame, build_long_frame])
def test_dissimilar_numbered_curves_raise_with_options_that_select_each_reading(build_frame):
    rates = {"Gel 1": 0.01, "Gel 2": 0.03, "Gel 3": 0.08, "Wax 1": 0.005, "Wax 2": 0.02, "Wax 3": 0.05}
    frame = build_frame({name: simulate_curve(rate) for name, rate in rates.items()})
    with pytest.raises(AmbiguousInputError, match="'Gel 1', 'Gel 2', 'Gel 3'") as error:
        count_units(frame)
    actual = [count_units(frame, **item.options) for item in error.value.interpretations]
    assert actual == [dict.fromkeys(rates, 1), {"Gel": 3, "Wax": 3}]
    assert count_units(frame, numbered="auto") == dict.fromkeys(rates, 1)


@pytest.mark.parametrize("build_frame", [build_wide_frame, build_long_frame])
@pytest.mark.parametrize("stems", [("R", "T"), ("Ref", "Test"), ("A", "B"), ("Gel ", "Wax ")])
def test_similar_numbered_curves_are_replicates(build_frame, stems):
    frame = build_frame(simulate_units(stems[0], 0.05) | simulate_units(stems[1], 0.03))
    assert count_units(frame) == {stem.strip(): 6 for stem in stems}
    assert len(count_units(frame, numbered="products")) == 12


def test_similar_formulations_stay_apart():
    assert len(count_units(build_wide_frame(simulate_units("F", 0.05)))) == 6


def test_graded_series_stay_apart():
    curves = {f"{stem}{number}": simulate_curve(0.01 * number) for stem in "AB" for number in range(1, 7)}
    assert len(count_units(build_wide_frame(curves))) == 12


@pytest.mark.parametrize(
    ("second_rate", "expected_counts"), [(0.05, [12, 12]), (0.04, [6, 6, 6, 6])], ids=["one product", "two products"]
)
def test_lettered_vessels_are_pooled_within_sheet_only_if_alike(tmp_path, second_rate, expected_counts):
    frame = build_wide_frame(simulate_units("A", 0.05) | simulate_units("B", second_rate))
    rows = [list(frame.columns), *frame.to_numpy().tolist()]
    path = write_rows(tmp_path / "a.xlsx", {"Reference": rows, "Test": rows})
    assert list(count_units(path).values()) == expected_counts


@pytest.mark.parametrize("header", ["cap", "Flask no.", "Gefäß"])
def test_column_that_counts_units_is_replicate(header):
    rows = [
        [int(number), product, *curve]
        for product, rate in (("ref", 0.05), ("test", 0.04))
        for number, curve in simulate_units("", rate).items()
    ]
    frame = pd.DataFrame(rows, columns=[header, "type", *(f"{time} min" for time in TIMES)])
    assert count_units(frame) == {"ref": 6, "test": 6}


def test_few_similar_batches_raise_with_options_that_select_each_reading():
    frame = build_long_frame(simulate_units("R", 0.05, 3) | simulate_units("T", 0.04, 3))
    frame = frame.rename(columns={"Sample": "Lot"}).assign(Product=["Brand"] * 12 + ["Generic"] * 12)
    with pytest.raises(AmbiguousInputError, match="column 'Lot'") as error:
        count_units(frame)
    actual = [list(count_units(frame, **item.options).values()) for item in error.value.interpretations]
    assert actual == [[1] * 6, [3, 3]]


def test_prism_subcolumns_are_replicates(tmp_path):
    frame = build_wide_frame(simulate_units("A:Y", 0.05, 2) | simulate_units("B:Y", 0.02, 2))
    rows = [list(frame.columns), *frame.to_numpy().tolist()]
    assert count_units(write_rows(tmp_path / "a.csv", rows)) == {"A": 2, "B": 2}
    assert count_units(write_rows(tmp_path / "b.csv", [["X", "Gel", "", "Wax", ""], *rows])) == {"Gel": 2, "Wax": 2}


@pytest.mark.parametrize("headers", [("R", "T"), ("R (%)", "T (%)"), ("Ref", "T")])
def test_column_t_beside_reference_is_test_product(headers):
    frame = build_wide_frame({headers[0]: simulate_curve(0.05), headers[1]: simulate_curve(0.05) - 10})
    assert elute.compare(frame)["f2"].tolist() == pytest.approx([49.89], abs=0.01)
