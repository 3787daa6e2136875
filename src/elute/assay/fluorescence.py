"""Normalization of raw fluorescence to the cumulative fraction released, (I − I₀) / (I∞ − I₀)."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from elute.assay.baseline import estimate_baseline
from elute.assay.plateau import estimate_final_level, estimate_plateau
from elute.assay.pulse_detection.detector import PulseDetector
from elute.assay.trace_overrides import TraceOverrides
from elute.assay.trace_result import FRACTION_RELEASED_COLUMN, Trace
from elute.core.exceptions import EluteError
from elute.core.messages import format_names
from elute.core.typing import BoolArray, FloatArray
from elute.core.units import SECONDS_PER_UNIT, find_time_unit
from elute.data.traces import Traces

# Heuristic: long enough to average the noise, and short enough to exclude the approach to the plateau.
PLATEAU_WINDOW_SECONDS = 10
# The final release is read over a shorter window (1/n of that), since it may still be rising.
FINAL_WINDOW_DIVISOR = 5
# Heuristic: a plateau that drifts by more than this fraction of the span has not settled.
MAX_DRIFT_FRACTION = 0.01
# With a smaller span from baseline to plateau, the noise of a fraction would exceed 0.1.
MIN_SPAN_SDS = 10
# Heuristic: a final fraction outside this range is not explained by noise.
MIN_FINAL_FRACTION = -0.05
MAX_FINAL_FRACTION = 1.05
MAX_LISTED_RUNS = 3


def normalize_fluorescence(raw: Traces, lysed: Traces | None, overrides: TraceOverrides) -> Trace:
    """Convert each run to the fraction released, and detect its pulses.

    Parameters
    ----------
    raw
        The raw readings.
    lysed
        The readings after lysis, if they are a separate table.
    overrides
        The values that the user gave. The others are detected in each run.

    Returns
    -------
    Trace
        The fractions before lysis, neither clipped nor smoothed.

    Raises
    ------
    EluteError
        If a run has no plateau that is distinct from its baseline, or the detector was saturated.
    """
    window_duration = PLATEAU_WINDOW_SECONDS / SECONDS_PER_UNIT[find_time_unit(raw.time_name) or "s"]
    plateaus = [estimate_plateau(raw, run_index, lysed, overrides, window_duration) for run_index in range(len(raw))]
    plateau_levels = np.array([plateau.level for plateau in plateaus], float)
    plateau_drifts = np.array([plateau.drift for plateau in plateaus], float)
    lysis_times = np.array([plateau.lysis_time for plateau in plateaus], float)

    before_lysis = _drop_readings_after_lysis(raw, lysis_times)
    pulses_by_run = _detect_pulses(before_lysis, plateau_levels, overrides)
    baselines = [
        estimate_baseline(times, values, pulses, overrides.baseline, run_name)
        for (times, values), pulses, run_name in zip(before_lysis, pulses_by_run, raw.run_names, strict=True)
    ]
    baseline_levels = np.array([baseline.level for baseline in baselines], float)
    noise_sds = np.array([baseline.noise_sd for baseline in baselines], float)
    _validate_spans(raw.run_names, baseline_levels, plateau_levels, noise_sds)

    spans = plateau_levels - baseline_levels
    fractions = (before_lysis.value - baseline_levels[before_lysis.run_index]) / spans[before_lysis.run_index]
    released = replace(
        before_lysis, value=fractions, value_name=FRACTION_RELEASED_COLUMN, recorded_pulses=pulses_by_run
    )
    final_window_duration = window_duration / FINAL_WINDOW_DIVISOR
    final_fractions = np.array(
        [estimate_final_level(times, values, final_window_duration).level for times, values in released]
    )

    pulse_counts = np.array([len(pulses) for pulses in pulses_by_run])
    is_drifting = abs(plateau_drifts / spans) > MAX_DRIFT_FRACTION
    lacks_baseline = np.array([baseline.is_single_reading for baseline in baselines])
    is_out_of_range = (final_fractions < MIN_FINAL_FRACTION) | (final_fractions > MAX_FINAL_FRACTION)
    lacks_pulses = (pulse_counts == 0) & (raw.power_column is not None or pulse_counts.any())
    run_masks_by_warning = {
        f"the plateau drifts by over {MAX_DRIFT_FRACTION:.0%} of the span; record for longer": is_drifting,
        "the baseline is the first reading, so earlier release is missed (`baseline` sets it)": lacks_baseline,
        "release ends outside 0 to 1; check the baseline and plateau": is_out_of_range,
        "the signal falls, and was read as quenching": spans < 0,
        "no pulses were found (`pulse` and `pulse_start` set them)": lacks_pulses,
    }
    run_table = pd.DataFrame(
        {
            "run": raw.run_names,
            "baseline": baseline_levels,
            "plateau": plateau_levels,
            "lysis": lysis_times,
            "n_pulses": pulse_counts,
            "first_pulse": [pulses[0, 0] if len(pulses) else np.nan for pulses in pulses_by_run],
            "final_release": final_fractions,
        }
    )
    notes = (*raw.notes, *_format_run_warnings(raw.run_names, run_masks_by_warning))
    return Trace(raw=raw, released=released, runs=run_table, notes=notes)


def _drop_readings_after_lysis(raw: Traces, lysis_times: FloatArray) -> Traces:
    """Return the readings of `raw` before each run's entry of `lysis_times`; all of them where that is NaN."""
    before_lysis = raw.select_points(~(raw.time >= lysis_times[raw.run_index]))
    short_run_indices = np.flatnonzero(np.diff(before_lysis.run_offsets) < 2)
    if len(short_run_indices):
        run_name = raw.run_names[short_run_indices[0]]
        raise EluteError(f"'{run_name}' has fewer than two readings before lysis. Check `triton_time`.")
    return before_lysis


def _detect_pulses(traces: Traces, plateau_levels: FloatArray, overrides: TraceOverrides) -> list[FloatArray]:
    """Return the pulses of each run of `traces`. A signal that falls towards its plateau is inverted first."""
    directions = np.sign(plateau_levels - [values[0] for _, values in traces])
    rising_runs = [(times, direction * values) for (times, values), direction in zip(traces, directions, strict=True)]
    return PulseDetector(rising_runs, overrides.schedule, overrides.pulse_start, traces.recorded_pulses).detect_pulses()


def _validate_spans(
    run_names: list[str], baseline_levels: FloatArray, plateau_levels: FloatArray, noise_sds: FloatArray
) -> None:
    """Raise `EluteError` unless each plateau is more than `MIN_SPAN_SDS` times `noise_sds` from its baseline."""
    is_distinct = np.abs(plateau_levels - baseline_levels) > MIN_SPAN_SDS * noise_sds
    if not is_distinct.all():
        run_index = np.flatnonzero(~is_distinct)[0]
        raise EluteError(
            f"In '{run_names[run_index]}', the plateau ({plateau_levels[run_index]:.4g}) is within {MIN_SPAN_SDS} SDs "
            f"of the baseline ({baseline_levels[run_index]:.4g}), so no fraction can be calculated. Check the lysis, "
            "give `plateau`, or leave out the run with `ignore`."
        )


def _format_run_warnings(run_names: list[str], run_masks_by_warning: Mapping[str, BoolArray]) -> list[str]:
    """Return a note for each warning whose mask selects any of `run_names`."""
    return [
        f"In {format_names(np.array(run_names)[run_mask], MAX_LISTED_RUNS)}, {warning}."
        for warning, run_mask in run_masks_by_warning.items()
        if run_mask.any()
    ]
