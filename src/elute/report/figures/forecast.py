"""The figure of `forecast`."""

import pandas as pd

from elute.forecasting.result import RELEASE_PERCENTAGES, Forecast
from elute.report.figures.charts import (
    BLUE,
    GREY,
    INK,
    MAX_PLOTTED_POINTS,
    ORANGE,
    Figure,
    encode_quantitative,
    make_figure,
    make_layer,
    make_panels,
    make_prediction_layers,
    make_value_layer,
    select_plotted_rows,
)
from elute.report.formatting import format_level

MAX_PANEL_COLUMNS = 3
# More markers than this would hide the line of a panel.
MAX_MARKED_TIMES = 12


def make_forecast_figure(result: Forecast) -> Figure:
    """Return a panel for each of the first curves of `result`, with its readings, forecast and next sampling time."""
    profiles = result.profiles
    title = profiles.value_name
    plot_data = _build_plot_data(result)
    # A null x makes a rule span the panel, in place of the x that the layers share.
    layers = [
        make_value_layer({"type": "rule", "color": GREY, "strokeDash": [2, 3]}, "threshold", title, x=None),
        *make_prediction_layers(title),
        make_layer({"type": "rule", "color": ORANGE, "strokeDash": [5, 3], "strokeWidth": 1.5}, "next_sample"),
        make_value_layer({"type": "point", "color": BLUE, "fill": "white", "size": 30, "opacity": 1}, "marked", title),
        make_value_layer({"type": "rule", "color": INK}, "sd_lower", title, y2={"field": "sd_upper"}),
        make_value_layer({"type": "circle", "color": INK, "size": 30, "opacity": 1}, "measured", title),
    ]
    x = encode_quantitative("time", profiles.time_name, scale={"zero": True, "nice": False})
    panel_count = plot_data["unit"].nunique()
    caption = (
        f"Dots: readings{', with their SD' if plot_data['sd_lower'].notna().any() else ''}. Line and band: median "
        f"forecast and {format_level(result.level)} prediction interval. Vertical dashed line: next sample. Dotted "
        f"lines: {' and '.join(f'{percentage}%' for percentage in RELEASE_PERCENTAGES)} of the dose."
    )
    if panel_count < len(result.curves):
        caption += f" The first {panel_count} of {len(result.curves):,} curves are shown."
    spec = make_panels(plot_data, layers, x, MAX_PANEL_COLUMNS)
    return make_figure("forecast", "Forecast", caption, spec, result.is_simulated)


def _build_plot_data(result: Forecast) -> pd.DataFrame:
    """Return a long table in which each row holds one mark of the figure, for the curves that have a band."""
    profiles = result.profiles
    panel_count = result.bands["curve_index"].max() + 1
    readings = pd.DataFrame(
        {
            "curve_index": profiles.curve_index,
            "time": profiles.time,
            "measured": profiles.value,
            "sd_lower": profiles.value - profiles.sd,
            "sd_upper": profiles.value + profiles.sd,
        }
    )
    point_counts = result.points.groupby("curve_index")["time"].transform("size")
    marked_points = result.points[point_counts <= MAX_MARKED_TIMES]
    curves = pd.DataFrame({"curve_index": result.curves.index, "time": result.curves["next_sample"]})
    parts = [
        result.bands,
        select_plotted_rows(readings[readings["curve_index"] < panel_count], MAX_PLOTTED_POINTS),
        marked_points[["curve_index", "time"]].assign(marked=marked_points["predicted"]),
        curves.assign(next_sample=curves["time"]),
        *(curves.assign(time=0.0, threshold=percentage / 100 * profiles.dose) for percentage in RELEASE_PERCENTAGES),
    ]
    plot_data = pd.concat([part[part["curve_index"] < panel_count] for part in parts], ignore_index=True)
    return plot_data.assign(unit=plot_data["curve_index"], name=profiles.curves.ids[plot_data["curve_index"]])
