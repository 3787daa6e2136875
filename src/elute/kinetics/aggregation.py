"""Aggregation of the fits of replicate units into one row for each profile and law."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from elute.core.grouping import find_first_rows
from elute.core.typing import FloatArray, IntArray
from elute.data.profiles import CurveMetadata
from elute.kinetics.criteria import rank_by_aicc


def aggregate_by_profile(table: pd.DataFrame, curves: CurveMetadata, parameter_names: Sequence[str]) -> pd.DataFrame:
    """Rank the laws for each profile by its units' summed AICc, and average their results.

    Parameters
    ----------
    table
        The result of `fit_laws`.
    curves
        The curves of `table`, which assign the units to profiles.
    parameter_names
        The parameter columns of `table`.

    Returns
    -------
    DataFrame
        A row for each profile and law. Each mean is followed by its standard deviation, with the suffix `_sd`.
    """
    law_count = len(table) // len(curves)
    group_codes = (curves.profile_index[:, None] * law_count + np.arange(law_count)).ravel()
    first_rows = find_first_rows(group_codes)
    unit_counts = np.bincount(group_codes)
    not_ok_counts = np.bincount(group_codes, table["status"] != "ok").astype(int)
    statuses = [
        f"{not_ok_count} of {unit_count} not ok" if not_ok_count else "ok"
        for not_ok_count, unit_count in zip(not_ok_counts, unit_counts, strict=True)
    ]
    ranking = rank_by_aicc(_sum_aicc(table, curves, group_codes, law_count))
    summary = pd.DataFrame(
        {
            "id": curves.profile_names[first_rows // law_count],
            "law": table["law"].to_numpy()[first_rows],
            "status": statuses,
            "n_units": unit_counts,
            "rank": ranking.rank.ravel(),
            "weight": ranking.weight.ravel(),
        }
    )

    averaged_columns = ["rmse", "r2", "t50", "mdt", "dissolution_efficiency", *parameter_names]
    groups = table[averaged_columns].groupby(group_codes)
    statistics = groups.mean().join(groups.std().add_suffix("_sd"))
    column_order = [name + suffix for name in averaged_columns for suffix in ("", "_sd")]
    return summary.join(statistics[column_order])


def _sum_aicc(table: pd.DataFrame, curves: CurveMetadata, group_codes: IntArray, law_count: int) -> FloatArray:
    """Return the sum of AICc over units, with shape (profiles, laws); infinite if a unit's fit is not ranked."""
    # A unit with fewer readings than its profile's median is left out, or it would exclude the larger laws.
    reading_counts = table["n_points"].to_numpy().reshape(-1, law_count).max(axis=1)
    median_counts = pd.Series(reading_counts).groupby(curves.profile_index).transform("median")
    is_included = np.repeat(reading_counts >= median_counts, law_count)
    aicc = table["aicc"].where(table["rank"].notna(), np.inf)
    return np.bincount(group_codes, np.where(is_included, aicc, 0)).astype(float).reshape(-1, law_count)
