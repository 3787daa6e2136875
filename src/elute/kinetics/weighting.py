"""Weights of the readings in a least-squares fit."""

import numpy as np
import pandas as pd

from elute.core.exceptions import EluteError, InvalidParameterError
from elute.core.messages import format_names
from elute.core.typing import FloatArray
from elute.data.profiles import Profiles

# For each weighting, the power of the unit of release by which it divides the squared errors.
WEIGHTING_EXPONENTS = {"none": 0, "1/y": 1, "1/y2": 2, "1/sd2": 2}
# As a fraction of the dose. Without this floor, a reading near zero would get nearly all the weight.
MIN_WEIGHTED_RELEASE = 0.01
# As a fraction of the curve's median SD. Replicates that happen to agree do not make a reading infinitely precise.
MIN_RELATIVE_SD = 0.1

_ALIASES = {"sd": "1/sd2", "1": "none"}


def parse_weighting(name: str) -> str:
    """Return the key of `WEIGHTING_EXPONENTS` that `name` spells, or raise `InvalidParameterError`."""
    normalized_name = name.casefold().replace("²", "2").replace("^", "").replace(" ", "")
    weighting = _ALIASES.get(normalized_name, normalized_name)
    if weighting not in WEIGHTING_EXPONENTS:
        requirement = f"one of {format_names(WEIGHTING_EXPONENTS)}"
        raise InvalidParameterError(parameter="weights", value=name, requirement=requirement)
    return weighting


def compute_weights(readings: Profiles, weighting: str) -> FloatArray:
    """Return the weight of each of `readings` under `weighting`, for release as a fraction of the dose."""
    if weighting == "1/sd2":
        return _compute_inverse_variance_weights(readings)
    release = np.maximum(readings.value / readings.dose, MIN_WEIGHTED_RELEASE)
    return release ** -float(WEIGHTING_EXPONENTS[weighting])


def _compute_inverse_variance_weights(readings: Profiles) -> FloatArray:
    # If every SD is zero, the table gives none.
    is_sd_missing = np.isnan(readings.sd) | ~(readings.sd > 0).any()
    if is_sd_missing.any():
        row_index = is_sd_missing.argmax()
        curve_id = readings.curves.ids[readings.curve_index[row_index]]
        raise EluteError(
            f"`weights='1/sd2'` needs an SD for every reading, but '{curve_id}' has none at "
            f"{readings.time[row_index]:g}. Write cells as mean ± SD, or average replicates with `mean=True`."
        )
    median_sd = pd.Series(readings.sd).where(readings.sd > 0).groupby(readings.curve_index).transform("median")
    min_sd = (MIN_RELATIVE_SD * median_sd).fillna(readings.dose).to_numpy()
    return (np.maximum(readings.sd, min_sd) / readings.dose) ** -2.0
