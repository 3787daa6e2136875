"""Application of guidelines to one pair of profiles."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from elute.core.units import SECONDS_PER_UNIT
from elute.similarity.bootstrap import F2Bootstrap, UnitResampler
from elute.similarity.conditions import (
    check_rapid_sampling,
    check_time_points,
    check_unit_counts,
    check_variability,
    count_very_rapid_units,
)
from elute.similarity.decision import decide_similarity, decide_very_rapid
from elute.similarity.evaluation import INCONCLUSIVE, Evaluation
from elute.similarity.f2 import compute_f1, compute_f2_statistics, select_time_points
from elute.similarity.guidelines import CutoffRule, Guideline
from elute.similarity.msd import MultivariateDistance, compute_msd
from elute.similarity.product_profile import ProfilePair

# With fewer units, the jackknife samples of the BCa interval have no variance.
MIN_BOOTSTRAP_UNIT_COUNT = 3
SECONDS_PER_MINUTE = 60
MINUTES_PER_HOUR = 60


class SimilarityEvaluator:
    """Evaluates one pair under any number of guidelines, which share its bootstrap and distances.

    Parameters
    ----------
    pair
        The products, each at its own sampling times.
    resampler
        The source of the bootstrap's resamples.
    interval_method
        The bootstrap interval that decides: ``percentile`` or ``bca``.
    time_unit
        The unit of the times, or None if it is unknown.
    times
        The time points to use; all of them if empty. If None, each guideline's cutoff rule selects them.

    Attributes
    ----------
    aligned
        `pair` at the times that are compared.
    """

    def __init__(
        self,
        pair: ProfilePair,
        *,
        resampler: UnitResampler,
        interval_method: str,
        time_unit: str | None,
        times: Sequence[float] | None,
    ) -> None:
        self._pair = pair
        self._resampler = resampler
        self._interval_method = interval_method
        self._time_unit = time_unit
        self._has_explicit_times = times is not None
        self._all_points = pair.align_times()
        self.aligned = pair.align_times(times) if times else self._all_points
        self._distance_by_point_count: dict[int, MultivariateDistance | None] = {}

    def compute_f2_at_all_points(self) -> float:
        """Return f2 without a cutoff, and regardless of `times`."""
        reference, test = self._all_points.products
        return float(compute_f2_statistics(reference.mean_profile, test.mean_profile, None)["f2"])

    def evaluate_guideline(self, guideline: Guideline) -> Evaluation:
        """Apply `guideline`. Times without a unit are taken as minutes if hours would give the same verdict."""
        statistics = self._compute_statistics(None if self._has_explicit_times else guideline.cutoff_rule)
        if self._time_unit:
            return self._decide_verdict(statistics, guideline, SECONDS_PER_UNIT[self._time_unit] / SECONDS_PER_MINUTE)
        in_minutes = self._decide_verdict(statistics, guideline, minutes_per_unit=1)
        in_hours = self._decide_verdict(statistics, guideline, minutes_per_unit=MINUTES_PER_HOUR)
        if in_hours.verdict == in_minutes.verdict:
            # The exemption for very rapid dissolution holds only if the times are minutes.
            return in_hours if in_minutes.method == "very rapid" else in_minutes
        reason = (
            f"It is {in_minutes.verdict} if the times are minutes, but {in_hours.verdict} if hours. Give `time_unit`."
        )
        return replace(in_minutes, verdict=INCONCLUSIVE, method="none", reason=reason)

    def evaluate_second_reading(self, guideline: Guideline) -> Evaluation | None:
        """Apply the other published interpretation of `guideline`, or return None if it has none."""
        reading = guideline.second_reading
        if reading is None:
            return None
        return self.evaluate_guideline(
            replace(guideline, cutoff_rule=reading.cutoff_rule, is_first_point_early=reading.is_first_point_early)
        )

    @cached_property
    def _bootstrap(self) -> F2Bootstrap | None:
        reference, test = self.aligned.products
        if min(reference.unit_counts.min(), test.unit_counts.min()) < MIN_BOOTSTRAP_UNIT_COUNT:
            return None
        return F2Bootstrap(reference.readings, test.readings, self._resampler)

    def _compute_statistics(self, cutoff_rule: CutoffRule | None) -> Evaluation:
        """Return an evaluation with the statistics under `cutoff_rule`, and without conditions or a verdict."""
        reference, test = self.aligned.products
        point_count = int(select_time_points(reference.mean, test.mean, cutoff_rule).sum())
        if point_count not in self._distance_by_point_count:
            distance = compute_msd(reference.readings[:point_count], test.readings[:point_count])
            self._distance_by_point_count[point_count] = distance
        f2_statistics = compute_f2_statistics(reference.mean_profile, test.mean_profile, cutoff_rule)
        return Evaluation(
            point_count=point_count,
            f1=compute_f1(reference.mean[:point_count], test.mean[:point_count]),
            f2=float(f2_statistics["f2"]),
            expected_f2=float(f2_statistics["expected_f2"]),
            bias_corrected_f2=float(f2_statistics["bias_corrected_f2"]),
            max_difference=float(np.abs(reference.mean - test.mean)[:point_count].max()),
            intervals=self._bootstrap.compute_intervals(cutoff_rule) if self._bootstrap else {},
            distance=self._distance_by_point_count[point_count],
        )

    def _decide_verdict(self, statistics: Evaluation, guideline: Guideline, minutes_per_unit: float) -> Evaluation:
        """Check the conditions of `guideline`, and return `statistics` with them and the verdict."""
        very_rapid_unit_count = count_very_rapid_units(self._pair, minutes_per_unit)
        if very_rapid_unit_count:
            return decide_very_rapid(statistics, very_rapid_unit_count)
        point_count = statistics.point_count
        time_conditions = check_time_points(
            used_times=self.aligned.reference.time[:point_count],
            unshared_times=self._pair.unshared_times,
            all_points=self._all_points,
            cutoff_rule=guideline.cutoff_rule,
            time_unit=self._time_unit,
        )
        if guideline.requires_rapid_sampling:
            time_conditions += check_rapid_sampling(self._pair, minutes_per_unit)
        variability = check_variability(
            self.aligned, point_count, guideline, minutes_per_unit=minutes_per_unit, time_unit=self._time_unit
        )
        return decide_similarity(
            statistics,
            guideline,
            design_conditions=[check_unit_counts(self.aligned, point_count), *time_conditions],
            variability=variability,
            interval_method=self._interval_method,
        )
