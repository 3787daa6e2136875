"""The candidate scales on which a single value is modeled. The data decide between them, as a hyperparameter."""

from dataclasses import dataclass, replace

import numpy as np

from elute.core.typing import FloatArray
from elute.data.schema import Target

# Log prior probabilities, relative to the identity (heuristics). The reciprocal suits heavy tails, as of sizes.
LOGIT_LOG_PRIOR = 0.0
LOG_PRIOR_BY_EXPONENT = {0.0: -0.5, -1.0: -2.0}
# The logit is infinite this fraction of the range beyond each bound, so that measurements can lie on a bound.
LOGIT_MARGIN = 0.03
# Responses often level off, so two links have limits near the training values: a floor and a ceiling at this fraction
# of their range, or only a floor, at this fraction of the distance from their minimum to their median.
SATURATION_MARGIN = 0.12
FLOOR_MARGIN = 0.4
SATURATION_LOG_PRIOR = -2.5
# Few or tied values would give those links a spurious likelihood, so they need this many distinct values, and fraction.
MIN_SATURATION_VALUE_COUNT = 6
MIN_DISTINCT_FRACTION = 0.6
# The values that those links accept stop short of the limits by this fraction of the margin.
POLE_CLEARANCE = 0.01
# A table that has zeros is shifted by this fraction of its maximum.
ZERO_OFFSET_FRACTION = 0.05
# The reciprocal has a pole, so values are limited to this multiple of the range of training, in both directions.
MAX_EXTRAPOLATION_FACTOR = 10.0


@dataclass(frozen=True, kw_only=True)
class Link:
    """A monotonic transformation: the identity, a shifted Box-Cox power, or a logit.

    Attributes
    ----------
    exponent
        1 for the identity, 0 for a logarithm or logit, and -1 for the reciprocal.
    offset
        Added to a value first.
    ceiling
        For the logit, the value at which it is infinite. Otherwise None.
    min_value, max_value
        Unless the link is the identity, values are clipped to this range.
    center, scale
        The transformed training values are centered, and divided by the geometric mean of the derivative. Likelihoods
        under different links are then comparable without a Jacobian (Box and Cox, 1964).
    log_prior
        Logarithm of the relative prior probability.
    """

    exponent: float
    offset: float = 0.0
    ceiling: float | None = None
    min_value: float = 0.0
    max_value: float = 0.0
    center: float = 0.0
    scale: float = 1.0
    log_prior: float = 0.0

    def __post_init__(self) -> None:
        if not (0 < self.scale < np.inf and self.min_value <= self.max_value):
            raise ValueError("its link function is not increasing")

    def apply(self, values: FloatArray) -> FloatArray:
        """Convert `values` from the unit of the target to the link scale."""
        return (self._transform(values) - self.center) / self.scale

    def invert(self, link_values: FloatArray) -> FloatArray:
        """Convert `link_values` to the unit of the target."""
        transformed = self.center + self.scale * link_values
        if self.exponent == 1:
            return transformed
        transformed = np.clip(transformed, *self._transform(np.array([self.min_value, self.max_value])))
        if self.ceiling is not None:
            return (self.ceiling + self.offset) / (1 + np.exp(-transformed)) - self.offset
        return (np.exp(transformed) if self.exponent == 0 else -1 / transformed) - self.offset

    def standardize(self, values: FloatArray) -> "Link":
        """Return a copy with the `center` and `scale` of the training `values`."""
        derivatives = np.ones_like(values) if self.exponent == 1 else (values + self.offset) ** (self.exponent - 1)
        if self.ceiling is not None:
            derivatives = derivatives + 1 / (self.ceiling - values)
        scale = float(np.exp(np.log(derivatives).mean()))
        return replace(self, center=float(self._transform(values).mean()), scale=scale)

    def _transform(self, values: FloatArray) -> FloatArray:
        if self.exponent == 1:
            return values
        values = np.clip(values, self.min_value, self.max_value)
        if self.ceiling is not None:
            return np.log((values + self.offset) / (self.ceiling - values))
        return np.log(values + self.offset) if self.exponent == 0 else -1 / (values + self.offset)


def build_links(target: Target, values: FloatArray) -> tuple[Link, ...]:
    """Return the identity, and the other links that the bounds of `target` allow, fitted to its training `values`."""
    links = [Link(exponent=1.0)]
    minimum = float(values.min())
    maximum = float(values.max())
    if target.lower_bound is not None and minimum >= 0 and maximum > 0:
        offset = 0.0 if minimum > 0 else ZERO_OFFSET_FRACTION * maximum
        exponents = list(LOG_PRIOR_BY_EXPONENT) if target.upper_bound is None else [0.0]
        for exponent in exponents:
            links.append(
                Link(
                    exponent=exponent,
                    offset=offset,
                    min_value=minimum / MAX_EXTRAPOLATION_FACTOR,
                    max_value=maximum * MAX_EXTRAPOLATION_FACTOR,
                    log_prior=LOG_PRIOR_BY_EXPONENT[exponent],
                )
            )
        if target.upper_bound is not None:
            margin = LOGIT_MARGIN * target.upper_bound
            bound = max(target.upper_bound, maximum)
            links.append(
                Link(exponent=0.0, offset=margin, ceiling=bound + margin, max_value=bound, log_prior=LOGIT_LOG_PRIOR)
            )
    if len(np.unique(values)) >= max(MIN_SATURATION_VALUE_COUNT, MIN_DISTINCT_FRACTION * len(values)):
        links += _build_saturating_links(minimum, float(np.median(values)), maximum)
    return tuple(link.standardize(values) for link in links)


def _build_saturating_links(minimum: float, median: float, maximum: float) -> list[Link]:
    """Return the links whose limits are just beyond training values with the given statistics."""
    margin = SATURATION_MARGIN * (maximum - minimum)
    floor_margin = max(FLOOR_MARGIN * (median - minimum), POLE_CLEARANCE * margin)
    return [
        Link(
            exponent=0.0,
            offset=margin - minimum,
            ceiling=maximum + margin,
            min_value=minimum - (1 - POLE_CLEARANCE) * margin,
            max_value=maximum + (1 - POLE_CLEARANCE) * margin,
            log_prior=SATURATION_LOG_PRIOR,
        ),
        Link(
            exponent=0.0,
            offset=floor_margin - minimum,
            min_value=minimum - (1 - POLE_CLEARANCE) * floor_margin,
            max_value=minimum + MAX_EXTRAPOLATION_FACTOR * (maximum - minimum),
            log_prior=SATURATION_LOG_PRIOR,
        ),
    ]
