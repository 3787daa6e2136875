"""The report of `train`."""

import math
from functools import partial

import pandas as pd

from elute.metrics.anova import ResponseSurfaceFit
from elute.models.config import get_member_title
from elute.models.training.result import Training
from elute.models.training.validation import TargetValidation
from elute.report.builders.models.shared import SCORES_FOOTNOTE, build_scores_table, describe_provenance
from elute.report.builders.models.training_text import describe_training_methods, summarize_validation
from elute.report.descriptions import describe_roles
from elute.report.document import DEFAULT_SHEET_NAME, Report, Section
from elute.report.figures.training import make_validation_figures
from elute.report.formatting import (
    PHYSICAL_PARAMETERS_FOOTNOTE,
    build_physics_table,
    format_level,
    format_number,
    format_percent,
    format_source,
)
from elute.report.glossary import define_statistics
from elute.report.registry import build_report

# Smaller p-values are shown as an inequality, as in the ANOVA tables of design-of-experiments software.
MIN_TABULATED_P_VALUE = 0.0001
_REGRESSION_HEADERS = {"se": "SE", "lower": "Lower 95%", "upper": "Upper 95%", "p": "p", "df": "df"}


@build_report.register
def build_training_report(result: Training) -> Report:
    """Return the report of `result`: each target's validation, any physical parameters, and the column roles."""
    sections = []
    for target_number, (name, validation) in enumerate(result.targets.items(), start=1):
        sections.append(
            Section(
                title=f"Validation of {name}",
                tables=partial(_build_score_tables, validation),
                figures=partial(make_validation_figures, validation, result.dataset, target_number),
                footnote=_describe_scores(validation),
                show_in_terminal=True,
            )
        )
        if name in result.regressions:
            sections.append(_build_regression_section(name, result.regressions[name]))
        if len(validation.forecasts):
            sections.append(
                Section(
                    title=f"Forecasts of {name} from early points", tables=partial(_build_forecast_tables, validation)
                )
            )
    if len(result.physics):
        sections.append(
            Section(
                title="Physical parameters",
                tables=lambda: [build_physics_table(result.physics)],
                interpretation=PHYSICAL_PARAMETERS_FOOTNOTE,
                show_in_terminal=True,
            )
        )
    sections.append(
        Section(
            title="How the table was read",
            tables=lambda: [pd.DataFrame(describe_roles(result.dataset), columns=["Role", "Columns"])],
            show_in_terminal=True,
        )
    )
    return Report(
        result=result,
        title=f"Model of {format_source(result.dataset.source)}",
        summaries=[summarize_validation(validation, result.dataset) for validation in result.targets.values()],
        sections=sections,
        sheets=lambda: {DEFAULT_SHEET_NAME: result.table},
        methods=describe_training_methods(result),
        provenance=describe_provenance(result.model.provenance),
    )


def _build_score_tables(validation: TargetValidation) -> list[pd.DataFrame]:
    return [build_scores_table(validation.comparisons)]


def _describe_scores(validation: TargetValidation) -> str:
    """Return the footnote of the scores: the metrics' definitions, the interval score and the members' errors."""
    intervals = validation.intervals
    text = (
        f"{SCORES_FOOTNOTE} The interval score (width plus a penalty for measurements outside; lower is better) is "
        f"{format_number(intervals.interval_score)}, against {format_number(intervals.constant_width_interval_score)} "
        "for intervals of constant width."
    )
    if len(validation.member_mae) > 1:
        errors = ", ".join(
            f"{get_member_title(name)} {format_number(mae)}" for name, mae in validation.member_mae.items()
        )
        text += f" MAE of each ensemble member alone: {errors}."
    return text


def _build_forecast_tables(validation: TargetValidation) -> list[pd.DataFrame]:
    forecasts = validation.forecasts
    columns = {
        "Given": forecasts["seen"],
        "Curves": forecasts["n_curves"],
        "MAE on later points": forecasts["mae"].map(format_number),
        "MAE without early points": forecasts["mae_without"].map(format_number),
        "Interval width": forecasts["mean_width"].map(format_number),
        "Width without early points": forecasts["mean_width_without"].map(format_number),
        f"Coverage of {format_level(validation.intervals.level)} interval": forecasts["coverage"].map(format_percent),
    }
    return [pd.DataFrame(columns)]


def _build_regression_section(target_name: str, regression: ResponseSurfaceFit) -> Section:
    statistics = {name: format_number(value) for name, value in regression.statistics.items()}
    fit_description = (
        f"Ordinary least squares on all runs, with partial sums of squares. R² is {statistics['r2']}, adjusted "
        f"{statistics['adjusted_r2']}, predicted {statistics['predicted_r2']}; the residual SD is "
        f"{statistics['residual_sd']}."
    )
    return Section(
        title=f"Coefficients and ANOVA of {target_name}",
        tables=lambda: [_format_regression_table(regression.coefficients), _format_regression_table(regression.anova)],
        interpretation=" ".join([fit_description, *regression.notes]),
        footnote=define_statistics("SE", "F", "p"),
        show_in_terminal=True,
    )


def _format_regression_table(table: pd.DataFrame) -> pd.DataFrame:
    headers = {name: _REGRESSION_HEADERS.get(name, name.replace("_", " ").capitalize()) for name in table.columns}
    return table.assign(p=table["p"].map(_format_p_value)).rename(columns=headers)


def _format_p_value(p_value: float) -> str:
    if math.isnan(p_value):
        return ""
    return f"<{MIN_TABULATED_P_VALUE}" if p_value < MIN_TABULATED_P_VALUE else f"{p_value:.4f}"
