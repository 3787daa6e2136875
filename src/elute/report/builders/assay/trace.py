"""The report of `trace`."""

import numpy as np
import pandas as pd

from elute.assay.trace_result import FRACTION_RELEASED_COLUMN, Trace
from elute.core.arrays import select_evenly_spaced_indices
from elute.data.traces import downsample_trace
from elute.report.document import Report, Section, Summary
from elute.report.figures.charts import (
    BLUE,
    GREY,
    INK,
    MAX_PANELS,
    ORANGE,
    Figure,
    encode_quantitative,
    make_figure,
    make_layer,
    make_panels,
    make_value_layer,
    select_plotted_rows,
)
from elute.report.figures.profiles import add_sd_limits, make_band_layers
from elute.report.formatting import format_count, format_source, with_display_headers
from elute.report.registry import build_report

# Four rows of panels, each with more points than its width in pixels.
MAX_PLOTTED_RUNS = 12
MAX_PANEL_POINTS = 400
METHODS = (
    "The cumulative fraction released was (I − I₀)/(I∞ − I₀), with I₀ the median signal before release began and I∞ "
    "that at the end of the plateau after lysis. Readings from lysis on were dropped; none was clipped or smoothed."
)


@build_report.register
def build_trace_report(result: Trace) -> Report:
    """Return the report of `result`: what was detected in each run, the mean curves and the release per pulse."""
    sections = [
        Section(
            title="Detected baseline, pulses and plateau",
            tables=lambda: [with_display_headers(result.runs.dropna(axis=1, how="all"))],
            figures=lambda: [_make_raw_signal_figure(result)],
            show_in_terminal=True,
        ),
        Section(title="Mean across runs", figures=lambda: [_make_mean_figure(result)]),
    ]
    if len(result.pulses):
        sections.append(
            Section(
                title="Release per pulse",
                tables=lambda: [with_display_headers(result.per_pulse)],
                footnote="From each pulse's start to the end of the pause after it, as the mean and SD across runs.",
                show_in_terminal=True,
            )
        )
    return Report(
        result=result,
        title=f"Release from {format_source(result.raw.source)}",
        summaries=[_summarize_runs(result)],
        sections=sections,
        sheets=lambda: {
            "Release": result.table,
            "Runs": result.runs,
            "Means": result.means,
            "Per pulse": result.per_pulse,
            "Pulses": result.pulses,
        },
        methods=METHODS,
    )


def _summarize_runs(result: Trace) -> Summary:
    runs = result.runs
    lines = [f"The final fraction released is {runs['final_release'].min():.2f} to {runs['final_release'].max():.2f}."]
    # Each row of a schedule is the start and the end of one pulse.
    schedules = [pulses for pulses in result.released.recorded_pulses or [] if len(pulses) > 1]
    if schedules:
        on_duration = np.median([pulses[0, 1] - pulses[0, 0] for pulses in schedules])
        off_duration = np.median([pulses[1, 0] - pulses[0, 1] for pulses in schedules])
        lines.append(
            f"Median pulse timing, in the unit of '{result.raw.time_name}': {on_duration:.3g} on and "
            f"{off_duration:.3g} off, starting at {runs['first_pulse'].median():.3g}."
        )
    return Summary(headline=f"Converted {format_count(len(runs), 'run')} to the fraction released.", lines=lines)


def _build_raw_signal_data(result: Trace, run_index: int) -> pd.DataFrame:
    """Return the signal of one run, followed by rows for its pulses, its baseline and plateau, and its lysis."""
    times, values = downsample_trace(*result.raw.get_run(run_index), MAX_PANEL_POINTS)
    run = result.runs.iloc[run_index]
    times_before_lysis, _ = result.released.get_run(run_index)
    pulses = (result.released.recorded_pulses or [])[run_index].clip(max=times_before_lysis[-1])
    parts = [
        pd.DataFrame({"time": times, "value": values}),
        pd.DataFrame({"time": pulses[:, 0], "end": pulses[:, 1]}),
        pd.DataFrame({"time": times[[0, -1]], "baseline": run["baseline"], "plateau": run["plateau"]}),
        pd.DataFrame({"time": [run["lysis"]], "lysis": run["lysis"]}),
    ]
    return pd.concat(parts).assign(unit=run_index, name=result.raw.run_names[run_index])


def _make_raw_signal_figure(result: Trace) -> Figure:
    raw = result.raw
    run_indices = select_evenly_spaced_indices(len(raw), MAX_PLOTTED_RUNS)
    plot_data = pd.concat(_build_raw_signal_data(result, run_index) for run_index in run_indices)
    dashed_line = {"type": "line", "color": INK, "strokeWidth": 1, "strokeDash": [3, 3]}
    layers = [
        make_layer({"type": "rect", "color": GREY, "opacity": 0.2}, "end", x2={"field": "end"}),
        make_layer({"type": "rule", "color": ORANGE}, "lysis"),
        make_value_layer(dashed_line, "baseline", raw.value_name),
        make_value_layer(dashed_line, "plateau", raw.value_name),
        make_value_layer({"type": "line", "color": BLUE, "strokeWidth": 1.2}, "value", raw.value_name),
    ]
    caption = "Dashed: baseline and plateau. Shaded: pulses. Orange: lysis."
    if len(raw) > MAX_PLOTTED_RUNS:
        caption += f" {MAX_PLOTTED_RUNS} of {len(raw):,} runs are drawn."
    spec = make_panels(plot_data, layers, encode_quantitative("time", raw.time_name), columns=3)
    return make_figure("raw-signal", "Raw signal", caption, spec, raw.is_simulated)


def _make_mean_figure(result: Trace) -> Figure:
    replicate_sets = list(result.means.groupby("set", sort=False))[:MAX_PANELS]
    plot_data = pd.concat(
        select_plotted_rows(points, MAX_PANEL_POINTS).assign(unit=index, name=name)
        for index, (name, points) in enumerate(replicate_sets)
    )
    spec = make_panels(
        add_sd_limits(plot_data),
        make_band_layers(FRACTION_RELEASED_COLUMN),
        encode_quantitative("time", result.raw.time_name),
        columns=3,
    )
    caption = "Mean ± SD, with the runs aligned at their first pulse."
    set_count = result.means["set"].nunique()
    if set_count > MAX_PANELS:
        caption += f" The first {MAX_PANELS} of {set_count:,} sets are drawn."
    return make_figure("means", FRACTION_RELEASED_COLUMN, caption, spec, result.is_simulated)
