"""Extraction of spectra from text files in different layouts."""

import numpy as np
import pandas as pd
import pytest

import elute
from elute.reading.builders.spectrum_sources import read_spectra
from tests.support.reading_inputs import (
    AXIS_HEADER,
    COATING_NAMES,
    COATING_RELEASE,
    COATING_SPECTRA,
    assert_same_coating_dataset,
)

LONG_TABLE = COATING_SPECTRA.melt(AXIS_HEADER, var_name="Sample")[["Sample", AXIS_HEADER, "value"]]
PAIRED_TABLE = pd.concat([COATING_SPECTRA[[AXIS_HEADER, name]] for name in COATING_NAMES], axis=1)
CSV_BY_LAYOUT = {
    "axis in a column": COATING_SPECTRA.to_csv(index=False),
    "row numbers": COATING_SPECTRA.to_csv(),
    "descending axis": COATING_SPECTRA[::-1].to_csv(index=False),
    "decimal comma": COATING_SPECTRA.to_csv(index=False, sep=";", decimal=","),
    "axis in a row": COATING_SPECTRA.set_index(AXIS_HEADER).T.to_csv(),
    "long table": LONG_TABLE.to_csv(index=False),
    "title line": "Raman, 785 nm\n\n" + COATING_SPECTRA.rename(columns=str.lower).to_csv(index=False),
    "column pairs": PAIRED_TABLE.to_csv(index=False),
}


@pytest.mark.parametrize("content", CSV_BY_LAYOUT.values(), ids=CSV_BY_LAYOUT)
def test_read_gives_same_spectra_for_layout(content, tmp_path):
    path = tmp_path / "spectra.csv"
    path.write_bytes(content.encode())

    actual = elute.read(COATING_RELEASE, spectra=path)

    assert_same_coating_dataset(actual, elute.read(COATING_RELEASE, spectra=COATING_SPECTRA))


def test_read_reports_address_of_invalid_intensity(tmp_path):
    spectra = COATING_SPECTRA.astype(object)
    spectra.loc[9, "C02"] = "sat."
    path = tmp_path / "spectra.csv"
    spectra.to_csv(path, index=False)
    with pytest.raises(elute.EluteError, match=r"cell C11 \(column 'C02'\) holds 'sat.'"):
        elute.read(COATING_RELEASE, spectra=path)


@pytest.mark.parametrize("sample_name", ["Transcutol", "ABS", "A (1:1)", "1.1", "HPMC.low"])
def test_read_spectra_accepts_sample_name_that_resembles_signal_or_number(sample_name, tmp_path):
    path = tmp_path / "spectra.csv"
    COATING_SPECTRA.rename(columns={"C01": sample_name}).to_csv(path, index=False)

    actual_names = [spectrum.name for spectrum in read_spectra(path).spectra]

    assert actual_names == [sample_name, *COATING_NAMES[1:]]


@pytest.mark.parametrize(
    ("value_headers", "expected_factor"), [("Intensity,SD", 1.0), ("Absorbance,%T", 1.0), ("Rep 1,Rep 2", 0.55)]
)
def test_read_spectra_averages_only_repeated_scans(value_headers, expected_factor, tmp_path):
    intensity = COATING_SPECTRA["C01"]
    data_lines = COATING_SPECTRA[[AXIS_HEADER, "C01"]].assign(second=0.1 * intensity).to_csv(index=False, header=False)
    path = tmp_path / "sample.csv"
    path.write_text(f"Wavenumber,{value_headers}\n{data_lines}")

    spectra = read_spectra(path).spectra

    assert len(spectra) == 1
    np.testing.assert_allclose(spectra[0].intensity, expected_factor * intensity)


def test_read_spectra_does_not_take_sloping_spectrum_as_axis():
    table = COATING_SPECTRA.assign(C03=np.linspace(0.2, 0.9, 120))
    assert len(read_spectra(table).spectra) == 8
