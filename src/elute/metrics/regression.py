"""Error metrics of point predictions, as defined in `docs/methods.md`."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from elute.core.typing import FloatArray

# The 97.5% quantile of the standard normal distribution, rounded as in the definitions of U95 and Wilson's interval.
NORMAL_QUANTILE_975 = 1.96
# The range of predicted / measured that GR125 counts.
GR125_MIN_RATIO = 0.8
GR125_MAX_RATIO = 1.25
# The largest relative error that A20 counts.
A20_MAX_RELATIVE_ERROR = 0.2


@dataclass(frozen=True, kw_only=True)
class Scores:
    """Error metrics of one set of predictions. A metric that is undefined is NaN.

    Attributes
    ----------
    n
        Number of predictions.
    mae, rmse
        Mean absolute error and root mean squared error, in the target's unit.
    r2
        Coefficient of determination.
    wape
        Sum of the absolute errors as a fraction of the sum of the absolute measured values.
    u95
        Expanded uncertainty at 95%, 1.96 * sqrt(variance of the errors + rmse**2), in the target's unit.
    gr125
        Fraction of the predictions that are 0.8 to 1.25 times the measured value.
    a20
        Percentage of the predictions that are within 20% of the measured value.
    """

    n: int
    mae: float
    rmse: float
    r2: float
    wape: float
    u95: float
    gr125: float
    a20: float

    @classmethod
    def from_predictions(cls, measured: FloatArray, predicted: FloatArray) -> Self:
        """Compute the metrics of `predicted` against `measured`, both of shape (n,)."""
        errors = predicted - measured
        absolute_errors = np.abs(errors)
        rmse = np.sqrt(np.mean(errors**2))
        measured_variance = measured.var()
        measured_total = np.abs(measured).sum()
        # Sorting swaps the limits of a negative measured value.
        gr125_lower, gr125_upper = np.sort([GR125_MIN_RATIO * measured, GR125_MAX_RATIO * measured], axis=0)
        return cls(
            n=len(errors),
            mae=float(absolute_errors.mean()),
            rmse=float(rmse),
            r2=float(1 - rmse**2 / measured_variance) if measured_variance > 0 else np.nan,
            wape=float(absolute_errors.sum() / measured_total) if measured_total > 0 else np.nan,
            u95=float(NORMAL_QUANTILE_975 * np.sqrt(errors.var(ddof=1) + rmse**2)) if len(errors) > 1 else np.nan,
            gr125=float(np.mean((gr125_lower <= predicted) & (predicted <= gr125_upper))),
            a20=float(100 * np.mean(absolute_errors <= A20_MAX_RELATIVE_ERROR * np.abs(measured))),
        )

    def to_dict(self) -> dict[str, float]:
        """Return the metrics by their documented JSON keys, which are also their column names."""
        return {
            "n": self.n,
            "mae": self.mae,
            "rmse": self.rmse,
            "r2": self.r2,
            "wape": self.wape,
            "u95": self.u95,
            "gr125": self.gr125,
            "a20": self.a20,
        }
