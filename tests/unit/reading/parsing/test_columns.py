"""Parsing of columns as numbers, and the errors for cells that are invalid or ambiguous."""

import datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import elute
from elute.core.exceptions import DataError
from elute.reading.parsing.columns import ColumnParser
from elute.reading.source import read_table
from tests.support.reading_inputs import TABLET_TABLE


def parse_cells(cells, *, is_descriptor=False):
    """Parse `cells` as the only column of a table."""
    parser = ColumnParser(read_table(pd.DataFrame({"x": cells})))
    return parser.parse_numbers("x", is_descriptor=is_descriptor)


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("40.1 ±2.5", 40.1),
        ("45.2+/-1.3", 45.2),
        ("45.2 (1.3)", 45.2),
        ("− 36.8", -36.8),
        ("45,2", 45.2),
        ("45%", 45),
        ("\u00a012.5 ", 12.5),
        ("1,234.5", 1234.5),
        ("1.234,5", 1234.5),
        ("12 000", 12000),
        ("1.5E-3", 0.0015),
        ("1:10", 0.1),
        ("N/A", np.nan),
        ("-", np.nan),
        ("#DIV/0!", np.nan),
    ],
)
def test_parse_numbers_accepts_notation(cell, expected):
    np.testing.assert_equal(parse_cells([cell], is_descriptor=True), [expected])


@given(st.lists(st.floats(-1e9, 1e9), min_size=1, max_size=8))
def test_parse_numbers_round_trips_float_repr(values):
    np.testing.assert_array_equal(parse_cells([repr(value) for value in values]), values)


@pytest.mark.parametrize(
    ("cells", "expected_message"),
    [
        (["1,250", "3"], "decimal mark or separate thousands"),
        (["1.5", "2,5"], "one decimal mark"),
        (["1", "<0.5"], "'<0.5' where a number is needed"),
        (["1", "n.d."], "'n.d.' where a number is needed"),
        (["1", "0:30"], "'0:30' where a number is needed"),
        (["1", "2 h"], "put the unit in the header"),
        ([1.0, np.inf], "'inf' where a number is needed"),
    ],
)
def test_parse_numbers_rejects_invalid_or_ambiguous_cell(cells, expected_message):
    with pytest.raises(DataError, match=expected_message):
        parse_cells(cells)


@pytest.mark.parametrize("extension", ["csv", "xlsx"])
def test_read_reports_address_of_text_in_numeric_column(extension, tmp_path):
    table = TABLET_TABLE.astype(object)
    table.loc[8, "HPMC (%)"] = "24-38"
    path = tmp_path / f"data.{extension}"
    if extension == "csv":
        table.to_csv(path, index=False)
    else:
        table.to_excel(path, index=False)

    with pytest.raises(DataError, match=r"cell B10 \(column 'HPMC \(%\)'\) holds '24-38'.*`ignore=") as raised:
        elute.read(path)
    assert raised.value.location.endswith("cell B10 (column 'HPMC (%)')")
    assert raised.value.parameters == ("ignore", "descriptor")
    assert "HPMC (%)" in elute.read(path, ignore="hpmc (%)").roles.ignored


def test_read_rejects_ratio_converted_to_clock_time():
    table = TABLET_TABLE.assign(**{"Drug:polymer": datetime.time(1, 10)})
    with pytest.raises(elute.EluteError, match="Drug:polymer"):
        elute.read(table)
