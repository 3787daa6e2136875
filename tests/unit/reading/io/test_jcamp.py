"""Decoding of JCAMP-DX files."""

import numpy as np
import pytest

import elute
from elute.reading.builders.spectrum_sources import read_spectra
from elute.reading.io.jcamp import parse_jcamp


def make_jcamp(table, point_count, title="sample"):
    return (
        f"##TITLE={title}\n##JCAMP-DX=4.24 $$ exported\n##Y_UNITS=ABSORBANCE $$ AU\n##FIRSTX=1 $$ first\n"
        f"##LASTX={point_count}\n##YFACTOR=0,5\n##NPOINTS={point_count}\n"
        f"##XYDATA= (X++(Y..Y)) $$ data\n{table}\n##END=\n"
    )


@pytest.mark.parametrize(
    "table",
    [
        "1 1 2 3 3 2 $$ five values\n$$ a comment\n6 1 0 -1 -2 -3",
        "1+1+2+3+3+2+1+0-1-2-3",
        "1 1E0 0.2E+01 30e-1 3 2 1 0 -1 -2 -3",
        "1ABCCBA@abc",
        "1ABCTBA@abc",
        "1AJJ%jjjjjj",
        "1AJT%jX\n10c",
        "1AJT%\n4CjX\n10c $$ check",
        "1AJT\n3CTjX",
        "1AJTC\n5Bjjajj",
    ],
)
def test_every_form_of_table_gives_same_values(table):
    (spectrum,) = parse_jcamp(make_jcamp(table, 10))

    assert (2 * spectrum.intensity).tolist() == [1, 2, 3, 3, 2, 1, 0, -1, -2, -3]
    assert spectrum.axis.tolist() == list(range(1, 11))
    assert spectrum.ordinate == "absorbance"


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ("1A0JS2", list(range(10, 23))),
        ("1A0S05", [10] * 105),
        ("1E12E13e14", [512, 513, -514]),
        ("1 4 ? 6", [4, np.nan, 6]),
    ],
)
def test_long_repeats_and_ambiguous_letters(table, expected):
    (spectrum,) = parse_jcamp(make_jcamp(table, len(expected)))

    np.testing.assert_array_equal(2 * spectrum.intensity, expected)


def test_compound_file_gives_named_spectra():
    blocks = make_jcamp("1ABC", 3, "first") + make_jcamp("1DEF", 3, "second")

    spectra = parse_jcamp(f"##TITLE=set\n##DATA TYPE=LINK\n{blocks}##END=\n")

    assert [(spectrum.name, spectrum.intensity[0]) for spectrum in spectra] == [("first", 0.5), ("second", 2)]


@pytest.mark.parametrize("ending", ["\x1a", "\x1a\r\n", "\x1a" * 70, "\x1a\0\0\0"])
@pytest.mark.parametrize("line_break", ["\r\n", "\r"])
def test_read_spectra_accepts_dos_end_of_file(ending, line_break, tmp_path):
    path = tmp_path / "a.jdx"
    path.write_bytes((make_jcamp("1AJU9", 40).replace("\n", line_break) + ending).encode())

    assert read_spectra(path).spectra[0].intensity.tolist() == [value / 2 for value in range(1, 41)]


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        (make_jcamp("1AJU8", 40), "declares 40 points but holds 39"),
        (make_jcamp("1AJs99999999999", 40), "declares 40 points but holds more"),
        (make_jcamp("1AJs9999999", 10**9), "more than 4,000,000 points"),
        (make_jcamp("1AJS9\n20B1JT0", 40), "line at x = 20 fails"),
        ("##TITLE=a\n##NTUPLES=NMR SPECTRUM\n##END=", "unsupported kind of JCAMP-DX"),
    ],
)
def test_read_spectra_rejects_invalid_table(text, expected_message, tmp_path):
    (tmp_path / "a.jdx").write_text(text)

    with pytest.raises(elute.EluteError, match=expected_message):
        read_spectra(tmp_path / "a.jdx")


@pytest.mark.parametrize(
    ("form", "line", "expected_message"),
    [
        ("(X++(Y..Y))", "1J2", "does not start with a position and a value"),
        ("(X++(Y..Y))", ",", "does not start with a position and a value"),
        ("(X++(Y..Y))", "1 2 #", "'#' in place of a number"),
        ("(XY..XY)", "1 2 3", "a position without a value"),
    ],
)
def test_damaged_table_names_cause(form, line, expected_message):
    with pytest.raises(ValueError, match=expected_message):
        parse_jcamp(f"##TITLE=a\n##NPOINTS=2\n##XYDATA={form}\n{line}\n##END=")
