"""The ordinate and the spelling of the axis in text exports of spectra."""

import numpy as np
import pytest

import elute
from elute.data.spectra import parse_ordinate
from elute.reading.builders.spectrum_sources import read_spectra
from tests.support.files import write_rows

AXIS = np.arange(900.5, 1_300, 10)
INTENSITY = (0.1 + np.exp(-(((AXIS - 1_100) / 40) ** 2))).round(4)
POINTS = np.column_stack([AXIS, INTENSITY]).tolist()


@pytest.mark.parametrize(
    ("label", "expected"),
    [
        ("Abs.", "absorbance"),
        ("F1 (Absorbance)", "absorbance"),
        ("Abs_950", "absorbance"),
        ("T (%)", "transmittance"),
        ("S1 %T", "transmittance"),
        ("%R", "reflectance"),
        ("log(1/Reflectance)", None),
        ("5% T", None),
        ("trans", None),
        ("Tabs", None),
    ],
)
def test_parse_ordinate(label, expected):
    assert parse_ordinate(label) == expected


@pytest.mark.parametrize(
    "rows",
    [
        [["cm-1", "%T"], *POINTS],
        [["YUNITS", "TRANSMITTANCE"], *[["DELTAX", "ten"]] * 5, *POINTS],
        [["Sample", "Mode", *AXIS], ["b", "Transmittance", *INTENSITY]],
    ],
)
def test_text_export_in_transmittance_is_not_mixed_with_absorbance(rows, tmp_path):
    write_rows(tmp_path / "a.csv", [["Wavenumber", "Absorbance"], *([x, 2 * y] for x, y in POINTS)])
    write_rows(tmp_path / "b.csv", rows)

    (problem,) = elute.inspect(tmp_path).problems

    assert "'b' is in transmittance" in problem


@pytest.mark.parametrize("is_transposed", [False, True])
@pytest.mark.parametrize(
    "format_position",
    [
        "{:.4E}".format,
        "{:,}".format,
        lambda position: f"{position:,}".translate(str.maketrans(",.", ".,")),
        lambda position: f"{position:,}".translate(str.maketrans(",.", "\u00a0,")),
    ],
)
def test_axis_may_have_exponents_or_thousands_marks(format_position, is_transposed, tmp_path):
    decimal_mark = format_position(0.5)[1]
    rows = [["Sample", "a"], *([format_position(x), str(y).replace(".", decimal_mark)] for x, y in POINTS)]
    path = write_rows(tmp_path / "a.txt", zip(*rows, strict=True) if is_transposed else rows, "\t")

    np.testing.assert_allclose(read_spectra(path).spectra[0].points, [AXIS, INTENSITY])


def test_axis_may_be_last_column(tmp_path):
    path = write_rows(tmp_path / "a.csv", [["F1", "F2", "Wavenumber"], *([y, 2 * y, x] for x, y in POINTS)])

    first, second = read_spectra(path).spectra

    assert (first.name, second.name) == ("F1", "F2")
    np.testing.assert_allclose(second.points, [AXIS, 2 * INTENSITY])
