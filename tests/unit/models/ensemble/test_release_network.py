"""Hand-derived gradients of the release networks."""

import numpy as np
import pytest

from elute.models.ensemble import release_network
from elute.models.ensemble.release_network import HUBER_THRESHOLD, ReleaseNetworks


def test_gradients_match_finite_differences(monkeypatch):
    monkeypatch.setattr(release_network, "WEIGHT_DECAY", 0.0)
    rng = np.random.default_rng(0)
    parameter_shapes = {
        "hidden_weights": (2, 5, 3),
        "hidden_bias": (2, 5, 1),
        "output_weights": (2, 9, 5),
        "output_bias": (2, 9, 1),
    }
    parameters = {name: rng.normal(0, 0.4, shape) for name, shape in parameter_shapes.items()}
    has_phase = np.array([[1.0, 1, 1], [1, 0, 0]])[..., None]
    networks = ReleaseNetworks(**parameters, has_phase=has_phase, log_time_center=0.0, dropout_network_count=1)
    features = rng.normal(size=(3, 7))
    log_times = rng.normal(size=(4, 7))
    release = rng.random((4, 7))

    def compute_huber_loss():
        activations = networks.compute_activations(features, log_times)
        errors = np.abs((activations.fractions * activations.completion).sum(axis=1) - release)
        return np.where(errors < HUBER_THRESHOLD, errors**2 / (2 * HUBER_THRESHOLD), errors - HUBER_THRESHOLD / 2).sum()

    gradients = networks.compute_gradients(features, log_times, release, np.ones(7))

    for parameter, gradient in zip(parameters.values(), gradients, strict=True):
        step = 1e-7 * rng.normal(size=parameter.shape)
        initial_loss = compute_huber_loss()
        parameter += step
        assert compute_huber_loss() - initial_loss == pytest.approx((gradient * step).sum(), rel=1e-3)
