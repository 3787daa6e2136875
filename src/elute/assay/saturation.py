"""Detection of a saturated detector, whose readings are clipped at its maximum."""

import numpy as np

from elute.core.exceptions import EluteError
from elute.core.typing import FloatArray

# Heuristics that separate clipping from a few equal readings at the maximum.
MIN_CONSECUTIVE_TIES = 5
MIN_CONSECUTIVE_FRACTION = 0.7
# Readings below the maximum that are needed to estimate how often readings tie by chance.
MIN_UNCLIPPED_COUNT = 6
# Integer counts tie often, so the ties at the maximum must be less probable than this at the signal's tie rate.
MAX_CHANCE_TIE_PROBABILITY = 0.002
# Heuristic: a signal that almost never decreases has no noise, so it can be constant without being clipped.
MIN_DECREASING_FRACTION = 0.05


def is_saturated(values: FloatArray) -> bool:
    """Return whether the noisy signal `values` stays at exactly its maximum for many consecutive readings."""
    is_at_maximum = values == values.max()
    tie_count = (is_at_maximum[1:] & is_at_maximum[:-1]).sum()
    if tie_count < MIN_CONSECUTIVE_TIES or tie_count <= MIN_CONSECUTIVE_FRACTION * is_at_maximum.sum():
        return False
    unclipped_values = values[~is_at_maximum]
    if len(unclipped_values) < MIN_UNCLIPPED_COUNT:
        return False
    differences = np.diff(unclipped_values)
    chance_probability = np.mean(differences == 0) ** tie_count
    return bool(chance_probability < MAX_CHANCE_TIE_PROBABILITY and (differences < 0).mean() > MIN_DECREASING_FRACTION)


def validate_unsaturated(run_name: str, values: FloatArray) -> None:
    """Raise `EluteError` if `values`, which are readings of the run `run_name`, are saturated."""
    if len(values) and is_saturated(values):
        raise EluteError(
            f"'{run_name}' is saturated: it is clipped at {values.max():g}, so the true signal is higher. Measure "
            "again at a lower gain or, if only the plateau is clipped, give its level with `plateau`."
        )
