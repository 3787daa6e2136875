"""Release driven by a pulsed source, such as ultrasound or light, as a function of the dose that it delivers.

Let u be 1 while the source is on, p the power as a fraction of the highest tested, θ the accumulated heat and H the
dose. The effective power q is zero up to a threshold of p, and then rises linearly to 1.

    dθ/dt = (u·p − θ) / cooling_time
    dH/dt = rate·u·qⁿ·exp(heating·θ)
    F = 1 − exp(−leak·t)·(f·exp(−ratio·H) + (1 − f)·exp(−H^β))

A fraction f of the carriers is fragile. The detector follows the fraction released F with a first-order lag. Times
are fractions of the longest run.
"""

from typing import NamedTuple

import numpy as np

from elute.core.typing import FloatArray


class NormalPrior(NamedTuple):
    """The `mean` and standard deviation `sd` of a parameter's weak prior, on the scale on which it is fitted."""

    mean: float
    sd: float


# Model files store the parameters in this order.
PRIORS = {
    "log_rate": NormalPrior(mean=-0.5, sd=3.0),
    "logit_fragile_fraction": NormalPrior(mean=-2.0, sd=2.0),
    "power_exponent": NormalPrior(mean=1.0, sd=0.6),
    "log_rate_ratio": NormalPrior(mean=3.0, sd=1.5),
    "log_shape": NormalPrior(mean=0.0, sd=0.25),
    "leak_rate": NormalPrior(mean=0.0, sd=0.03),
    "power_threshold": NormalPrior(mean=0.0, sd=0.15),
    "heating": NormalPrior(mean=0.0, sd=3.0),
    "log_cooling_time": NormalPrior(mean=-1.0, sd=1.0),
    "log_lag": NormalPrior(mean=-5.0, sd=1.0),
}
PRIOR_MEANS = np.array([prior.mean for prior in PRIORS.values()])
PRIOR_SDS = np.array([prior.sd for prior in PRIORS.values()])
# The first parameters may differ between formulations. The others are shared.
FORMULATION_PARAMETER_COUNT = 3

# The optimizer is unconstrained, so these limits keep its trial steps from overflowing or dividing by zero.
LOG_TIME_CONSTANT_RANGE = (-12, 6)
POWER_EXPONENT_RANGE = (0.05, 8)
LOGIT_RANGE = (-30, 30)
LOG_SHAPE_RANGE = (-1.2, 1.1)
MAX_POWER_THRESHOLD = 0.9
MAX_LOG_DOSE_RATE = 30
MAX_LOG_RATE_RATIO = 12
MIN_EFFECTIVE_POWER = 1e-12


class PulsedRelease(NamedTuple):
    """The `fractions` released, and their `log_dose_derivatives` without the lag; both (curve_count, step_count)."""

    fractions: FloatArray
    log_dose_derivatives: FloatArray


def compute_pulsed_release(
    formulation_parameters: FloatArray,
    shared_parameters: FloatArray,
    relative_powers: FloatArray,
    on_fractions: FloatArray,
    time_step: float,
) -> PulsedRelease:
    """Integrate the model on a uniform time grid.

    Parameters
    ----------
    formulation_parameters : ndarray of shape (curve_count, FORMULATION_PARAMETER_COUNT)
        The first parameters of `PRIORS`, for each curve.
    shared_parameters : ndarray of shape (7,)
        The remaining parameters of `PRIORS`.
    relative_powers : ndarray of shape (curve_count,)
        Power as a fraction of the highest tested.
    on_fractions : ndarray of shape (curve_count, step_count) or (1, step_count)
        Fraction of each step for which the source is on.
    time_step
        Duration of a step, as a fraction of the longest run.

    Returns
    -------
    PulsedRelease
        The values at the end of each step.
    """
    log_rate, logit_fragile_fraction, power_exponent = formulation_parameters.T[..., None]
    log_rate_ratio, log_shape, leak_rate, power_threshold, heating, log_cooling_time, log_lag = shared_parameters
    powers = relative_powers[:, None]

    power_threshold = min(abs(power_threshold), MAX_POWER_THRESHOLD)
    effective_powers = np.maximum((powers - power_threshold) / (1 - power_threshold), MIN_EFFECTIVE_POWER)
    power_factors = effective_powers ** np.clip(power_exponent, *POWER_EXPONENT_RANGE) * (powers > power_threshold)
    heat = _apply_first_order_lag(on_fractions * powers, log_cooling_time, time_step)
    dose_rates = np.exp(np.minimum(log_rate + heating * heat, MAX_LOG_DOSE_RATE))
    doses = time_step * np.cumsum(on_fractions * power_factors * dose_rates, axis=1)

    fragile_fraction = 1 / (1 + np.exp(-logit_fragile_fraction.clip(*LOGIT_RANGE)))
    shape = np.exp(np.clip(log_shape, *LOG_SHAPE_RANGE))
    fragile_hazards = np.exp(min(log_rate_ratio, MAX_LOG_RATE_RATIO)) * doses
    stable_hazards = doses**shape
    leak_survival = np.exp(-abs(leak_rate) * time_step * np.arange(1, on_fractions.shape[1] + 1))
    fragile_remaining = fragile_fraction * np.exp(-fragile_hazards) * leak_survival
    stable_remaining = (1 - fragile_fraction) * np.exp(-stable_hazards) * leak_survival
    return PulsedRelease(
        fractions=_apply_first_order_lag(1 - (fragile_remaining + stable_remaining), log_lag, time_step),
        log_dose_derivatives=fragile_remaining * fragile_hazards + stable_remaining * stable_hazards * shape,
    )


def _apply_first_order_lag(values: FloatArray, log_time_constant: float, time_step: float) -> FloatArray:
    """Filter `values` along their last axis. The filter is exact for values that are linear within a `time_step`."""
    from scipy.signal import lfilter

    relative_step = time_step * np.exp(-np.clip(log_time_constant, *LOG_TIME_CONSTANT_RANGE))
    final_decay = np.exp(-relative_step)
    mean_decay = -np.expm1(-relative_step) / relative_step
    return lfilter([1 - mean_decay, mean_decay - final_decay], [1, -final_decay], values)
