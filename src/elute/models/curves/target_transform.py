"""The physical bounds of a target, and its variance-stabilizing link function."""

from dataclasses import dataclass

import numpy as np

from elute.core.typing import FloatArray, IntArray
from elute.data.schema import Target

# Heuristic: if a larger fraction of the values exceeds the upper bound, the excess is systematic and not assay noise.
MAX_OUT_OF_BOUNDS_FRACTION = 0.05
# This quantile then replaces the bound. It is below 1 so that a single outlier does not set the bound.
EMPIRICAL_BOUND_QUANTILE = 0.995
# Heuristic: assay noise does not take a curve above this multiple of the bound.
MAX_NOISY_BOUND_FACTOR = 1.05
# Heuristic: this fraction of the curves, within this range of counts, may exceed it through a faulty run.
FAULTY_CURVE_FRACTION = 0.025
FAULTY_CURVE_COUNT_RANGE = (1, 2)
# If more do, the bound is this quantile of the excess values, plus an assay error so that intervals contain new ones.
CLEAR_EXCESS_QUANTILE = 0.9
# Heuristics for a curve without an upper bound: its scale over its largest value, and its plateau over its scale.
UNBOUNDED_CURVE_SCALE_FACTOR = 1.1
UNBOUNDED_PLATEAU_FACTOR = 2
# Heuristic: with this scale relative to the median, typical values lie in the logarithmic range of asinh.
ASINH_SCALE_FRACTION = 0.25
# Nominal assay error as a fraction of the scale. It is the half-step of the link's central difference.
ASSAY_ERROR_FRACTION = 0.02
# Keeps the inverse link finite for the limits of very wide intervals.
MAX_LINK_VALUE = 30


@dataclass(frozen=True, kw_only=True)
class TargetTransform:
    """The bounds of a target, and a link function under which its errors are approximately symmetric.

    With u = value / scale, the link is:

    ==================================  ===============
    Target                              Link
    ==================================  ===============
    With an upper bound                 arcsin(sqrt(u))
    Curve with only a lower bound       sqrt(u)
    Scalar with only a lower bound      asinh(u)
    Unbounded                           u
    ==================================  ===============

    Attributes
    ----------
    lower_bound, upper_bound
        Bounds in the unit of the target, or None.
    scale
        Positive divisor in the unit of the target. It equals `upper_bound` if there is one.
    is_curve
        Whether the target is a function of time.
    """

    lower_bound: float | None
    upper_bound: float | None
    scale: float
    is_curve: bool

    @classmethod
    def fit(cls, target: Target, values: FloatArray, curve_index: IntArray | None = None) -> "TargetTransform":
        """Choose the bounds and the scale of `target` from its training `values`.

        `curve_index` labels the curve of each value. By default, each value counts as a separate curve.
        """
        upper_bound = _choose_upper_bound(
            target, values, np.arange(len(values)) if curve_index is None else curve_index
        )
        if upper_bound is not None:
            scale = upper_bound
        elif target.is_curve:
            scale = UNBOUNDED_CURVE_SCALE_FACTOR * float(values.max())
        elif target.lower_bound is None:
            scale = float(values.std())
        else:
            scale = ASINH_SCALE_FRACTION * float(np.median(values))
        return cls(
            lower_bound=target.lower_bound,
            upper_bound=upper_bound,
            scale=scale if scale > 0 else 1.0,
            is_curve=target.is_curve,
        )

    @property
    def plateau(self) -> float:
        """The asymptote of an extrapolated curve, in the unit of the target."""
        return UNBOUNDED_PLATEAU_FACTOR * self.scale if self.upper_bound is None else self.upper_bound

    def clip_to_bounds(self, values: FloatArray) -> FloatArray:
        """Clip `values` to the bounds that the target has."""
        lower_bound = -np.inf if self.lower_bound is None else self.lower_bound
        upper_bound = np.inf if self.upper_bound is None else self.upper_bound
        return np.clip(values, lower_bound, upper_bound)

    def apply_link(self, values: FloatArray) -> FloatArray:
        """Clip `values` to the bounds, and convert them from the unit of the target to the link scale."""
        scaled_values = self.clip_to_bounds(values) / self.scale
        if self.upper_bound is not None:
            return np.arcsin(np.sqrt(scaled_values))
        if self.lower_bound is None:
            return scaled_values
        return np.sqrt(scaled_values) if self.is_curve else np.arcsinh(scaled_values)

    def invert_link(self, link_values: FloatArray) -> FloatArray:
        """Clip `link_values` to the range of the link, and convert them to the unit of the target."""
        if self.upper_bound is not None:
            return self.scale * np.sin(np.clip(link_values, 0, np.pi / 2)) ** 2
        if self.lower_bound is None:
            return self.scale * link_values
        link_values = np.clip(link_values, 0, MAX_LINK_VALUE)
        return self.scale * (link_values**2 if self.is_curve else np.sinh(link_values))

    def compute_link_sensitivity(self, values: FloatArray) -> FloatArray:
        """Compute the link-scale width of `values` ± a constant assay error. It is largest near a bound."""
        assay_error = ASSAY_ERROR_FRACTION * self.scale
        return self.apply_link(values + assay_error) - self.apply_link(values - assay_error)


def _choose_upper_bound(target: Target, values: FloatArray, curve_index: IntArray) -> float | None:
    """Return the upper bound of `target`, raised if its training `values` exceed it systematically."""
    upper_bound = target.upper_bound
    if upper_bound is None:
        return None
    is_clear_excess = values > MAX_NOISY_BOUND_FACTOR * upper_bound
    max_faulty_count = np.clip(FAULTY_CURVE_FRACTION * len(np.unique(curve_index)), *FAULTY_CURVE_COUNT_RANGE)
    if target.is_curve and len(np.unique(curve_index[is_clear_excess])) > max_faulty_count:
        highest_plateau = np.quantile(values[is_clear_excess], CLEAR_EXCESS_QUANTILE, method="lower")
        return float((1 + ASSAY_ERROR_FRACTION) * highest_plateau)
    if np.mean(values > upper_bound) > MAX_OUT_OF_BOUNDS_FRACTION:
        # Tablets often contain more than the label claim, and intervals capped at 100% would exclude every plateau.
        return float(np.quantile(values, EMPIRICAL_BOUND_QUANTILE))
    return upper_bound
