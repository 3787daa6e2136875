"""The sections and sheets of the report of `fit`."""

import pandas as pd

from elute.kinetics.linearized_fits import LINEARIZED_LAWS
from elute.kinetics.result import Kinetics
from elute.kinetics.table_builder import CONFIDENCE_LEVEL
from elute.report.builders.kinetics.tables import (
    MAX_RANKED_LAWS,
    build_equation_table,
    build_fit_table,
    build_linearized_table,
    build_mechanism_table,
    select_top_fits,
    split_linearized_table,
)
from elute.report.builders.kinetics.text import describe_methods, summarize_fits
from elute.report.builders.profile_tables import SUMMARIES_FOOTNOTE, build_summaries_table
from elute.report.document import Report, Section
from elute.report.figures.kinetics import make_fit_figures
from elute.report.formatting import format_level, format_source
from elute.report.glossary import define_statistics
from elute.report.registry import build_report


@build_report.register
def build_kinetics_report(result: Kinetics) -> Report:
    """Return the report of `result`: the best law of each profile, linearized fits, mechanisms and summaries."""
    return Report(
        result=result,
        title=f"Release kinetics of {format_source(result.profiles.source)}",
        summaries=[summarize_fits(result)],
        sections=_build_sections(result),
        sheets=lambda: _build_sheets(result),
        methods=describe_methods(result),
    )


def _build_sections(result: Kinetics) -> list[Section]:
    if result.profiles.curves.has_replicates:
        parameter_format = "the mean ± SD over the units"
        mean_remark = " Calculated from each product's mean curve."
    else:
        parameter_format = f"given with {format_level(CONFIDENCE_LEVEL)} confidence intervals"
        mean_remark = ""
    axes = "; ".join(f"{name}: {law.axes}" for name, law in LINEARIZED_LAWS.items() if "+" not in name)
    return [
        Section(
            title="Best model",
            tables=lambda: [build_fit_table(result, result.best)],
            figures=lambda: make_fit_figures(result),
            footnote=(
                "Weight is the Akaike weight: the support for a model among those fitted, from 0 to 1. "
                f"Parameters are {parameter_format}. {define_statistics('R²', 'RMSE', 'T50')} "
                "A T50 marked * is extrapolated beyond the last reading."
            ),
            show_in_terminal=True,
        ),
        Section(
            title="Straight-line fits, with intercepts",
            tables=lambda: split_linearized_table(build_linearized_table(result)),
            footnote=(
                "Linear regressions, as a spreadsheet's trend lines give them, with release in percent and without "
                f"time zero.{mean_remark} {axes}. Their R² are on different scales, so they do not rank the models."
            ),
            show_in_terminal=True,
        ),
        Section(
            title="Mechanism",
            tables=lambda: [build_mechanism_table(result)],
            footnote=(
                f"From a least-squares fit of k·tⁿ up to 60% released.{mean_remark} "
                "An exponent suggests a mechanism; it does not prove one."
            ),
            show_in_terminal=True,
        ),
        Section(
            title="Model-independent parameters",
            tables=lambda: [build_summaries_table(result.mean_summaries, result.profiles.time_unit)],
            footnote=SUMMARIES_FOOTNOTE + mean_remark,
            show_in_terminal=True,
        ),
        Section(
            title="Top-ranked models",
            tables=lambda: [build_fit_table(result, select_top_fits(result))],
            footnote=f"Up to {MAX_RANKED_LAWS} models for each profile.",
        ),
        Section(
            title="Equations",
            tables=lambda: [build_equation_table(result, select_top_fits(result))],
            footnote=(
                "F is release, log is to base 10, σ is the logistic function and Φ the normal distribution function."
            ),
        ),
    ]


def _build_sheets(result: Kinetics) -> dict[str, pd.DataFrame]:
    return {
        "Fits": result.table,
        "Overview": build_fit_table(result, result.best, max_formatted_rows=len(result.best)),
        "By product": result.by_profile if result.profiles.curves.has_replicates else pd.DataFrame(),
        "Paper table": build_linearized_table(result),
        "Straight lines": result.straight_lines,
        "Mechanism": result.mechanisms,
        "Summary": build_summaries_table(result.summaries, result.profiles.time_unit, all_columns=True),
        "Equations": build_equation_table(result, result.table),
        "Data": result.profiles.table,
    }
