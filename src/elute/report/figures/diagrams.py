"""Charts for which Vega-Lite has no mark, composed of lines, points and labels on a canvas without axes."""

from collections.abc import Sequence
from itertools import product

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from elute.core.typing import FloatArray
from elute.report.figures.charts import BLUE, GREY, INK, ChartSpec, to_inline_data

# The x coordinates and the y coordinates of the vertices: a pair of sequences, or an array of shape (2, vertex_count).
Polyline = tuple[ArrayLike, ArrayLike] | FloatArray

GRID_COLOR = "#d5dae0"
# A tick step is one of these factors times a power of ten.
TICK_STEP_FACTORS = (1, 2, 5, 10)
# Prevents a rounding error from selecting the next larger tick step.
TICK_STEP_TOLERANCE = 1e-9

# The radius of the lowest tick, as a fraction of the outer radius. At 0, the lowest values would coincide.
RADAR_INNER_RADIUS = 0.2
TAYLOR_CORRELATION_TICKS = (-0.9, -0.6, -0.3, 0, 0.3, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99)
# Maps (width, depth, height) in the unit cube to (x, y) on the canvas.
OBLIQUE_PROJECTION = np.array([[1, 0.5, 0], [0, 0.4, 0.85]])
# In units of the distance between the centers of adjacent boxes.
WORKFLOW_BOX_HALF_WIDTH = 0.42
WORKFLOW_BOX_HALF_HEIGHT = 0.25
WORKFLOW_PIXELS_PER_STEP = 140


def compute_ticks(low: float, high: float, count: int = 4) -> FloatArray:
    """Return evenly spaced round values that enclose `low` and `high`, with about `count` steps and at least one."""
    span = (high - low) or abs(high) or 1
    min_step = span / count
    magnitude = 10 ** np.floor(np.log10(min_step))
    steps = (factor * magnitude for factor in TICK_STEP_FACTORS)
    step = next(step for step in steps if step >= min_step * (1 - TICK_STEP_TOLERANCE))
    first_multiple = np.floor(low / step)
    last_multiple = max(np.ceil(high / step), first_multiple + 1)
    # Adding 0.0 converts -0.0, which would be labeled "-0".
    return step * np.arange(first_multiple, last_multiple + 1) + 0.0


def make_radar_chart(table: pd.DataFrame, series_encoding: ChartSpec) -> ChartSpec:
    """Draw a spoke for each column of `table` and a polygon for each row.

    `series_encoding` styles the polygons by the field ``series``, which is the row label.
    """
    values = table.to_numpy()
    finite_values = values[np.isfinite(values)]
    ticks = compute_ticks(finite_values.min(), finite_values.max()) if len(finite_values) else compute_ticks(0, 1)
    # The first spoke is repeated at the end, to close each polygon.
    spoke_count = len(table.columns)
    angles = 2 * np.pi * np.arange(spoke_count + 1) / spoke_count
    spoke_x = np.sin(angles)
    spoke_y = np.cos(angles)

    def compute_radii(axis_values: FloatArray) -> FloatArray:
        return RADAR_INNER_RADIUS + (1 - RADAR_INNER_RADIUS) * (axis_values - ticks[0]) / np.ptp(ticks)

    polygons = []
    for name, row in zip(table.index, values, strict=True):
        radii = compute_radii(np.append(row, row[0]))
        polygons.append(pd.DataFrame({"x": spoke_x * radii, "y": spoke_y * radii, "series": name}))
    polygon_layer = {
        "data": to_inline_data(pd.concat(polygons).reset_index()),
        "mark": {"type": "line", "strokeWidth": 1.5, "point": {"size": 18}},
        "encoding": {"order": {"field": "index"}, **series_encoding},
    }
    tick_radii = compute_radii(ticks)
    rings = [(radius * spoke_x, radius * spoke_y) for radius in tick_radii]
    layers = [
        _make_line_layer([*rings, *_make_spokes(spoke_x, spoke_y)]),
        polygon_layer,
        _make_label_layer(1.18 * spoke_x[:-1], 1.1 * spoke_y[:-1], list(table.columns)),
        _make_label_layer(0.02, tick_radii, _format_ticks(ticks), align="left", dy=6, fontSize=10),
    ]
    return _make_canvas(layers, x_limits=(-1.35, 1.35), y_limits=(-1.15, 1.15), width=380)


def make_taylor_diagram(
    *,
    predicted_sds: FloatArray,
    correlations: FloatArray,
    names: Sequence[str],
    measured_sd: float,
    series_encoding: ChartSpec,
) -> ChartSpec:
    """Draw a Taylor (2001) diagram with a point for each of `names`, styled by `series_encoding`.

    A point's distance from the origin is its entry of `predicted_sds`, and the cosine of its angle is its entry of
    `correlations`. Its distance from the point for `measured_sd` is then the centered RMSE.
    """
    sd_ticks = compute_ticks(0, 1.1 * max(measured_sd, predicted_sds.max()))
    max_sd = sd_ticks[-1]
    tick_radii = sd_ticks / max_sd
    measured_x = measured_sd / max_sd

    # A negative correlation extends the diagram from one quadrant to two.
    has_negative_correlation = bool((correlations < 0).any())
    min_correlation = -1.0 if has_negative_correlation else 0.0
    sector_angles = np.linspace(0, np.arccos(min_correlation), 60)
    sd_arcs = [(radius * np.cos(sector_angles), radius * np.sin(sector_angles)) for radius in tick_radii[1:]]
    tick_cosines = np.array([tick for tick in TAYLOR_CORRELATION_TICKS if tick >= min_correlation])
    tick_sines = np.sqrt(1 - tick_cosines**2)

    point_x = predicted_sds * correlations / max_sd
    point_y = predicted_sds * np.sqrt(1 - np.minimum(correlations**2, 1)) / max_sd
    layers = [
        _make_line_layer(sd_arcs),
        _make_line_layer(_make_spokes(np.append(tick_cosines, 1), np.append(tick_sines, 0))),
        _make_line_layer(_make_rmse_arcs(measured_x, tick_radii[1:], min_correlation), GREY, strokeDash=[3, 3]),
        _make_label_layer(1.06 * tick_cosines, 1.05 * tick_sines, [f"{cosine:g}" for cosine in tick_cosines]),
        _make_label_layer(tick_radii, -0.04, _format_ticks(sd_ticks)),
        _make_label_layer(
            [0.5, 0.88, measured_x], [-0.11, 0.84, 0.04], ["Standard deviation", "Correlation", "measured"]
        ),
        _make_label_layer([measured_x], [0], ["●"], fontSize=16),
        _make_point_layer(point_x, point_y, names, series_encoding),
    ]
    width = 620 if has_negative_correlation else 400
    return _make_canvas(layers, x_limits=(min_correlation - 0.1, 1.15), y_limits=(-0.15, 1.1), width=width)


def make_3d_scatter(table: pd.DataFrame, series_encoding: ChartSpec) -> ChartSpec:
    """Draw each row of `table` as a point on a vertical stem, styled by `series_encoding`, in an oblique projection.

    The three columns are the width, depth and height. A missing value is drawn as 0.
    """
    table = table.fillna(0)
    axis_ticks = []
    tick_positions = []
    point_positions = []
    for _, column in table.items():
        ticks = compute_ticks(column.min(), column.max())
        axis_ticks.append(ticks)
        tick_positions.append((ticks - ticks[0]) / np.ptp(ticks))
        point_positions.append((column.to_numpy() - ticks[0]) / np.ptp(ticks))
    tick_widths, tick_depths, tick_heights = tick_positions

    # Each grid line crosses two of the floor, the back wall and the left wall.
    grid_lines = [[(width, 0, 0), (width, 1, 0), (width, 1, 1)] for width in tick_widths]
    grid_lines += [[(1, depth, 0), (0, depth, 0), (0, depth, 1)] for depth in tick_depths]
    grid_lines += [[(0, 0, height), (0, 1, height), (1, 1, height)] for height in tick_heights]
    points = list(zip(*point_positions, strict=True))
    stems = [[(width, depth, 0), (width, depth, height)] for width, depth, height in points]
    point_x, point_y = _project_points(points)
    layers = [
        _make_line_layer([_project_points(line) for line in grid_lines]),
        _make_line_layer([_project_points(stem) for stem in stems], GREY),
        _make_point_layer(point_x, point_y, list(table.index), series_encoding),
        _make_label_layer([0.5, 1.47, -0.05], [-0.14, 0.1, 0.97], list(table.columns), fontSize=12),
    ]

    # The tick labels lie just outside the cube: in front, on the right and on the left.
    label_points_by_axis = [
        list(product(tick_widths, [-0.12], [0])),
        list(product([1.1], tick_depths, [0])),
        list(product([-0.09], [0], tick_heights)),
    ]
    for ticks, label_points in zip(axis_ticks, label_points_by_axis, strict=True):
        label_x, label_y = _project_points(label_points)
        layers.append(_make_label_layer(label_x, label_y, _format_ticks(ticks)))
    return _make_canvas(layers, x_limits=(-0.2, 1.7), y_limits=(-0.2, 1.3), width=440)


def make_workflow_diagram(steps: Sequence[str]) -> ChartSpec:
    """Draw a row of boxes joined by arrows, one for each of `steps`. A newline in a step breaks its text."""
    centers = np.arange(len(steps), dtype=float)
    corner_x = WORKFLOW_BOX_HALF_WIDTH * np.array([-1, 1, 1, -1, -1])
    corner_y = WORKFLOW_BOX_HALF_HEIGHT * np.array([-1, -1, 1, 1, -1])
    layers = [
        _make_line_layer([(center + corner_x, corner_y) for center in centers], BLUE),
        _make_label_layer(centers, 0.1, steps, lineBreak="\n"),
        _make_label_layer(centers[:-1] + 0.5, 0, ["→"] * (len(steps) - 1), fontSize=14),
    ]
    width = WORKFLOW_PIXELS_PER_STEP * len(steps)
    return _make_canvas(layers, x_limits=(-0.45, len(steps) - 0.55), y_limits=(-0.27, 0.27), width=width)


def _format_ticks(ticks: FloatArray) -> list[str]:
    return [f"{tick:.3g}" for tick in ticks]


def _project_points(points: ArrayLike) -> FloatArray:
    """Project `points` of shape (point_count, 3) onto the canvas, as an array of shape (2, point_count)."""
    return OBLIQUE_PROJECTION @ np.asarray(points).T


def _make_spokes(end_x: FloatArray, end_y: FloatArray) -> list[Polyline]:
    """Return a line from the origin to each point (`end_x`, `end_y`)."""
    return [([0, x], [0, y]) for x, y in zip(end_x, end_y, strict=True)]


def _make_rmse_arcs(center_x: float, radii: FloatArray, min_x: float) -> list[Polyline]:
    """Return semicircles of `radii` around (`center_x`, 0), clipped to the unit circle and to x >= `min_x`."""
    angles = np.linspace(0, np.pi, 120)
    arcs: list[Polyline] = []
    for radius in radii:
        x = center_x + radius * np.cos(angles)
        y = radius * np.sin(angles)
        is_inside = (np.hypot(x, y) <= 1) & (x >= min_x)
        if is_inside.any():
            arcs.append((x[is_inside], y[is_inside]))
    return arcs


def _make_canvas(
    layers: list[ChartSpec], *, x_limits: tuple[float, float], y_limits: tuple[float, float], width: int
) -> ChartSpec:
    """Combine `layers` in a chart of `width` pixels, whose height gives `x_limits` and `y_limits` the same scale."""
    encoding = {
        name: {"field": name, "type": "quantitative", "axis": None, "scale": {"domain": list(limits), "nice": False}}
        for name, limits in (("x", x_limits), ("y", y_limits))
    }
    height = round(width * np.ptp(y_limits) / np.ptp(x_limits))
    return {"width": width, "height": height, "encoding": encoding, "layer": layers}


def _make_line_layer(polylines: Sequence[Polyline], color: str = GRID_COLOR, **mark_properties: object) -> ChartSpec:
    """Draw `polylines` in `color`, with further Vega-Lite `mark_properties`."""
    vertices = pd.concat([pd.DataFrame({"x": x, "y": y, "path": index}) for index, (x, y) in enumerate(polylines)])
    return {
        "data": to_inline_data(vertices.reset_index()),
        "mark": {"type": "line", "color": color, "strokeWidth": 1, "clip": True, **mark_properties},
        "encoding": {"detail": {"field": "path"}, "order": {"field": "index"}},
    }


def _make_label_layer(x: ArrayLike, y: ArrayLike, texts: Sequence[str], **mark_properties: object) -> ChartSpec:
    """Draw `texts` at `x` and `y`, either of which may be a scalar, with further Vega-Lite `mark_properties`."""
    return {
        "data": to_inline_data(pd.DataFrame({"x": x, "y": y, "text": list(texts)})),
        "mark": {"type": "text", "fontSize": 11, "color": INK, **mark_properties},
        "encoding": {"text": {"field": "text"}},
    }


def _make_point_layer(x: FloatArray, y: FloatArray, names: Sequence[str], series_encoding: ChartSpec) -> ChartSpec:
    """Draw points at `x` and `y`, with `names` as the field ``series`` that `series_encoding` styles."""
    return {
        "data": to_inline_data(pd.DataFrame({"x": x, "y": y, "series": list(names)})),
        "mark": {"type": "point", "filled": True, "size": 90, "opacity": 0.9},
        "encoding": series_encoding,
    }
