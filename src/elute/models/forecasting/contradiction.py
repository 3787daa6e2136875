"""Detection of given points that contradict the prior, and the predictions that follow from them.

Weights and intervals are fitted to held-out curves, which agree with their priors. They do not hold for a failed batch.
"""

from dataclasses import replace

import numpy as np

from elute.core.typing import FloatArray
from elute.models.observations import PaddedCurves
from elute.models.uncertainty.calibration import MIN_DIVISOR, CalibratedCurves
from elute.numerics.interpolation import resample_curves

# Given points contradict the prior if they leave its simultaneous band at this level, as 1 in 50 whole curves does.
CONTRADICTION_LEVEL = 0.98
# Between these discrepancies the prior loses its weight gradually, so that no reading makes a prediction jump.
DISCREPANCY_RANGE = (0.5, 1.0)
# Heuristic: the cause of a contradiction is unknown, so the interval's half-width grows by this fraction of the
# distance from the prior.
DISTANCE_WIDENING_FRACTION = 0.5


def compute_discrepancies(prior: CalibratedCurves, given: PaddedCurves) -> FloatArray:
    """Compute how far each curve of `given` is from its row of `prior`. Above 1, it contradicts the prior."""
    curve_index = np.arange(len(given))[:, None]
    scaled_residuals = prior.compute_scaled_residuals(curve_index, given.time[:, 1:], given.value[:, 1:])
    multiplier = float(prior.calibration.simultaneous.get_multiplier(CONTRADICTION_LEVEL))
    return np.abs(scaled_residuals).max(axis=1) / max(multiplier, MIN_DIVISOR)


def discount_prior(
    curves: CalibratedCurves,
    prior: CalibratedCurves,
    discrepancies: FloatArray,
    fallback_values: FloatArray,
    widening_factors: FloatArray | float = 1.0,
) -> CalibratedCurves:
    """Move those of `curves` whose `discrepancies` are large to `fallback_values`, and widen their intervals.

    `fallback_values` are the predictions of a member that follows the given points. `widening_factors`, from 0 to 1,
    reduce the widening at the nodes near given points. Both broadcast to the shape of `curves.center`.
    """
    transform = curves.grid.transform
    weights = np.interp(discrepancies, DISCREPANCY_RANGE, (0, 1))[:, None]
    prior_values = resample_curves(prior.grid.nodes, prior.center, curves.grid.nodes)
    distances = np.abs(transform.apply_link(fallback_values) - transform.apply_link(prior_values))
    half_widths = DISTANCE_WIDENING_FRACTION * weights * widening_factors * distances
    added_scale = half_widths / max(curves.reference_multiplier, MIN_DIVISOR)
    return replace(
        curves,
        center=curves.center + weights * (fallback_values - curves.center),
        error_scale=curves.error_scale + added_scale,
        upper_error_scale=None if curves.upper_error_scale is None else curves.upper_error_scale + added_scale,
    )
