"""A physics-informed network that solves the diffusion equation in a sphere by collocation.

The concentration at the relative radius r and Fourier number Fo is C = B·exp(g). The boundary factor B satisfies the
initial and surface conditions. The network g has a fixed random hidden layer, and output weights that minimize the
residual of ∂C/∂Fo = ∂²C/∂r² + (2/r)·∂C/∂r at random collocation points.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from elute.core.typing import FloatArray

# Enough for the retention to agree with the series solution within 1%.
HIDDEN_UNIT_COUNT = 70
COLLOCATION_POINT_COUNT = 800
QUADRATURE_NODE_COUNT = 40
# Almost nothing is retained at the upper limit. The lower one prevents division by zero.
MIN_FOURIER_NUMBER = 1e-12
MAX_FOURIER_NUMBER = 1.0
# Collocation points are uniform in the fourth root of Fo from this value, which concentrates them at early times.
MIN_FOURIER_FOURTH_ROOT = 0.05
# Collocation points avoid the surface, and the singularity of 2/r at the center.
RELATIVE_DEPTH_RANGE = (0.01, 0.99)
# At early times the concentration changes only within a few diffusion lengths, sqrt(Fo), of the surface.
COLLOCATION_SHELL_LENGTHS = 6
QUADRATURE_SHELL_LENGTHS = 10
# Finite-difference steps, relative to the diffusion length and to Fo.
RELATIVE_RADIUS_STEP = 1e-3
RELATIVE_FOURIER_STEP = 1e-4
# Random features are nearly collinear, so the output weights need a ridge penalty.
RIDGE_WEIGHT = 1e-4


@dataclass(frozen=True, kw_only=True)
class _HiddenLayer:
    """Fixed `weights` of shape (3, HIDDEN_UNIT_COUNT), and `biases` of shape (HIDDEN_UNIT_COUNT,)."""

    weights: FloatArray
    biases: FloatArray

    def compute_terms(self, radii: FloatArray, fourier_numbers: FloatArray) -> FloatArray:
        """Return B followed by the features of g, along a new last axis, at `radii` and `fourier_numbers`."""
        from scipy.special import erf

        diffusion_lengths = np.sqrt(fourier_numbers)
        boundary_factors = erf((1 - radii**2) / (4 * diffusion_lengths))
        inputs = 2 * np.stack([radii**2, diffusion_lengths, boundary_factors], axis=-1) - 1
        activations = np.tanh(inputs @ self.weights + self.biases)
        # Every feature vanishes at Fo = 0, which preserves the initial condition.
        return np.concatenate(
            [boundary_factors[..., None], diffusion_lengths[..., None] * activations, fourier_numbers[..., None]],
            axis=-1,
        )


@dataclass(frozen=True, kw_only=True)
class _ConcentrationNetwork:
    """A `hidden_layer` with its fitted `output_weights`, of shape (HIDDEN_UNIT_COUNT + 1,)."""

    hidden_layer: _HiddenLayer
    output_weights: FloatArray

    def compute_concentrations(self, radii: FloatArray, fourier_numbers: FloatArray) -> FloatArray:
        """Return C as a fraction of its initial value at `radii` and `fourier_numbers`, which are broadcast."""
        terms = self.hidden_layer.compute_terms(*np.broadcast_arrays(radii, fourier_numbers))
        return terms[..., 0] * np.exp(terms[..., 1:] @ self.output_weights)


def compute_network_retention(fourier_numbers: FloatArray) -> FloatArray:
    """Compute the fraction retained at each of `fourier_numbers`, as the volume average of the network's C.

    The result is constant above `MAX_FOURIER_NUMBER`.
    """
    nodes, quadrature_weights = np.polynomial.legendre.leggauss(QUADRATURE_NODE_COUNT)
    fourier_numbers = np.clip(fourier_numbers, MIN_FOURIER_NUMBER, MAX_FOURIER_NUMBER)[..., None]
    shell_depths = np.minimum(QUADRATURE_SHELL_LENGTHS * np.sqrt(fourier_numbers), 1)
    radii = 1 - shell_depths * (nodes + 1) / 2
    depleted_fractions = 1 - _fit_network().compute_concentrations(radii, fourier_numbers)
    # The volume element is 3r²·dr, and dr is half the shell's depth per unit of the nodes.
    return 1 - (1.5 * shell_depths * radii**2 * depleted_fractions) @ quadrature_weights


@cache
def _fit_network() -> _ConcentrationNetwork:
    """Draw the hidden layer and the collocation points from a fixed seed, and fit the output weights."""
    rng = np.random.default_rng(0)
    hidden_layer = _HiddenLayer(
        weights=rng.normal(0, 1, (3, HIDDEN_UNIT_COUNT)), biases=rng.normal(0, 1, HIDDEN_UNIT_COUNT)
    )
    diffusion_lengths = rng.uniform(MIN_FOURIER_FOURTH_ROOT, MAX_FOURIER_NUMBER**0.25, COLLOCATION_POINT_COUNT) ** 2
    # Every second point lies in the shell near the surface.
    shell_depths = np.minimum(COLLOCATION_SHELL_LENGTHS * diffusion_lengths, 1)
    max_depths = np.where(np.arange(COLLOCATION_POINT_COUNT) % 2, shell_depths, 1)
    radii = 1 - rng.uniform(*RELATIVE_DEPTH_RANGE, COLLOCATION_POINT_COUNT) * max_depths
    output_weights = _fit_output_weights(hidden_layer, radii, diffusion_lengths)
    return _ConcentrationNetwork(hidden_layer=hidden_layer, output_weights=output_weights)


def _fit_output_weights(hidden_layer: _HiddenLayer, radii: FloatArray, diffusion_lengths: FloatArray) -> FloatArray:
    """Minimize the equation's residual at the collocation points `radii` and Fo = `diffusion_lengths`².

    With L = ∂/∂Fo − ∇², the residual divided by exp(g) is L(B) + B·L(g) − 2·∂B/∂r·∂g/∂r − B·(∂g/∂r)², which is
    quadratic in the output weights.
    """
    from scipy.optimize import least_squares

    fourier_numbers = diffusion_lengths**2
    radius_steps = RELATIVE_RADIUS_STEP * diffusion_lengths
    fourier_steps = RELATIVE_FOURIER_STEP * fourier_numbers
    terms = hidden_layer.compute_terms(radii, fourier_numbers)
    outer_terms = hidden_layer.compute_terms(radii + radius_steps, fourier_numbers)
    inner_terms = hidden_layer.compute_terms(radii - radius_steps, fourier_numbers)
    later_terms = hidden_layer.compute_terms(radii, fourier_numbers + fourier_steps)
    earlier_terms = hidden_layer.compute_terms(radii, fourier_numbers - fourier_steps)
    radial_derivatives = (outer_terms - inner_terms) / (2 * radius_steps[:, None])
    second_derivatives = (outer_terms - 2 * terms + inner_terms) / radius_steps[:, None] ** 2
    time_derivatives = (later_terms - earlier_terms) / (2 * fourier_steps[:, None])
    operator_values = time_derivatives - second_derivatives - 2 * radial_derivatives / radii[:, None]

    boundary_factors = terms[:, :1]
    boundary_derivatives = radial_derivatives[:, :1]
    feature_derivatives = radial_derivatives[:, 1:]
    # The weights offset the growth of the derivatives at early times and near the center.
    point_weights = (diffusion_lengths * radii)[:, None]
    constant_terms = point_weights[:, 0] * operator_values[:, 0]
    linear_terms = point_weights * (
        boundary_factors * operator_values[:, 1:] - 2 * boundary_derivatives * feature_derivatives
    )

    def compute_residuals(output_weights: FloatArray) -> FloatArray:
        quadratic_terms = (point_weights * boundary_factors)[:, 0] * (feature_derivatives @ output_weights) ** 2
        return np.r_[constant_terms + linear_terms @ output_weights - quadratic_terms, RIDGE_WEIGHT * output_weights]

    def compute_jacobian(output_weights: FloatArray) -> FloatArray:
        network_derivatives = (feature_derivatives @ output_weights)[:, None]
        quadratic_jacobian = 2 * point_weights * boundary_factors * network_derivatives * feature_derivatives
        return np.vstack([linear_terms - quadratic_jacobian, RIDGE_WEIGHT * np.eye(len(output_weights))])

    return least_squares(compute_residuals, np.zeros(HIDDEN_UNIT_COUNT + 1), compute_jacobian, method="lm").x
