"""The figures of `train`, which show held-out predictions."""

import numpy as np
import pandas as pd

from elute.data.dataset import Dataset
from elute.models.training.validation import TargetValidation
from elute.report.figures.charts import (
    BLUE,
    GREY,
    INK,
    MAX_SCATTER_POINTS,
    ORANGE,
    ChartSpec,
    Figure,
    encode_nominal,
    encode_quantitative,
    make_figure,
    select_plotted_rows,
    to_inline_data,
)
from elute.report.figures.targets import format_figure_prefix, make_curve_panels
from elute.report.formatting import format_level

# Heuristic: more points than this overlap, so they are drawn smaller and lighter.
MAX_LARGE_POINTS = 300
# The axis extends this far beyond the longest bar, to leave room for its label.
BAR_AXIS_FACTOR = 1.2


def make_validation_figures(validation: TargetValidation, dataset: Dataset, target_number: int) -> list[Figure]:
    """Return the figures of `validation`, which is that of the target of `dataset` with `target_number` (from 1)."""
    prefix = format_figure_prefix(target_number, validation.target.name)
    figures = []

    def add_figure(name: str, title: str, caption: str, spec: ChartSpec) -> None:
        figures.append(make_figure(f"{prefix}-{name}", title, caption, spec, dataset.is_simulated))

    if validation.target.is_curve:
        caption = (
            "Held-out curves, evenly spaced from the lowest error to the highest. Their groups were not in the "
            f"training data. Line: prediction. Band: {format_level(validation.intervals.level)} prediction interval. "
            "Dots: measured."
        )
        spec = make_curve_panels(
            validation.example_curves, time_title=str(dataset.roles.time_column), value_title=validation.target.name
        )
        add_figure("curves", "Held-out curves", caption, spec)

    caption = "Held-out measurements. Perfect predictions lie on the line."
    if len(validation.held_out) > MAX_SCATTER_POINTS:
        caption += f" {MAX_SCATTER_POINTS:,} of the {len(validation.held_out):,} are drawn."
    add_figure("parity", "Predicted against measured", caption, _make_parity_chart(validation))
    add_figure("residuals", "Residuals", "Errors should scatter evenly around zero.", _make_residual_chart(validation))
    caption = "The first bar is the error to expect on a new group."
    add_figure("validation", "Error by validation scheme", caption, _make_error_bar_chart(validation))

    if len(validation.forecasts):
        caption = "Error on the later points of held-out curves, by the part of the test duration that was given."
        add_figure("forecast", "Forecasts from early points", caption, _make_forecast_chart(validation))
    return figures


def _make_scatter_chart(
    validation: TargetValidation, *, x: ChartSpec, y: ChartSpec, reference_line: ChartSpec
) -> ChartSpec:
    """Return the held-out points, colored by whether their interval contains them, with `reference_line` on top."""
    held_out = select_plotted_rows(validation.held_out, MAX_SCATTER_POINTS)
    is_covered = held_out["measured"].between(held_out["lower"], held_out["upper"])
    labels = ["inside its interval", "outside"]
    points = held_out[["measured", "predicted"]].assign(
        residual=held_out["predicted"] - held_out["measured"], kind=np.where(is_covered, *labels)
    )
    color = {"field": "kind", "type": "nominal", "scale": {"domain": labels, "range": [BLUE, ORANGE]}}
    mark = {"type": "circle", "size": 40, "opacity": 0.75}
    if len(points) > MAX_LARGE_POINTS:
        mark |= {"size": 14, "opacity": 0.45}
    point_layer = {"data": to_inline_data(points), "mark": mark, "encoding": {"x": x, "y": y, "color": color}}
    return {"width": 370, "height": 280, "layer": [point_layer, reference_line]}


def _make_parity_chart(validation: TargetValidation) -> ChartSpec:
    values = validation.held_out[["measured", "predicted"]].to_numpy()
    limits = [float(values.min()), float(values.max())]
    scale = {"domain": limits, "zero": False, "nice": False, "padding": 8}
    x = encode_quantitative("measured", f"Measured {validation.target.name}", scale=scale)
    y = encode_quantitative("predicted", f"Predicted {validation.target.name}", scale=scale)
    identity_line = {
        "data": to_inline_data(pd.DataFrame({"measured": limits, "predicted": limits})),
        "mark": {"type": "line", "color": INK, "strokeWidth": 1},
        "encoding": {"x": x, "y": y},
    }
    return _make_scatter_chart(validation, x=x, y=y, reference_line=identity_line)


def _make_residual_chart(validation: TargetValidation) -> ChartSpec:
    return _make_scatter_chart(
        validation,
        x=encode_quantitative("predicted", f"Predicted {validation.target.name}", scale={"zero": False}),
        y=encode_quantitative("residual", "Predicted − measured"),
        reference_line={
            "data": {"values": [{}]},
            "mark": {"type": "rule", "color": INK},
            "encoding": {"y": {"datum": 0}},
        },
    )


def _make_error_bar_chart(validation: TargetValidation) -> ChartSpec:
    """Return a bar for the MAE of each validation scheme, with the first highlighted."""
    errors = pd.DataFrame([{"label": label, "mae": scores.mae} for label, scores in validation.comparisons.items()])
    errors["color"] = np.where(errors.index == 0, BLUE, GREY)
    error_scale = {"domainMax": BAR_AXIS_FACTOR * errors["mae"].max()}
    bar_layer = {"mark": "bar", "encoding": {"color": {"field": "color", "type": "nominal", "scale": None}}}
    label_layer = {
        "mark": {"type": "text", "align": "left", "dx": 4},
        "encoding": {"text": {"field": "mae", "format": ".3r"}},
    }
    return {
        "data": to_inline_data(errors),
        "width": 255,
        "height": 210,
        "encoding": {
            "y": encode_nominal("label", sort=None, scale={"paddingInner": 0.35}),
            "x": encode_quantitative("mae", "Mean absolute error", scale=error_scale),
        },
        "layer": [bar_layer, label_layer],
    }


def _make_forecast_chart(validation: TargetValidation) -> ChartSpec:
    """Return the MAE with and without the early points, by the part of the curve that was given."""
    label_by_column = {"mae": "with the early points", "mae_without": "from descriptors alone"}
    labels = list(label_by_column.values())
    errors = validation.forecasts.rename(columns=label_by_column).melt(
        id_vars="seen", value_vars=labels, var_name="kind", value_name="error"
    )
    x = {
        "field": "seen",
        "type": "ordinal",
        "sort": None,
        "title": "Part of the curve given",
        "axis": {"labelAngle": 0},
    }
    return {
        "data": to_inline_data(errors),
        "width": 370,
        "height": 190,
        "mark": {"type": "line", "point": True},
        "encoding": {
            "x": x,
            "y": encode_quantitative("error", "Mean absolute error on later points"),
            "color": {"field": "kind", "type": "nominal", "scale": {"domain": labels, "range": [BLUE, GREY]}},
        },
    }
