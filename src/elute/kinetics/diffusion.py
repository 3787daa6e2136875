"""Diffusion coefficients from the rate constants of Crank's laws and the size of the dosage form."""

import numpy as np
import pandas as pd

from elute.core.exceptions import EluteError, InvalidParameterError
from elute.core.typing import FloatArray
from elute.core.units import CENTIMETERS_PER_UNIT, SECONDS_PER_UNIT, find_unit, parse_quantity
from elute.data.profiles import Profiles


def parse_half_sizes(profiles: Profiles, size: float | str) -> FloatArray:
    """Return half the diameter or thickness for each curve of `profiles`, in cm; NaN if it is missing or zero.

    `size` is a length with its unit, or the header of a column of lengths.
    """
    if profiles.time_unit is None:
        raise EluteError("`size` needs the unit of time. Put it in the header, or give `time_unit`.")
    labels = profiles.curves.labels
    header = next((name for name in labels if name.casefold() == str(size).casefold()), None)
    length_unit = find_unit(header or str(size), CENTIMETERS_PER_UNIT)
    if length_unit is None:
        requirement = "a length with its unit, such as '50 µm', or a column like 'Size (nm)'"
        raise InvalidParameterError(parameter="size", value=size, requirement=requirement)

    entries = [size] * len(profiles.curves) if header is None else labels[header].tolist()
    length_by_entry = {}
    for entry in filter(None, set(entries)):
        mean_text = str(entry).split("±")[0]
        length_by_entry[entry] = parse_quantity(mean_text, CENTIMETERS_PER_UNIT, length_unit, "size")
    return np.array([length_by_entry.get(entry) or np.nan for entry in entries]) / 2


def add_diffusion_coefficients(table: pd.DataFrame, profiles: Profiles, half_sizes_cm: FloatArray) -> pd.DataFrame:
    """Return `table`, the result of `fit_laws`, with D = k·r² in cm²/s for Crank's laws. r is `half_sizes_cm`."""
    law_count = len(table) // len(half_sizes_cm)
    factors = np.repeat(half_sizes_cm**2 / SECONDS_PER_UNIT[str(profiles.time_unit)], law_count)
    is_crank_law = table["law"].str.startswith("crank")
    rate_constants = table.reindex(columns=["k", "k_lower", "k_upper"]).where(is_crank_law, axis=0)
    return table.assign(
        d_cm2_per_s=rate_constants["k"] * factors,
        d_cm2_per_s_lower=rate_constants["k_lower"] * factors,
        d_cm2_per_s_upper=rate_constants["k_upper"] * factors,
    )
