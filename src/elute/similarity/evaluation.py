"""The outcome of applying one guideline to one pair of profiles."""

from dataclasses import dataclass

from elute.similarity.bootstrap import IntervalsByStatistic
from elute.similarity.msd import MultivariateDistance

SIMILAR = "similar"
NOT_SIMILAR = "not similar"
INCONCLUSIVE = "inconclusive"


@dataclass(frozen=True, kw_only=True)
class Condition:
    """A requirement of a guideline, with what the data show in `detail`. `is_met` is None if they cannot show it."""

    name: str
    is_met: bool | None
    detail: str


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    """The statistics, conditions and verdict under one guideline.

    Attributes
    ----------
    point_count
        Number of time points used, counted from the first.
    f1, f2, expected_f2, bias_corrected_f2
        The statistics at those points; NaN if undefined.
    max_difference
        Largest absolute difference between the means at those points, in percentage points.
    intervals
        Bootstrap intervals by statistic and method; empty if there are too few units.
    distance
        The multivariate statistical distance, or None if it cannot be computed.
    conditions
        The requirements that were checked.
    verdict
        `SIMILAR`, `NOT_SIMILAR` or `INCONCLUSIVE`.
    method
        What decided the verdict: ``f2``, ``bootstrap``, ``MSD``, ``largest gap``, ``very rapid`` or ``none``.
    reason
        The verdict's justification, in sentences.
    is_exploratory
        Whether the design of the test does not meet the guideline, so that it cannot show similarity.
    depends_on_seed
        Whether another seed of the bootstrap could change the verdict.
    """

    point_count: int
    f1: float
    f2: float
    expected_f2: float
    bias_corrected_f2: float
    max_difference: float
    intervals: IntervalsByStatistic
    distance: MultivariateDistance | None
    conditions: tuple[Condition, ...] = ()
    verdict: str = INCONCLUSIVE
    method: str = "none"
    reason: str = ""
    is_exploratory: bool = False
    depends_on_seed: bool = False
