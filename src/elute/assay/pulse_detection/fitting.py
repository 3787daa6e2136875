"""Nonlinear least-squares fits of pulse times. The amplitudes are solved linearly at each evaluation."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from elute.assay.pulse_detection.criteria import SIGNIFICANT_LIKELIHOOD_RATIO, compute_likelihood_ratio
from elute.assay.pulse_detection.pulse_train import PulseTrain
from elute.assay.pulse_detection.run_signal import EPSILON, RunSignal
from elute.core.typing import FloatArray

# The fit of a start time stops after this many iterations, or at an update below 1/n of a grid step.
MAX_START_ITERATIONS = 6
START_TOLERANCE_DIVISOR = 5
# Limits of the change of each parameter as fractions of the period, so that a fit stays with its candidate's pulses.
MAX_START_CHANGE = 0.3
MAX_DURATION_CHANGE = 0.3
MAX_PERIOD_CHANGE = 0.15
MAX_LAG_CHANGE = 0.06
# Heuristic: starts that differ by more than this fraction of a pulse may be different local minima.
DISTINCT_START_FRACTION = 0.25
# Heuristic: the likelihood ratio that each knot of an additional leading pulse can gain from noise.
PENALTY_PER_KNOT = 3

# Pulse times are needed only to a fraction of a grid step, so the optimizers stop early.
COST_TOLERANCE = 1e-3
MAX_TRAIN_EVALUATIONS = 100
MAX_EDGE_EVALUATIONS = 20
# MINPACK's finite differences are proportional to each variable. Variables are therefore offset by this large
# constant, which gives all of them the same difference, in grid steps.
VARIABLE_OFFSET = 1_000.0
TRAIN_DIFFERENCE_STEPS = 0.25
# The variables of the edge fit start at 1 for the same reason, so this relative difference is in grid steps too.
EDGE_DIFFERENCE_STEPS = 0.2
# Heuristic: a longer lag, in grid steps, would imitate a later edge.
MAX_LAG_STEPS = 12


class StartFit(NamedTuple):
    """A fitted `start_time`, and the mean squared error `mse` of the fit."""

    start_time: float
    mse: float


class TrainFit(NamedTuple):
    """A fitted `train`, and the mean squared error `mse` of the fit."""

    train: PulseTrain
    mse: float


class EdgeFit(NamedTuple):
    """Individually fitted `pulses`, the detector's `lag`, and the mean squared error `mse` of the fit."""

    pulses: FloatArray
    lag: float
    mse: float


def fit_start_time(
    signal: RunSignal, build_basis: Callable[[float], FloatArray], initial_time: float, max_shift: float
) -> StartFit:
    """Find the start time within `max_shift` of `initial_time` whose basis fits `signal` best.

    `build_basis` maps a start time to the basis functions. The derivative of a curve with respect to its start is
    minus its slope, so each Gauss-Newton iteration needs only one linear fit.
    """
    best_fit = StartFit(start_time=initial_time, mse=np.inf)
    trial_time = initial_time
    for _ in range(MAX_START_ITERATIONS):
        compute_residuals = signal.make_residual_function(build_basis(trial_time))
        residuals = compute_residuals(signal.values)
        mse = float(residuals @ residuals) / len(residuals)
        if mse < best_fit.mse:
            best_fit = StartFit(start_time=trial_time, mse=mse)
            jacobian = compute_residuals(np.gradient(signal.values - residuals, signal.time_step))
            trial_time = trial_time - float(jacobian @ residuals / (jacobian @ jacobian + EPSILON))
            trial_time = min(max(trial_time, initial_time - max_shift), initial_time + max_shift)
        else:
            trial_time = (trial_time + best_fit.start_time) / 2
        if abs(trial_time - best_fit.start_time) < signal.time_step / START_TOLERANCE_DIVISOR:
            return StartFit(start_time=trial_time, mse=best_fit.mse)
    return best_fit


def fit_train_start(signal: RunSignal, train: PulseTrain) -> TrainFit:
    """Fit only the start time of `train` to `signal`.

    The fit begins at the signal's onset. Noise delays that onset, so the start of `train` is tried too. Leading pulses
    without release never worsen a fit, so a start in another period must fit significantly better. Within the same
    period, the start of `train` is kept unless it fits significantly worse.
    """

    def build_basis(start_time: float, pulse_count: int) -> FloatArray:
        pulses = train.with_start_time(start_time).generate_pulses(signal.end_time)
        return signal.build_basis(pulses, train.lag, pulse_count)

    def fit_from_time(initial_time: float) -> StartFit:
        pulse_count = signal.count_pulses(train.with_start_time(initial_time))
        max_shift = MAX_START_CHANGE * train.period
        return fit_start_time(signal, lambda start_time: build_basis(start_time, pulse_count), initial_time, max_shift)

    best_fit = fit_from_time(train.start_time if signal.onset_time is None else signal.onset_time - train.lag / 2)
    is_distinct = abs(best_fit.start_time - train.start_time) > DISTINCT_START_FRACTION * train.on_duration
    is_onset_unrecorded = train.start_time < signal.times[0]
    if (is_distinct or is_onset_unrecorded) and train.start_time < signal.end_time:
        alternative_fit = fit_from_time(train.start_time)
        period_offset = round(abs(best_fit.start_time - alternative_fit.start_time) / train.period)
        if period_offset:
            threshold = SIGNIFICANT_LIKELIHOOD_RATIO / 2 + PENALTY_PER_KNOT * signal.knots_per_pulse * period_offset
        else:
            threshold = -SIGNIFICANT_LIKELIHOOD_RATIO / 2
        if compute_likelihood_ratio(signal, alternative_fit.mse, best_fit.mse) > threshold:
            best_fit = alternative_fit
    return TrainFit(train=train.with_start_time(best_fit.start_time), mse=best_fit.mse)


def refine_train(signal: RunSignal, train: PulseTrain) -> PulseTrain:
    """Fit all four parameters of `train` to `signal`, near their current values."""
    from scipy.optimize import leastsq

    pulse_count = signal.count_pulses(train)
    initial_parameters = train.to_array()
    max_changes = train.period * np.array([MAX_START_CHANGE, MAX_DURATION_CHANGE, MAX_PERIOD_CHANGE, MAX_LAG_CHANGE])
    lower_bounds = np.maximum(initial_parameters - max_changes, [-np.inf, signal.time_step, signal.time_step, 0])
    upper_bounds = initial_parameters + max_changes

    def build_train(variables: FloatArray) -> PulseTrain:
        parameters = initial_parameters + signal.time_step * (variables - VARIABLE_OFFSET)
        return PulseTrain.from_array(parameters.clip(lower_bounds, upper_bounds))

    def compute_scaled_residuals(variables: FloatArray) -> FloatArray:
        trial_train = build_train(variables)
        pulses = trial_train.generate_pulses(signal.end_time)
        return signal.compute_residuals(pulses, trial_train.lag, pulse_count) / signal.noise_sd

    # With full_output, leastsq does not warn when it reaches maxfev.
    fitted_variables, *_ = leastsq(
        compute_scaled_residuals,
        np.full(len(initial_parameters), VARIABLE_OFFSET),
        ftol=COST_TOLERANCE,
        maxfev=MAX_TRAIN_EVALUATIONS,
        epsfcn=(TRAIN_DIFFERENCE_STEPS / VARIABLE_OFFSET) ** 2,
        full_output=True,
    )
    return build_train(fitted_variables)


def refine_pulse_edges(signal: RunSignal, pulses: FloatArray, max_shift_steps: int) -> EdgeFit:
    """Fit the lag and every edge of `pulses` to `signal`, moving no edge by more than `max_shift_steps` grid steps."""
    from scipy.optimize import least_squares

    # The variables are the lag, and then 1 plus the shift of each edge, all in grid steps.
    def build_pulses(variables: FloatArray) -> FloatArray:
        return np.sort(pulses.ravel() + signal.time_step * (variables[1:] - 1)).reshape(-1, 2)

    def compute_scaled_residuals(variables: FloatArray) -> FloatArray:
        lag = signal.time_step * variables[0]
        return signal.compute_residuals(build_pulses(variables), lag, len(pulses)) / signal.noise_sd

    lower_bounds = np.r_[0, np.full(pulses.size, 1 - max_shift_steps)]
    upper_bounds = np.r_[MAX_LAG_STEPS, np.full(pulses.size, 1 + max_shift_steps)]
    solution = least_squares(
        compute_scaled_residuals,
        np.ones(pulses.size + 1),
        bounds=(lower_bounds, upper_bounds),
        diff_step=EDGE_DIFFERENCE_STEPS,
        ftol=COST_TOLERANCE,
        max_nfev=MAX_EDGE_EVALUATIONS,
    )
    return EdgeFit(
        pulses=build_pulses(solution.x),
        lag=signal.time_step * float(solution.x[0]),
        mse=float(np.mean(solution.fun**2) * signal.noise_sd**2),
    )
