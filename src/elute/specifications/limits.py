"""Acceptance limits on a scalar quantity."""

from dataclasses import dataclass

import numpy as np

from elute.core.typing import FloatArray


@dataclass(frozen=True, kw_only=True)
class AcceptanceLimits:
    """A closed interval of acceptable values.

    Attributes
    ----------
    lower, upper
        The limits, in the unit of the quantity. An absent limit is infinite.
    """

    lower: float = -np.inf
    upper: float = np.inf

    @property
    def finite_limits(self) -> list[float]:
        """The limits that are present, the lower one first."""
        return [limit for limit in (self.lower, self.upper) if np.isfinite(limit)]

    def intersect(self, other: "AcceptanceLimits") -> "AcceptanceLimits":
        """Return the limits of the values that meet both these limits and `other`."""
        return AcceptanceLimits(lower=max(self.lower, other.lower), upper=min(self.upper, other.upper))

    def compute_violation(self, values: FloatArray) -> FloatArray:
        """Return the distance of each of `values` from the interval, which is 0 inside it."""
        return np.maximum(np.maximum(self.lower - values, values - self.upper), 0)

    def format_inequality(self, label: str) -> str:
        """Return the limits as an inequality on `label`, such as ``80 ≤ Size ≤ 150``."""
        if np.isfinite(self.lower) and np.isfinite(self.upper):
            return f"{self.lower:g} ≤ {label} ≤ {self.upper:g}"
        if np.isfinite(self.lower):
            return f"{label} ≥ {self.lower:g}"
        if np.isfinite(self.upper):
            return f"{label} ≤ {self.upper:g}"
        return label
