"""The report of `train` on pulsed release."""

import numpy as np
import pandas as pd

from elute.data.pulse_schedule import describe_pulses
from elute.models.pulsed.result import PulsedTraining
from elute.models.pulsed.runs import PulsedRuns
from elute.report.builders.models.shared import (
    SCORES_FOOTNOTE,
    build_scores_table,
    describe_out_of_bounds,
    describe_provenance,
)
from elute.report.descriptions import describe_group, format_error, format_error_with_quantity
from elute.report.document import DEFAULT_SHEET_NAME, Report, Section, Summary
from elute.report.figures.charts import (
    MAX_PANELS,
    ORANGE,
    Figure,
    encode_quantitative,
    make_figure,
    make_panels,
    make_value_layer,
    select_plotted_rows,
)
from elute.report.figures.profiles import add_sd_limits, make_band_layers
from elute.report.formatting import describe_truncation, format_count, format_level, format_percent, format_source
from elute.report.registry import build_report

SIMULATION_ONLY_CAVEAT = (
    "This model has been checked only on simulated ultrasound data. Test it on a run of your own before relying on it."
)
# About two points for each pixel of a panel's width.
MAX_PANEL_POINTS = 500
# More schedules than this make the sentence that lists them unreadable.
MAX_LISTED_SCHEDULES = 4
# Heuristic: start times that differ by less than this fraction of a pulse's duration are reported as one.
COMMON_START_FRACTION = 0.5


@build_report.register
def build_pulsed_training_report(result: PulsedTraining) -> Report:
    """Return the report of `result`: the errors on held-out runs and powers, the pulses and the fitted curves."""
    (validation,) = result.targets.values()
    held_out_groups = "batches" if result.model.roles.group_column else "runs"
    return Report(
        result=result,
        title=f"Pulse-aware model of {format_source(result.model.provenance.source)}",
        summaries=[_summarize_training(result)],
        sections=[
            Section(title="Fitted curves", figures=lambda: [_make_fitted_curves_figure(result)]),
            Section(
                title="Scores",
                tables=lambda: [build_scores_table(validation.comparisons)],
                footnote=SCORES_FOOTNOTE,
                show_in_terminal=True,
            ),
        ],
        sheets=lambda: {DEFAULT_SHEET_NAME: result.table},
        methods=(
            "Release was modelled as a function of the dose delivered by the pulses, with two populations of carriers, "
            f"heating and a detector lag, and a smooth correction in dose. It was tested on held-out {held_out_groups} "
            "and powers; intervals were calibrated by nested cross-validation."
        ),
        provenance=describe_provenance(result.model.provenance),
    )


def _summarize_training(training: PulsedTraining) -> Summary:
    roles = training.model.roles
    (target,) = roles.targets
    (validation,) = training.targets.values()
    error_line = (
        f"Mean absolute error on a new {describe_group(roles.group_column, default='run')}: "
        f"{format_error_with_quantity(validation.scores.mae, target)}. "
        f"With time as the only input, it is {format_error(validation.baseline.mae, target)}."
    )
    if not validation.beats_baseline:
        error_line += " The model is not shown to be significantly better."
    coverage_line = (
        f"The {format_level(validation.intervals.level)} prediction intervals contained "
        f"{format_percent(validation.intervals.coverage)} of "
        f"held-out readings.{describe_out_of_bounds(validation.out_of_bounds_fraction)}"
    )
    lines = [error_line, coverage_line, SIMULATION_ONLY_CAVEAT, _describe_schedules(training.runs)]
    for row in validation.powers.to_dict("records"):
        alternative = "interpolating between curves" if row["inside"] else "the nearest curve"
        lines.append(
            f"With the power {row['power']:g} held out, the RMSE on its runs is {format_error(row['rmse'], target)}; "
            f"{alternative} gives {format_error(row['interpolation_rmse'], target)}."
        )
    covariates = "".join(f", '{name}'" for name in roles.features[1:])
    run_count = format_count(len(training.runs), "run")
    headline = f"Fitted {target.name} to {run_count}, from their pulses{covariates} and power."
    return Summary(headline=headline, lines=lines, is_favorable=validation.beats_baseline)


def _describe_schedules(runs: PulsedRuns) -> str:
    """Return the pulse schedules of `runs` and, unless the input recorded them, how to correct them."""
    main_schedule, _ = runs.schedules[0]
    has_one_schedule = len(runs.schedules) == 1
    start_times = runs.onset[runs.power > 0]
    first_pulse_duration = np.diff(main_schedule[0])[0]
    has_common_start = np.ptp(start_times) < COMMON_START_FRACTION * first_pulse_duration
    if has_common_start:
        start = f"from {np.median(start_times):.3g}"
    else:
        start = f"starting between {start_times.min():.3g} and {start_times.max():.3g}"

    if has_one_schedule:
        text = f"Pulses are {describe_pulses(main_schedule)}, {start}."
    else:
        descriptions = [
            f"{len(schedule)} × {describe_pulses(schedule)} in {format_count(run_count, 'run')}"
            for schedule, run_count in runs.schedules[:MAX_LISTED_SCHEDULES]
        ]
        if len(runs.schedules) > MAX_LISTED_SCHEDULES:
            descriptions.append("others")
        text = f"Pulses differ between runs: {'; '.join(descriptions)}; {start}."

    if runs.traces.recorded_pulses and runs.pulse_detector.schedule is None:
        return text
    if has_one_schedule and has_common_start:
        return f"{text} If that is wrong, set `pulse` and `pulse_start`."
    if not has_one_schedule:
        text += " A held-out run whose schedule no other run shares is scored with another run's schedule."
    return f"{text} A column 'Pulse' of on and off states them for each run."


def _make_fitted_curves_figure(training: PulsedTraining) -> Figure:
    (target_name,) = training.targets
    panels = [select_plotted_rows(points, MAX_PANEL_POINTS) for _, points in training.fitted_curves.groupby("unit")]
    fitted_layer = make_value_layer({"type": "line", "color": ORANGE, "strokeWidth": 1.2}, "fitted", target_name)
    spec = make_panels(
        add_sd_limits(pd.concat(panels[:MAX_PANELS])),
        [*make_band_layers(target_name), fitted_layer],
        encode_quantitative("time", f"{training.runs.traces.time_name} since the first pulse"),
        columns=3,
    )
    caption = "Blue: mean ± SD of the runs. Orange: the model."
    caption += describe_truncation(MAX_PANELS, len(panels), "conditions")
    return make_figure("curves", "Fitted curves", caption, spec, training.is_simulated)
