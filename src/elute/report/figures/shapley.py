"""Figures of Shapley values: ranking, beeswarm, dependence and waterfall."""

import numpy as np
import pandas as pd

from elute.core.arrays import select_evenly_spaced_indices
from elute.core.grouping import count_previous_occurrences
from elute.explanation.attribution import Attribution
from elute.report.figures.charts import (
    BLUE,
    GREY,
    INK,
    ORANGE,
    ChartSpec,
    Figure,
    encode_nominal,
    encode_quantitative,
    make_figure,
    to_inline_data,
)
from elute.report.formatting import describe_truncation, format_cell

# Heuristic limits that keep the figures readable.
MAX_COLUMNS = 10
MAX_DEPENDENCE_PLOTS = 6
MAX_SWARM_POINTS = 200
MAX_DEPENDENCE_POINTS = 600
MAX_CATEGORIES = 10
MAX_VALUE_LENGTH = 24
MAX_NAME_LENGTH = 70
# A bin is about one dot wide. The dots in a bin are stacked, and a short stack does not fill its row.
SWARM_BIN_COUNT = 50
MIN_SWARM_HALF_HEIGHT = 4
# Heuristic: positive values whose maximum exceeds their minimum by this factor get a log axis.
LOG_AXIS_RATIO = 50


def make_ranking_figures(attribution: Attribution, figure_number: int, is_simulated: bool) -> list[Figure]:
    """Return the importance bars and the beeswarm plot of `attribution`. Their names end with `figure_number`."""
    ranking = attribution.ranking.head(MAX_COLUMNS)
    y = encode_nominal("column", sort=list(ranking["column"]))
    size = {"width": 280, "height": {"step": 26}}
    bars = _make_importance_bars(ranking, attribution.target, y) | size
    beeswarm = _make_beeswarm(attribution, ranking["column"], y) | size
    truncation = describe_truncation(MAX_COLUMNS, len(attribution.ranking), "columns")
    bar_caption = "Lines span the refits without one fold."
    beeswarm_caption = "A dot for each formulation. Rings are categories or missing values."
    return [
        make_figure(f"importance-{figure_number}", "Importance", bar_caption + truncation, bars, is_simulated),
        make_figure(f"beeswarm-{figure_number}", "Effects", beeswarm_caption + truncation, beeswarm, is_simulated),
    ]


def make_dependence_figure(attribution: Attribution, figure_number: int, is_simulated: bool) -> Figure:
    """Return the Shapley values of the most important columns of `attribution` against the columns' values."""
    column_names = attribution.ranking["column"].head(MAX_DEPENDENCE_PLOTS)
    panels = [_make_dependence_panel(attribution, name) for name in column_names]
    spec = {"concat": panels, "columns": 3, "resolve": {"scale": {"y": "shared"}}}
    title = f"What {attribution.target} depends on"
    caption = "Each column's effect against its value. Scatter at one value is interaction with other columns."
    caption += describe_truncation(MAX_DEPENDENCE_PLOTS, len(attribution.ranking), "columns")
    return make_figure(f"dependence-{figure_number}", title, caption, spec, is_simulated)


def make_waterfall_figure(attribution: Attribution, row_index: int, figure_number: int, is_simulated: bool) -> Figure:
    """Return the steps from the mean prediction of `attribution` to that of the formulation at `row_index`."""
    target = attribution.target
    prediction = float(attribution.predictions[row_index])
    y = encode_nominal("label", sort=None, axis={"labelLimit": 280})
    bar_encoding = {
        "y": y,
        "x": encode_quantitative("start", target, scale={"zero": False, "padding": 45}),
        "x2": {"field": "end"},
        "color": {"condition": {"test": "datum.effect > 0", "value": ORANGE}, "value": BLUE},
    }
    text_encoding = {
        "y": y,
        "x": encode_quantitative("right", target),
        "text": encode_quantitative("effect", format="+.3~g"),
    }
    layers = [
        {
            "data": to_inline_data(pd.DataFrame({"at": [attribution.base, prediction]})),
            "mark": {"type": "rule", "color": GREY, "strokeDash": [3, 3]},
            "encoding": {"x": encode_quantitative("at", target)},
        },
        {"mark": "bar", "encoding": bar_encoding},
        {"mark": {"type": "text", "align": "left", "dx": 4, "color": INK}, "encoding": text_encoding},
    ]
    spec = {"data": to_inline_data(_build_waterfall_steps(attribution, row_index)), "width": 520, "layer": layers}
    title = f"Why {attribution.names[row_index][:MAX_NAME_LENGTH]}"
    caption = f"From the mean of {format_cell(attribution.base)} to this formulation's {format_cell(prediction)}."
    return make_figure(f"waterfall-{figure_number}", title, caption, spec, is_simulated)


def _make_importance_bars(ranking: pd.DataFrame, target_name: str, y: ChartSpec) -> ChartSpec:
    title = f"Mean absolute effect on {target_name}"
    range_encoding = {"x": encode_quantitative("lowest", title), "x2": {"field": "highest"}}
    layers = [
        {
            "mark": {"type": "bar", "color": BLUE, "size": 14},
            "encoding": {"x": encode_quantitative("importance", title)},
        },
        {"mark": {"type": "rule", "color": INK}, "encoding": range_encoding},
    ]
    return {"data": to_inline_data(ranking), "encoding": {"y": y}, "layer": layers}


def _make_beeswarm(attribution: Attribution, column_names: pd.Series, y: ChartSpec) -> ChartSpec:
    """Return a row of dots for each of `column_names`, colored by the rank of the column's value."""
    color_scale = {"domain": [0, 0.5, 1], "range": [BLUE, "#c9ced4", ORANGE], "interpolate": "rgb"}
    legend = {"values": [0, 1], "labelExpr": "datum.value ? 'high value' : 'low value'", "gradientThickness": 8}
    numeric_layer = {
        "transform": [{"filter": "isValid(datum.level)"}],
        "mark": {"type": "circle", "size": 16, "opacity": 0.85},
        "encoding": {"color": encode_quantitative("level", scale=color_scale, legend=legend) | {"title": None}},
    }
    non_numeric_layer = {
        "transform": [{"filter": "!isValid(datum.level)"}],
        "mark": {"type": "point", "size": 10, "color": GREY, "strokeWidth": 1},
    }
    encoding = {
        "y": y,
        "x": encode_quantitative("effect", f"Effect on {attribution.target}"),
        "yOffset": encode_quantitative("offset", scale={"domain": [-1.2, 1.2]}),
    }
    points = pd.concat(_build_swarm_points(attribution, name) for name in column_names)
    return {"data": to_inline_data(points), "encoding": encoding, "layer": [non_numeric_layer, numeric_layer]}


def _build_swarm_points(attribution: Attribution, column_name: str) -> pd.DataFrame:
    """Return the effects of `column_name`, with vertical offsets from -1 to 1 and value ranks from 0 to 1."""
    row_indices = select_evenly_spaced_indices(len(attribution.names), MAX_SWARM_POINTS)
    effects = attribution.shapley[column_name].to_numpy()[row_indices]
    values = attribution.feature_values[column_name].iloc[row_indices]
    bin_width = np.ptp(attribution.shapley.to_numpy()) / SWARM_BIN_COUNT or 1
    index_in_bin = count_previous_occurrences(((effects - effects.min()) // bin_width).astype(int))
    # The sequence 0, -1, 1, -2, 2, … stacks dots on alternate sides.
    offsets = (index_in_bin + 1) // 2 * (-1) ** index_in_bin
    offsets = offsets / max(np.abs(offsets).max(), MIN_SWARM_HALF_HEIGHT)
    levels = np.nan if values.dtype == "str" else (values.rank() - 1).to_numpy() / max(values.count() - 1, 1)
    return pd.DataFrame({"column": column_name, "effect": effects, "offset": offsets, "level": levels})


def _make_dependence_panel(attribution: Attribution, column_name: str) -> ChartSpec:
    rows = pd.DataFrame({"value": attribution.feature_values[column_name], "effect": attribution.shapley[column_name]})
    rows = rows.iloc[select_evenly_spaced_indices(len(rows), MAX_DEPENDENCE_POINTS)].dropna()
    values = rows["value"]
    if values.dtype == "str":
        rows = rows[values.isin(values.value_counts().index[:MAX_CATEGORIES])]
        x = encode_nominal("value", title=column_name, axis={"labelAngle": -35, "labelLimit": 80})
    elif len(values) and values.min() > 0 and values.max() > LOG_AXIS_RATIO * values.min():
        x = encode_quantitative("value", column_name, scale={"type": "log", "nice": False})
    else:
        x = encode_quantitative("value", column_name, scale={"zero": False})
    mark = {"type": "circle", "color": BLUE, "size": 24}
    encoding = {"x": x, "y": encode_quantitative("effect", "Effect")}
    return {"data": to_inline_data(rows), "width": 235, "height": 150, "mark": mark, "encoding": encoding}


def _build_waterfall_steps(attribution: Attribution, row_index: int) -> pd.DataFrame:
    """Return the largest effects at `row_index` and the sum of the others, with the extent of each bar."""
    effects = attribution.shapley.iloc[row_index].sort_values(key=abs, ascending=False, kind="stable")
    values = attribution.feature_values.iloc[row_index]
    effect_by_label = {}
    for name in effects.index[:MAX_COLUMNS]:
        value_text = format_cell(values[name])[:MAX_VALUE_LENGTH] or "missing"
        effect_by_label[f"{name} = {value_text}"] = effects[name]
    if len(effects) > MAX_COLUMNS:
        effect_by_label[f"{len(effects) - MAX_COLUMNS} more"] = effects.iloc[MAX_COLUMNS:].sum()
    steps = pd.DataFrame({"label": list(effect_by_label), "effect": list(effect_by_label.values())})
    steps["end"] = attribution.base + steps["effect"].cumsum()
    steps["start"] = steps["end"] - steps["effect"]
    steps["right"] = np.maximum(steps["end"], steps["start"])
    return steps
