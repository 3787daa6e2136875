"""The Bayesian model of curves: one Gaussian process, whose outputs are the shape and the shift of a curve."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from elute.core.grouping import find_first_rows
from elute.core.typing import FloatArray, IntArray
from elute.data.schema import Target
from elute.models.bayesian.curve_conditioning import CurveConditioner
from elute.models.bayesian.curve_errors import CurveErrors, compute_state_weights
from elute.models.bayesian.curve_predictions import CurvePredictions, evaluate_central_curves
from elute.models.bayesian.given_curves import GivenCurves
from elute.models.bayesian.inputs import Inputs, InputSpace
from elute.models.bayesian.kernel import CURVE_PRIOR
from elute.models.bayesian.posterior import Posterior, Responses
from elute.models.bayesian.registration import CurveAxes, PredictedStates, build_states, estimate_shifts
from elute.models.bayesian.target_model import BayesianTargetModel, Evidence
from elute.models.domain import Domain
from elute.models.observations import Observations, PaddedCurves
from elute.models.target_predictor import TargetPredictions

# The points of a curve are strongly correlated, so that together they count as this many independent responses.
EFFECTIVE_OUTPUT_COUNT = 2.0
# The likelihood uses this many principal components of the states, which hold nearly all of their variance.
COMPONENT_COUNT = 4
# Heuristic: the SD between the curves of a study, in link units.
TYPICAL_CURVE_SD = 0.1
# The estimated shifts are applied in these proportions, which are averaged by their leave-one-out errors. Shifts suit
# curves that differ in rate, but only add noise where curves differ in their burst or plateau.
ALIGNMENT_DEGREES = np.array([0.0, 1.0])
ALIGNMENT_PRIOR = np.array([0.75, 0.25])
# Curves predicted at a time, which bounds the memory of their states.
CURVE_BATCH_SIZE = 2_000
# Prevents division by zero for curves that are predicted exactly.
MIN_LEAVE_ONE_OUT_ERROR = 1e-9


@dataclass(frozen=True, kw_only=True)
class BayesianCurveModel(BayesianTargetModel):
    """A Gaussian process of curves. A predicted state is a weighted sum of the training states.

    Attributes
    ----------
    axes
        The nodes and the link.
    posterior
        The particles of the hyperparameters.
    run_states : ndarray of shape (run_count, node_count + 1)
        The mean state of the replicates of each run.
    errors
        The distribution of the error of a predicted state.
    """

    axes: CurveAxes
    posterior: Posterior
    run_states: FloatArray
    errors: CurveErrors

    @classmethod
    def fit(cls, observations: Observations, target: Target, seed: int) -> Self:
        space = InputSpace.fit(observations.features, has_nested_groups=observations.has_nested_groups)
        inputs = space.encode(observations.features, observations.group_index)
        run_index = inputs.find_runs()
        axes = CurveAxes.fit(observations, target)
        curves = observations.padded_curves
        shifts = estimate_shifts(curves, axes)
        candidates = [_align_curves(curves, degree * shifts, run_index, axes) for degree in ALIGNMENT_DEGREES]
        # Replicate vessels say nothing of the differences between batches, so the process sees only their means.
        runs = inputs.select_rows(find_first_rows(run_index))
        posterior = Posterior.fit(space, runs, _summarize_responses(candidates), CURVE_PRIOR, seed)

        degree = _choose_alignment_degree(candidates, posterior, curves, run_index, axes)
        aligned = _align_curves(curves, degree * shifts, run_index, axes)
        residuals, variances = _compute_leave_one_out_residuals(posterior, aligned)
        replicate_deviations = (aligned.states - aligned.run_states[run_index]) / np.sqrt(len(run_index))
        return cls(
            target=target,
            domain=Domain.fit(observations),
            group_count=len(np.unique(observations.group_index)),
            space=space,
            inputs=inputs,
            dataset_curve_index=observations.dataset_curve_index,
            axes=axes,
            posterior=posterior,
            run_states=aligned.run_states,
            errors=CurveErrors.fit(
                residuals, variances, replicate_deviations, aligned.states.mean(axis=0), aligned.state_weights, axes
            ),
        )

    @property
    def can_forecast(self) -> bool:
        return True

    @property
    def max_amount(self) -> float:
        return self.axes.plateau if self.target.upper_bound is None else np.inf

    def predict_states(self, inputs: Inputs) -> PredictedStates:
        """Return the mean and the variance of the state of a new curve at each of `inputs`."""
        mean_state = self.run_states.mean(axis=0)
        deviations = self.run_states - mean_state
        gram_matrix = (deviations * self.errors.state_weights**2) @ deviations.T
        means = []
        variances = []
        for rows in self.posterior.split_rows(len(inputs)):
            weights, particle_variances = self.posterior.predict(inputs.select_rows(rows))
            mean_weights = weights.mean(axis=0)
            weights -= mean_weights
            means.append(mean_state + mean_weights @ deviations)
            variances.append(np.mean(particle_variances + np.sum((weights @ gram_matrix) * weights, axis=2), axis=0))
        return PredictedStates(means=np.vstack(means), variances=np.concatenate(variances))

    def predict_rows(self, inputs: Inputs, curve_index: IntArray, time: FloatArray) -> FloatArray:
        predictions = np.zeros(len(time))
        for start in range(0, len(inputs), CURVE_BATCH_SIZE):
            rows = np.flatnonzero((start <= curve_index) & (curve_index < start + CURVE_BATCH_SIZE))
            states = self.predict_states(inputs.select_rows(slice(start, start + CURVE_BATCH_SIZE))).means
            predictions[rows] = evaluate_central_curves(states, curve_index[rows] - start, time[rows], self.axes)
        return predictions

    def predict_inputs(
        self, inputs: Inputs, error_factors: FloatArray | float = 1.0, evidence: Evidence | None = None
    ) -> TargetPredictions:
        means, variances = self.predict_states(inputs)
        states = PredictedStates(means=means, variances=variances * error_factors**2)
        predictions = CurvePredictions(
            axes=self.axes, states=states, error_samples=self.errors.samples, central_states=means
        )
        if evidence is None:
            return predictions
        given_curves = GivenCurves(
            evidence,
            given_states=self.predict_states(evidence.inputs),
            query_inputs=inputs,
            unconditioned=predictions,
            posterior=self.posterior,
            errors=self.errors,
            conditioner=self._conditioner,
        )
        return given_curves.predict()

    @cached_property
    def _conditioner(self) -> CurveConditioner:
        return CurveConditioner(self.axes, self.errors)


class _AlignedCurves(NamedTuple):
    """The `states` of the training curves, their means by run, and the weights of `compute_state_weights`."""

    states: FloatArray
    run_states: FloatArray
    state_weights: FloatArray


def _align_curves(curves: PaddedCurves, shifts: FloatArray, run_index: IntArray, axes: CurveAxes) -> _AlignedCurves:
    states = build_states(curves, shifts, axes)
    membership = np.eye(run_index.max() + 1)[:, run_index]
    aligned_log_times = (axes.to_log_time(curves.time) - shifts[:, None])[curves.is_observed]
    return _AlignedCurves(
        states=states,
        run_states=membership @ states / membership.sum(axis=1, keepdims=True),
        state_weights=compute_state_weights(states, aligned_log_times, axes),
    )


def _summarize_responses(candidates: list[_AlignedCurves]) -> Responses:
    """Return the principal components of the weighted states, to which each of `candidates` contributes equally."""
    run_states = np.hstack([aligned.run_states * aligned.state_weights for aligned in candidates]) / np.sqrt(
        len(candidates)
    )
    left_vectors, singular_values, _ = np.linalg.svd(run_states - run_states.mean(axis=0), full_matrices=False)
    return Responses(
        run_means=(left_vectors * singular_values)[None, :, :COMPONENT_COUNT],
        replicate_squares=np.zeros(1),
        prior_variances=np.array([TYPICAL_CURVE_SD**2]),
        log_priors=np.zeros(1),
        effective_output_count=EFFECTIVE_OUTPUT_COUNT,
    )


def _compute_leave_one_out_residuals(posterior: Posterior, aligned: _AlignedCurves) -> tuple[FloatArray, FloatArray]:
    """Return each run's state minus its prediction from the other runs, and the variance of that difference.

    The hyperparameters are those of all runs. The residuals shape the intervals, and are never reported as scores.
    """
    diagonals = np.diagonal(posterior.precisions, axis1=1, axis2=2)
    mean_state = aligned.run_states.mean(axis=0)
    residuals = np.mean(posterior.precisions / diagonals[..., None], axis=0) @ (aligned.run_states - mean_state)
    return residuals, np.mean(posterior.variances[:, None] / diagonals, axis=0)


def _choose_alignment_degree(
    candidates: list[_AlignedCurves], posterior: Posterior, curves: PaddedCurves, run_index: IntArray, axes: CurveAxes
) -> float:
    """Average `ALIGNMENT_DEGREES` by the Laplace likelihood of the leave-one-out errors of their `candidates`."""
    errors = []
    for aligned in candidates:
        residuals, _ = _compute_leave_one_out_residuals(posterior, aligned)
        predicted = axes.invert_link(
            axes.evaluate_states((aligned.run_states - residuals)[run_index], axes.to_log_time(curves.time))
        )
        errors.append(np.abs(predicted - curves.value)[curves.is_observed].mean() + MIN_LEAVE_ONE_OUT_ERROR)
    weights = ALIGNMENT_PRIOR * (min(errors) / np.array(errors)) ** (EFFECTIVE_OUTPUT_COUNT * len(posterior.runs))
    return float(weights @ ALIGNMENT_DEGREES / weights.sum())
