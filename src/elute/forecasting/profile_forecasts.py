"""Forecasts of the mean curve of each profile, as tables in the units of the input."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import pandas as pd

from elute.core.exceptions import EluteError
from elute.core.messages import format_names
from elute.core.result import add_simulated_column
from elute.core.typing import FloatArray, IntArray, StringArray
from elute.core.units import SECONDS_PER_UNIT
from elute.data.profiles import Profiles
from elute.forecasting.posterior import Posterior, PriorForecaster, Readings
from elute.forecasting.result import RELEASE_PERCENTAGES, Forecast
from elute.forecasting.summaries import ReleaseTime, choose_next_sampling_time, estimate_release_time
from elute.kinetics.summaries import compute_summaries

# The default forecast times, as multiples of the time of the last reading.
DEFAULT_TIME_RATIOS = np.array([1.5, 2, 4, 8])
# A table of mean ± SD seldom states its number of units. Triplicates are the usual minimum.
ASSUMED_REPLICATE_COUNT = 3
# A figure has at most this many panels, and this many points make a band look smooth.
MAX_BAND_COUNT = 24
BAND_POINT_COUNT = 40
# With fewer readings, the curvature is unknown.
MIN_INFORMATIVE_READING_COUNT = 3
# Heuristic: readings that deviate this many times more than expected from all simulated curves deserve a check.
MAX_MISFIT = 5.0

_SUFFIX_BY_COLUMN = {"predicted": "_pred", "lower": "_lower", "upper": "_upper"}


def forecast_profiles(profiles: Profiles, times: FloatArray, *, level: float, kind: str | None, seed: int) -> Forecast:
    """Forecast the mean curve of each of `profiles` at `times` or, if that is empty, at default times.

    Raises
    ------
    EluteError
        If no profile has a reading after time zero.
    """
    profiles, notes = _drop_unobserved_profiles(profiles)
    means = profiles.observed_profiles.mean_profiles
    forecaster = PriorForecaster(kind, seed)
    seconds_per_unit = SECONDS_PER_UNIT.get(profiles.time_unit or "")
    probabilities = np.array([0.5, (1 - level) / 2, (1 + level) / 2])
    planned_times = {} if len(times) else _find_planned_times(profiles)
    summaries = compute_summaries(means)

    points, bands, curve_rows, misfits = [], [], [], []
    for curve_index, readings in enumerate(_iterate_readings(profiles, means)):
        posterior = forecaster.condition(readings, seconds_per_unit)
        curve_times = times if len(times) else planned_times.get(curve_index, DEFAULT_TIME_RATIOS * readings.time[-1])
        next_time = choose_next_sampling_time(posterior)
        points.append(_compute_points(curve_index, posterior, readings, curve_times, probabilities))
        if curve_index < MAX_BAND_COUNT:
            end_time = np.nanmax([curve_times.max(), next_time, DEFAULT_TIME_RATIOS[0] * posterior.last_time])
            band_times = np.geomspace(posterior.last_time, end_time, BAND_POINT_COUNT)
            bands.append(_compute_points(curve_index, posterior, readings, band_times, probabilities))
        row = {
            "id": means.curves.ids[curve_index],
            "reading_count": len(readings.time),
            "last_time": posterior.last_time,
            "last_release": readings.fraction[-1] * means.dose,
        }
        for percentage in RELEASE_PERCENTAGES:
            name = f"t{percentage}"
            measured_time = summaries[name][curve_index]
            release_time = (
                estimate_release_time(posterior, percentage / 100, probabilities)
                if np.isnan(measured_time)
                else _bracket_measured_time(measured_time, readings.time)
            )
            row |= zip((name, f"{name}_lower", f"{name}_upper", f"{name}_probability"), release_time, strict=True)
        curve_rows.append(row | {"next_sample": next_time})
        misfits.append(posterior.misfit)

    curves = pd.DataFrame(curve_rows)
    point_table = _build_point_table(points, means.dose)
    notes += _describe_limitations(means, curves["reading_count"].to_numpy(), np.array(misfits), kind)
    return Forecast(
        table=_build_output_table(means, point_table),
        curves=curves,
        points=point_table,
        bands=_build_point_table(bands, means.dose),
        profiles=means,
        level=level,
        kind=kind,
        seed=seed,
        notes=tuple(notes),
    )


def _drop_unobserved_profiles(profiles: Profiles) -> tuple[Profiles, list[str]]:
    """Return the `profiles` that have a reading after time zero, and their notes with one on any others."""
    curves = profiles.curves
    curve_mask = np.isin(curves.profile_index, curves.profile_index[profiles.observed_profiles.curve_index])
    if curve_mask.all():
        return profiles, list(profiles.notes)
    if not curve_mask.any():
        raise EluteError(f"{profiles.source} has no reading after time zero.")
    names = format_names(pd.unique(curves.profile_names[~curve_mask]))
    return profiles.select_curves(curve_mask), [
        *profiles.notes,
        f"No reading after time zero, so no forecast: {names}.",
    ]


def _find_planned_times(profiles: Profiles) -> dict[int, FloatArray]:
    """Return the times of the blank rows after the last reading of each profile, by profile index.

    Blank rows are a sampling plan only if they continue past the last reading of the whole table.
    """
    is_measured = ~np.isnan(profiles.value)
    if profiles.time[is_measured].max() == profiles.time.max():
        return {}
    profile_index = profiles.curves.profile_index[profiles.curve_index]
    last_times = np.zeros(profile_index.max() + 1)
    np.maximum.at(last_times, profile_index[is_measured], profiles.time[is_measured])
    is_planned = profiles.time > last_times[profile_index]
    planned_times = defaultdict(set)
    for index, time in zip(profile_index[is_planned].tolist(), profiles.time[is_planned].tolist(), strict=True):
        planned_times[index].add(time)
    return {index: np.array(sorted(times)) for index, times in planned_times.items()}


def _iterate_readings(profiles: Profiles, means: Profiles) -> Iterator[Readings]:
    """Yield the readings of each curve of `means`, with the standard errors that the replicates in `profiles` give."""
    observed = profiles.observed_profiles
    profile_index = observed.curves.profile_index[observed.curve_index]
    replicate_counts = pd.Series(observed.time).groupby([profile_index, observed.time]).size().to_numpy()
    has_stated_sd = (replicate_counts == 1) & ~np.isnan(means.sd)
    # Where only one unit was sampled, its error is the mean SD at the curve's other times.
    sds = pd.Series(means.sd)
    sds = sds.fillna(sds.groupby(means.curve_index).transform("mean")).fillna(0)
    errors = sds.to_numpy() / np.sqrt(np.where(has_stated_sd, ASSUMED_REPLICATE_COUNT, replicate_counts))
    columns = np.array([means.time, means.value / means.dose, errors / means.dose])
    for curve_columns in np.split(columns, np.flatnonzero(np.diff(means.curve_index)) + 1, axis=1):
        yield Readings(*curve_columns)


def _compute_points(
    curve_index: int, posterior: Posterior, readings: Readings, times: FloatArray, probabilities: FloatArray
) -> FloatArray:
    """Return a row of `curve_index`, time and quantiles for each of `times`."""
    quantiles = posterior.compute_quantiles(times, probabilities)
    # A negative value is plausible only for an assay that has already given one.
    if readings.fraction.min() >= 0:
        quantiles = np.maximum(quantiles, 0)
    return np.column_stack([np.full(len(times), curve_index), times, quantiles])


def _bracket_measured_time(measured_time: float, reading_times: FloatArray) -> ReleaseTime:
    """Return the interpolated `measured_time`, limited by the `reading_times` before and after it."""
    # The tolerance assigns a time that equals a reading's, up to rounding error, to the interval before it.
    index = np.searchsorted(reading_times, measured_time * (1 - 1e-9))
    upper = reading_times[index]
    lower = reading_times[index - 1] if index else 0.0
    return ReleaseTime(median=min(measured_time, upper), lower=lower, upper=upper, probability=1.0)


def _build_point_table(blocks: list[FloatArray], dose: float) -> pd.DataFrame:
    rows = np.vstack(blocks)
    values = dict(zip(_SUFFIX_BY_COLUMN, dose * rows[:, 2:].T, strict=True))
    return pd.DataFrame({"curve_index": rows[:, 0].astype(int), "time": rows[:, 1], **values})


def _build_output_table(means: Profiles, points: pd.DataFrame) -> pd.DataFrame:
    """Return `points` under the input's headers, after the columns that identify each curve."""
    labels = pd.DataFrame({header: _restore_numbers(values) for header, values in means.curves.labels.items()})
    if len(labels.drop_duplicates()) < len(means.curves):
        labels = labels.assign(id=means.curves.ids)
    table = labels.iloc[points["curve_index"]].reset_index(drop=True)
    table[means.time_name] = points["time"]
    for column, suffix in _SUFFIX_BY_COLUMN.items():
        table[means.value_name + suffix] = points[column]
    return add_simulated_column(table, means.is_simulated)


def _restore_numbers(labels: StringArray) -> pd.Series:
    """Return `labels` as numbers if that loses no character, so that the table can be joined to the input."""
    texts = pd.Series(labels)
    numbers = pd.to_numeric(texts, errors="coerce")
    return numbers if all(f"{number:.15g}" == text for number, text in zip(numbers, texts, strict=True)) else texts


def _describe_limitations(
    means: Profiles, reading_counts: IntArray, misfits: FloatArray, kind: str | None
) -> list[str]:
    """Return the notes on curves with few or irregular readings, and on a `kind` that lacks the time unit."""
    notes = []
    sparse_ids = means.curves.ids[reading_counts < MIN_INFORMATIVE_READING_COUNT]
    if len(sparse_ids):
        notes.append(
            f"Fewer than {MIN_INFORMATIVE_READING_COUNT} sampling times, so the forecast mostly reflects the prior: "
            f"{format_names(sparse_ids)}."
        )
    irregular_ids = means.curves.ids[misfits > MAX_MISFIT]
    if len(irregular_ids):
        notes.append(
            f"Irregular readings widen the interval, so check them for entry errors: {format_names(irregular_ids)}."
        )
    if kind is not None and means.time_unit is None:
        notes.append(
            f"The time unit is unknown, so the typical duration of a {kind} was not used. `time_unit` sets it."
        )
    return notes
