"""A value over two columns, as filled contours."""

import numpy as np
import pandas as pd

from elute.core.arrays import select_evenly_spaced_indices
from elute.core.typing import FloatArray
from elute.report.figures.charts import INK, MAX_SCATTER_POINTS, ORANGE, ChartSpec, encode_quantitative, to_inline_data
from elute.report.figures.diagrams import compute_ticks

# Cells along each axis. Heuristic: contours look smooth, and the SVG stays small.
CELL_COUNT = 70
DEFAULT_LEVEL_COUNT = 8
# The band index of a cell without a value.
MISSING_BAND = -1
POINT_MARK = {"type": "circle", "color": "white", "stroke": INK, "strokeWidth": 0.7, "size": 22, "clip": True}
CROSS_MARK = {
    "type": "point",
    "shape": "cross",
    "filled": True,
    "color": ORANGE,
    "stroke": "white",
    "size": 160,
    "opacity": 1,
}


def make_contour_map(
    grid: pd.DataFrame,
    titles: tuple[str, str, str],
    points: pd.DataFrame,
    levels: FloatArray | None = None,
    marked_point: pd.DataFrame | None = None,
) -> ChartSpec:
    """Return filled contours of `grid`, which has a ``value`` for each combination of ``x`` and ``y``.

    `titles` label the two axes and the legend, and `levels` are the boundaries of the color bands. `points` are drawn
    as dots, and `marked_point`, by default the maximum, as a cross. Both have the columns ``x`` and ``y``.
    """
    x_title, y_title, legend_title = titles
    table = grid.pivot_table("value", "x", "y", dropna=False)
    x_values = table.index.to_numpy(float)
    y_values = table.columns.to_numpy(float)
    cell_values = _interpolate_cell_centers(table.to_numpy())
    if levels is None:
        levels = compute_ticks(float(np.nanmin(cell_values)), float(np.nanmax(cell_values)), DEFAULT_LEVEL_COUNT)
    rectangles = _merge_cells(cell_values, _compute_cell_edges(x_values), _compute_cell_edges(y_values), levels)

    color_scale = {"type": "threshold", "domain": levels[1:-1].round(12).tolist(), "scheme": "viridis"}
    legend = {"orient": "right", "title": legend_title, "format": "~g"}
    color = encode_quantitative("value", scale=color_scale, legend=legend)
    fill = {"x2": {"field": "x2"}, "y2": {"field": "y2"}, "fill": color, "stroke": color | {"legend": None}}
    points = points.dropna()
    points = points.iloc[select_evenly_spaced_indices(len(points), MAX_SCATTER_POINTS)]
    if marked_point is None:
        marked_point = grid.nlargest(1, "value")
    layers = [
        {"data": to_inline_data(rectangles), "mark": {"type": "rect", "strokeWidth": 0.7}, "encoding": fill},
        {"data": to_inline_data(points), "mark": POINT_MARK},
        {"data": to_inline_data(marked_point), "mark": CROSS_MARK},
    ]
    encoding = {"x": _encode_axis("x", x_title, x_values), "y": _encode_axis("y", y_title, y_values)}
    return {"width": 320, "height": 260, "encoding": encoding, "layer": layers}


def _compute_half_cell_positions(value_count: int) -> FloatArray:
    """Return the fractional indices, among `value_count` grid values, of alternating cell edges and centers."""
    return np.linspace(0, value_count - 1, 2 * CELL_COUNT + 1)


def _compute_cell_edges(axis_values: FloatArray) -> FloatArray:
    return np.interp(_compute_half_cell_positions(len(axis_values))[::2], np.arange(len(axis_values)), axis_values)


def _interpolate_cell_centers(grid_values: FloatArray) -> FloatArray:
    """Interpolate the matrix `grid_values` bilinearly, to the shape (CELL_COUNT, CELL_COUNT)."""
    from scipy.interpolate import RegularGridInterpolator

    interpolator = RegularGridInterpolator([np.arange(count) for count in grid_values.shape], grid_values)
    centers = [_compute_half_cell_positions(count)[1::2] for count in grid_values.shape]
    return interpolator(np.stack(np.meshgrid(*centers, indexing="ij"), axis=-1))


def _merge_cells(cell_values: FloatArray, x_edges: FloatArray, y_edges: FloatArray, levels: FloatArray) -> pd.DataFrame:
    """Return one rectangle for each vertical run of `cell_values` within one band of `levels`."""
    bands = np.clip(np.searchsorted(levels, cell_values) - 1, 0, len(levels) - 2)
    bands = np.where(np.isnan(cell_values), MISSING_BAND, bands)
    # The prepended value differs from every band, so that each column starts a run.
    columns, starts = np.nonzero(np.diff(bands, prepend=MISSING_BAND - 1, axis=1))
    has_next_run = np.r_[np.diff(columns) == 0, False]
    ends = np.where(has_next_run, np.roll(starts, -1), CELL_COUNT)
    run_bands = bands[columns, starts]
    band_centers = (levels[:-1] + levels[1:]) / 2
    rectangles = pd.DataFrame(
        {
            "x": x_edges[columns],
            "x2": x_edges[columns + 1],
            "y": y_edges[starts],
            "y2": y_edges[ends],
            "value": band_centers[run_bands],
        }
    )
    return rectangles[run_bands != MISSING_BAND]


def _encode_axis(field: str, title: str, values: FloatArray) -> ChartSpec:
    """Encode `field` over `values`, on a log scale if their last step is over twice the first."""
    is_geometric = values[0] > 0 and len(values) > 2 and values[-1] - values[-2] > 2 * (values[1] - values[0])
    scale = {"type": "log" if is_geometric else "linear", "domain": [values[0], values[-1]], "nice": False}
    return encode_quantitative(field, title, scale=scale, axis={"grid": False})
