"""Fitting of the pulsed-release model, and its validation on held-out runs and powers."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from elute.core.arrays import select_evenly_spaced_indices
from elute.core.grouping import find_first_rows
from elute.model_selection.splitters import assign_group_folds
from elute.models.config import ModelConfig
from elute.models.domain import Domain
from elute.models.model_choice import PULSED_MODEL
from elute.models.pulsed.cross_validation import (
    fit_calibrated_law,
    predict_held_out_fold,
    predict_held_out_power,
)
from elute.models.pulsed.law import PulsedLaw
from elute.models.pulsed.model import PulsedModel
from elute.models.pulsed.predictor import compute_duty_cycle
from elute.models.pulsed.result import PulsedTraining, PulsedValidation
from elute.models.pulsed.runs import PulsedRuns
from elute.models.stored_dataset import StoredDataset
from elute.models.training.fit_plan import FOLD_COUNT
from elute.models.training.trainer import build_provenance
from elute.models.uncertainty.conformal import get_group_count_warnings
from elute.runtime.parallel import ProgressCallback, run_jobs

# Each held-out power costs a fit, so at most this many are tested.
MAX_HELD_OUT_POWERS = 8
# Converts a median absolute deviation to the standard deviation of a normal distribution.
MAD_TO_SD = 1.48
# Heuristic: pulses have stopped if the recording continues for this many periods after the start of the last one,
MAX_FINAL_PERIODS = 1.3
# or, with a single pulse, for this multiple of its duration.
MAX_SINGLE_PULSE_DURATIONS = 1.01


def train_pulsed(runs: PulsedRuns, level: float, seed: int, progress: ProgressCallback | None) -> PulsedTraining:
    """Fit the pulsed-release model to `runs`, and score it on held-out groups of runs and on held-out powers.

    Parameters
    ----------
    runs
        The training runs.
    level
        Nominal coverage of the intervals that are scored, between 0 and 1.
    seed
        Seed of the folds.
    progress
        Called with the number of completed folds and their total.

    Returns
    -------
    PulsedTraining
        The model with its scores.
    """
    dataset = runs.dataset
    fold_index = assign_group_folds(dataset.group_index, FOLD_COUNT, seed)
    fold_jobs = [partial(predict_held_out_fold, runs, fold_index, fold, level, seed) for fold in np.unique(fold_index)]
    powers = np.unique(runs.power[runs.power > 0])
    power_jobs = []
    if len(powers) > 1:
        held_out_powers = powers[select_evenly_spaced_indices(len(powers), MAX_HELD_OUT_POWERS)]
        power_jobs = [partial(predict_held_out_power, runs, power, fold) for fold, power in enumerate(held_out_powers)]
    outputs = run_jobs([*fold_jobs, *power_jobs], progress, sequential=True)
    fold_outputs = outputs[: len(fold_jobs)]
    power_outputs = outputs[len(fold_jobs) :]

    by_run = pd.concat([output.table for output in fold_outputs], ignore_index=True)
    by_power = pd.concat([output.table for output in power_outputs]) if power_outputs else pd.DataFrame()
    validation = PulsedValidation.from_predictions(runs, by_run, by_power, level)
    fold_laws = tuple(output.law for output in fold_outputs)
    notes = [*get_group_count_warnings(dataset.group_count, level), *dataset.notes]
    if len(powers) == 1:
        notes.append(
            f"All runs have one power, {powers[0]:g}, so the effect of power is assumed, and any other is out of "
            "domain."
        )
    return PulsedTraining(
        model=_fit_final_model(runs, fold_laws, seed, beats_baseline=validation.beats_baseline),
        dataset=dataset,
        targets={runs.target.name: validation},
        notes=tuple(notes),
        runs=runs,
    )


def _fit_final_model(
    runs: PulsedRuns, fold_laws: tuple[PulsedLaw, ...], seed: int, *, beats_baseline: bool
) -> PulsedModel:
    """Fit the model of all `runs`. Its default pulses are those of the most frequent condition."""
    dataset = runs.dataset
    law, error_model, _ = fit_calibrated_law(runs, np.ones(len(runs), bool), seed)
    reference_run = find_first_rows(runs.condition_index)[np.bincount(runs.condition_index).argmax()]
    median_onset = float(np.median(runs.onset))
    provenance = replace(
        build_provenance(dataset, ModelConfig(), seed),
        data_sha256=runs.fingerprint,
        model_name=PULSED_MODEL,
        beats_baseline={runs.target.name: beats_baseline},
    )
    return PulsedModel(
        roles=dataset.roles,
        provenance=provenance,
        law=law,
        error_model=error_model,
        domain=Domain.from_features(runs.features, float(runs.traces.time.max())),
        pulses=runs.pulses[reference_run] + median_onset,
        onset_jitter=float(MAD_TO_SD * np.median(np.abs(runs.onset - median_onset))),
        pulses_repeat=_has_pulses_until_end(runs, reference_run),
        max_duty_cycle=max(compute_duty_cycle(pulses) for pulses in runs.pulses),
        max_pulse_duration=float(max(np.diff(pulses).max() for pulses in runs.pulses)),
        group_count=dataset.group_count,
        fold_laws=fold_laws,
        stored_dataset=StoredDataset.from_dataset(dataset),
    )


def _has_pulses_until_end(runs: PulsedRuns, run: int) -> bool:
    """Return whether all recordings with the schedule of `run` ended before another pulse was due."""
    pulses = runs.pulses[run]
    durations = runs.time_since_onset[runs.traces.run_offsets[1:] - 1]
    max_duration = durations[runs.find_runs_with_same_schedule(run)].max()
    if len(pulses) == 1:
        return bool(max_duration < MAX_SINGLE_PULSE_DURATIONS * pulses[0, 1])
    last_period = pulses[-1, 0] - pulses[-2, 0]
    return bool(max_duration < pulses[-1, 0] + MAX_FINAL_PERIODS * last_period)
