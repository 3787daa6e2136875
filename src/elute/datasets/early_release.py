"""The first week of a synthetic release test of three depots."""

import numpy as np
import pandas as pd

SAMPLING_DAYS = np.array([0.25, 1, 2, 3, 5, 7])
REPLICATE_COUNT = 3
# The fraction released is burst + (1 - burst) * tanh(rate * days**exponent).
BURST_RATE_AND_EXPONENT_BY_FORMULATION = {
    "Fast": (0.1, 0.19, 0.75),
    "Steady": (0.04, 0.065, 0.8),
    "Flat": (0.06, 0.01, 0.5),
}


def simulate_early_release(seed: int = 0) -> pd.DataFrame:
    """Simulate seven days of release from a fast, a steady and an almost flat depot, with random draws from `seed`.

    Returns
    -------
    DataFrame
        One row for each formulation, replicate and time in days, with the release in percent.
    """
    rng = np.random.default_rng(seed)
    tables = []
    for formulation, (burst, rate, exponent) in BURST_RATE_AND_EXPONENT_BY_FORMULATION.items():
        for replicate in range(1, REPLICATE_COUNT + 1):
            fractions = burst + (1 - burst) * np.tanh(rate * rng.normal(1, 0.05) * SAMPLING_DAYS**exponent)
            percents = 100 * fractions + rng.normal(0, 0.4, len(SAMPLING_DAYS))
            columns = {"Formulation": formulation, "Replicate": replicate, "Time (days)": SAMPLING_DAYS}
            tables.append(pd.DataFrame(columns | {"Release (%)": percents.round(1)}))
    return pd.concat(tables, ignore_index=True).assign(Simulated="yes")
