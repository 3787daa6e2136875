"""The figures of `inspect`: traces, spectra and missing values."""

import pandas as pd

from elute.core.arrays import select_evenly_spaced_indices
from elute.core.typing import FloatArray, IntArray
from elute.data.spectra import Spectra
from elute.data.traces import Traces, downsample_trace
from elute.inspection.result import Inspection
from elute.preprocessing.spectra import DEFAULT_STEPS, downsample_spectra
from elute.report.figures.charts import (
    BLUE,
    MAX_PANELS,
    ORANGE,
    PALETTE,
    ChartSpec,
    Figure,
    encode_nominal,
    encode_quantitative,
    make_figure,
    make_panels,
    make_value_layer,
    to_inline_data,
)
from elute.report.formatting import describe_truncation

# About one point for each pixel of a chart's width.
MAX_SPECTRUM_POINTS = 700
MAX_TRACE_POINTS = 350
# Heuristic limits that keep a figure legible.
MAX_PLOTTED_TRACES = 9
MAX_PLOTTED_SPECTRA = 24


def make_trace_figure(traces: Traces) -> Figure:
    """Return a panel for each of some evenly spaced `traces`."""
    run_indices = select_evenly_spaced_indices(len(traces), MAX_PLOTTED_TRACES)
    panels = []
    for run_index in run_indices:
        times, values = downsample_trace(*traces.get_run(run_index), MAX_TRACE_POINTS)
        panels.append(
            pd.DataFrame({"time": times, "value": values, "unit": run_index, "name": traces.run_names[run_index]})
        )
    line_layer = make_value_layer({"type": "line", "color": BLUE, "strokeWidth": 1.2}, "value", traces.value_name)
    spec = make_panels(pd.concat(panels), [line_layer], encode_quantitative("time", traces.time_name), columns=3)
    caption = f"{len(run_indices)} of {len(traces):,} are drawn." if len(run_indices) < len(traces) else "The readings."
    return make_figure("traces", "Traces", caption, spec, traces.is_simulated)


def make_spectra_figures(spectra: Spectra, is_simulated: bool) -> list[Figure]:
    """Return some evenly spaced `spectra` as aligned and, if there are non-default steps, as preprocessed."""
    indices = select_evenly_spaced_indices(len(spectra), MAX_PLOTTED_SPECTRA)
    caption = "One line for each spectrum."
    if len(indices) < len(spectra):
        caption = f"{len(indices)} of {len(spectra):,} are drawn."
    spec = _make_spectra_chart(spectra, spectra.aligned_intensities, indices)
    figures = [make_figure("spectra", "Spectra, aligned", caption, spec, is_simulated)]
    steps = spectra.preprocessing.steps
    if set(steps) - set(DEFAULT_STEPS):
        spec = _make_spectra_chart(spectra, spectra.preprocessed_intensities, indices)
        figures.append(make_figure("spectra-treated", f"After {', '.join(steps)}", caption, spec, is_simulated))
    return figures


def make_missing_value_figures(inspection: Inspection) -> list[Figure]:
    """Return one figure of the columns of `inspection` with the most missing values, or none if no value is missing."""
    columns = inspection.columns
    incomplete_columns = columns[columns["missing"] > 0].nlargest(MAX_PANELS, "missing")
    if not len(incomplete_columns):
        return []
    percentages = 100 * incomplete_columns["missing"] / len(inspection.table)
    spec = {
        "data": to_inline_data(pd.DataFrame({"label": incomplete_columns["column"], "percentage": percentages})),
        "width": 300,
        "mark": {"type": "bar", "color": ORANGE},
        "encoding": {
            "y": encode_nominal("label", sort=None),
            "x": encode_quantitative("percentage", "Rows without a value (%)", scale={"domain": [0, 100]}),
        },
    }
    caption = "Columns that have missing values."
    caption += describe_truncation(MAX_PANELS, int((columns["missing"] > 0).sum()), "columns")
    return [make_figure("missing-values", "Missing values", caption, spec, inspection.is_simulated)]


def _make_spectra_chart(spectra: Spectra, intensities: FloatArray, indices: IntArray) -> ChartSpec:
    """Return a line for each of `indices` into `intensities`, with a legend if there are enough colors."""
    positions = downsample_spectra(spectra.axis[None], MAX_SPECTRUM_POINTS)[0]
    wide_table = pd.DataFrame(downsample_spectra(intensities[indices], MAX_SPECTRUM_POINTS).T)
    plot_data = wide_table.assign(position=positions).melt("position", var_name="line")
    color: ChartSpec = {"value": BLUE}
    if len(indices) <= len(PALETTE):
        plot_data["series"] = spectra.names[plot_data["line"].to_numpy(int)]
        color = encode_nominal("series", scale={"range": PALETTE})
    return {
        "data": to_inline_data(plot_data),
        "width": 760,
        "height": 280,
        "mark": {"type": "line", "strokeWidth": 1, "opacity": 0.7},
        "encoding": {
            "x": encode_quantitative("position", "Position in the spectrum", scale={"zero": False, "nice": False}),
            "y": encode_quantitative("value", "Intensity"),
            "detail": {"field": "line"},
            "color": color,
        },
    }
