"""A multilayer perceptron with dropout, which scikit-learn's lacks."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from elute.core.typing import FloatArray
from elute.estimators.training_rows import TrainingRows

# Heuristics: full-batch steps with a high learning rate suit tables of a few hundred rows.
EPOCH_COUNT = 150
LEARNING_RATE = 0.01
# Adam's default 1 - β₁, 1 - β₂ and ε (Kingma and Ba 2015).
FIRST_MOMENT_RATE = 0.1
SECOND_MOMENT_RATE = 0.001
ADAM_EPSILON = 1e-8


@dataclass(frozen=True, kw_only=True)
class DropoutNetwork:
    """A fitted network.

    Attributes
    ----------
    layers
        A matrix of shape (input_count + 1, output_count) for each layer. The last row holds the biases.
    activation
        ``"relu"`` or ``"tanh"``.
    """

    layers: Sequence[FloatArray]
    activation: str

    @classmethod
    def fit(
        cls, rows: TrainingRows, seed: int, layers: str, activation: str, alpha: float, dropout: float
    ) -> "DropoutNetwork":
        """Train on `rows` by full-batch Adam.

        `layers` has the widths of the hidden layers, such as ``"32×16"``. `alpha` is the weight of the L2 penalty, and
        `dropout` the probability that a hidden unit is dropped.
        """
        rng = np.random.default_rng(seed)
        features = rows.features.astype(np.float32)
        targets = rows.targets.astype(np.float32)
        widths = [features.shape[1], *map(int, layers.split("×")), 1]
        shapes = [(input_count + 1, output_count) for input_count, output_count in pairwise(widths)]
        initial_weights = [rng.normal(0, height**-0.5, height * width) for height, width in shapes]
        parameters = np.concatenate(initial_weights).astype(np.float32)
        # The layers are views of `parameters`, so updating it in place trains the network.
        views = np.split(parameters, np.cumsum([len(weights) for weights in initial_weights])[:-1])
        matrices = [view.reshape(shape) for view, shape in zip(views, shapes, strict=True)]
        network = cls(layers=matrices, activation=activation)
        first_decay = 1 - FIRST_MOMENT_RATE
        second_decay = 1 - SECOND_MOMENT_RATE
        first_moment = np.zeros_like(parameters)
        second_moment = np.zeros_like(parameters)
        for step in range(1, EPOCH_COUNT + 1):
            gradient = network._compute_gradient(features, targets, dropout, rng) + alpha / len(targets) * parameters
            first_moment = first_decay * first_moment + FIRST_MOMENT_RATE * gradient
            second_moment = second_decay * second_moment + SECOND_MOMENT_RATE * gradient**2
            gradient_scale = np.sqrt(second_moment / (1 - second_decay**step)) + ADAM_EPSILON
            parameters -= LEARNING_RATE * first_moment / (1 - first_decay**step) / gradient_scale
        return network

    def predict(self, features: FloatArray) -> FloatArray:
        """Predict one value for each row of `features`."""
        activations = features
        for layer in self.layers[:-1]:
            activations = self._apply_activation(_apply_layer(activations, layer))
        return _apply_layer(activations, self.layers[-1])[:, 0]

    def _apply_activation(self, values: FloatArray) -> FloatArray:
        return np.tanh(values) if self.activation == "tanh" else np.maximum(values, 0)

    def _compute_gradient(
        self, features: FloatArray, targets: FloatArray, dropout: float, rng: np.random.Generator
    ) -> FloatArray:
        """Compute the flat gradient of half the mean squared error, for one draw of the dropout masks."""
        layer_inputs = [features]
        activation_derivatives = []
        for layer in self.layers[:-1]:
            activations = self._apply_activation(_apply_layer(layer_inputs[-1], layer))
            dropout_factors = (rng.random(activations.shape, np.float32) >= dropout) / np.float32(1 - dropout)
            layer_inputs.append(activations * dropout_factors)
            derivatives = 1 - activations**2 if self.activation == "tanh" else activations > 0
            activation_derivatives.append(dropout_factors * derivatives)
        output_gradient = (_apply_layer(layer_inputs[-1], self.layers[-1]) - targets[:, None]) / len(targets)
        layer_gradients = []
        for layer in reversed(self.layers):
            layer_gradients.append(np.vstack([layer_inputs.pop().T @ output_gradient, output_gradient.sum(axis=0)]))
            if activation_derivatives:
                output_gradient = output_gradient @ layer[:-1].T * activation_derivatives.pop()
        return np.concatenate([gradient.ravel() for gradient in reversed(layer_gradients)])


def _apply_layer(inputs: FloatArray, layer: FloatArray) -> FloatArray:
    return inputs @ layer[:-1] + layer[-1]
