"""Model-free summaries of release curves, by linear interpolation between the origin and the readings."""

import numpy as np
import pandas as pd

from elute.core.grouping import compute_group_maxima, find_first_rows
from elute.core.typing import FloatArray
from elute.data.profiles import Profiles

# Percentages of the dose for which the time to release is reported, as t25 to t90.
RELEASE_PERCENTAGES = (25, 50, 75, 80, 90)
# A reading at exactly such a percentage must not miss it by rounding error.
RELATIVE_TOLERANCE = 1e-12


def build_summary_table(profiles: Profiles) -> pd.DataFrame:
    """Return a row for each curve of `profiles`, with its `id` and the results of `compute_summaries`."""
    return pd.DataFrame({"id": profiles.curves.ids, **compute_summaries(profiles)})


def compute_summaries(profiles: Profiles) -> dict[str, FloatArray]:
    """Summarize each curve of `profiles` up to its last reading.

    Returns
    -------
    dict of ndarray of shape (curves,)
        In the units of `profiles`: `t_last` and `last_release`; `t25` to `t90`, which are NaN if not reached; the area
        under the curve, `auc`; `dissolution_efficiency`, in percent; and the mean and variance of the dissolution
        time, `mdt` and `vdt`.
    """
    readings = profiles.observed_profiles
    curve_count = len(profiles.curves)
    curve_index = readings.curve_index

    def sum_by_curve(values: FloatArray) -> FloatArray:
        return np.bincount(curve_index, values, curve_count).astype(float)

    has_previous_reading = np.diff(curve_index, prepend=-1) == 0
    previous_time = np.r_[0, readings.time[:-1]] * has_previous_reading
    previous_release = np.r_[0, readings.value[:-1]] * has_previous_reading
    time_step = readings.time - previous_time
    increment = readings.value - previous_release
    last_time = compute_group_maxima(curve_index, readings.time, curve_count)
    last_release = sum_by_curve(increment)
    summaries = {"t_last": last_time, "last_release": last_release}

    for percentage in RELEASE_PERCENTAGES:
        target = percentage / 100 * readings.dose
        reached_rows = np.flatnonzero(readings.value >= target * (1 - RELATIVE_TOLERANCE))
        rows = reached_rows[find_first_rows(curve_index[reached_rows])]
        time_into_step = time_step[rows] * (target - previous_release[rows]) / increment[rows]
        release_times = np.full(curve_count, np.nan)
        release_times[curve_index[rows]] = previous_time[rows] + time_into_step
        summaries[f"t{percentage}"] = release_times

    total_release = np.where(last_release > 0, last_release, np.nan)
    midpoint_time = readings.time - time_step / 2
    auc = sum_by_curve(time_step * (readings.value - increment / 2))
    mdt = sum_by_curve(midpoint_time * increment) / total_release
    # If the readings are noise around zero, the quotient can lie outside the duration of the test.
    mdt = np.where((mdt > 0) & (mdt < last_time), mdt, np.nan)
    return summaries | {
        "auc": auc,
        "dissolution_efficiency": 100 * auc / (last_time * readings.dose),
        "mdt": mdt,
        "vdt": sum_by_curve((midpoint_time - mdt[curve_index]) ** 2 * increment) / total_release,
    }
