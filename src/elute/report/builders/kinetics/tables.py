"""The tables of the report of `fit`."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from elute.kinetics.result import Kinetics
from elute.report.document import MAX_PAGE_ROWS
from elute.report.formatting import append_unit, format_cell, format_decimal, format_mean_sd

# Heuristic: enough models to show how close the ranking is.
MAX_RANKED_LAWS = 5
# The title and the unit of the rate constant of each linearized law; {} stands for the time unit.
_RATE_CONSTANT_HEADERS = {
    "zero-order": ("Zero order", "%/{}"),
    "first-order": ("First order", "1/{}"),
    "higuchi": ("Higuchi", "%/√{}"),
    "hixson-crowell": ("Hixson-Crowell", "∛%/{}"),
}
_EXPONENT_HEADERS = {"korsmeyer-peppas": "Peppas", "korsmeyer-peppas+to60": "Peppas to 60%"}

FitRow = Mapping[Hashable, Any]


def select_top_fits(result: Kinetics) -> pd.DataFrame:
    """Return the best rows of ``result.by_profile`` for each profile, in order of rank."""
    law_count = len(result.laws)
    fits = result.by_profile
    fits = fits.assign(profile_index=np.arange(len(fits)) // law_count).sort_values(["profile_index", "rank", "rmse"])
    if law_count > MAX_RANKED_LAWS:
        fits = fits[fits["rmse"].notna()]
    return fits.groupby("profile_index").head(MAX_RANKED_LAWS)


def build_fit_table(result: Kinetics, fits: pd.DataFrame, max_formatted_rows: int = MAX_PAGE_ROWS) -> pd.DataFrame:
    """Return the statistics and parameters of `fits`, which are rows of ``result.by_profile``, for display.

    Rows after `max_formatted_rows` are empty: formatting is slow, and renderers only count the rows that they omit.
    """
    last_time_by_id = dict(zip(result.mean_summaries["id"], result.mean_summaries["t_last"], strict=True))
    parameter_names = result.parameter_names
    rows = []
    for fit in fits.head(max_formatted_rows).to_dict("records"):
        t50 = format_cell(fit.get("t50"))
        if fit.get("t50", 0) > last_time_by_id[fit["id"]]:
            t50 += "*"
        estimates = {name: _format_estimate(fit, name) for name in parameter_names}
        rows.append(
            {
                "Name": fit["id"],
                "Law": fit["law"],
                "Weight": format_decimal(fit.get("weight", np.nan), 2),
                "R²": format_decimal(fit.get("r2", np.nan), 4),
                "RMSE": fit.get("rmse"),
                append_unit("T50", result.profiles.time_unit): t50,
                "Parameters": "; ".join(f"{name} = {estimate}" for name, estimate in estimates.items() if estimate),
                "Status": fit.get("note") or fit["status"],
            }
        )
    return pd.DataFrame(rows).reindex(range(len(fits)))


def build_linearized_table(result: Kinetics) -> pd.DataFrame:
    """Return a row for each profile of `result`, with the constant and R² of each linearized law."""
    fits_by_law = {name: fits.reset_index(drop=True) for name, fits in result.straight_lines.groupby("law")}
    time_unit = result.profiles.time_unit
    columns = {"Name": fits_by_law["higuchi"]["id"]}
    for name, (title, unit_template) in _RATE_CONSTANT_HEADERS.items():
        columns[append_unit(f"{title} k", time_unit and unit_template.format(time_unit))] = fits_by_law[name]["k"]
        columns[f"{title} R²"] = fits_by_law[name]["r2"]
    for name, title in _EXPONENT_HEADERS.items():
        columns[f"{title} n"] = fits_by_law[name]["slope"]
        columns[f"{title} R²"] = fits_by_law[name]["r2"]
    return pd.DataFrame(columns)


def split_linearized_table(table: pd.DataFrame) -> list[pd.DataFrame]:
    """Split `table` into its R² and its constants, which together are wider than a page."""
    is_r2 = table.columns.str.endswith("R²")
    return [table.loc[:, is_r2 | (table.columns == "Name")], table.loc[:, ~is_r2]]


def build_mechanism_table(result: Kinetics) -> pd.DataFrame:
    """Return the exponent and the mechanism of each profile. As in `build_fit_table`, rows beyond a page are empty."""
    rows = [
        {
            "Name": fit["id"],
            "Points": fit["n_points"],
            "Exponent": _format_estimate(fit, "n"),
            "Mechanism": fit["mechanism"] or f"undetermined: {fit['why_none']}",
        }
        for fit in result.mechanisms.head(MAX_PAGE_ROWS).to_dict("records")
    ]
    return pd.DataFrame(rows).reindex(range(len(result.mechanisms)))


def build_equation_table(result: Kinetics, fits: pd.DataFrame) -> pd.DataFrame:
    """Return the equation of each law that occurs in `fits`, with the dose of `result` in place of 100%."""
    law_names = set(fits["law"])
    dose = f"{result.profiles.dose:g}"
    return pd.DataFrame(
        [{"Law": law.name, "F(t)": law.equation.replace("100", dose)} for law in result.laws if law.name in law_names]
    )


def _format_estimate(fit: FitRow, parameter_name: str) -> str:
    """Return a parameter of `fit` with its SD or confidence interval, or an empty string if the law lacks it."""
    value = fit.get(parameter_name, np.nan)
    if np.isnan(value):
        return ""
    text = format_mean_sd(value, fit.get(f"{parameter_name}_sd", np.nan))
    lower = fit.get(f"{parameter_name}_lower", np.nan)
    upper = fit.get(f"{parameter_name}_upper", np.nan)
    return text if np.isnan(lower + upper) else f"{text} ({lower:.3g} to {upper:.3g})"
