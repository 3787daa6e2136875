"""The simulated prior: plausible release curves, as fractions of the dose.

Time is relative: 1 is the time of the last reading. The prior therefore does not depend on the time unit.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from elute.core.typing import FloatArray, IntArray
from elute.forecasting.product_kinds import CurveFamily, Spread

# Single precision halves the cost, and its rounding error is far below assay noise.
SingleArray = NDArray[np.float32]

# Complete release scatters around the label claim by content uniformity and assay bias.
COMPLETE_PLATEAU = Spread(0.98, 0.04)
# A wrong dose or calibration puts a few plateaus far from 100%, in either direction.
MISCALIBRATED_PROBABILITY = 0.03
MISCALIBRATED_PLATEAU = Spread(1.05, 0.2)
# The loss of released drug is a Weibull phase. Its time is coupled to the main phase, as in `CurveFamily`.
LOSS_TIME = Spread(3.0, 1.0)
LOSS_COUPLING = 0.5
LOSS_SHAPE = Spread(1.3, 0.35)
LOSS_FRACTION = Spread(0.6, 1.5)
# The duration of a lag, as a multiple of the time scale of the main phase.
LAG_TIME = Spread(0.2, 1.0)
# The tail parameter is a divisor. At this value a phase is Weibull to within 0.3% of its size.
MIN_TAIL = 0.01
# exp(-exp(x)) is 0 or 1 beyond this magnitude of x, and larger values overflow in single precision.
MAX_LOG_HAZARD = 30


@dataclass(frozen=True, kw_only=True, eq=False)
class PriorCurves:
    """Parameters of simulated curves; see `CurveFamily`. Every array has the shape (curve_count,)."""

    plateau: SingleArray
    lag_time: SingleArray
    burst_fraction: SingleArray
    burst_time: SingleArray
    main_time: SingleArray
    main_shape: SingleArray
    main_tail: SingleArray
    late_fraction: SingleArray
    late_time: SingleArray
    late_shape: SingleArray
    loss_fraction: SingleArray
    loss_time: SingleArray
    loss_shape: SingleArray

    def __getitem__(self, indices: IntArray) -> "PriorCurves":
        return PriorCurves(**{name: values[indices] for name, values in vars(self).items()})

    def compute_release(self, relative_times: FloatArray) -> SingleArray:
        """Return the fraction of the dose released at `relative_times`, with shape (time_count, curve_count)."""
        times = np.maximum(relative_times.astype(np.float32)[:, None] - self.lag_time, np.float32(1e-20))
        main_hazard = _compute_hazard(times, self.main_time, self.main_shape)
        main_retained = np.exp(-np.log(1 + self.main_tail * main_hazard) / self.main_tail)
        late_retained = np.exp(-_compute_hazard(times, self.late_time, self.late_shape))
        retained = main_retained * (1 - self.late_fraction * (1 - late_retained))
        retained += self.burst_fraction * (np.exp(-times / self.burst_time) - retained)
        release = self.plateau * (1 - retained)
        # Most curves have no loss, and skipping them saves a quarter of the time.
        indices = np.flatnonzero(self.loss_fraction > 0)
        loss_hazard = _compute_hazard(times[:, indices], self.loss_time[indices], self.loss_shape[indices])
        release[:, indices] *= 1 - self.loss_fraction[indices] * (1 - np.exp(-loss_hazard))
        return release


def sample_prior(curve_count: int, families: Sequence[CurveFamily], rng: np.random.Generator) -> PriorCurves:
    """Draw `curve_count` curves from `families`, in proportion to their mixture weights and in their order."""
    weights = np.array([family.mixture_weight for family in families])
    counts = np.diff(np.round(curve_count * weights.cumsum() / weights.sum()).astype(int), prepend=0)
    samples = [_sample_parameters(family, count, rng) for family, count in zip(families, counts, strict=True)]
    return PriorCurves(
        **{name: np.concatenate([sample[name] for sample in samples]).astype(np.float32) for name in samples[0]}
    )


def _sample_parameters(family: CurveFamily, count: int, rng: np.random.Generator) -> dict[str, FloatArray]:
    """Draw the fields of `PriorCurves` for `count` curves of `family`."""

    def draw_positive(spread: Spread) -> FloatArray:
        return spread.median * np.exp(spread.sigma * rng.standard_normal(count))

    def draw_fraction(spread: Spread) -> FloatArray:
        odds = draw_positive(Spread(spread.median / (1 - spread.median), spread.sigma))
        return odds / (1 + odds)

    def draw_indicator(probability: float) -> NDArray[np.bool_]:
        return rng.random(count) < probability

    main_time = draw_positive(family.main_time)
    plateau = np.select(
        [draw_indicator(MISCALIBRATED_PROBABILITY), draw_indicator(family.incomplete_probability)],
        [draw_positive(MISCALIBRATED_PLATEAU), draw_fraction(family.incomplete_plateau)],
        draw_positive(COMPLETE_PLATEAU),
    )
    return {
        "plateau": plateau,
        "lag_time": draw_indicator(family.lag_probability) * main_time * draw_positive(LAG_TIME),
        "burst_fraction": draw_fraction(family.burst_fraction),
        "burst_time": main_time**family.burst_coupling * draw_positive(family.burst_time),
        "main_time": main_time,
        "main_shape": draw_positive(family.main_shape),
        "main_tail": MIN_TAIL + family.max_tail * rng.random(count),
        "late_fraction": draw_indicator(family.late_probability) * draw_fraction(family.late_fraction),
        "late_time": main_time**family.late_coupling * draw_positive(family.late_time),
        "late_shape": draw_positive(family.late_shape),
        "loss_fraction": draw_indicator(family.loss_probability) * draw_fraction(LOSS_FRACTION),
        "loss_time": main_time**LOSS_COUPLING * draw_positive(LOSS_TIME),
        "loss_shape": draw_positive(LOSS_SHAPE),
    }


def _compute_hazard(times: SingleArray, time_scale: SingleArray, shape: SingleArray) -> SingleArray:
    """Compute the cumulative Weibull hazard (`times` / `time_scale`) ** `shape`."""
    return np.exp(np.clip(shape * np.log(times / time_scale), -MAX_LOG_HAZARD, MAX_LOG_HAZARD))
