"""The example tables of the demo and the app."""

from collections.abc import Callable

import pandas as pd

from elute.datasets.coatings import SHIFT_COLUMN, simulate_coatings
from elute.datasets.dissolution import simulate_absorbance, simulate_calibration, simulate_dissolution
from elute.datasets.early_release import simulate_early_release
from elute.datasets.lipid_blends import simulate_blends
from elute.datasets.microspheres import EE_COLUMN, RELEASE_COLUMN, TIME_COLUMN, simulate_microspheres
from elute.datasets.nanocarriers import simulate_nanocarriers
from elute.datasets.ultrasound import POWER_COLUMN, UltrasoundSimulator

TablesByFilename = dict[str, pd.DataFrame]

TRAINING_STUDY_COUNT = 20
DAYS_PER_WEEK = 7


def _simulate_microsphere_tables() -> TablesByFilename:
    """Simulate the studies to train on, the formulations of one new study, and that study's first week."""
    table = simulate_microspheres(TRAINING_STUDY_COUNT + 1).drop(columns=EE_COLUMN)
    is_new_study = table["Study"] == table["Study"].iloc[-1]
    return {
        "simulated_studies.csv": table[~is_new_study],
        "simulated_new.csv": table[is_new_study].drop(columns=RELEASE_COLUMN),
        "simulated_first_week.csv": table[is_new_study & (table[TIME_COLUMN] <= DAYS_PER_WEEK)],
    }


def _simulate_coating_tables() -> TablesByFilename:
    """Simulate release and spectra. The spectra have no column for a label, so their axis is named as simulated."""
    release, spectra = simulate_coatings()
    return {
        "simulated_coatings.csv": release,
        "simulated_spectra.csv": spectra.rename(columns={SHIFT_COLUMN: "Simulated shift (cm-1)"}),
    }


# The app requests an example by its key. The demo trains on the tables of the first entry.
EXAMPLE_GENERATORS: dict[str, Callable[[], TablesByFilename]] = {
    "depots": _simulate_microsphere_tables,
    "dissolution": lambda: {"simulated_dissolution.csv": simulate_dissolution()},
    "early": lambda: {"simulated_early_release.csv": simulate_early_release()},
    "absorbance": lambda: {
        "simulated_absorbance.csv": simulate_absorbance(),
        "simulated_calibration.csv": simulate_calibration(),
    },
    "carriers": lambda: {"simulated_carriers.csv": simulate_nanocarriers()},
    "blends": lambda: {"simulated_blends.csv": simulate_blends()},
    "fluorescence": lambda: {"simulated_fluorescence.csv": UltrasoundSimulator().simulate_table(raw=True)},
    "pulsed": lambda: {
        "simulated_pulsed.csv": UltrasoundSimulator().simulate_table(),
        "simulated_powers.csv": pd.DataFrame({POWER_COLUMN: [7.5, 8.0], "Simulated": "yes"}),
    },
    "coatings": _simulate_coating_tables,
}
