"""One dimension of a search space, and its mapping to and from the unit interval."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from elute.core.typing import FloatArray

# Absolute allowance for floating-point error when a value is compared with a bound or a multiple of a step.
TOLERANCE = 1e-9
# Rounding to this many decimals removes the floating-point error from multiples of a step, such as 3 × 0.1.
VALUE_DECIMALS = 12
# The value of `Factor.step` that selects a logarithmic scale.
LOG_SCALE_STEP = 0.0


@dataclass(frozen=True, eq=False, kw_only=True)
class Factor:
    """A continuous factor, whose value is an amount, or a categorical one, whose value is the index of a level.

    Attributes
    ----------
    name
        Header of the factor's column; for several linked columns, of the first.
    lower, upper
        Smallest and largest value. They are equal for a fixed factor.
    step
        Spacing of the allowed amounts. With `LOG_SCALE_STEP`, the scale is logarithmic and amounts have two
        significant digits.
    origin
        The amount from which steps are counted.
    levels
        For a categorical factor, one row for each level, with one column or several linked columns.
    """

    name: str
    lower: float
    upper: float
    step: float = 1.0
    origin: float = 0.0
    levels: pd.DataFrame | None = field(default=None, repr=False)

    @classmethod
    def from_levels(cls, levels: pd.DataFrame) -> "Factor":
        """Create a categorical factor whose levels are the rows of `levels`."""
        return cls(name=str(levels.columns[0]), lower=0, upper=len(levels) - 1, levels=levels.reset_index(drop=True))

    @property
    def is_free(self) -> bool:
        """Whether the factor has more than one value."""
        return self.upper > self.lower

    @property
    def is_continuous(self) -> bool:
        """Whether the factor varies over a numeric range."""
        return self.is_free and self.levels is None

    def scale_from_unit(self, unit_values: FloatArray) -> FloatArray:
        """Map `unit_values` from [0, 1] to level indices, or to amounts that are not yet rounded to the step."""
        if self.levels is not None:
            return np.minimum(unit_values * len(self.levels), self.upper).astype(int).astype(float)
        if self.step == LOG_SCALE_STEP:
            return self.lower * (self.upper / self.lower) ** unit_values
        return self.lower + unit_values * (self.upper - self.lower)

    def scale_to_unit(self, values: FloatArray) -> FloatArray:
        """Map `values` of the factor to [0, 1]. A fixed factor maps to 0."""
        if not self.is_free:
            return 0 * values
        if self.step == LOG_SCALE_STEP:
            return np.log(values / self.lower) / np.log(self.upper / self.lower)
        return (values - self.lower) / (self.upper - self.lower)

    def round_to_step(self, values: FloatArray) -> FloatArray:
        """Round `values` to the nearest step, and clip them to the factor's range."""
        step = 10 ** (np.floor(np.log10(values)) - 1) if self.step == LOG_SCALE_STEP else self.step
        rounded_values = self.origin + step * np.round((values - self.origin) / step)
        return np.clip(rounded_values.round(VALUE_DECIMALS), self.lower, self.upper)
