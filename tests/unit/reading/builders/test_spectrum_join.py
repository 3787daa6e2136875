"""Joining of spectra from other files to the rows of a table."""

import numpy as np
import pandas as pd
import pytest

import elute
from tests.support.reading_inputs import (
    AXIS_HEADER,
    COATING_NAMES,
    COATING_RELEASE,
    COATING_SPECTRA,
    assert_same_coating_dataset,
)

NUMBERED_SPECTRA = COATING_SPECTRA.set_axis([AXIS_HEADER, *map(str, range(1, 9))], axis=1)
NUMBERED_RUNS = pd.DataFrame({"Run": range(1, 9), "Sample": [3, 1, 2, 5, 4, 8, 6, 7], "EE": np.arange(50.0, 90, 5)})


@pytest.fixture(scope="module")
def expected_dataset():
    return elute.read(COATING_RELEASE, spectra=COATING_SPECTRA)


def test_read_averages_repeats_and_skips_other_files_in_directory(expected_dataset, tmp_path):
    for name in COATING_NAMES[1:]:
        np.savetxt(tmp_path / f"{name.lower()}.txt", COATING_SPECTRA[[AXIS_HEADER, name]])
    for scan_number, offset in enumerate((-4, 4), start=1):
        scan = COATING_SPECTRA[[AXIS_HEADER, "C01"]] + [0, offset]
        np.savetxt(tmp_path / f"C01_{scan_number}.txt", scan, header="Wave Intensity")
    (tmp_path / "notes.docx").write_bytes(b"\0")

    actual = elute.read(COATING_RELEASE, spectra=tmp_path)

    assert_same_coating_dataset(actual, expected_dataset)
    assert any("Averaged 'C01_1', 'C01_2'" in note for note in actual.notes)


def test_read_uses_file_names_if_scan_names_match_no_column(expected_dataset, tmp_path):
    for name in COATING_NAMES:
        scans = {"Particle 916": COATING_SPECTRA[name] - 4, "Particle 4681": COATING_SPECTRA[name] + 4}
        COATING_SPECTRA[[AXIS_HEADER]].assign(**scans).to_csv(tmp_path / f"{name}.txt", index=False)

    assert_same_coating_dataset(elute.read(COATING_RELEASE, spectra=tmp_path), expected_dataset)
    assert elute.inspect(COATING_RELEASE, spectra=tmp_path).curves["id"][0].startswith("C01")


def test_read_does_not_join_numbered_spectra_by_time_column():
    # The times 2 and 8 equal the names of two spectra.
    with pytest.raises(elute.EluteError, match="No column"):
        elute.read(COATING_RELEASE, spectra=NUMBERED_SPECTRA)


def test_read_rejects_ambiguous_name_columns():
    with pytest.raises(elute.EluteError, match="'Run', 'Sample' could name"):
        elute.read(NUMBERED_RUNS, spectra=NUMBERED_SPECTRA)


def test_read_prefers_id_column_for_names():
    dataset = elute.read(NUMBERED_RUNS, spectra=NUMBERED_SPECTRA, id="Sample")
    assert "by 'Sample'" in dataset.notes[0]


def test_read_prefers_column_headed_spectrum_for_names():
    dataset = elute.read(NUMBERED_RUNS.assign(Spectrum=[1, 2, 3, 4] * 2), spectra=NUMBERED_SPECTRA)
    assert len(dataset.spectra) == 4
    assert not dataset.roles.features


def test_read_names_defective_repeated_scan():
    with pytest.raises(elute.EluteError, match="scan 'C01_2' of 'C01' is flat"):
        elute.read(COATING_RELEASE, spectra=COATING_SPECTRA.assign(C01_2=0.0))
