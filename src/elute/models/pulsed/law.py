"""The pulsed-release law fitted to runs, with a piecewise linear correction that is a function of dose."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from elute.core.grouping import factorize_sorted, find_first_rows
from elute.core.typing import BoolArray, FloatArray, IntArray
from elute.data.pulse_schedule import compute_cumulative_on_time
from elute.mechanistic.pulsed_release import compute_pulsed_release
from elute.models.pulsed.objective import MeanCurves, PulsedObjective, expand_parameters, split_vector
from elute.models.pulsed.runs import PulsedRuns
from elute.preprocessing.encoder import Encoder
from elute.preprocessing.features import Features

# Knots of the correction, on the law's own fraction released, which increases with dose. Saved models depend on them.
CORRECTION_KNOTS = np.linspace(0, 1, 11)[1:]
# Prior SD of the correction at each knot, in fraction released. It is small, so that the law explains what it can.
CORRECTION_SD = 0.01
# Stopping rules of the Levenberg-Marquardt search, which bound the time of the many fits in cross-validation.
COST_TOLERANCE = 1e-4
MAX_EVALUATION_COUNT = 60
# Prediction resolves the shortest pulse with this many steps, unless that exceeds MAX_STEPS, which bounds memory.
MIN_STEPS_PER_PULSE = 8
MAX_STEPS = 100_000


class PredictedCurves(NamedTuple):
    """`times` since the first pulse; `fractions` released and their `slopes` by log dose, (curve_count, time_count)."""

    times: FloatArray
    fractions: FloatArray
    slopes: FloatArray


class PredictedPoints(NamedTuple):
    """`fractions` released and their `slopes` by log dose, of shape (point_count,)."""

    fractions: FloatArray
    slopes: FloatArray


@dataclass(frozen=True, kw_only=True)
class PulsedLaw:
    """The fitted law of `elute.mechanistic.pulsed_release`.

    Attributes
    ----------
    encoder
        Encodes the features other than the power.
    max_power, duration
        The highest power and the longest time in training, by which the law's power and time are divided.
    time_step
        Step of the training grid, in the unit of the time column.
    parameters : ndarray of shape (len(PRIORS),)
        The parameters of the law where the encoded features are zero.
    feature_effects : ndarray of shape (feature_count, FORMULATION_PARAMETER_COUNT)
        Linear effect of each encoded feature on the formulation parameters.
    correction : ndarray of shape (len(CORRECTION_KNOTS),)
        What is added to the fraction released at each knot.
    """

    encoder: Encoder
    max_power: float
    duration: float
    time_step: float
    parameters: FloatArray
    feature_effects: FloatArray
    correction: FloatArray

    @classmethod
    def fit(cls, runs: PulsedRuns, run_mask: BoolArray, initial_law: "PulsedLaw | None" = None) -> Self:
        """Fit the law to the mean curve of each condition among the `runs` in `run_mask`.

        The search starts from `initial_law` if given. That law must not have been fitted to any run of the outer
        fold that is being scored.
        """
        from scipy.optimize import least_squares

        condition_index = factorize_sorted(runs.condition_index[run_mask])
        first_runs = np.flatnonzero(run_mask)[find_first_rows(condition_index)]
        descriptors = _drop_power(runs.features.select_rows(first_runs))
        encoder = Encoder.fit(descriptors)
        max_power = float(runs.power[run_mask].max()) or 1.0
        time_step = float(runs.grid[0])
        on_fractions = [_compute_on_fractions(runs.pulses[run], time_step, len(runs.grid)) for run in first_runs]
        objective = PulsedObjective(
            _compute_mean_curves(runs.gridded_release[run_mask], condition_index),
            encoded_features=encoder.transform(descriptors),
            relative_powers=runs.power[first_runs] / max_power,
            on_fractions=np.array(on_fractions),
            time_step=time_step / runs.duration,
        )
        solution = least_squares(
            objective.compute_residuals,
            objective.build_initial_vector(None if initial_law is None else initial_law.parameters),
            objective.compute_jacobian,
            method="lm",
            ftol=COST_TOLERANCE,
            x_scale=objective.prior_sds,
            max_nfev=MAX_EVALUATION_COUNT,
        )
        parameters, feature_effects = split_vector(solution.x)
        return cls(
            encoder=encoder,
            max_power=max_power,
            duration=runs.duration,
            time_step=time_step,
            parameters=parameters,
            feature_effects=feature_effects,
            correction=_fit_correction(objective, objective.predict_fractions(solution.x)),
        )

    def predict_curves(self, features: Features, pulses: FloatArray, end_time: float) -> PredictedCurves:
        """Predict a curve for each row of `features` under `pulses`, from the first pulse to at least `end_time`."""
        min_pulse_duration = float(np.diff(pulses).min(initial=np.inf))
        time_step = max(min(self.time_step, min_pulse_duration / MIN_STEPS_PER_PULSE), end_time / MAX_STEPS)
        step_count = int(end_time / time_step) + 2
        formulation_parameters, shared_parameters = expand_parameters(
            self.parameters, self.feature_effects, self.encoder.transform(_drop_power(features))
        )
        fractions, slopes = compute_pulsed_release(
            formulation_parameters,
            shared_parameters,
            relative_powers=np.nan_to_num(features.numeric[:, 0]).clip(0) / self.max_power,
            on_fractions=_compute_on_fractions(pulses, time_step, step_count)[None],
            time_step=time_step / self.duration,
        )
        corrections = np.interp(fractions, np.r_[0, CORRECTION_KNOTS], np.r_[0, self.correction])
        fractions = np.maximum.accumulate(fractions + corrections, axis=1).clip(0, 1)
        time_zero_padding = [(0, 0), (1, 0)]
        return PredictedCurves(
            times=time_step * np.arange(step_count + 1),
            fractions=np.pad(fractions, time_zero_padding),
            slopes=np.pad(slopes, time_zero_padding),
        )

    def predict_points(self, runs: PulsedRuns, points: IntArray) -> PredictedPoints:
        """Predict the readings of `runs` at the indices `points`, each under the pulses of its run."""
        fractions = np.zeros(len(points))
        slopes = np.zeros(len(points))
        if not len(points):
            return PredictedPoints(fractions=fractions, slopes=slopes)
        run_index = runs.traces.run_index[points]
        condition_index = runs.condition_index[run_index]
        order = np.argsort(condition_index, kind="stable")
        for rows in np.split(order, find_first_rows(condition_index[order])[1:]):
            run = run_index[rows[0]]
            times = runs.time_since_onset[points[rows]]
            curves = self.predict_curves(
                runs.features.select_rows(np.array([run])), runs.pulses[run], max(times.max(), 0)
            )
            fractions[rows] = np.interp(times, curves.times, curves.fractions[0])
            slopes[rows] = np.interp(times, curves.times, curves.slopes[0])
        return PredictedPoints(fractions=fractions, slopes=slopes)


def _compute_mean_curves(gridded_release: FloatArray, condition_index: IntArray) -> MeanCurves:
    """Average the rows of `gridded_release` by `condition_index`, ignoring NaN. A step without readings gets 0."""
    is_in_condition = condition_index == np.arange(condition_index.max() + 1)[:, None]
    run_counts = is_in_condition @ np.isfinite(gridded_release).astype(float)
    fractions = is_in_condition @ np.nan_to_num(gridded_release) / np.maximum(run_counts, 1)
    return MeanCurves(fractions=fractions, run_counts=run_counts)


def _fit_correction(objective: PulsedObjective, fitted_fractions: FloatArray) -> FloatArray:
    """Fit the residuals of `fitted_fractions` by ridge regression on hat functions at `CORRECTION_KNOTS`."""
    knot_count = len(CORRECTION_KNOTS)
    knot_spacing = CORRECTION_KNOTS[0]
    hat_values = np.maximum(1 - np.abs(fitted_fractions[..., None] - CORRECTION_KNOTS) / knot_spacing, 0)
    basis = objective.whiten_residuals(np.moveaxis(hat_values, -1, 0)).reshape(knot_count, -1)
    residuals = objective.whiten_residuals(objective.mean_curves.fractions - fitted_fractions).ravel()
    return np.linalg.solve(basis @ basis.T + np.eye(knot_count) / CORRECTION_SD**2, basis @ residuals)


def _drop_power(features: Features) -> Features:
    return replace(features, numeric=features.numeric[:, 1:], is_condition=features.is_condition[1:])


def _compute_on_fractions(pulses: FloatArray, time_step: float, step_count: int) -> FloatArray:
    """Return the fraction of each of `step_count` steps of `time_step` that lies within `pulses`."""
    return np.diff(compute_cumulative_on_time(pulses, time_step * np.arange(step_count + 1))) / time_step
