"""Gaussian process regression (Rasmussen and Williams 2006).

scikit-learn's implementation is not used: on a few dozen rows, nine tenths of its time is overhead.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import solve
from scipy.linalg.lapack import dpotrf, dpotri
from scipy.optimize import minimize

from elute.core.typing import FloatArray
from elute.estimators.base import Regressor
from elute.estimators.predictors import KernelPredictor
from elute.estimators.spec import EstimatorSpec
from elute.estimators.training_rows import TrainingRows
from elute.model_selection.search_space import make_geometric_grid
from elute.numerics.distances import compute_squared_distances
from elute.numerics.gaussian_process import GaussianProcessPosterior
from elute.numerics.kernels import compute_squared_exponential_kernel

# A factorization takes time in proportion to the cube of the row count. The optimizer needs dozens, and the fit one.
MAX_OPTIMIZATION_ROW_COUNT = 120
MAX_ROW_COUNT = 1_200
# A length scale for each feature identifies the relevant ones, but overfits and is slow with more features than this.
MAX_ANISOTROPIC_FEATURE_COUNT = 8
# Heuristics for standardized features and targets: the start and the bounds of the optimization.
INITIAL_RELATIVE_LENGTH = 1.5
SIGNAL_VARIANCE_BOUNDS = (0.01, 30)
LENGTH_SCALE_BOUNDS = (0.7, 100)
NOISE_VARIANCE_BOUNDS = (1e-3, 2)


class KernelParameters(NamedTuple):
    """A squared-exponential kernel plus white noise. There is one length scale, or one for each feature."""

    signal_variance: float
    length_scales: FloatArray
    noise_variance: float

    def compute_cross_covariance(self, features: FloatArray, other_features: FloatArray) -> FloatArray:
        """Compute the covariance, without noise, between the rows of `features` and of `other_features`."""
        kernel = compute_squared_exponential_kernel(features / self.length_scales, other_features / self.length_scales)
        return self.signal_variance * kernel

    def compute_training_covariance(self, features: FloatArray) -> FloatArray:
        """Compute the covariance of noisy observations at the rows of `features`."""
        return self.compute_cross_covariance(features, features) + self.noise_variance * np.eye(len(features))


class GPRegressor(Regressor):
    """A zero-mean Gaussian process with a squared-exponential kernel.

    It ignores the size of the sample weights. Dividing each row's noise variance by its group weight raised the
    held-out mean absolute error on 8 of 8 simulated tables, from 6.62 to 7.04.

    Parameters
    ----------
    length
        The length scale over the square root of the feature count. If None, the length scales and both variances
        maximize the marginal likelihood.
    noise
        The noise variance, or its initial value if `length` is None.

    Attributes
    ----------
    kernel_parameters_
        The fitted `KernelParameters`.
    """

    predictor_: KernelPredictor

    def __init__(self, *, length: float | None = None, noise: float = 0.2) -> None:
        self.length = length
        self.noise = noise

    def fit_predictor(self, rows: TrainingRows) -> KernelPredictor:
        """Choose the kernel, and return the posterior mean given at most `MAX_ROW_COUNT` of `rows`."""
        feature_count = rows.features.shape[1]
        length_scale_count = feature_count if feature_count <= MAX_ANISOTROPIC_FEATURE_COUNT else 1
        length_scale = (self.length or INITIAL_RELATIVE_LENGTH) * np.sqrt(feature_count)
        kernel = KernelParameters(
            signal_variance=1.0, length_scales=np.full(length_scale_count, length_scale), noise_variance=self.noise
        )
        if self.length is None:
            kernel = _maximize_marginal_likelihood(rows.subsample_rows(MAX_OPTIMIZATION_ROW_COUNT), kernel)
        self.kernel_parameters_ = kernel
        rows = rows.subsample_rows(MAX_ROW_COUNT)
        covariance = kernel.compute_training_covariance(rows.features)
        return KernelPredictor(
            centers=rows.features,
            dual_coefficients=kernel.signal_variance * solve(covariance, rows.targets, assume_a="pos"),
            length_scales=kernel.length_scales,
            intercept=0.0,
        )

    def predict(self, X: ArrayLike, return_std: bool = False) -> FloatArray | tuple[FloatArray, FloatArray]:  # type: ignore[override]
        """Predict the posterior mean for each row of `X`.

        With `return_std`, also return the standard deviation of a new observation, which includes the noise.
        """
        features = self._validate_query_features(X)
        mean = self.predictor_.predict(features)
        if not return_std:
            return mean
        kernel = self.kernel_parameters_
        training_features = self.predictor_.centers
        posterior = GaussianProcessPosterior(
            kernel.compute_training_covariance(training_features),
            kernel.compute_cross_covariance(training_features, features),
        )
        variance = posterior.compute_variance(kernel.signal_variance + kernel.noise_variance)
        return mean, np.sqrt(np.maximum(variance, kernel.noise_variance))


def _maximize_marginal_likelihood(rows: TrainingRows, initial_kernel: KernelParameters) -> KernelParameters:
    """Return the kernel parameters under which `rows` are most likely, starting from `initial_kernel`."""
    length_scale_count = len(initial_kernel.length_scales)
    if length_scale_count > 1:
        squared_differences = np.array([(column[:, None] - column) ** 2 for column in rows.features.T])
    else:
        squared_differences = compute_squared_distances(rows.features, rows.features)
    initial_values = np.r_[initial_kernel.signal_variance, initial_kernel.length_scales, initial_kernel.noise_variance]
    bounds = [SIGNAL_VARIANCE_BOUNDS, *[LENGTH_SCALE_BOUNDS] * length_scale_count, NOISE_VARIANCE_BOUNDS]
    solution = minimize(
        _compute_negative_log_likelihood,
        np.log(initial_values),
        args=(squared_differences.reshape(length_scale_count, -1), rows.targets),
        jac=True,
        method="L-BFGS-B",
        bounds=np.log(bounds),
    )
    values = np.exp(solution.x)
    return KernelParameters(signal_variance=values[0], length_scales=values[1:-1], noise_variance=values[-1])


def _compute_negative_log_likelihood(
    log_parameters: FloatArray, squared_differences: FloatArray, targets: FloatArray
) -> tuple[float, FloatArray]:
    """Return the negative log marginal likelihood of `targets`, without its constant, and its gradient.

    `log_parameters` is log([signal_variance, *length_scales, noise_variance]), and `squared_differences` has shape
    (length_scale_count, row_count**2). See Rasmussen and Williams (2006), equations 5.8 and 5.9.
    """
    row_count = len(targets)
    signal_variance = np.exp(log_parameters[0])
    noise_variance = np.exp(log_parameters[-1])
    inverse_squared_length_scales = np.exp(-2 * log_parameters[1:-1])
    kernel_values = signal_variance * np.exp(-0.5 * inverse_squared_length_scales @ squared_differences)
    covariance = kernel_values.reshape(row_count, -1) + noise_variance * np.eye(row_count)
    cholesky_factor, _ = dpotrf(covariance, lower=True)
    precision, _ = dpotri(cholesky_factor, lower=True)
    precision += np.tril(precision, -1).T
    dual_coefficients = precision @ targets
    # Twice the gradient with respect to the covariance matrix.
    covariance_gradient = precision - np.outer(dual_coefficients, dual_coefficients)
    log_kernel_gradient = covariance_gradient.ravel() * kernel_values
    gradient = np.concatenate(
        [
            [log_kernel_gradient.sum()],
            inverse_squared_length_scales * (squared_differences @ log_kernel_gradient),
            [noise_variance * covariance_gradient.trace()],
        ]
    )
    return dual_coefficients @ targets / 2 + np.log(cholesky_factor.diagonal()).sum(), gradient / 2


SPEC = EstimatorSpec(
    name="gp",
    title="Gaussian process",
    create_estimator=GPRegressor,
    search_space={"length": make_geometric_grid(0.3, 6, 9), "noise": make_geometric_grid(0.003, 2, 8)},
)
