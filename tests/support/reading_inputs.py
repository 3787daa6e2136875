"""Small reference inputs for the tests of reading, which save them in other forms and compare the results."""

import numpy as np

from elute.datasets.coatings import simulate_coatings
from tests.support.tables import simulate_tablets

# Six curves of six points. The µ in a header makes the encoding of a file significant.
TABLET_TABLE = simulate_tablets(6).rename(columns={"Force (kN)": "Mesh (µm)"})
TABLET_CSV = TABLET_TABLE.to_csv(index=False, lineterminator="\n")

# Release of the coatings C01 to C08, and their spectra: an axis column of 120 points and one column for each coating.
COATING_RELEASE, COATING_SPECTRA = simulate_coatings(8, point_count=120)
AXIS_HEADER = COATING_SPECTRA.columns[0]
COATING_NAMES = list(COATING_SPECTRA.columns[1:])


def join_spectra_as_columns(release, spectra):
    """Return the table `release` with each coating's spectrum from `spectra` as one column for each axis position."""
    return release.join(spectra.set_index(AXIS_HEADER).T, on="Coating")


def assert_same_coating_dataset(actual, expected):
    """Assert that the coating datasets `actual` and `expected` have the same spectra, groups and descriptors."""
    np.testing.assert_allclose(actual.spectra.preprocessed_intensities, expected.spectra.preprocessed_intensities)
    np.testing.assert_array_equal(actual.group_index, expected.group_index)
    assert actual.roles.features == ("Medium",)
    assert expected.roles.features == ("Medium",)
