"""The engineered features of a nanocarrier in the gemcitabine study (Rahdar et al. 2026)."""

import numpy as np

from elute.core.typing import FloatArray

# The study's class boundaries.
SMALL_SIZE_NM = 100
LARGE_SIZE_NM = 1_000
NEUTRAL_ZETA_MV = 10

FEATURE_DEFINITIONS = {
    "size class": "0 below 100 nm, 1 up to 1,000 nm, 2 above",
    "charge class": "0 below −10 mV, 1 up to +10 mV, 2 above",
    "polymers": "the number of distinct polymers named",
    "functionalised": "1 if the surface is modified at all, as by PEG or a ligand",
}


def classify_carriers(size: FloatArray, zeta: FloatArray) -> FloatArray:
    """Return columns of the size class and charge class, from `size` in nm and `zeta` in mV. NaN gets class 1."""
    size_class = 1.0 - (size < SMALL_SIZE_NM) + (size > LARGE_SIZE_NM)
    charge_class = 1.0 - (zeta < -NEUTRAL_ZETA_MV) + (zeta > NEUTRAL_ZETA_MV)
    return np.column_stack([size_class, charge_class])
