"""Detection of spectra, as opposed to sampling times, in the columns of a table of results."""

import numpy as np
import pandas as pd
import pytest

import elute
from tests.support.reading_inputs import (
    AXIS_HEADER,
    COATING_RELEASE,
    COATING_SPECTRA,
    assert_same_coating_dataset,
    join_spectra_as_columns,
)


@pytest.mark.parametrize("csv_options", [{}, {"sep": ";", "decimal": ","}], ids=["decimal point", "decimal comma"])
def test_read_finds_spectra_in_columns(csv_options, tmp_path):
    path = tmp_path / "wide.csv"
    join_spectra_as_columns(COATING_RELEASE, COATING_SPECTRA).to_csv(path, index=False, **csv_options)

    assert_same_coating_dataset(elute.read(path), elute.read(COATING_RELEASE, spectra=COATING_SPECTRA))


def test_fit_does_not_take_dense_time_headers_as_spectrum():
    times = np.arange(1, 61)
    curves = [100 * (1 - np.exp(-times / time_constant)) for time_constant in (9, 20, 30)]
    table = pd.DataFrame(curves, columns=times).assign(Formulation=["A", "B", "C"])

    assert len(elute.fit(table, law="first-order").table) == 3


@pytest.mark.parametrize("times", [(2, 8, 24), (60, 120, 240)])
def test_read_separates_time_headers_from_adjacent_spectrum(times, tmp_path):
    release = COATING_RELEASE[COATING_RELEASE["Medium"] == "rat"]
    curves = release.pivot(index="Coating", columns="Time (h)", values="Release (%)").set_axis(times, axis=1)
    path = tmp_path / "wide.csv"
    curves.join(COATING_SPECTRA.set_index(AXIS_HEADER).T).rename_axis("Sample").to_csv(path)

    dataset = elute.read(path)

    assert len(dataset) == 24
    assert len(dataset.spectra.axis) == 120
