"""Tests of dilution factors that are written as text."""

import pytest

import elute
from elute.core.exceptions import AmbiguousInputError
from tests.support.files import write_rows

TABLE = [["Time (h)", "Abs"], [1, 0.1], [2, 0.2], [4, 0.3]]


def compute_amounts(rows, tmp_path, **options):
    path = write_rows(tmp_path / "run.csv", rows)
    return elute.release(path, slope=0.1, volume=1000, withdrawn=0, **options)["Release (mg)"].tolist()


@pytest.mark.parametrize(
    "rows",
    [
        [["Dilution factor", 5], *TABLE],
        [["DF = 5"], *TABLE],
        [["5-fold dilution"], *TABLE],
        [*TABLE, ["Samples diluted 1:5"]],
    ],
)
def test_stated_dilution_is_applied(rows, tmp_path):
    assert compute_amounts(rows, tmp_path) == pytest.approx([5, 10, 15])


def test_partial_dilution_is_ambiguous(tmp_path):
    rows = [["Diluted 5x after 2 h"], *TABLE]
    with pytest.raises(AmbiguousInputError) as error:
        compute_amounts(rows, tmp_path)
    last_amounts = [compute_amounts(rows, tmp_path, **choice.options)[-1] for choice in error.value.interpretations]
    assert last_amounts == pytest.approx([15, 3])


@pytest.mark.parametrize(
    ("title", "expected_factor"),
    [("1 mL made up to 10 mL", "10"), ("200 µL sample + 0.8 mL buffer", "5"), ("Diluted 1:1", "2")],
)
def test_implied_dilution_is_offered(title, expected_factor, tmp_path):
    with pytest.raises(AmbiguousInputError) as error:
        compute_amounts([[title], *TABLE], tmp_path)
    assert [choice.options["dilution"] for choice in error.value.interpretations] == [expected_factor, "1"]


@pytest.mark.parametrize("title", ["No dilution (n = 3)", "750 mL acid + 250 mL buffer"])
def test_other_text_states_no_dilution(title, tmp_path):
    assert compute_amounts([[title], *TABLE], tmp_path) == pytest.approx([1, 2, 3])


def test_dilution_column_with_text_does_not_name_curves(tmp_path):
    rows = [["Time (h)", "Abs", "Dilution"], [1, 0.1, "-"], [2, 0.2, "-"], [3, 0.1, "5x"], [4, 0.2, "5x"]]
    assert compute_amounts(rows, tmp_path) == pytest.approx([1, 2, 5, 10])


@pytest.mark.parametrize(
    ("header_rows", "expected"),
    [
        ([["Dilution factor: 5"], ["Time (h)", "A", "B"]], [5, 10, 15, 5, 10, 15]),
        ([["5-fold dilution"], ["Time (h)", "A", "B"]], [5, 10, 15, 5, 10, 15]),
        ([["Time (h)", "A (diluted 1:5)", "B"]], [5, 10, 15, 1, 2, 3]),
    ],
)
def test_stated_dilution_applies_to_wide_table(header_rows, expected, tmp_path):
    rows = [*header_rows, [1, 0.1, 0.1], [2, 0.2, 0.2], [4, 0.3, 0.3]]
    assert compute_amounts(rows, tmp_path) == pytest.approx(expected)


@pytest.mark.parametrize(
    "title",
    [
        "Medium: PBS diluted 10-fold",
        "Serum diluted 1:10 in PBS as release medium",
        "Liposomes diluted 1:10 in buffer before dialysis",
        "10-fold dilution of plasma",
        "Serum dilution factor: 10",
    ],
)
def test_dilution_of_something_else_is_ambiguous(title, tmp_path):
    with pytest.raises(AmbiguousInputError):
        compute_amounts([[title], *TABLE], tmp_path)


@pytest.mark.parametrize("title", ["All samples diluted two-fold", "Volume 900 mL Dilution factor 2"])
def test_dilution_of_samples_is_applied(title, tmp_path):
    assert compute_amounts([[title], *TABLE], tmp_path) == pytest.approx([2, 4, 6])


def add_remarks(remarks):
    return [[*row, remark] for row, remark in zip(TABLE, ["Remarks", *remarks], strict=True)]


def test_dilution_in_remark_applies_to_its_sample(tmp_path):
    rows = add_remarks(["clear", "diluted 2x", "diluted 1:5"])
    assert compute_amounts(rows, tmp_path) == pytest.approx([1, 4, 15])


@pytest.mark.parametrize("remarks", [["", "diluted 2x", ""], ["", "", "corrected for 2x dilution"]])
def test_uncertain_dilution_in_remark_is_refused(remarks, tmp_path):
    with pytest.raises(elute.EluteError, match="Add a column 'Dilution'"):
        compute_amounts(add_remarks(remarks), tmp_path)
    assert compute_amounts(add_remarks(remarks), tmp_path, dilution=1) == pytest.approx([1, 2, 3])
