"""Single release curves for the tests of kinetic fits."""

import numpy as np
import pandas as pd

import elute

# An extended-release curve, in hours and percent.
TIMES = np.array([0.5, 1, 2, 4, 6, 8, 12, 24])
RELEASE = np.array([12.0, 18, 27, 41, 52, 61, 75, 94])
DENSE_TIMES = np.geomspace(0.6, 30, 16)


def make_curve_table(time, release, time_header="Time (h)"):
    """Return one curve as a table, with `release` in percent."""
    return pd.DataFrame({time_header: time, "Release (%)": release})


def fit_curve(time, release, **options):
    """Fit one curve with the `options` of `elute.fit`, and return the table indexed by law."""
    return elute.fit(make_curve_table(time, release), **options).table.set_index("law")
