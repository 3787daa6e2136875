"""Small neural networks that map features to the parameters of a release curve.

Each network outputs up to three log-logistic phases, F(t) = Σ fractionₖ · σ(steepnessₖ · (log t − midpointₖ)). A
feature can therefore accelerate or delay a whole curve, which trees can only approximate in steps.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from elute.core.typing import BoolArray, FloatArray
from elute.models.ensemble.member_interface import KnotPredictions, MemberTrainingData
from elute.models.ensemble.member_predictions import OutputGrid
from elute.preprocessing.features import Features

# The number of phases of each network. Dropout stops a network from identifying a study by any one feature. The
# networks without it are the best member on a clean designed study.
DROPOUT_PHASE_COUNTS = (1, 1, 1, 2, 2, 3, 3, 3)
NO_DROPOUT_PHASE_COUNTS = (1, 2, 3)
DROPOUT_PROBABILITY = 0.15

# Saved networks depend on these five values.
MAX_PHASE_COUNT = 3
UNRELEASED_ODDS = 0.2  # The odds of drug that is never released, against each untrained phase.
MIDPOINT_GAIN = 2
LOG_STEEPNESS_GAIN = 0.5
MAX_OUTPUT = 30  # Keeps the exponential of an output finite in single precision.

# Heuristics: a network and a schedule small enough for the dozens of fits of a nested cross-validation.
HIDDEN_UNIT_COUNT = 32
MIN_STEP_COUNT = 150
MAX_STEP_MULTIPLIER = 4
CURVES_PER_STEP = 160
POINTS_PER_CURVE = 6
LEARNING_RATE = 0.03
WEIGHT_DECAY = 1e-4
# Heuristics: the untrained phases are distinct, and hardly depend on the features.
INITIAL_PHASE_SPACING = 1.5
INITIAL_HIDDEN_BIAS_SD = 0.5
INITIAL_OUTPUT_WEIGHT_SD = 0.05
# Errors above this fraction of the dose count linearly, which limits the influence of atypical studies.
HUBER_THRESHOLD = 0.05
# Adam (Kingma and Ba 2015): 1 - β₁, 1 - β₂ and ε.
FIRST_MOMENT_RATE = 0.1
SECOND_MOMENT_RATE = 0.01
ADAM_EPSILON = 1e-8


class PhaseActivations(NamedTuple):
    """The results of a forward pass. All but `hidden` have the axes (network, phase, time, curve)."""

    hidden: FloatArray
    fractions: FloatArray
    steepness: FloatArray
    log_time_offsets: FloatArray
    completion: FloatArray


@dataclass(frozen=True, kw_only=True)
class ReleaseNetworks:
    """An `EnsembleMember` with two predictions: the means of the networks trained with dropout and without it.

    Attributes
    ----------
    hidden_weights, hidden_bias
        Shapes (network_count, hidden_unit_count, feature_count) and (network_count, hidden_unit_count, 1).
    output_weights, output_bias
        Shapes (network_count, 9, hidden_unit_count) and (network_count, 9, 1). The outputs are the midpoints, the log
        steepnesses and the log odds of the three phases.
    has_phase
        1 where a network uses a phase, and otherwise 0. Shape (network_count, 3, 1).
    log_time_center
        The mean log time of the training observations.
    dropout_network_count
        Number of networks, from the first, that were trained with dropout.
    loss_networks
        If curves fall, networks that model the distance below the running maximum, which the others then model.
    """

    hidden_weights: FloatArray
    hidden_bias: FloatArray
    output_weights: FloatArray
    output_bias: FloatArray
    has_phase: FloatArray
    log_time_center: float
    dropout_network_count: int
    loss_networks: "ReleaseNetworks | None" = None

    def __post_init__(self) -> None:
        if not 0 < self.dropout_network_count < len(self.has_phase):
            raise ValueError(f"'dropout_network_count' is {self.dropout_network_count} of {len(self.has_phase)}")

    @classmethod
    def fit(cls, data: MemberTrainingData) -> "ReleaseNetworks":
        """Fit the curves in `data`. A network cannot decrease, so falling curves are the difference of two sets."""
        values = data.observations.padded_curves.value
        if data.grid.is_monotonic:
            return cls._train_networks(data, values)
        running_maxima = np.maximum.accumulate(values, axis=1)
        loss_networks = cls._train_networks(data, running_maxima - values)
        return replace(cls._train_networks(data, running_maxima), loss_networks=loss_networks)

    @classmethod
    def _train_networks(cls, data: MemberTrainingData, values: FloatArray) -> "ReleaseNetworks":
        """Train all networks together with Adam on `values`, which replace those of the padded curves in `data`."""
        rng = np.random.default_rng(data.seed)
        curves = data.observations.padded_curves
        curve_count, feature_count = data.encoded_features.shape
        log_time_center = float(np.log(curves.time[curves.is_observed]).mean())
        # The first column of the padded curves is the origin.
        log_times = (np.log(curves.time[:, 1:]) - log_time_center).astype(np.float32)
        release = (values[:, 1:] / data.grid.transform.scale).astype(np.float32)
        inputs = data.encoded_features.T.astype(np.float32)
        curve_index, _, _, point_weights = data.observations.training_points
        curve_weights = np.bincount(curve_index, point_weights).astype(np.float32)

        networks = cls._initialize(feature_count, log_time_center, rng)
        network_count = len(networks.has_phase)
        dropout_probabilities = np.zeros((network_count, feature_count, 1), np.float32)
        dropout_probabilities[: networks.dropout_network_count, ~_find_undroppable_features(data)] = DROPOUT_PROBABILITY
        step_count = int(MIN_STEP_COUNT * np.clip(curve_count / CURVES_PER_STEP / 2, 1, MAX_STEP_MULTIPLIER))
        optimizer = _AdamOptimizer(networks.parameters, step_count)
        for _ in range(step_count):
            batch = rng.permutation(curve_count)[:CURVES_PER_STEP]
            # Stratified sampling of each curve's points gives a gradient with less variance than free sampling.
            quantiles = (np.arange(POINTS_PER_CURVE)[:, None] + rng.random(len(batch))) / POINTS_PER_CURVE
            points = (quantiles * curves.point_count[batch]).astype(int)
            is_kept = rng.random((network_count, feature_count, len(batch)), np.float32) >= dropout_probabilities
            batch_weights = curve_weights[batch] / (curve_weights[batch].sum() * POINTS_PER_CURVE)
            gradients = networks.compute_gradients(
                inputs[:, batch] * is_kept, log_times[batch, points], release[batch, points], batch_weights
            )
            optimizer.apply_gradients(gradients)
        # Prediction drops nothing, so each weight is scaled to its expected contribution during training.
        networks.hidden_weights[:] *= (1 - dropout_probabilities).transpose(0, 2, 1)
        return networks

    @classmethod
    def _initialize(cls, feature_count: int, log_time_center: float, rng: np.random.Generator) -> "ReleaseNetworks":
        """Return untrained networks for `feature_count` features."""
        phase_counts = np.array(DROPOUT_PHASE_COUNTS + NO_DROPOUT_PHASE_COUNTS)[:, None]
        network_count = len(phase_counts)
        output_count = 3 * MAX_PHASE_COUNT

        def draw_weights(standard_deviation: float, *shape: int) -> FloatArray:
            return standard_deviation * rng.standard_normal((network_count, *shape), np.float32)

        phase_indices = np.arange(MAX_PHASE_COUNT)
        output_bias = np.zeros((network_count, output_count, 1), np.float32)
        output_bias[:, :MAX_PHASE_COUNT, 0] = INITIAL_PHASE_SPACING * (phase_indices - (phase_counts - 1) / 2)
        return cls(
            hidden_weights=draw_weights(feature_count**-0.5, HIDDEN_UNIT_COUNT, feature_count),
            hidden_bias=draw_weights(INITIAL_HIDDEN_BIAS_SD, HIDDEN_UNIT_COUNT, 1),
            output_weights=draw_weights(INITIAL_OUTPUT_WEIGHT_SD, output_count, HIDDEN_UNIT_COUNT),
            output_bias=output_bias,
            has_phase=(phase_indices < phase_counts).astype(np.float32)[..., None],
            log_time_center=log_time_center,
            dropout_network_count=len(DROPOUT_PHASE_COUNTS),
        )

    @property
    def parameters(self) -> list[FloatArray]:
        """The trainable arrays, in the order of `compute_gradients`."""
        return [self.hidden_weights, self.hidden_bias, self.output_weights, self.output_bias]

    def predict_knots(
        self, features: Features, encoded_features: FloatArray, grid: OutputGrid
    ) -> list[KnotPredictions]:
        """Predict at the knots of `grid` for each row of `encoded_features`: with dropout, then without."""
        release = self._predict_release(encoded_features, grid)
        if self.loss_networks is not None:
            release -= self.loss_networks._predict_release(encoded_features, grid)
        return [KnotPredictions(values=part.mean(axis=0)) for part in np.split(release, [self.dropout_network_count])]

    def _predict_release(self, encoded_features: FloatArray, grid: OutputGrid) -> FloatArray:
        """Predict in the unit of the target, with the shape (network_count, curve_count, knot_count)."""
        assert grid.time_grid is not None
        times = grid.time_grid.from_log_time(grid.time_grid.knots)
        log_times = (np.log(times) - self.log_time_center).astype(np.float32)[:, None]
        activations = self.compute_activations(encoded_features.T.astype(np.float32), log_times)
        release_fractions = (activations.fractions * activations.completion).sum(axis=1).transpose(0, 2, 1)
        return grid.transform.scale * release_fractions.astype(float)

    def compute_activations(self, inputs: FloatArray, log_times: FloatArray) -> PhaseActivations:
        """Run the forward pass on `inputs` (…, feature, curve) at the centered `log_times` (time, curve)."""
        hidden = np.maximum(self.hidden_weights @ inputs + self.hidden_bias, 0)
        outputs = np.clip(self.output_weights @ hidden + self.output_bias, -MAX_OUTPUT, MAX_OUTPUT)[:, :, None]
        log_time_offsets = log_times - MIDPOINT_GAIN * outputs[:, :MAX_PHASE_COUNT]
        steepness = np.exp(LOG_STEEPNESS_GAIN * outputs[:, MAX_PHASE_COUNT : 2 * MAX_PHASE_COUNT])
        odds = np.exp(outputs[:, 2 * MAX_PHASE_COUNT :]) * self.has_phase[..., None]
        return PhaseActivations(
            hidden=hidden,
            fractions=odds / (odds.sum(axis=1, keepdims=True) + UNRELEASED_ODDS),
            steepness=steepness,
            log_time_offsets=log_time_offsets,
            # The logistic function, in a form that cannot overflow.
            completion=0.5 + 0.5 * np.tanh(0.5 * steepness * log_time_offsets),
        )

    def compute_gradients(
        self, inputs: FloatArray, log_times: FloatArray, release: FloatArray, weights: FloatArray
    ) -> list[FloatArray]:
        """Compute the gradient of the Huber loss plus weight decay, for each of `parameters`.

        `release` is observed at `log_times`, both with shape (time, curve), and `weights` has one value for each curve.
        """
        hidden, fractions, steepness, log_time_offsets, completion = self.compute_activations(inputs, log_times)
        predicted = (fractions * completion).sum(axis=1, keepdims=True)
        prediction_gradient = np.clip((predicted - release) / HUBER_THRESHOLD, -1, 1) * weights
        logistic_gradient = prediction_gradient * completion * (1 - completion)
        phase_slopes = (fractions * steepness)[:, :, 0]
        midpoint_gradient = -MIDPOINT_GAIN * phase_slopes * logistic_gradient.sum(axis=2)
        steepness_gradient = LOG_STEEPNESS_GAIN * phase_slopes * (logistic_gradient * log_time_offsets).sum(axis=2)
        odds_gradient = fractions[:, :, 0] * (prediction_gradient * (completion - predicted)).sum(axis=2)
        output_gradient = np.concatenate([midpoint_gradient, steepness_gradient, odds_gradient], axis=1)
        hidden_gradient = self.output_weights.transpose(0, 2, 1) @ output_gradient * (hidden > 0)
        return [
            hidden_gradient @ inputs.swapaxes(-1, -2) + WEIGHT_DECAY * self.hidden_weights,
            hidden_gradient.sum(axis=2, keepdims=True),
            output_gradient @ hidden.transpose(0, 2, 1) + WEIGHT_DECAY * self.output_weights,
            output_gradient.sum(axis=2, keepdims=True),
        ]


class _AdamOptimizer:
    """Updates `parameters` in place, with a learning rate that decays linearly over `step_count` steps."""

    def __init__(self, parameters: list[FloatArray], step_count: int) -> None:
        self._parameters = parameters
        self._step_count = step_count
        self._step = 0
        self._first_moments = [np.zeros_like(parameter) for parameter in parameters]
        self._second_moments = [np.zeros_like(parameter) for parameter in parameters]

    def apply_gradients(self, gradients: list[FloatArray]) -> None:
        """Take one step against `gradients`, which has an array for each parameter array."""
        decayed_rate = LEARNING_RATE * (1 - self._step / self._step_count)
        self._step += 1
        first_moment_correction = 1 - (1 - FIRST_MOMENT_RATE) ** self._step
        second_moment_correction = 1 - (1 - SECOND_MOMENT_RATE) ** self._step
        step_size = decayed_rate * second_moment_correction**0.5 / first_moment_correction
        states = zip(self._parameters, gradients, self._first_moments, self._second_moments, strict=True)
        for parameter, gradient, first_moment, second_moment in states:
            first_moment += FIRST_MOMENT_RATE * (gradient - first_moment)
            second_moment += SECOND_MOMENT_RATE * (gradient * gradient - second_moment)
            parameter -= step_size * first_moment / (np.sqrt(second_moment) + ADAM_EPSILON)


def _find_undroppable_features(data: MemberTrainingData) -> BoolArray:
    """Return a mask of the encoded features in `data` that dropout leaves alone: the test conditions.

    Columns without a source column are spectral scores, which may be dropped, or else a placeholder, which may not.
    """
    features = data.observations.features
    source_columns = data.encoder.get_source_columns(features)
    padding = (0, data.encoded_features.shape[1] - len(source_columns))
    return np.pad(features.is_condition[source_columns], padding, constant_values=data.encoder.projection is None)
