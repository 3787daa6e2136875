"""The effect of given curves on a query: they continue themselves, and inform the other curves of their group."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from elute.core.typing import FloatArray
from elute.models.bayesian.curve_conditioning import ConditionedErrors, CurveConditioner
from elute.models.bayesian.curve_errors import CurveErrors
from elute.models.bayesian.curve_predictions import CurvePredictions
from elute.models.bayesian.inputs import Inputs
from elute.models.bayesian.partitioned_predictions import PartitionedPredictions
from elute.models.bayesian.posterior import Posterior
from elute.models.bayesian.registration import PredictedStates
from elute.models.bayesian.target_model import Evidence
from elute.models.distribution import CurvePoints

# Heuristics: where a given curve deviates by more than the model expects, the excess is a property of its batch. It has
# these correlations within a group, and between the test conditions of one formulation.
GROUP_EXCESS_CORRELATION = 0.5
FORMULATION_EXCESS_CORRELATION = 0.97
# The samples of this many curves are kept, at 0.3 MB each.
CACHED_CURVE_COUNT = 256
# A curve of the query draws on this many given curves of its group, those that are most correlated with it.
MAX_INFORMING_CURVE_COUNT = 12


class GivenCurves:
    """Posterior samples of the states of a query, given `evidence`.

    `given_states` and `unconditioned` are the predictions from the descriptors alone, at the inputs of `evidence` and
    at `query_inputs`. The other arguments are parts of the model.
    """

    def __init__(
        self,
        evidence: Evidence,
        *,
        given_states: PredictedStates,
        query_inputs: Inputs,
        unconditioned: CurvePredictions,
        posterior: Posterior,
        errors: CurveErrors,
        conditioner: CurveConditioner,
    ) -> None:
        self._evidence = evidence
        self._given_states = given_states
        self._query_inputs = query_inputs
        self._unconditioned = unconditioned
        self._posterior = posterior
        self._errors = errors
        self._conditioner = conditioner
        self._get_given_errors = lru_cache(CACHED_CURVE_COUNT)(self._condition_given_curve)

    def predict(self) -> PartitionedPredictions:
        """Return the predictions of the query. Curves without given data in their group keep `unconditioned`."""
        is_conditioned = np.isin(self._query_inputs.group_index, self._evidence.inputs.group_index)
        means, variances = (values[~is_conditioned] for values in self._unconditioned.states)
        others = replace(self._unconditioned, states=PredictedStates(means, variances), central_states=means)
        # Part 0 holds those curves, and part i + 1 the conditioned curve i.
        return PartitionedPredictions(
            np.where(is_conditioned, np.arange(len(is_conditioned)) + 1, 0),
            lambda part: self._predict_curve(part - 1) if part else others,
            violations={},
        )

    def _get_points(self, given_index: int) -> CurvePoints:
        curves = self._evidence.observations.padded_curves
        is_observed = curves.is_observed[given_index]
        return CurvePoints(time=curves.time[given_index, is_observed], value=curves.value[given_index, is_observed])

    def _condition_given_curve(self, given_index: int) -> ConditionedErrors:
        return self._conditioner.condition(
            self._given_states.means[given_index],
            self._given_states.variances[given_index],
            *self._get_points(given_index),
            np.random.default_rng(0),
        )

    def _predict_curve(self, curve_index: int) -> CurvePredictions:
        """Return the predictions of the query's conditioned curve `curve_index`."""
        own_curve = int(self._evidence.own_curve_index[curve_index])
        axes = self._unconditioned.axes
        points = None
        is_contradicted = False
        if own_curve >= 0:
            errors, axes, is_contradicted = self._get_given_errors(own_curve)
            states = self._given_states.means[own_curve] + errors
            points = self._get_points(own_curve)
        else:
            states = self._unconditioned.states.means[curve_index] + self._regress_on_group(curve_index)
        median_shape = np.median(axes.evaluate_states(states, axes.nodes), axis=0)
        return CurvePredictions(
            axes=axes,
            states=PredictedStates(means=np.zeros_like(states[:1]), variances=np.ones(1)),
            error_samples=self._errors.sort_by_mean_release(states),
            central_states=np.r_[median_shape, 0][None],
            points=points,
            is_contradicted=is_contradicted,
        )

    def _regress_on_group(self, curve_index: int) -> FloatArray:
        """Return samples of the error of the query's curve `curve_index`, given the errors of its group's curves."""
        posterior = self._posterior
        given_inputs = self._evidence.inputs
        query = self._query_inputs.select_rows(np.array([curve_index]))
        members = np.flatnonzero(given_inputs.group_index == query.group_index)
        covariances = posterior.predict_covariances(query, given_inputs.select_rows(members))[0]
        members = members[np.argsort(-covariances, kind="stable")[:MAX_INFORMING_CURVE_COUNT]]
        # Each member's samples are rotated differently, which makes the members independent.
        member_errors = np.array(
            [
                np.roll(self._get_given_errors(member).samples, offset, axis=0)
                for offset, member in enumerate(members.tolist())
            ]
        )

        inputs = query.append(given_inputs.select_rows(members))
        variances = np.r_[self._unconditioned.states.variances[curve_index], self._given_states.variances[members]]
        mean_squares = np.sum((member_errors.mean(axis=1) * self._errors.state_weights) ** 2, axis=1)
        excess_variance = max(float(np.mean(mean_squares - variances[1:])), 0.0)
        _, is_same_formulation, _ = posterior.space.compute_crossed_terms(inputs, inputs).identities
        excess_correlations = np.where(is_same_formulation, FORMULATION_EXCESS_CORRELATION, GROUP_EXCESS_CORRELATION)
        covariance = posterior.predict_covariances(inputs, inputs)
        covariance += excess_variance * excess_correlations.reshape(covariance.shape)
        np.fill_diagonal(covariance, variances + excess_variance)
        coefficients = np.linalg.solve(covariance[1:, 1:], covariance[0, 1:])
        residual_sd = np.sqrt(max(covariance[0, 0] - coefficients @ covariance[0, 1:], 0))
        return np.tensordot(coefficients, member_errors, 1) + residual_sd * self._errors.samples
