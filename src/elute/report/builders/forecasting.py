"""The report of `forecast`."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

import elute
from elute.data.profiles import Profiles
from elute.forecasting.library import CURVE_COUNT
from elute.forecasting.result import RELEASE_PERCENTAGES, Forecast
from elute.forecasting.summaries import MAX_SAMPLING_RATIO, SAMPLING_STEP, SAMPLING_STEP_PROBABILITY
from elute.report.builders.profile_tables import build_means_sheet
from elute.report.document import Report, Section, Summary
from elute.report.figures.forecast import make_forecast_figure
from elute.report.formatting import append_unit, format_count, format_level, format_percent, format_source
from elute.report.registry import build_report

# With more times than this, one column for each does not fit a terminal.
MAX_TIME_COLUMNS = 4

CurveRow = Mapping[Any, Any]


@build_report.register
def build_forecast_report(result: Forecast) -> Report:
    """Return the report of `result`: release at each time, the times to 50% and 80%, and when to sample next."""
    level = format_level(result.level)
    sections = [
        Section(
            title=f"Release, with {level} intervals",
            tables=lambda: [_build_release_table(result)],
            figures=lambda: [make_forecast_figure(result)],
            footnote="The intervals are for a later reading or, with replicates, for the mean of the same units.",
            show_in_terminal=True,
        ),
        Section(
            title=append_unit("Time to release", result.profiles.time_unit),
            tables=lambda: [_build_time_table(result)],
            footnote=(
                f"T50 and T80 are the times to 50% and 80% of the dose, with {level} intervals. A measured time is "
                "interpolated between readings. The next sample is due when release has changed by "
                f"{100 * SAMPLING_STEP:g} percentage points with a probability of {SAMPLING_STEP_PROBABILITY:.0%}, and "
                f"at the latest at {MAX_SAMPLING_RATIO:g} times the time of the last reading."
            ),
            # The summary of a single curve has the same content.
            show_in_terminal=len(result.curves) > 1,
        ),
    ]
    return Report(
        result=result,
        title=f"Release forecast for {format_source(result.profiles.source)}",
        summaries=[_summarize_curves(result) if len(result.curves) > 1 else _summarize_single_curve(result)],
        sections=sections,
        sheets=lambda: {
            "Forecast": result.table,
            "Release times": result.curves.replace(np.inf, "never"),
            "Readings": build_means_sheet(result.profiles),
        },
        methods=_describe_methods(result),
        provenance=f"Seed {result.seed}.",
    )


def _summarize_single_curve(result: Forecast) -> Summary:
    profiles = result.profiles
    (curve,) = result.curves.to_dict("records")
    point = result.points.iloc[-1]
    median, lower, upper = (f"{point[column] / profiles.dose:.0%}" for column in ("predicted", "lower", "upper"))
    headline = (
        f"Forecast at {profiles.format_time(point['time'])}: {median} released "
        f"({format_level(result.level)} interval {lower} to {upper})."
    )
    lines = [
        "Release has ended; no further sample is needed."
        if math.isnan(curve["next_sample"])
        else f"Sample next at {_format_sampling_time(curve, profiles)}."
    ]
    for percentage in RELEASE_PERCENTAGES:
        line = f"Time to {percentage}%: {_format_release_time(curve, percentage, profiles.time_unit)}."
        if math.isinf(curve[f"t{percentage}_upper"]):
            line += f" It may never be reached (probability {format_percent(1 - curve[f't{percentage}_probability'])})."
        lines.append(line)
    return Summary(headline=f"{headline} {profiles.assumption}".rstrip(), lines=lines)


def _summarize_curves(result: Forecast) -> Summary:
    profiles, curves = result.profiles, result.curves
    headline = f"Forecasts of {len(curves):,} curves from readings up to {profiles.format_time(profiles.time.max())}."
    if curves["next_sample"].isna().all():
        lines = ["Release has ended in every curve; no further sample is needed."]
    else:
        (curve,) = curves.nsmallest(1, "next_sample").to_dict("records")
        lines = [f"The next sample is due at {_format_sampling_time(curve, profiles)}, for '{curve['id']}'."]
    for percentage in RELEASE_PERCENTAGES:
        uncertain_count = int(np.isinf(curves[f"t{percentage}_upper"]).sum())
        if uncertain_count:
            lines.append(f"{format_count(uncertain_count, 'curve')} may never reach {percentage}%.")
    return Summary(headline=f"{headline} {profiles.assumption}".rstrip(), lines=lines)


def _build_release_table(result: Forecast) -> pd.DataFrame:
    """Return the forecasts in percent of the dose, with a column for each time if the curves share a few times."""
    profiles, points = result.profiles, result.points
    percentages = 100 / profiles.dose * points[["predicted", "lower", "upper"]].to_numpy()
    texts = [f"{median:z.0f}% ({lower:z.0f} to {upper:z.0f})" for median, lower, upper in percentages]
    times = points["time"].unique()
    if len(times) <= MAX_TIME_COLUMNS and len(points) == len(times) * len(result.curves):
        table = pd.DataFrame(
            np.reshape(texts, (-1, len(times))), columns=[profiles.format_time(time) for time in times]
        )
        table.insert(0, "Name", profiles.curves.ids)
        return table
    return pd.DataFrame(
        {
            "Name": profiles.curves.ids[points["curve_index"]],
            append_unit("Time", profiles.time_unit): points["time"],
            "Release": texts,
        }
    )


def _build_time_table(result: Forecast) -> pd.DataFrame:
    rows = []
    for curve in result.curves.to_dict("records"):
        row = {"Name": curve["id"]}
        for percentage in RELEASE_PERCENTAGES:
            row[f"T{percentage}"] = _format_release_time(curve, percentage, None)
        row[f"Reaches {RELEASE_PERCENTAGES[-1]}%"] = _format_probability(curve, RELEASE_PERCENTAGES[-1])
        row["Sample next"] = (
            "not needed" if math.isnan(curve["next_sample"]) else _format_duration(curve["next_sample"])
        )
        rows.append(row)
    return pd.DataFrame(rows)


def _is_measured(curve: CurveRow, percentage: int) -> bool:
    return bool(curve[f"t{percentage}_lower"] < curve["last_time"])


def _format_probability(curve: CurveRow, percentage: int) -> str:
    """Format the probability of reaching `percentage`. A forecast is never shown as certain."""
    if _is_measured(curve, percentage):
        return "yes"
    return f"{format_percent(np.clip(curve[f't{percentage}_probability'], 0.01, 0.99))} likely"


def _format_release_time(curve: CurveRow, percentage: int, time_unit: str | None) -> str:
    """Format the time to `percentage` of `curve`, as in "21 days (12 to never)"."""
    median, lower, upper = (curve[f"t{percentage}{suffix}"] for suffix in ("", "_lower", "_upper"))
    unit_suffix = f" {time_unit}" if time_unit else ""
    if math.isinf(median):
        return "unlikely" + ("" if math.isinf(lower) else f" ({_format_duration(lower)}{unit_suffix} at best)")
    detail = (
        "measured" if _is_measured(curve, percentage) else f"{_format_duration(lower)} to {_format_duration(upper)}"
    )
    return f"{_format_duration(median)}{unit_suffix} ({detail})"


def _format_sampling_time(curve: CurveRow, profiles: Profiles) -> str:
    return profiles.format_time(_round_duration(curve["next_sample"]))


def _format_duration(time: float) -> str:
    return "never" if math.isinf(time) else f"{_round_duration(time):g}"


def _round_duration(time: float) -> float:
    """Round `time` to two significant digits, which is all the precision that a forecast has."""
    return float(f"{time:.2g}")


def _describe_methods(result: Forecast) -> str:
    products = f"a {result.kind}" if result.kind else "tablets, depots and nanocarriers"
    text = (
        f"Cumulative release after the last sampling time was forecast with Elute {elute.__version__}, by Bayesian "
        f"importance sampling from {CURVE_COUNT:,} simulated curves typical of {products} (seed {result.seed}). Each "
        "simulated curve combined a first-order burst, a main phase between Weibull and log-logistic, and an "
        "optional sigmoidal late phase, with an optional lag, incomplete plateau or loss of drug. The curves were "
        "weighted by a multivariate Student t likelihood of the readings on a square-root scale, which allowed for "
        "assay noise and for a Brownian deviation from the simulated shape in logarithmic time."
    )
    if not np.isnan(result.profiles.sd).all():
        text += " Replicates were averaged, and their standard errors were added to the assay noise."
    return (
        f"{text} Forecasts are posterior medians with {format_level(result.level)} equal-tailed prediction intervals. "
        "No formulation descriptors were used."
    )
