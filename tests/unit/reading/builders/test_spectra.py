"""Alignment and validation of a dataset's spectra, and the grouping of near-duplicates."""

import numpy as np
import pytest

import elute
from tests.support.reading_inputs import AXIS_HEADER, COATING_NAMES, COATING_RELEASE, COATING_SPECTRA


def write_spectrum_files(directory):
    """Write one text file for each coating into `directory`."""
    for name in COATING_NAMES:
        np.savetxt(directory / f"{name}.txt", COATING_SPECTRA[[AXIS_HEADER, name]])


def test_read_interpolates_different_axes_on_shared_range(tmp_path):
    scale_by_name = {name: 40 + 9 * index for index, name in enumerate(COATING_NAMES)}
    for index, name in enumerate(COATING_NAMES):
        axis = np.linspace(300 + 3 * index, 1_800 - index, 900 + 50 * index)
        np.savetxt(tmp_path / f"{name}.txt", np.column_stack([axis, np.sin(axis / scale_by_name[name])]))

    spectra = elute.read(COATING_RELEASE, spectra=tmp_path).spectra

    assert spectra.axis[0] >= 321
    assert spectra.axis[-1] <= 1_793
    for name, actual in zip(spectra.names, spectra.preprocessed_intensities, strict=True):
        np.testing.assert_allclose(actual, np.sin(spectra.axis / scale_by_name[name]), atol=1e-3)


def test_read_names_sample_without_spectrum(tmp_path):
    write_spectrum_files(tmp_path)
    (tmp_path / "C05.txt").unlink()
    with pytest.raises(elute.EluteError, match=r"'C05'.*has no spectrum"):
        elute.read(COATING_RELEASE, spectra=tmp_path)


AXIS = COATING_SPECTRA[AXIS_HEADER].to_numpy()
INTENSITY = COATING_SPECTRA["C05"].to_numpy()
DEFECTS = {
    "shifted axis": (AXIS + 5_000, INTENSITY, "does not overlap"),
    "truncated": (AXIS[:70], INTENSITY[:70], "is truncated"),
    "zero padding": (AXIS, np.where(AXIS < 1_100, INTENSITY, 0), "is truncated, or of another kind: it spans 300 to 1"),
    "constant": (AXIS, np.full(len(AXIS), 7.0), "is flat"),
    "missing region": (np.delete(AXIS, range(40, 70)), np.delete(INTENSITY, range(40, 70)), "has no values from"),
}


@pytest.mark.parametrize(("axis", "intensity", "expected_message"), DEFECTS.values(), ids=DEFECTS)
def test_read_names_sample_with_defective_spectrum(axis, intensity, expected_message, tmp_path):
    write_spectrum_files(tmp_path)
    np.savetxt(tmp_path / "C05.txt", np.column_stack([axis, intensity]))
    with pytest.raises(elute.EluteError, match=f"'C05'.*{expected_message}"):
        elute.read(COATING_RELEASE, spectra=tmp_path)


@pytest.mark.parametrize("group", [None, "Coating"])
def test_read_groups_near_duplicate_spectra_with_different_names(group):
    noise = np.random.default_rng(0).normal(0, 1, len(COATING_SPECTRA))
    spectra = COATING_SPECTRA.assign(C08=1.3 * COATING_SPECTRA["C01"] + noise)

    dataset = elute.read(COATING_RELEASE, spectra=spectra, group=group)

    group_by_name = dict(zip(dataset.table["Coating"], dataset.group_index, strict=True))
    assert group_by_name["C01"] == group_by_name["C08"]
    assert dataset.group_count == 7


@pytest.mark.real_data
def test_read_groups_published_coatings_alike_in_both_layouts(shared):
    directory = shared / "coatings"

    joined_dataset = elute.read(directory / "release.csv", spectra=directory / "spectra.csv")
    wide_dataset = elute.read(directory / "coating_release.xlsx")

    assert len(joined_dataset.spectra) == 15
    assert len(wide_dataset.spectra) == 16
    assert joined_dataset.group_count == 13
    assert wide_dataset.group_count == 13
    group_pairs = set(zip(joined_dataset.group_index, wide_dataset.group_index, strict=True))
    assert len(group_pairs) == 13
