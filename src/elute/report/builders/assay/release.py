"""The report of `release`."""

import numpy as np
import pandas as pd

from elute.assay.calibration_curve import CalibrationCurve
from elute.assay.result import MIN_SINK_CAPACITY, Release, SinkCheck
from elute.data.profiles import Profiles
from elute.report.builders.profile_tables import MAX_DISPLAYED_PROFILES, build_means_sheet, build_means_table
from elute.report.document import Report, Section, Summary
from elute.report.figures.charts import (
    BLUE,
    INK,
    Figure,
    encode_quantitative,
    make_figure,
    make_value_layer,
    to_inline_data,
)
from elute.report.figures.profiles import make_mean_profile_figure
from elute.report.formatting import (
    append_unit,
    describe_truncation,
    format_cell,
    format_count,
    format_number,
    format_percent,
    format_source,
)
from elute.report.registry import build_report


@build_report.register
def build_release_report(result: Release) -> Report:
    """Return the report of `result`, which holds either release profiles or encapsulation."""
    if result.profiles is None:
        headline = f"Encapsulation of {format_count(len(result.table), 'sample')}."
        sections = [Section(title="Samples", tables=lambda: [result.table], show_in_terminal=True)]
        methods = _describe_encapsulation_methods(result)
    else:
        headline = _format_release_headline(result.profiles)
        sections = _build_release_sections(result, result.profiles)
        methods = _describe_release_methods(result)

    lines = ["; ".join(f"{name}: {text}" for name, text in result.settings.items()) + "."]
    calibration = result.calibration
    if calibration is not None:
        lines.append(f"Calibration: {_format_equation(calibration)}.")
        if _has_standards(calibration):
            sections.append(
                Section(
                    title="Calibration", figures=lambda: [_make_calibration_figure(calibration, result.is_simulated)]
                )
            )
    summaries = [Summary(headline=headline, lines=lines)]
    if result.sink is not None:
        summaries.append(_summarize_sink_check(result.sink))
    return Report(
        result=result,
        title=f"Release from {format_source(result.source)}",
        summaries=summaries,
        sections=sections,
        sheets=lambda: _build_sheets(result),
        methods=methods,
    )


def _has_standards(calibration: CalibrationCurve) -> bool:
    return len(calibration.standard_concentrations) > 0


def _format_release_headline(profiles: Profiles) -> str:
    max_release = format_number(max(profiles.observed_profiles.value, default=0))
    unit = "% of the dose" if "%" in profiles.value_name else " mg"
    return f"Cumulative release of {format_count(len(profiles.curves), 'curve')}, up to {max_release}{unit}."


def _build_release_sections(result: Release, profiles: Profiles) -> list[Section]:
    return [
        Section(
            title=f"{profiles.value_name}, mean ± SD" if profiles.curves.has_replicates else profiles.value_name,
            tables=lambda: [build_means_table(profiles)],
            figures=lambda: [make_mean_profile_figure(profiles)],
            footnote=describe_truncation(
                MAX_DISPLAYED_PROFILES, int(profiles.curves.profile_index.max()) + 1, "profiles"
            ).strip(),
            show_in_terminal=True,
        ),
        Section(title="All samples", tables=lambda: [result.table]),
    ]


def _build_sheets(result: Release) -> dict[str, pd.DataFrame]:
    if result.profiles is None:
        sheets = {"Encapsulation": result.table}
    else:
        sheets = {"Release": result.table, "Summary": build_means_sheet(result.profiles)}
    calibration = result.calibration
    if calibration is not None and _has_standards(calibration):
        sheets["Calibration"] = pd.DataFrame(
            {
                append_unit("Concentration", calibration.unit): calibration.standard_concentrations,
                "Reading": calibration.standard_readings,
            }
        )
    return sheets


def _format_equation(calibration: CalibrationCurve) -> str:
    """Return the line of `calibration`, with its range and R² if they are known."""
    sign = "−" if calibration.intercept < 0 else "+"
    text = (
        f"reading = {format_cell(calibration.slope)} × concentration {sign} {format_cell(abs(calibration.intercept))}"
    )
    if _has_standards(calibration):
        min_concentration, max_concentration = calibration.concentration_range
        text += f", from {min_concentration:g} to {max_concentration:g} {calibration.unit or ''}".rstrip()
    if not np.isnan(calibration.r2):
        text += f" (R² {calibration.r2:.4f})"
    return text


def _summarize_sink_check(sink: SinkCheck) -> Summary:
    headline = "Sink conditions do not hold: solubility may limit the release."
    if sink.is_satisfied:
        headline = "Sink conditions hold."
    lines = [
        f"The medium can dissolve {format_number(sink.capacity)} times the dose; the usual minimum is "
        f"{MIN_SINK_CAPACITY} times.",
        f"The highest concentration was {format_percent(sink.saturation)} of the solubility.",
    ]
    return Summary(headline=headline, lines=lines, is_favorable=sink.is_satisfied)


def _describe_encapsulation_methods(result: Release) -> str:
    text = f"EE was calculated as {result.settings['EE']}."
    # If LC was not calculated, the setting holds the reason instead of a formula.
    if result.settings["LC"].startswith("entrapped"):
        text += f" LC was calculated as {result.settings['LC']}."
    return text


def _describe_release_methods(result: Release) -> str:
    settings = result.settings
    text = ""
    if result.calibration is not None:
        text = (
            f"Concentrations were read from a straight calibration line ({_format_equation(result.calibration)}), "
            "after subtracting any blank, and multiplied by any dilution. "
        )
    if "Amounts" in settings:
        text += f"Release was calculated from amounts of drug ({settings['Amounts']})"
    else:
        text += (
            f"The medium had a volume of {settings['Volume']}. At each time {settings['Withdrawn']} were withdrawn and "
            f"{settings['Replaced']} of fresh medium added. The cumulative amount is the drug in the medium at that "
            "time plus the drug in all earlier samples"
        )
    dose = settings["Dose (100%)"]
    return f"{text}." if dose == "not given" else f"{text}, as a percentage of a dose of {dose}."


def _make_calibration_figure(calibration: CalibrationCurve, is_simulated: bool) -> Figure:
    plot_data = pd.DataFrame(
        {
            "concentration": calibration.standard_concentrations,
            "reading": calibration.standard_readings,
            "fitted": calibration.slope * calibration.standard_concentrations + calibration.intercept,
        }
    )
    spec = {
        "data": to_inline_data(plot_data),
        "width": 400,
        "height": 250,
        "encoding": {"x": encode_quantitative("concentration", append_unit("Concentration", calibration.unit))},
        "layer": [
            make_value_layer({"type": "line", "color": BLUE}, "fitted", "Reading"),
            make_value_layer({"type": "circle", "color": INK, "opacity": 0.9}, "reading", "Reading"),
        ],
    }
    caption = f"Standards and the line {_format_equation(calibration)}."
    return make_figure("calibration", "Calibration", caption, spec, is_simulated)
