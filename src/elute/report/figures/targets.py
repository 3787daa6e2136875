"""Parts that the figures of training and prediction share."""

import re

import pandas as pd

from elute.report.figures.charts import (
    INK,
    ORANGE,
    ChartSpec,
    encode_quantitative,
    make_panels,
    make_prediction_layers,
    make_value_layer,
)

# Keeps file names short, however long a header is.
MAX_TARGET_NAME_LENGTH = 40


def format_figure_prefix(target_number: int, target_name: str) -> str:
    """Return the start of the names of a target's figures, such as ``1-release``. It is safe in a file name."""
    words = re.findall(r"[a-z0-9]+", target_name.lower()[:MAX_TARGET_NAME_LENGTH])
    return "-".join([str(target_number), *words])


def make_curve_panels(
    plot_data: pd.DataFrame, *, time_title: str, value_title: str, value_scale: ChartSpec | None = None
) -> ChartSpec:
    """Return a panel for each curve in `plot_data`: its prediction and interval, and its measured and given points."""
    band_layer, line_layer = make_prediction_layers(value_title)
    band_layer["encoding"]["y"]["scale"] = value_scale or {}
    measured_mark = {"type": "circle", "color": INK, "size": 18, "opacity": 0.9}
    given_mark = {"type": "point", "shape": "diamond", "filled": True, "color": ORANGE, "size": 55, "opacity": 1}
    layers = [
        band_layer,
        line_layer,
        make_value_layer(measured_mark, "measured", value_title),
        make_value_layer(given_mark, "given", value_title),
    ]
    return make_panels(plot_data, layers, encode_quantitative("time", time_title))
