"""Tables of release profiles that several reports share."""

from collections.abc import Iterator

import pandas as pd

from elute.data.profiles import Profiles
from elute.kinetics.summaries import RELEASE_PERCENTAGES
from elute.report.formatting import append_unit, describe_truncation, format_mean_sd

# Each profile takes one column on a page, and two in a workbook.
MAX_DISPLAYED_PROFILES = 24
MAX_WORKBOOK_PROFILES = 1_000
SUMMARIES_FOOTNOTE = (
    "T25 to T90 are the times to that percentage of release, interpolated between readings. MDT is the mean "
    "dissolution time. DE is the dissolution efficiency: the area under the curve as a percentage of that of instant "
    "release. Both are calculated up to the last reading."
)


def build_means_table(profiles: Profiles) -> pd.DataFrame:
    """Return a row for each time, with a column of "mean ± SD" text for each of the first `profiles`."""
    columns = {
        name: pd.Series(map(format_mean_sd, points["mean"], points["sd"]), index=points.index)
        for name, points in _iterate_mean_profiles(profiles, MAX_DISPLAYED_PROFILES)
    }
    return _join_by_time(columns, profiles.time_name)


def build_means_sheet(profiles: Profiles) -> pd.DataFrame:
    """Return a row for each time, with numeric columns for the mean and any SD of each of the first `profiles`."""
    columns = {}
    for name, points in _iterate_mean_profiles(profiles, MAX_WORKBOOK_PROFILES):
        if points["sd"].notna().any():
            columns[f"{name} mean"] = points["mean"]
            columns[f"{name} SD"] = points["sd"]
        else:
            columns[name] = points["mean"]
    if truncation := describe_truncation(
        MAX_WORKBOOK_PROFILES, int(profiles.curves.profile_index.max()) + 1, "profiles"
    ):
        # A sheet has no footnote, so a last, empty column says it.
        columns[truncation.strip()] = pd.Series(dtype=float)
    return _join_by_time(columns, profiles.time_name)


def build_summaries_table(summaries: pd.DataFrame, time_unit: str | None, *, all_columns: bool = False) -> pd.DataFrame:
    """Return the model-independent `summaries` with display headers. `all_columns` adds those that a page omits."""
    headers = {
        "id": "Name",
        **{f"t{percentage}": append_unit(f"T{percentage}", time_unit) for percentage in RELEASE_PERCENTAGES},
        "mdt": append_unit("MDT", time_unit),
        "dissolution_efficiency": "DE (%)",
        "last_release": "Last reading",
    }
    if all_columns:
        headers |= {
            "t_last": append_unit("Last time", time_unit),
            "auc": "AUC",
            "vdt": append_unit("Variance of MDT", time_unit and f"{time_unit}²"),
        }
    return summaries[list(headers)].rename(columns=headers)


def _iterate_mean_profiles(profiles: Profiles, max_count: int) -> Iterator[tuple[str, pd.DataFrame]]:
    """Yield the name of each of the first `max_count` profiles, and its ``mean`` and ``sd`` indexed by time."""
    means = profiles.select_curves(profiles.curves.profile_index < max_count).mean_profiles
    points = pd.DataFrame({"curve": means.curve_index, "mean": means.value, "sd": means.sd}, index=means.time)
    for _, curve_points in points.groupby("curve"):
        yield means.curves.ids[curve_points["curve"].iloc[0]], curve_points


def _join_by_time(columns: dict[str, pd.Series], time_name: str) -> pd.DataFrame:
    table = pd.DataFrame(columns).sort_index()
    table.insert(0, time_name, table.index, allow_duplicates=True)
    return table.reset_index(drop=True)
