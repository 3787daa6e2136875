"""Histograms and box plots of a table's columns."""

import numpy as np
import pandas as pd

from elute.report.figures.charts import (
    BLUE,
    MAX_PANELS,
    MAX_PLOTTED_POINTS,
    ORANGE,
    Figure,
    encode_nominal,
    encode_quantitative,
    make_figure,
    make_panels,
    make_value_layer,
    select_plotted_rows,
    to_inline_data,
)

# A column whose range is below this fraction of its magnitude differs only by rounding.
CONSTANT_TOLERANCE = 1e-9
# The square-root rule for the bin count, limited to what a small panel can show.
MIN_BIN_COUNT = 5
MAX_BIN_COUNT = 20
NORMAL_CURVE_POINT_COUNT = 50
# A box plot draws only quartiles and outliers, so it can take more rows than a scatter plot.
MAX_BOX_PLOT_ROWS = 2 * MAX_PLOTTED_POINTS
# Axis labels with more characters in total than this overlap unless they are slanted.
MAX_HORIZONTAL_LABEL_CHARACTERS = 50


def make_histograms(table: pd.DataFrame, is_simulated: bool, *, with_normal: bool = False) -> list[Figure]:
    """Return one figure with a histogram of each column of `table` that varies, or no figure if none does.

    `with_normal` adds the normal distribution with each column's mean and SD.
    """
    values_by_name = {name: column.dropna() for name, column in table.items()}
    varying_columns = [(name, values) for name, values in values_by_name.items() if _is_varying(values)]
    if not varying_columns:
        return []
    plot_data = pd.concat(
        _build_histogram_data(values, with_normal).assign(unit=index, name=str(name))
        for index, (name, values) in enumerate(varying_columns[:MAX_PANELS])
    )
    bar_mark = {"type": "rect", "color": BLUE, "stroke": "white", "strokeWidth": 0.5}
    layers = [make_value_layer(bar_mark, "count", "Rows", x2={"field": "end"}, y2={"datum": 0})]
    caption = "The distribution of each numeric column."
    if with_normal:
        layers.append(make_value_layer({"type": "line", "color": ORANGE}, "normal", "Rows"))
        caption += " Line: the normal distribution with the same mean and SD."
    if len(varying_columns) > MAX_PANELS:
        caption += f" The first {MAX_PANELS} of {len(varying_columns):,} are drawn."
    x = encode_quantitative("start", scale={"zero": False}, axis={"title": None, "tickCount": 3})
    spec = make_panels(plot_data, layers, x)
    spec["resolve"] = {"scale": {"x": "independent", "y": "independent"}}
    return [make_figure("histograms", "Histograms", caption, spec, is_simulated)]


def make_box_plot(level: pd.Series, value: pd.Series, number: int, is_simulated: bool) -> Figure:
    """Return a box of `value` for each distinct `level`. `number` makes the figure's name unique."""
    plot_data = pd.DataFrame({"level": level, "value": value}).dropna()
    level_count = max(plot_data["level"].nunique(), 1)
    label_length = max(map(len, plot_data["level"].astype(str)), default=0)
    label_angle = -35 if level_count * label_length > MAX_HORIZONTAL_LABEL_CHARACTERS else 0
    spec = {
        "data": to_inline_data(select_plotted_rows(plot_data, MAX_BOX_PLOT_ROWS)),
        "width": 340,
        "height": 220,
        "mark": {"type": "boxplot", "color": BLUE, "size": min(30, 200 // level_count)},
        "encoding": {
            "x": encode_nominal("level", title=level.name, axis={"labelAngle": label_angle}),
            "y": encode_quantitative("value", str(value.name)),
        },
    }
    title = f"{value.name} by {level.name}"
    return make_figure(f"by-factor-{number}", title, "Median and quartiles.", spec, is_simulated)


def _is_varying(values: pd.Series) -> bool:
    return len(values) > 0 and np.ptp(values) > CONSTANT_TOLERANCE * values.abs().max()


def _build_histogram_data(values: pd.Series, with_normal: bool) -> pd.DataFrame:
    """Return the bins of `values` and, if `with_normal`, points of the normal density scaled to their counts."""
    bin_count = int(np.clip(np.sqrt(len(values)), MIN_BIN_COUNT, MAX_BIN_COUNT))
    counts, edges = np.histogram(values, bins=bin_count)
    bins = pd.DataFrame({"start": edges[:-1], "end": edges[1:], "count": counts})
    if not with_normal:
        return bins
    positions = np.linspace(edges[0], edges[-1], NORMAL_CURVE_POINT_COUNT)
    sd = values.std()
    density = np.exp(-0.5 * ((positions - values.mean()) / sd) ** 2) / (sd * np.sqrt(2 * np.pi))
    expected_counts = density * len(values) * (edges[1] - edges[0])
    return pd.concat([bins, pd.DataFrame({"start": positions, "normal": expected_counts})])
