"""The readings of one product, and the alignment of two products to the same times."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from elute.core.exceptions import EluteError
from elute.core.grouping import find_first_rows
from elute.core.messages import format_names
from elute.core.typing import BoolArray, FloatArray, IntArray, StringArray
from elute.data.profiles import Profiles
from elute.similarity.f2 import MeanProfile
from elute.similarity.guidelines import CUTOFF_PERCENT, MIN_TIME_COUNT

# Times are matched to this many significant digits, so that 20 min converted to hours equals 0.333333.
TIME_SIGNIFICANT_DIGITS = 5


@dataclass(frozen=True, kw_only=True)
class ProductProfile:
    """The dissolution of one product's units under one test condition.

    Attributes
    ----------
    name
        The product.
    time : ndarray of shape (times,)
        Ascending sampling times after zero.
    readings : ndarray of shape (times, units)
        Dissolution in percent; NaN if missing.
    stated_sd : ndarray of shape (times,)
        The standard deviations given with a single column of means, or NaN.
    is_marked : ndarray of shape (units,)
        Whether a unit has a remark, such as "air bubble".
    unit_names : ndarray of shape (units,)
        The names of the units.
    """

    name: str
    time: FloatArray
    readings: FloatArray
    stated_sd: FloatArray
    is_marked: BoolArray
    unit_names: StringArray

    @classmethod
    def from_rows(cls, profiles: Profiles, row_indices: IntArray, name: str) -> "ProductProfile":
        """Arrange the readings of `profiles` at `row_indices` as the profile of the product called `name`."""
        time, time_indices = np.unique(_round_times(profiles.time[row_indices]), return_inverse=True)
        curve_indices, unit_indices = np.unique(profiles.curve_index[row_indices], return_inverse=True)
        percent_scale = 100 / profiles.dose
        readings = np.full((len(time), len(curve_indices)), np.nan)
        readings[time_indices, unit_indices] = profiles.value[row_indices] * percent_scale
        return cls(
            name=name,
            time=time,
            readings=readings,
            stated_sd=profiles.sd[row_indices][find_first_rows(time_indices)] * percent_scale,
            is_marked=profiles.curves.remarks[curve_indices] != "",
            unit_names=profiles.curves.unit_names[curve_indices],
        )

    @cached_property
    def unit_counts(self) -> IntArray:
        """Number of units with a reading at each time."""
        return (~np.isnan(self.readings)).sum(axis=1)

    @cached_property
    def mean(self) -> FloatArray:
        """Mean of the units at each time."""
        return np.nansum(self.readings, axis=1) / self.unit_counts

    @cached_property
    def sd(self) -> FloatArray:
        """Standard deviation of the units at each time; `stated_sd` where there is only one reading."""
        sum_of_squares = np.nansum((self.readings - self.mean[:, None]) ** 2, axis=1)
        sample_sd = np.sqrt(sum_of_squares / np.maximum(self.unit_counts - 1, 1))
        return np.where(self.unit_counts > 1, sample_sd, self.stated_sd)

    @property
    def cv(self) -> FloatArray:
        """Coefficient of variation at each time, in percent; NaN where the mean is not positive."""
        return 100 * self.sd / np.where(self.mean > 0, self.mean, np.nan)

    @property
    def mean_profile(self) -> MeanProfile:
        """The mean at each time with its variance, which is NaN where there is only one reading."""
        variance = np.where(self.unit_counts > 1, self.sd**2 / self.unit_counts, np.nan)
        return MeanProfile(mean=self.mean, variance=variance)

    def interpolate_at(self, time: FloatArray) -> "ProductProfile":
        """Return the profile at `time`. If any time was not sampled, each unit is interpolated linearly from zero."""
        if np.isin(time, self.time).all():
            time_indices = np.searchsorted(self.time, time)
            return replace(
                self, time=time, readings=self.readings[time_indices], stated_sd=self.stated_sd[time_indices]
            )
        interpolated_units = []
        for unit_readings in self.readings.T:
            is_measured = ~np.isnan(unit_readings)
            measured_times = np.r_[0, self.time[is_measured]]
            measured_readings = np.r_[0, unit_readings[is_measured]]
            interpolated_units.append(np.interp(time, measured_times, measured_readings, right=np.nan))
        stated_sd = np.interp(time, self.time, self.stated_sd)
        return replace(self, time=time, readings=np.array(interpolated_units).T, stated_sd=stated_sd)

    def drop_marked_units(self) -> "ProductProfile":
        """Return the profile without its marked units, and without the times that only they have."""
        is_kept = ~self.is_marked
        readings = self.readings[:, is_kept]
        has_reading = ~np.isnan(readings).all(axis=1)
        return ProductProfile(
            name=self.name,
            time=self.time[has_reading],
            readings=readings[has_reading],
            stated_sd=self.stated_sd[has_reading],
            is_marked=self.is_marked[is_kept],
            unit_names=self.unit_names[is_kept],
        )


@dataclass(frozen=True, kw_only=True)
class ProfilePair:
    """A `reference` and a `test` product under one test `condition`, such as a medium."""

    reference: ProductProfile
    test: ProductProfile
    condition: str

    @property
    def products(self) -> tuple[ProductProfile, ProductProfile]:
        """The reference and the test product."""
        return self.reference, self.test

    @cached_property
    def unshared_times(self) -> FloatArray:
        """The times at which only one of the products was sampled."""
        return np.setxor1d(self.reference.time, self.test.time)

    def align_times(self, requested_times: Sequence[float] = ()) -> "ProfilePair":
        """Return both products at `requested_times` or, if that is empty, at the times that suit their schedules.

        Raises `EluteError` if one of the products was not sampled at a requested time.
        """
        time = self._validate_times(requested_times) if len(requested_times) else self._choose_times()
        return replace(self, reference=self.reference.interpolate_at(time), test=self.test.interpolate_at(time))

    def _validate_times(self, requested_times: Sequence[float]) -> FloatArray:
        """Return the distinct `requested_times` after zero, all of which the products must share."""
        shared_times = np.intersect1d(self.reference.time, self.test.time)
        times = np.setdiff1d(_round_times(np.unique(requested_times)), 0)
        missing_times = np.setdiff1d(times, shared_times)
        if len(missing_times):
            raise EluteError(
                f"`times` has {format_names(f'{time:g}' for time in missing_times)}, but '{self.reference.name}' and "
                f"'{self.test.name}' share only {format_names(f'{time:g}' for time in shared_times)}."
            )
        return times

    def _choose_times(self) -> FloatArray:
        """Return the shared times if they cover the profiles, and otherwise the times of one product."""
        shared_times = np.intersect1d(self.reference.time, self.test.time)
        end_time = min(self.reference.time[-1], self.test.time[-1])
        if len(shared_times) >= MIN_TIME_COUNT and (
            shared_times[-1] == end_time or self.reference.interpolate_at(shared_times).mean.max() > CUTOFF_PERCENT
        ):
            return shared_times
        reference_times = self.reference.time[self.reference.time <= end_time]
        test_times = self.test.time[self.test.time <= end_time]
        return reference_times if len(reference_times) >= min(MIN_TIME_COUNT, len(test_times)) else test_times


def _round_times(times: FloatArray) -> FloatArray:
    return np.array([float(f"{time:.{TIME_SIGNIFICANT_DIGITS}g}") for time in times.tolist()])
