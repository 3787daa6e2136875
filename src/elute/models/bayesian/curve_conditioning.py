"""The posterior of a state, given points of its curve.

For a fixed shift, the points are a linear function of the shape, so the shape's posterior is Gaussian. The posterior
is therefore a mixture over a grid of shifts, and over `SCENARIOS` for how far the batch departs from its recipe.
"""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from elute.core.arrays import select_evenly_spaced_indices
from elute.core.typing import FloatArray, IntArray
from elute.models.bayesian.curve_errors import (
    ERROR_SAMPLE_COUNT,
    CurveErrors,
    build_smooth_factor,
    draw_symmetric_samples,
)
from elute.models.bayesian.registration import CurveAxes, NodePositions
from elute.models.bayesian.sampler import resample_systematically
from elute.models.curves.target_transform import MAX_NOISY_BOUND_FACTOR


class Scenario(NamedTuple):
    """With `probability`, the predictive variance is multiplied by `variance_factor`, and a batch error is added.

    That error has the SD `shape_sd` in link units, and `shift_sd` in log time.
    """

    probability: float
    variance_factor: float
    shape_sd: float
    shift_sd: float


# Heuristics. The last two are a batch that is clearly faster or slower, and one unlike its recipe (dose dumping).
SCENARIOS = (
    Scenario(probability=0.68, variance_factor=0.9, shape_sd=0.003, shift_sd=0.01),
    Scenario(probability=0.28, variance_factor=3.0, shape_sd=0.015, shift_sd=0.07),
    Scenario(probability=0.03, variance_factor=3.0, shape_sd=0.08, shift_sd=0.5),
    Scenario(probability=0.01, variance_factor=3.0, shape_sd=0.3, shift_sd=1.2),
)
# The error of a batch persists over this much log time, which is most of a test.
BATCH_CORRELATION_LENGTH = 4.0
# Points contradict a prediction if the scenarios from this index on have together more than this probability.
FIRST_ATYPICAL_SCENARIO = 2
CONTRADICTION_PROBABILITY = 0.9
# The training curves then say little about the rest. Its rise gets this relative SD, so that a 90% interval includes
# a curve that stalls.
CONTRADICTED_RISE_SD = 0.8
# Heuristics: given points fall if they end this fraction of the plateau below their peak. The fall then goes on with
# the given probability, and decays over this many nodes. Otherwise it was an error, and the curve keeps its peak.
MIN_FALL_FRACTION = 0.08
CONTINUED_FALL_PROBABILITY = 0.8
FALL_NODE_COUNT = 10
# The grid of shifts, in prior standard deviations.
SHIFT_SCORES = np.linspace(-3.5, 3.5, 43)
# Heuristic: the SD of a given point in link units, from the assay and from the roughness of real curves.
POINT_SD = 0.018
# More points than this are thinned, since their errors are correlated.
MAX_GIVEN_POINT_COUNT = 10


class ConditionedErrors(NamedTuple):
    """Posterior `samples` of a state's error on `axes`, in random order, and whether the points contradict it."""

    samples: FloatArray
    axes: CurveAxes
    is_contradicted: bool


class CurveConditioner:
    """Conditions states on the nodes of `axes`, whose errors follow `errors`."""

    def __init__(self, axes: CurveAxes, errors: CurveErrors) -> None:
        self._axes = axes
        self._errors = errors

    def condition(
        self, state: FloatArray, variance: float, times: FloatArray, values: FloatArray, rng: np.random.Generator
    ) -> ConditionedErrors:
        """Return the error of `state`, which has the prior `variance`, given `values` of its curve at `times`."""
        axes = self._adapt_axes(values)
        # Of the points before the first node, only the last is used, and is continued as the square root of time.
        onset_factors = axes.compute_onset_factors(times)
        points = np.flatnonzero((onset_factors == 1) | (times == times[-1]))
        points = points[select_evenly_spaced_indices(len(points), MAX_GIVEN_POINT_COUNT)]
        link_values = axes.apply_link(values[points] / np.sqrt(onset_factors[points]))
        probabilities, variance_factors, shape_sds, shift_sds = np.array(SCENARIOS).T
        batch_sds = np.column_stack([np.outer(shape_sds, np.ones(axes.node_count)), shift_sds])
        covariances = (variance * variance_factors)[:, None, None] * self._errors.covariance
        covariances += batch_sds[:, :, None] * self._batch_covariance * batch_sds[:, None, :]
        # The regression of the error on its shift, and the covariance that remains. The first axis is the scenario.
        slopes = covariances[:, -1] / covariances[:, -1, -1:]
        shift_errors = np.sqrt(covariances[:, -1, -1:]) * SHIFT_SCORES
        covariances -= slopes[:, :, None] * covariances[:, None, -1]

        # The leading axes of these arrays are the scenario, the shift and the point.
        nodes = axes.locate_nodes(axes.to_log_time(times[points]) - state[-1] - shift_errors[..., None])
        left_index, right_weight = nodes
        scenario_index = np.arange(len(SCENARIOS))[:, None, None]
        residuals = link_values - nodes.interpolate(
            lambda index: state[index] + slopes[scenario_index, index] * shift_errors[..., None]
        )
        cross_covariances = NodePositions(left_index, right_weight[..., None]).interpolate(
            lambda index: covariances[scenario_index, index]
        )
        point_covariances = POINT_SD**2 * np.eye(len(points)) + NodePositions(
            left_index[:, :, None], right_weight[:, :, None]
        ).interpolate(lambda index: np.take_along_axis(cross_covariances, index, axis=-1))
        precisions = np.linalg.inv(point_covariances)
        deviances = (
            np.einsum("csi,csij,csj->cs", residuals, precisions, residuals) + np.linalg.slogdet(point_covariances)[1]
        )
        deviances += SHIFT_SCORES**2 - 2 * np.log(probabilities)[:, None]
        weights = np.exp((deviances.min() - deviances) / 2)
        weights /= weights.sum()

        # Matheron's rule turns a prior sample into a posterior sample: first for its shift, and then for the points.
        cells = rng.permutation(resample_systematically(weights.ravel(), ERROR_SAMPLE_COUNT))
        cell = scenarios, _ = np.divmod(cells, len(SHIFT_SCORES))
        rows = np.arange(ERROR_SAMPLE_COUNT)[:, None]
        samples = np.sqrt(variance * variance_factors[scenarios, None]) * self._errors.normal_samples
        samples += batch_sds[scenarios] * self._batch_samples
        samples -= slopes[scenarios] * samples[:, -1:]
        sampled_points = NodePositions(left_index[cell], right_weight[cell]).interpolate(
            lambda index: samples[rows, index]
        )
        innovations = residuals[cell] - sampled_points - POINT_SD * rng.standard_normal(sampled_points.shape)
        samples += (innovations[:, None, :] @ precisions[cell] @ cross_covariances[cell])[:, 0]
        samples += slopes[scenarios] * shift_errors[cell][:, None]

        shapes = state[:-1] + samples[:, :-1]
        last_nodes = left_index[cell][:, -1:]
        is_contradicted = bool(weights[FIRST_ATYPICAL_SCENARIO:].sum() > CONTRADICTION_PROBABILITY)
        if is_contradicted:
            shapes = _scale_later_release(shapes, last_nodes + 1, rng)
        if axes.is_monotonic:
            shapes = _make_monotonic(shapes, last_nodes)
        elif self._axes.is_monotonic:
            # No training curve shows how a fall continues.
            is_falling = rng.random(last_nodes.shape) < CONTINUED_FALL_PROBABILITY
            shapes = np.where(
                is_falling, _continue_fall(shapes, last_nodes, rng), np.maximum.accumulate(shapes, axis=1)
            )
        samples[:, :-1] = shapes - state[:-1]
        return ConditionedErrors(
            samples=rng.permutation(samples), axes=axes, is_contradicted=is_contradicted or axes != self._axes
        )

    def _adapt_axes(self, values: FloatArray) -> CurveAxes:
        """Return the axes of a curve with the given `values`, which may fall or exceed the plateau of training."""
        axes = self._axes
        peak = float(values.max())
        if peak - values[-1] > MIN_FALL_FRACTION * axes.plateau:
            axes = replace(axes, is_monotonic=False)
        if peak > MAX_NOISY_BOUND_FACTOR * axes.plateau:
            axes = replace(axes, plateau=MAX_NOISY_BOUND_FACTOR * peak)
        return axes

    @cached_property
    def _batch_factor(self) -> FloatArray:
        return build_smooth_factor(self._axes, np.ones(self._axes.node_count), 1.0, BATCH_CORRELATION_LENGTH)

    @cached_property
    def _batch_covariance(self) -> FloatArray:
        return self._batch_factor.T @ self._batch_factor

    @cached_property
    def _batch_samples(self) -> FloatArray:
        return draw_symmetric_samples(self._batch_factor, np.random.default_rng(2))


def _scale_later_release(shapes: FloatArray, anchor_index: IntArray, rng: np.random.Generator) -> FloatArray:
    """Multiply the rise of each row of `shapes` after its node `anchor_index` by a random factor, which can be 0."""
    rises = shapes - np.take_along_axis(shapes, anchor_index, axis=1)
    factor_deviations = np.maximum(rng.normal(0, CONTRADICTED_RISE_SD, anchor_index.shape), -1)
    return shapes + factor_deviations * rises * (np.arange(shapes.shape[1]) > anchor_index)


def _continue_fall(shapes: FloatArray, anchor_index: IntArray, rng: np.random.Generator) -> FloatArray:
    """Let each row of `shapes` decay after its node `anchor_index`, to a random fraction of its value there."""
    offsets = np.arange(shapes.shape[1]) - anchor_index
    lost_fractions = rng.random(anchor_index.shape) * -np.expm1(-np.maximum(offsets, 0) / FALL_NODE_COUNT)
    return np.where(offsets > 0, np.take_along_axis(shapes, anchor_index, axis=1) * (1 - lost_fractions), shapes)


def _make_monotonic(shapes: FloatArray, anchor_index: IntArray) -> FloatArray:
    """Make each row of `shapes` non-decreasing, outwards from its node `anchor_index`, which is the best known."""
    offsets = np.arange(shapes.shape[1]) - anchor_index
    later = np.maximum.accumulate(np.where(offsets >= 0, shapes, -np.inf), axis=1)
    earlier = np.minimum.accumulate(np.where(offsets <= 0, shapes, np.inf)[:, ::-1], axis=1)[:, ::-1]
    return np.where(offsets >= 0, later, earlier)
