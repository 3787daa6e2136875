"""The two solutions of the diffusion equation in a sphere."""

import numpy as np
from scipy.integrate import solve_ivp

from elute.mechanistic.diffusion import compute_retention
from elute.mechanistic.diffusion_network import compute_network_retention

SHELL_COUNT = 200


def test_series_matches_finite_volume_solution():
    fourier_numbers = np.array([0.005, 0.04, 0.06, 0.3])
    edge_radii = np.linspace(0, 1, SHELL_COUNT + 1)
    shell_volumes = np.diff(edge_radii**3)

    def compute_derivatives(_, concentrations):
        # The ghost cells give zero flux at the center, and zero concentration at the surface.
        gradients = np.diff(np.r_[concentrations[0], concentrations, -concentrations[-1]]) * SHELL_COUNT
        return np.diff(3 * edge_radii**2 * gradients) / shell_volumes

    solution = solve_ivp(
        compute_derivatives, (0, 0.3), np.ones(SHELL_COUNT), "BDF", fourier_numbers, rtol=1e-7, atol=1e-9
    )
    np.testing.assert_allclose(compute_retention(fourier_numbers), shell_volumes @ solution.y, rtol=2e-3)


def test_network_matches_series():
    fourier_numbers = np.geomspace(1e-7, 1, 200)
    np.testing.assert_allclose(
        compute_network_retention(fourier_numbers), compute_retention(fourier_numbers), rtol=0.01
    )
