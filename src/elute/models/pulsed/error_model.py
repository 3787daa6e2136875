"""The error of predictions for a new run under pulses."""

from dataclasses import dataclass

import numpy as np

from elute.core.grouping import compute_group_maxima, find_first_rows
from elute.core.typing import FloatArray, IntArray
from elute.models.uncertainty.conformal import ConformalQuantiles

# Iterations of reweighted least squares; with three coefficients the weights settle in a few.
REWEIGHTING_ITERATIONS = 4
# Fraction of the mean squared residual added to each weight's variance, so that no single point dominates the fit.
VARIANCE_FLOOR_FRACTION = 0.02
# Keep the variance positive on noise-free data.
MIN_NOISE_VARIANCE = 1e-10
MIN_WEIGHT_VARIANCE = 1e-12


@dataclass(frozen=True, kw_only=True)
class PulsedErrorModel:
    """A variance function, with conformal quantiles of the residuals that it scales.

    At a released fraction F with the slope s = dF/d(log dose), the variance is c₀ + c₁·s² + c₂·F²: measurement noise,
    an error in the rate, and an error in the level.

    Attributes
    ----------
    variance_coefficients : ndarray of shape (3,)
        c₀, c₁ and c₂.
    pointwise, simultaneous
        Quantiles of the absolute scaled residual at one time, and of its maximum over a run.
    """

    variance_coefficients: FloatArray
    pointwise: ConformalQuantiles
    simultaneous: ConformalQuantiles

    @classmethod
    def fit(
        cls,
        residuals: FloatArray,
        fractions: FloatArray,
        slopes: FloatArray,
        run_index: IntArray,
        group_index: IntArray,
    ) -> "PulsedErrorModel":
        """Fit to the held-out `residuals` at the predicted `fractions` and `slopes`; all have one entry per point."""
        from scipy.optimize import nnls

        design_matrix = np.column_stack([np.ones(len(residuals)), slopes**2, fractions**2])
        variances = np.ones(len(residuals))
        for _ in range(REWEIGHTING_ITERATIONS):
            coefficients, _ = nnls(design_matrix / variances[:, None], residuals**2 / variances)
            coefficients[0] += MIN_NOISE_VARIANCE
            variances = design_matrix @ coefficients + VARIANCE_FLOOR_FRACTION * np.mean(residuals**2)
            variances += MIN_WEIGHT_VARIANCE
        scores = np.abs(residuals) / np.sqrt(design_matrix @ coefficients)
        run_maxima = compute_group_maxima(run_index, scores)
        return cls(
            variance_coefficients=coefficients,
            pointwise=ConformalQuantiles.fit(scores, group_index),
            simultaneous=ConformalQuantiles.fit(run_maxima, group_index[find_first_rows(run_index)]),
        )

    def predict_sd(self, fractions: FloatArray, slopes: FloatArray) -> FloatArray:
        """Return the standard deviation of a new run's released fraction."""
        noise_variance, rate_variance, level_variance = self.variance_coefficients
        return np.sqrt(noise_variance + rate_variance * slopes**2 + level_variance * fractions**2)
