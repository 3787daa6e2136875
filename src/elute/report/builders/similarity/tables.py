"""The tables of the report of `compare`."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from elute.report.formatting import format_decimal, format_mean_sd
from elute.similarity.comparison import Comparison
from elute.similarity.conditions import UNIT_COUNT_CONDITION
from elute.similarity.evaluation import Evaluation
from elute.similarity.f2 import STATISTIC_LABELS
from elute.similarity.guidelines import GUIDELINES
from elute.similarity.result import Similarity

# Two decimals show on which side of 50 a borderline f2 lies.
STATISTIC_DECIMAL_COUNT = 2
_CONDITION_RESULTS = {True: "met", False: "not met", None: "unknown"}


def format_statistic(value: float) -> str:
    """Format f2 or a related `value`, or return an empty string if it is NaN."""
    return format_decimal(value, STATISTIC_DECIMAL_COUNT)


def build_overview_table(result: Similarity) -> pd.DataFrame:
    """Return a row for each comparison of `result`, with its verdict and main statistics."""
    statistic = GUIDELINES[result.rules].statistic
    rows = []
    for comparison in result.comparisons:
        evaluation = comparison.evaluation
        rows.append(
            {
                "Verdict": evaluation.verdict,
                "By": evaluation.method,
                "Points": evaluation.point_count,
                "f1": format_statistic(evaluation.f1),
                "f2": format_statistic(evaluation.f2),
                "Expected f2": format_statistic(evaluation.expected_f2),
                f"Interval of {STATISTIC_LABELS[statistic]}": _format_interval(evaluation, statistic, result.interval),
                "f2, all points": format_statistic(comparison.f2_all_points),
            }
        )
    return _label_rows(result, rows)


def build_screening_table(result: Similarity) -> pd.DataFrame:
    """Return a row for each comparison of the screening `result`, with any unmet condition besides the unit count."""
    rows = []
    for comparison in result.comparisons:
        evaluation = comparison.evaluation
        unmet_conditions = comparison.unmet_conditions
        del unmet_conditions[UNIT_COUNT_CONDITION]
        rows.append(
            {
                "f2": format_statistic(evaluation.f2),
                "f1": format_statistic(evaluation.f1),
                "Largest difference (points)": format_decimal(evaluation.max_difference, 1),
                "Times used": evaluation.point_count,
                "Units": int(comparison.test.unit_counts.max()),
                "Verdict": evaluation.verdict,
                "Also not met": "; ".join(f"{name} ({detail})" for name, detail in unmet_conditions.items()),
            }
        )
    table = _label_rows(result, rows)
    return table if table["Also not met"].any() else table.drop(columns="Also not met")


def build_guideline_table(result: Similarity) -> pd.DataFrame:
    """Return a row for each comparison of `result`, with its verdict under each guideline."""
    rows = [
        {GUIDELINES[key].title: evaluation.verdict for key, evaluation in comparison.evaluations.items()}
        for comparison in result.comparisons
    ]
    return _label_rows(result, rows)


def build_detail_tables(result: Similarity, comparison: Comparison) -> list[pd.DataFrame]:
    """Return the time points, the guideline's conditions and all statistics of one `comparison` of `result`."""
    condition_rows = [
        {"Condition": condition.name, "Result": _CONDITION_RESULTS[condition.is_met], "Detail": condition.detail}
        for condition in comparison.evaluation.conditions
    ]
    tables = [
        _build_points_table(comparison, result.profiles.time_name),
        pd.DataFrame(condition_rows),
        _build_statistics_table(comparison.evaluation, result.interval),
    ]
    return [table.dropna(axis=1, how="all") for table in tables]


def build_points_sheet(result: Similarity) -> pd.DataFrame:
    """Return a row for each comparison and time point of `result`."""
    tables = []
    for comparison in result.comparisons:
        points = comparison.points
        tables.append(pd.DataFrame(comparison.labels, index=points.index).join(points))
    return pd.concat(tables).rename(columns={"time": result.profiles.time_name})


def build_conditions_sheet(result: Similarity) -> pd.DataFrame:
    """Return a row for each comparison of `result`, each guideline and each of its conditions."""
    return pd.DataFrame(
        {
            **comparison.labels,
            "rules": key,
            "requirement": condition.name,
            "result": _CONDITION_RESULTS[condition.is_met],
            "detail": condition.detail,
        }
        for comparison in result.comparisons
        for key, evaluation in comparison.evaluations.items()
        for condition in evaluation.conditions
    )


def _label_rows(result: Similarity, rows: Sequence[Mapping[str, object]]) -> pd.DataFrame:
    """Return `rows`, one for each comparison, after the test product and any other label that varies."""
    labels = pd.DataFrame([comparison.labels for comparison in result.comparisons]).rename(columns=str.capitalize)
    label_columns = [name for name in labels if name == "Test" or labels[name].nunique() > 1]
    return labels[label_columns].join(pd.DataFrame(rows))


def _format_interval(evaluation: Evaluation, statistic: str, interval_method: str) -> str:
    if not evaluation.intervals:
        return ""
    interval = evaluation.intervals[statistic][interval_method]
    if np.isnan(interval.lower):
        return ""
    return f"{format_statistic(interval.lower)} to {format_statistic(interval.upper)}"


def _build_points_table(comparison: Comparison, time_name: str) -> pd.DataFrame:
    points = comparison.points
    columns = {time_name: points["time"], "Used": points["used"]}
    for product in ("reference", "test"):
        means = map(format_mean_sd, points[f"{product}_mean"], points[f"{product}_sd"])
        columns[f"{product.capitalize()} (%)"] = pd.Series(means)
        columns[f"CV, {product} (%)"] = points[f"{product}_cv"].round(1)
    columns["Difference"] = points["difference"].round(2)
    return pd.DataFrame(columns)


def _build_statistics_table(evaluation: Evaluation, interval_method: str) -> pd.DataFrame:
    """Return the bootstrapped statistics of `evaluation` with their intervals, followed by the others."""
    rows = []
    for statistic, label in STATISTIC_LABELS.items():
        row = {
            "Statistic": label,
            "Value": format_statistic(getattr(evaluation, statistic)),
            "Percentile interval": _format_interval(evaluation, statistic, "percentile"),
            "BCa interval": _format_interval(evaluation, statistic, "bca"),
        }
        if evaluation.intervals:
            interval = evaluation.intervals[statistic][interval_method]
            row["Monte Carlo error"] = format_statistic(interval.monte_carlo_error)
        rows.append(row)
    value_by_label = {
        "bias-corrected f2": evaluation.bias_corrected_f2,
        "f1": evaluation.f1,
        "largest difference (percentage points)": evaluation.max_difference,
    }
    if evaluation.distance is not None:
        value_by_label |= {
            "multivariate distance (MSD)": evaluation.distance.distance,
            "90% upper bound of MSD": evaluation.distance.upper,
            "similarity limit of MSD": evaluation.distance.limit,
        }
    for label, value in value_by_label.items():
        if not np.isnan(value):
            rows.append({"Statistic": label, "Value": format_statistic(value)})
    return pd.DataFrame(rows).replace("", None)
