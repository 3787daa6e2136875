"""Reading of the files that spectrometers and their software write."""

import numpy as np
import pandas as pd
import pytest

import elute
from elute.reading.builders.spectrum_sources import read_spectra


@pytest.mark.parametrize("file_name", ["a.spc", "a.wdf", "a.jdx"])
def test_read_spectra_rejects_damaged_instrument_file(file_name, tmp_path):
    path = tmp_path / file_name
    path.write_bytes(b"WDF1" + bytes(range(200)))
    with pytest.raises(elute.EluteError, match=file_name):
        read_spectra(path)


@pytest.mark.real_data
@pytest.mark.parametrize(
    ("relative_path", "point_count", "first_position", "last_position"),
    [
        ("horiba-txt/offgrid_3.txt", 498, 100.07, 1198.5),
        ("jcamp/ethanol2.jdx", 1764, 599.86, 4000.36),
        ("jcamp/tannic_acid.jdx", 1949, 100.6, 2854.71),
        ("opus/test_spectra.0", 4819, 599.92, 7498.29),
        ("renishaw-txt/paracetamol.txt", 4057, 96.79, 3200.07),
        ("renishaw-wdf/renishaw_test_spectrum.wdf", 36, 326.02, 328.98),
        ("witec-txt/Witec_TrueMatch.txt", 1024, -142.03, 3737.06),
    ],
)
def test_inspect_reports_axis_of_instrument_file(relative_path, point_count, first_position, last_position, shared):
    summary = elute.inspect(shared / "spectra-formats" / relative_path).to_dict()["spectra"]

    assert summary["n_points"] == point_count
    assert summary["first"] == pytest.approx(first_position, abs=0.01)
    assert summary["last"] == pytest.approx(last_position, abs=0.01)


@pytest.mark.real_data
@pytest.mark.parametrize("file_name", ["Ft-ir.spc", "RAMAN.SPC"])
def test_spc_file_matches_its_text_export(file_name, shared):
    path = shared / "spectra-formats" / "spc" / file_name

    actual = read_spectra(path).spectra[0].points

    expected = np.loadtxt(f"{path}.txt")[::-1].T
    np.testing.assert_allclose(actual, expected, atol=1e-5)


def write_jcamp(path, y_units, peak_index):
    """Write a spectrum of 40 points in `y_units`, with one peak at `peak_index`."""
    intensities = 0.1 + 0.8 * np.exp(-(((np.arange(40) - peak_index) / 3) ** 2))
    points = "\n".join(f"{1000 + index}, {value:.4f}" for index, value in enumerate(intensities))
    header = f"##TITLE=sample\n##JCAMP-DX=4.24\n##XUNITS=1/CM\n##YUNITS={y_units}\n##NPOINTS=40"
    path.write_text(f"{header}\n##XYPOINTS=(XY..XY)\n{points}\n##END=\n")


@pytest.mark.parametrize("y_units", ["TRANSMITTANCE", "% Transmittance", "%T"])
def test_inspect_reports_absorbance_mixed_with_transmittance(y_units, tmp_path):
    write_jcamp(tmp_path / "a.jdx", "ABSORBANCE", 15)
    write_jcamp(tmp_path / "b.jdx", y_units, 25)

    (problem,) = elute.inspect(tmp_path).problems

    assert "'a' is in absorbance" in problem


@pytest.mark.parametrize("y_units", ["Absorbance", "ARBITRARY UNITS"])
def test_inspect_accepts_compatible_ordinates(y_units, tmp_path):
    write_jcamp(tmp_path / "a.jdx", "ABSORBANCE", 15)
    write_jcamp(tmp_path / "b.jdx", y_units, 25)

    assert elute.inspect(tmp_path).to_dict()["spectra"]["n_spectra"] == 2


def test_read_spectra_reads_agilent_asp(tmp_path):
    path = tmp_path / "sample.asp"
    np.savetxt(path, [31, 1300, 1000, 1, 2, 4, *range(31)], fmt="%g")

    axis, intensity = read_spectra(path).spectra[0].points

    np.testing.assert_allclose(axis, np.arange(1000, 1301, 10))
    np.testing.assert_allclose(intensity, np.arange(31)[::-1])


def test_read_spectra_rejects_truncated_agilent_asp(tmp_path):
    path = tmp_path / "sample.asp"
    np.savetxt(path, [50, 1300, 1000, 1, 2, 4, *range(31)], fmt="%g")

    with pytest.raises(elute.EluteError, match="declares 50 points but holds 31"):
        read_spectra(path)


def test_inspect_writes_intensities_of_spectral_columns(tmp_path):
    intensities = np.exp(-(((np.arange(40) - np.array([[15], [25]])) / 3) ** 2)).round(3)
    expected = pd.DataFrame(intensities, columns=[str(position) for position in range(500, 900, 10)])
    expected.insert(0, "ID", ["S1", "S2"])

    elute.inspect(expected, out=tmp_path / "output.csv")

    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "output.csv"), expected)


def test_read_spectra_reports_old_spc_version_as_unsupported(tmp_path):
    (tmp_path / "a.spc").write_bytes(b"\x00\x4d" + bytes(600))

    with pytest.raises(elute.EluteError, match=r"unsupported kind of SPC file \(the old version 0x4D\)"):
        read_spectra(tmp_path / "a.spc")


@pytest.mark.timeout(30)
def test_read_spectra_rejects_wdf_file_of_zeros(tmp_path):
    (tmp_path / "a.wdf").write_bytes(b"WDF1" + bytes(2_000))

    with pytest.raises(elute.EluteError, match="ends before its intensities"):
        read_spectra(tmp_path / "a.wdf")


@pytest.mark.real_data
@pytest.mark.timeout(30)
def test_read_spectra_ignores_zero_padding_of_wdf_file(shared, tmp_path):
    path = shared / "spectra-formats" / "renishaw-wdf" / "renishaw_test_spectrum.wdf"
    (tmp_path / "a.wdf").write_bytes(path.read_bytes() + bytes(4_096))

    assert read_spectra(tmp_path / "a.wdf").spectra[0].digest == read_spectra(path).spectra[0].digest


@pytest.mark.real_data
def test_spc_file_states_its_ordinate(shared):
    assert read_spectra(shared / "spectra-formats" / "spc" / "Ft-ir.spc").spectra[0].ordinate == "transmittance"


@pytest.mark.slow
def test_saved_model_refuses_spectra_in_another_ordinate(tmp_path):
    names = [f"sample{letter}" for letter in "ABCDEFGH"]
    for y_units in ("ABSORBANCE", "TRANSMITTANCE", "ARBITRARY UNITS"):
        (tmp_path / y_units).mkdir()
        for index, name in enumerate(names):
            write_jcamp(tmp_path / y_units / f"{name}.jdx", y_units, 8 + 3 * index)
    table = pd.DataFrame({"Sample": names, "EE (%)": np.linspace(30, 80, len(names))})
    elute.train(table, spectra=tmp_path / "ABSORBANCE", model="pls", out=tmp_path / "model.elute")
    model = elute.load(tmp_path / "model.elute")

    with pytest.raises(elute.EluteError, match=r"in transmittance, but the model was trained on spectra in absorbance"):
        elute.predict(model, table[["Sample"]], spectra=tmp_path / "TRANSMITTANCE")
    for y_units in ("ABSORBANCE", "ARBITRARY UNITS"):
        assert len(elute.predict(model, table[["Sample"]], spectra=tmp_path / y_units).table) == len(names)
