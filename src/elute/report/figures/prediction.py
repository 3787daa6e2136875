"""The figures of `predict`."""

import numpy as np
import pandas as pd

from elute.core.arrays import select_evenly_spaced_indices
from elute.data.schema import Target
from elute.data.traces import format_row_labels
from elute.models.observations import get_target_times
from elute.models.prediction import Prediction, get_measured_values
from elute.report.figures.charts import (
    BLUE,
    INK,
    MAX_PANELS,
    PANEL_LABEL_EXPRESSION,
    ChartSpec,
    Figure,
    encode_nominal,
    encode_quantitative,
    make_figure,
    make_layer,
    number_panel_names,
    to_inline_data,
)
from elute.report.figures.targets import format_figure_prefix, make_curve_panels
from elute.report.formatting import format_level

# A fluorimeter trace has thousands of points; more than this are not distinguishable in a panel.
MAX_MEASURED_POINTS = 300
PLOT_COLUMNS = ["unit", "name", "time", "predicted", "lower", "upper", "measured", "given"]


def make_prediction_figures(prediction: Prediction, *, include_training_range: bool = False) -> dict[str, list[Figure]]:
    """Return the figures of `prediction` by target name.

    With `include_training_range`, the value axes also span the training values, so that they do not change from one
    prediction to the next.
    """
    return {
        target.name: make_target_figures(prediction, target, include_training_range=include_training_range)
        for target in prediction.model.roles.targets
    }


def make_target_figures(
    prediction: Prediction, target: Target, *, include_training_range: bool = False
) -> list[Figure]:
    """Return the figures of one `target` of `prediction`; see `make_prediction_figures`."""
    roles = prediction.model.roles
    plot_data = build_prediction_plot_data(prediction, target)
    value_scale: ChartSpec = {"zero": target.is_curve}
    if include_training_range:
        training_values = prediction.model.dataset.table.get(target.name, pd.Series([target.upper_bound]))
        lower_limit = 0 if target.is_curve else float(training_values.min())
        value_scale["domain"] = {"unionWith": [lower_limit, float(training_values.max())]}
    if target.is_curve:
        spec = make_curve_panels(
            plot_data, time_title=str(roles.time_column), value_title=target.name, value_scale=value_scale
        )
    else:
        spec = _make_interval_chart(plot_data, target.name, value_scale)
    prefix = format_figure_prefix(roles.targets.index(target) + 1, target.name)
    caption = _describe_figure(prediction, target, plot_data)
    return [make_figure(f"{prefix}-predictions", "Predictions", caption, spec, prediction.is_simulated)]


def build_prediction_plot_data(prediction: Prediction, target: Target) -> pd.DataFrame:
    """Return a long table of `PLOT_COLUMNS` for the first curves of `prediction`, in the order of its input.

    Each row holds one of: a point of the predicted curve with its limits, a measured point, or a given point.
    """
    distribution = prediction.distribution
    query = distribution.query
    times = get_target_times(query, target)
    measured = get_measured_values(query, target)
    labels = query.curve_labels
    if prediction.model.supports_pulses:
        # Runs have no ID, so they are labeled by their power and other descriptors.
        labels = format_row_labels(query.curve_table[list(query.roles.features)])
    tables = []
    for curve_index in pd.unique(query.curve_index)[:MAX_PANELS].tolist():
        row_mask = query.curve_index == curve_index
        plot_times = distribution.get_plot_times(times[row_mask].max() or 1.0) if target.is_curve else np.ones(1)
        interval = distribution.get_curve_interval(
            target, curve_index, plot_times, prediction.level, simultaneous=prediction.whole_curve
        )
        measured_rows = np.flatnonzero(row_mask & ~np.isnan(measured))
        measured_rows = measured_rows[select_evenly_spaced_indices(len(measured_rows), MAX_MEASURED_POINTS)]
        given = distribution.get_given_points(target, curve_index)
        parts = [
            pd.DataFrame(
                {"time": plot_times, "predicted": interval.predicted, "lower": interval.lower, "upper": interval.upper}
            ),
            pd.DataFrame({"time": times[measured_rows], "measured": measured[measured_rows]}),
            pd.DataFrame({"time": given.time, "given": given.value}),
        ]
        tables.append(pd.concat(parts).assign(unit=curve_index, name=labels[curve_index]))
    return pd.concat(tables, ignore_index=True)[PLOT_COLUMNS]


def _describe_figure(prediction: Prediction, target: Target, plot_data: pd.DataFrame) -> str:
    interval_kind = "band for the whole curve" if prediction.whole_curve and target.is_curve else "prediction interval"
    curve_count = plot_data["unit"].nunique()
    subject = f"The first {curve_count} in the input, each with" if curve_count > 1 else "With"
    caption = f"{subject} its {format_level(prediction.level)} {interval_kind}."
    if target.is_curve and plot_data["given"].notna().any():
        caption += " Orange diamonds: given points."
    if plot_data["measured"].notna().any():
        caption += " Dark dots: measured, but not used for the prediction."
    return caption


def _make_interval_chart(plot_data: pd.DataFrame, value_title: str, value_scale: ChartSpec) -> ChartSpec:
    """Return a row for each formulation, with the interval, prediction and measurement of a single value."""
    layers = [
        make_layer(
            {"type": "bar", "color": BLUE, "opacity": 0.25, "size": 9},
            "lower",
            x=encode_quantitative("lower", value_title, scale=value_scale),
            x2={"field": "upper"},
        ),
        make_layer(
            {"type": "tick", "color": BLUE, "thickness": 3, "opacity": 1},
            "predicted",
            x=encode_quantitative("predicted", value_title),
        ),
        make_layer(
            {"type": "circle", "color": INK, "opacity": 0.9},
            "measured",
            x=encode_quantitative("measured", value_title),
        ),
    ]
    return {
        "data": to_inline_data(number_panel_names(plot_data)),
        "width": 520,
        "encoding": {"y": encode_nominal("panel", axis={"labelExpr": PANEL_LABEL_EXPRESSION})},
        "layer": layers,
    }
