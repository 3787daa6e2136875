"""Small simulated tables."""

import numpy as np
import pandas as pd

# Sampling times, in hours.
TABLET_TIMES = np.array([0.5, 1, 2, 4, 8, 12])
CENTER_RUN_COUNT = 5


def simulate_tablets(n=12, seed=0, informative=True):
    """Simulate Weibull release curves of `n` matrix tablets, in long format, from the random `seed`.

    If `informative`, the HPMC content sets the time scale; otherwise no column does.
    """
    rng = np.random.default_rng(seed)
    polymer_percent = rng.uniform(10, 40, n).round(1)
    force_kn = rng.uniform(5, 15, n).round(1)
    effective_polymer_percent = polymer_percent if informative else rng.uniform(10, 40, n)
    time_scales = np.exp(0.08 * effective_polymer_percent[:, None] - 0.6)
    release = 95 * (1 - np.exp(-((TABLET_TIMES / time_scales) ** 0.8)))
    time_count = len(TABLET_TIMES)
    return pd.DataFrame(
        {
            "Formulation": np.repeat([f"F{index + 1}" for index in range(n)], time_count),
            "HPMC (%)": np.repeat(polymer_percent, time_count),
            "Force (kN)": np.repeat(force_kn, time_count),
            "Filler": np.repeat(np.resize(["lactose", "MCC"], n), time_count),
            "Time (h)": np.tile(TABLET_TIMES, n),
            "Release (%)": np.abs(release + rng.normal(0, 1, release.shape)).ravel().round(2),
        }
    )


def simulate_box_behnken(noise=1.0, seed=0):
    """Simulate a three-factor Box-Behnken design of 17 runs, the last five at the center, from the random `seed`.

    EE is quadratic in the factors, with errors of standard deviation `noise`. Size is independent of them.
    """
    rng = np.random.default_rng(seed)
    edge_runs = [np.roll([first, second, 0], shift) for shift in range(3) for first in (-1, 1) for second in (-1, 1)]
    coded_runs = np.vstack([edge_runs, np.zeros((CENTER_RUN_COUNT, 3))])
    run_count = len(coded_runs)
    lipid, drug, stabilizer = coded_runs.T
    efficiency = 70 + 9 * lipid - 5 * drug + 3 * lipid * stabilizer - 4 * lipid**2
    return pd.DataFrame(
        {
            "Run": np.arange(1, run_count + 1),
            "Lipid (mg)": 100 + 50 * lipid,
            "Drug (mg)": 10 + 5 * drug,
            "PVA (% w/v)": 1.5 + stabilizer,
            "Size (nm)": rng.uniform(100, 200, run_count).round(),
            "%EE": (efficiency + rng.normal(0, noise, run_count)).round(3),
        }
    )
