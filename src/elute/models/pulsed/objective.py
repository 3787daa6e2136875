"""The regularized least-squares problem of fitting the pulsed-release law to mean curves.

The optimizer's vector holds the law's parameters, in the order of `PRIORS`, followed by the flattened effects of the
encoded features on the formulation parameters.
"""

from typing import NamedTuple

import numpy as np

from elute.core.typing import FloatArray
from elute.mechanistic.pulsed_release import FORMULATION_PARAMETER_COUNT, PRIOR_MEANS, PRIOR_SDS, compute_pulsed_release

PARAMETER_COUNT = len(PRIOR_MEANS)
# Prior SD of the effect of an encoded feature on the log rate, the logit of the fragile fraction and the exponent.
FEATURE_EFFECT_SDS = np.array([0.7, 0.7, 0.15])
# Heuristic error model. A run's shape counts as this many independent readings, with this SD in fraction released.
SHAPE_POINT_COUNT = 20
SHAPE_SD = 0.02
# Runs also differ in their overall rate, with this SD on the log scale and this factor on the variance of a mean.
LOG_RATE_SD = 0.1
RATE_VARIANCE_FACTOR = 3
# Keeps the logarithm of the remaining fraction finite.
MAX_FRACTION = 0.99
# Limits of the mean final fraction from which the rate is initialized, so that its logarithm is finite.
INITIAL_FRACTION_RANGE = (0.01, 0.95)
MIN_INITIAL_DOSE = 1e-6
# The search starts this many prior SDs above the prior mean, since the law takes absolute values that have a kink at 0.
INITIAL_OFFSET = 1e-3
FINITE_DIFFERENCE_STEP = 1e-5


class MeanCurves(NamedTuple):
    """The mean `fractions` released and the `run_counts` behind them, both of shape (condition_count, step_count)."""

    fractions: FloatArray
    run_counts: FloatArray


class LawParameters(NamedTuple):
    """The first two arguments of `compute_pulsed_release`."""

    formulation_parameters: FloatArray
    shared_parameters: FloatArray


class Coefficients(NamedTuple):
    """The law's `parameters`, and `feature_effects` of shape (feature_count, FORMULATION_PARAMETER_COUNT)."""

    parameters: FloatArray
    feature_effects: FloatArray


class PulsedObjective:
    """Weighted residuals of the law, with those of its normal priors.

    Runs differ mostly in their overall rate, so a curve's shape is more informative than its level. The component of
    a residual that a change of rate would explain is therefore discounted.

    Parameters
    ----------
    mean_curves
        The curves to fit, one for each condition.
    encoded_features : ndarray of shape (condition_count, feature_count)
        The features other than the power.
    relative_powers, on_fractions, time_step
        As for `compute_pulsed_release`.
    """

    def __init__(
        self,
        mean_curves: MeanCurves,
        *,
        encoded_features: FloatArray,
        relative_powers: FloatArray,
        on_fractions: FloatArray,
        time_step: float,
    ) -> None:
        self.mean_curves = mean_curves
        self.encoded_features = encoded_features
        self.relative_powers = relative_powers
        self.on_fractions = on_fractions
        self.time_step = time_step
        feature_count = encoded_features.shape[1]
        self.prior_means = np.r_[PRIOR_MEANS, np.zeros(feature_count * FORMULATION_PARAMETER_COUNT)]
        self.prior_sds = np.r_[PRIOR_SDS, np.tile(FEATURE_EFFECT_SDS, feature_count)]

        run_counts = mean_curves.run_counts
        observed_step_counts = np.maximum((run_counts > 0).sum(axis=1, keepdims=True), 1)
        self._weights = np.sqrt(run_counts * SHAPE_POINT_COUNT / observed_step_counts) / SHAPE_SD
        # For F = 1 - exp(-H), the derivative of F by the log rate is H * (1 - F).
        fractions = mean_curves.fractions.clip(0, MAX_FRACTION)
        rate_derivatives = self._weights * -np.log1p(-fractions) * (1 - fractions)
        norms = np.linalg.norm(rate_derivatives, axis=1, keepdims=True) + 1e-12
        max_run_counts = np.maximum(run_counts.max(axis=1, keepdims=True), 1)
        self._rate_discounts = 1 - 1 / np.sqrt(1 + (LOG_RATE_SD * norms) ** 2 / max_run_counts * RATE_VARIANCE_FACTOR)
        self._rate_directions = rate_derivatives / norms

    def build_initial_vector(self, initial_parameters: FloatArray | None) -> FloatArray:
        """Return the starting vector: from `initial_parameters`, or else with a rate that gives the final release."""
        vector = self.prior_means + INITIAL_OFFSET * self.prior_sds
        if initial_parameters is not None:
            vector[:PARAMETER_COUNT] = initial_parameters
            return vector
        doses = self.on_fractions.mean(axis=1) * self.relative_powers
        mean_dose = np.average(doses, weights=self.mean_curves.run_counts.max(axis=1))
        final_fraction = np.clip(self.mean_curves.fractions.max(axis=1).mean(), *INITIAL_FRACTION_RANGE)
        vector[0] = np.log(-np.log1p(-final_fraction) / max(mean_dose, MIN_INITIAL_DOSE))
        return vector

    def predict_fractions(self, vector: FloatArray) -> FloatArray:
        """Return the fractions released under `vector`, of shape (condition_count, step_count)."""
        return self._integrate_law(*self._expand_vector(vector))

    def whiten_residuals(self, residuals: FloatArray) -> FloatArray:
        """Weight `residuals` of shape (..., condition_count, step_count), and discount their rate component."""
        weighted = self._weights * residuals
        rate_components = (weighted * self._rate_directions).sum(axis=-1, keepdims=True)
        return weighted - self._rate_discounts * self._rate_directions * rate_components

    def compute_residuals(self, vector: FloatArray) -> FloatArray:
        """Return the residuals of the curves and then of the priors, at `vector`."""
        curve_residuals = self.whiten_residuals(self.predict_fractions(vector) - self.mean_curves.fractions)
        return np.r_[curve_residuals.ravel(), (vector - self.prior_means) / self.prior_sds]

    def compute_jacobian(self, vector: FloatArray) -> FloatArray:
        """Return the Jacobian of `compute_residuals` at `vector`.

        Only the law's parameters need finite differences. The feature effects follow by the chain rule.
        """
        formulation_parameters, shared_parameters = self._expand_vector(vector)
        perturbed_fractions = np.array(
            [
                self._integrate_law(
                    formulation_parameters + step[:FORMULATION_PARAMETER_COUNT],
                    shared_parameters + step[FORMULATION_PARAMETER_COUNT:],
                )
                for step in FINITE_DIFFERENCE_STEP * np.eye(PARAMETER_COUNT)
            ]
        )
        differences = perturbed_fractions - self._integrate_law(formulation_parameters, shared_parameters)
        derivatives = self.whiten_residuals(differences / FINITE_DIFFERENCE_STEP)
        effect_derivatives = self.encoded_features.T[:, None, :, None] * derivatives[:FORMULATION_PARAMETER_COUNT]
        point_count = self.mean_curves.fractions.size
        curve_rows = np.vstack([derivatives.reshape(-1, point_count), effect_derivatives.reshape(-1, point_count)])
        return np.hstack([curve_rows, np.diag(1 / self.prior_sds)]).T

    def _expand_vector(self, vector: FloatArray) -> LawParameters:
        return expand_parameters(*split_vector(vector), self.encoded_features)

    def _integrate_law(self, formulation_parameters: FloatArray, shared_parameters: FloatArray) -> FloatArray:
        return compute_pulsed_release(
            formulation_parameters, shared_parameters, self.relative_powers, self.on_fractions, self.time_step
        ).fractions


def split_vector(vector: FloatArray) -> Coefficients:
    """Split the optimizer's `vector` into its two parts."""
    return Coefficients(
        parameters=vector[:PARAMETER_COUNT],
        feature_effects=vector[PARAMETER_COUNT:].reshape(-1, FORMULATION_PARAMETER_COUNT),
    )


def expand_parameters(
    parameters: FloatArray, feature_effects: FloatArray, encoded_features: FloatArray
) -> LawParameters:
    """Return `parameters` for each row of `encoded_features`, shifted by the `feature_effects`."""
    return LawParameters(
        formulation_parameters=parameters[:FORMULATION_PARAMETER_COUNT] + encoded_features @ feature_effects,
        shared_parameters=parameters[FORMULATION_PARAMETER_COUNT:],
    )
