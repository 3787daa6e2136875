"""Estimation of a run's plateau after lysis, the signal at complete release."""

from typing import NamedTuple

import numpy as np

from elute.assay.lysis import detect_lysis_time
from elute.assay.noise import estimate_noise_sd
from elute.assay.saturation import is_saturated, validate_unsaturated
from elute.assay.trace_overrides import SignalLevel, TraceOverrides, select_readings_in_range
from elute.core.exceptions import EluteError
from elute.core.messages import format_names
from elute.core.typing import FloatArray
from elute.data.traces import Traces

# A level is the median of this many readings, so that two outliers do not move it.
LEVEL_READING_COUNT = 5
# Heuristic: a rise is lysis only if it ends this close to the user's plateau, as a fraction of the whole span.
MAX_PLATEAU_SHORTFALL = 0.15
# Heuristic: a rise that starts this close to a recorded pulse, as a fraction of the run's duration, is that pulse.
PULSE_COINCIDENCE_FRACTION = 0.015
# Heuristic: with less than this fraction of the total rise before it, a rise in a powered run is the first pulse.
MIN_PRIOR_RISE_FRACTION = 0.02
# Heuristic: a decrease of this many noise SDs over a run suggests a quenching assay.
MIN_QUENCHING_SDS = 10
MAX_LISTED_RUNS = 5


class FinalLevel(NamedTuple):
    """The median `level` at the end of a signal, and its `drift` across the readings that gave that median."""

    level: float
    drift: float


class Plateau(NamedTuple):
    """The `level` and `drift` of a plateau, and the `lysis_time` within the run, which is NaN if there is none."""

    level: float
    drift: float
    lysis_time: float


def estimate_final_level(times: FloatArray, values: FloatArray, window_duration: float) -> FinalLevel:
    """Summarize the `values` in the last `window_duration` of `times`, but at most in their second half."""
    final_values = values[times >= max(times[-1] - window_duration, times[0] + np.ptp(times) / 2)]
    if len(final_values) < LEVEL_READING_COUNT:
        final_values = values[-max(min(len(values) // 2, LEVEL_READING_COUNT), 1) :]
    drift = 0.0
    if len(final_values) > 1:
        first_half, second_half = np.array_split(final_values, 2)
        # The centers of the halves are half a window apart.
        drift = 2 * float(np.median(second_half) - np.median(first_half))
    return FinalLevel(level=float(np.median(final_values)), drift=drift)


def estimate_plateau(
    raw: Traces, run_index: int, lysed: Traces | None, overrides: TraceOverrides, window_duration: float
) -> Plateau:
    """Determine one run's plateau from the user's value, a separate table, or the end of the run, in that order.

    Parameters
    ----------
    raw
        The raw readings of all runs.
    run_index
        Index of the run in `raw`.
    lysed
        The readings after lysis, if they are a separate table.
    overrides
        The user's plateau and time of lysis.
    window_duration
        Duration at the end of the plateau that gives its level, in the unit of the time column.

    Raises
    ------
    EluteError
        If the run has no plateau, or the detector was saturated.
    """
    times, values = raw.get_run(run_index)
    run_name = raw.run_names[run_index]
    lysis_time = overrides.lysis_time
    if lysis_time is None:
        lysis_time = _detect_run_lysis(raw, run_index, overrides.plateau)

    if isinstance(overrides.plateau, float):
        validate_unsaturated(run_name, values if lysis_time is None else values[times < lysis_time])
        return Plateau(level=overrides.plateau, drift=0.0, lysis_time=np.nan if lysis_time is None else lysis_time)
    if isinstance(overrides.plateau, tuple):
        plateau_values = select_readings_in_range(
            times, values, overrides.plateau, parameter="plateau", run_name=run_name
        )
        # Equal times put every reading of the user's range in the final window.
        plateau_times = np.zeros_like(plateau_values)
        if lysis_time is None:
            lysis_time = min(overrides.plateau)
    elif lysed is not None:
        plateau_times, plateau_values = lysed.get_run(_find_lysed_run(raw, run_index, lysed))
        lysis_time = overrides.lysis_time
    elif lysis_time is not None and lysis_time < times[-1]:
        plateau_times = times[times >= lysis_time]
        plateau_values = values[times >= lysis_time]
    else:
        validate_unsaturated(run_name, values)
        raise EluteError(_describe_missing_plateau(run_name, values))

    validate_unsaturated(run_name, plateau_values)
    validate_unsaturated(run_name, values)
    level, drift = estimate_final_level(plateau_times, plateau_values, window_duration)
    return Plateau(level=level, drift=drift, lysis_time=np.nan if lysis_time is None else lysis_time)


def _describe_missing_plateau(run_name: str, values: FloatArray) -> str:
    """Return the error message for the run `run_name`, whose `values` show no lysis."""
    initial_level = np.median(values[:LEVEL_READING_COUNT])
    final_level = np.median(values[-LEVEL_READING_COUNT:])
    is_decreasing = final_level < initial_level - MIN_QUENCHING_SDS * estimate_noise_sd(values)
    quenching_clause = "falls, as in quenching, and " if is_decreasing else ""
    return (
        f"'{run_name}' {quenching_clause}has no lysis plateau, so complete release is unknown. Give the readings "
        "after Triton with `triton`, their level with `plateau`, or when it was added with `triton_time`."
    )


def _detect_run_lysis(raw: Traces, run_index: int, plateau: SignalLevel | None) -> float | None:
    """Detect the time of lysis, rejecting a rise that a pulse explains or that ends short of the user's `plateau`."""
    times, values = raw.get_run(run_index)
    initial_level = np.median(values[:LEVEL_READING_COUNT])
    final_level = np.median(values[-LEVEL_READING_COUNT:])
    direction = np.sign(plateau - initial_level) if isinstance(plateau, float) else 1
    rise_time = detect_lysis_time(times, direction * values)
    if rise_time is None:
        return None
    if isinstance(plateau, float):
        reaches_plateau = abs(final_level - plateau) < MAX_PLATEAU_SHORTFALL * abs(plateau - initial_level)
        return rise_time if reaches_plateau or is_saturated(values) else None
    if raw.recorded_pulses is not None:
        pulse_distances = np.abs(raw.recorded_pulses[run_index][:, 0] - rise_time)
        return None if (pulse_distances < PULSE_COINCIDENCE_FRACTION * np.ptp(times)).any() else rise_time
    prior_rise = np.median(values[times < rise_time][-LEVEL_READING_COUNT:]) - initial_level
    is_only_rise = prior_rise < MIN_PRIOR_RISE_FRACTION * (final_level - initial_level)
    if is_only_rise and plateau is None and raw.power_column and raw.run_labels[raw.power_column].iloc[run_index] > 0:
        return None
    return rise_time


def _find_lysed_run(raw: Traces, run_index: int, lysed: Traces) -> int:
    """Return the index of the one run of `lysed` that has the labels of run `run_index` of `raw`."""
    key_headers = [
        header for header in lysed.run_labels if header in raw.run_labels and lysed.run_labels[header].nunique() > 1
    ]
    raw_labels = raw.run_labels[key_headers].astype(str).map(str.casefold)
    lysed_labels = lysed.run_labels[key_headers].astype(str).map(str.casefold)
    matching_indices = np.flatnonzero((lysed_labels == raw_labels.iloc[run_index]).all(axis=1))
    if len(matching_indices) != 1:
        quantifier = "more than one" if len(matching_indices) else "no"
        raise EluteError(
            f"{lysed.source} has {quantifier} run for '{raw.run_names[run_index]}' among "
            f"{format_names(lysed.run_names, MAX_LISTED_RUNS)}. Name the runs alike in both files."
        )
    return int(matching_indices[0])
