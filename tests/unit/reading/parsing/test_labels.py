"""Tests of parsing the labels of columns, rows and sheets."""

import pytest

from elute.reading.parsing.labels import (
    ColumnLabel,
    parse_column_label,
    parse_time_label,
    split_medium_label,
    split_replicate_labels,
)


@pytest.mark.parametrize(
    ("header", "expected_value", "expected_unit"),
    [
        ("t.30", 30, None),
        ("5 min", 5, "min"),
        ("Day 7", 7, "days"),
        ("Q2h", 2, "h"),
        ("X0.5", 0.5, None),
        ("%CDR_1.5h", 1.5, "h"),
    ],
)
def test_parse_time_label_returns_value_and_unit(header, expected_value, expected_unit):
    actual = parse_time_label(header)
    assert actual.value == expected_value
    assert actual.unit == expected_unit


@pytest.mark.parametrize("header", ["F1", "Lipid 2", "pH 6.8"])
def test_parse_time_label_rejects_other_numbers(header):
    assert parse_time_label(header) is None


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ("F1 % released (mean)", ColumnLabel(name="F1", statistic="mean")),
        ("F1 SD", ColumnLabel(name="F1", statistic="sd")),
        ("V3 (air bubble)", ColumnLabel(name="V3", remark="air bubble")),
    ],
)
def test_parse_column_label_separates_name(header, expected):
    assert parse_column_label(header) == expected


@pytest.mark.parametrize(
    ("labels", "expected_replicates"),
    [
        (["Ref V3", "F1"], ["V3", ""]),
        (["Ref 1", "Ref 2", "Test 1", "Test 2"], ["1", "2", "1", "2"]),
        (["Reference", "Test 1", "Test 2"], ["", "", ""]),
    ],
)
def test_split_replicate_labels_depends_on_other_labels(labels, expected_replicates):
    assert [label.replicate for label in split_replicate_labels(labels)] == expected_replicates


def test_split_medium_label_removes_preposition():
    assert split_medium_label("Lot A in pH6_8") == ("Lot A", "pH 6.8")
