"""Simulated runs under pulsed ultrasound."""

import numpy as np
import pandas as pd

from elute.data.pulse_schedule import build_periodic_pulses, compute_cumulative_on_time
from elute.datasets.ultrasound import POWER_COLUMN, TIME_COLUMN, UltrasoundSimulator

RUN_COLUMNS = ["Run 1", "Run 2", "Run 3"]
STEPPED_TIMES = np.arange(0, 300, 0.2)


def simulate_raw_fluorescence():
    """Simulate three runs at one power, with a baseline of 100, a plateau of 500 and lysis at 170 s."""
    table = UltrasoundSimulator().simulate_table((9,), raw=True)
    return table[[TIME_COLUMN, POWER_COLUMN, *RUN_COLUMNS, "Simulated"]]


def simulate_stepped_fluorescence(pulses, rate, lysis_time=np.inf, seed=0):
    """Simulate one run from 100 towards 500, with first-order release at `rate` during `pulses`."""
    hazards = (
        rate * compute_cumulative_on_time(np.array(pulses, float), STEPPED_TIMES)
        + (STEPPED_TIMES - lysis_time).clip(0) / 4
    )
    noise = np.random.default_rng(seed).normal(0, 1, len(STEPPED_TIMES))
    intensities = 100 + 400 * (1 - np.exp(-hazards)) + noise
    return pd.DataFrame({TIME_COLUMN: STEPPED_TIMES, POWER_COLUMN: 9, "Intensity": intensities})


def simulate_nine_runs(noise_sd=0.005, start_times=(60,) * 9, pulse_counts=(None,) * 9, time_step=1):
    """Simulate the fraction released at three powers, under pulses of 20 s on and 20 s off.

    `start_times` and `pulse_counts` have an entry for each run. A count of None continues the pulses to the end.
    """
    rng = np.random.default_rng(0)
    run_tables = []
    for run_index, (start_time, pulse_count) in enumerate(zip(start_times, pulse_counts, strict=True)):
        times = np.arange(0, start_time + 240, time_step)
        power = 6 + 3 * (run_index % 3)
        pulses = build_periodic_pulses(start_time, 20, 20, times[-1], pulse_count)
        fractions = rng.normal(1 - np.exp(-0.001 * power * compute_cumulative_on_time(pulses, times)), noise_sd)
        run_tables.append(
            pd.DataFrame({"Run": f"R{run_index}", POWER_COLUMN: power, TIME_COLUMN: times, "Release": fractions})
        )
    return pd.concat(run_tables)
