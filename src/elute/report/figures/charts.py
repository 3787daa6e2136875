"""The `Figure` class, and parts of Vega-Lite specifications.

Users' text appears in a specification only as data and titles. As a field name, Vega would parse it.
"""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from elute.core.arrays import select_evenly_spaced_indices
from elute.core.exceptions import InvalidParameterError
from elute.report.formatting import replace_control_characters
from elute.runtime.atomic_io import write_files_atomically
from elute.runtime.paths import StrPath

ChartSpec = dict[str, Any]

BLUE = "#0072b2"
ORANGE = "#d55e00"
GREY = "#8a94a0"
INK = "#1f2933"
# Okabe and Ito's colors, which are distinguishable with color vision deficiency.
PALETTE = [BLUE, ORANGE, "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", GREY]
SYMBOLS = ["circle", "square", "triangle-up", "diamond", "cross", "triangle-down", "triangle-right", "triangle-left"]

# Heuristic limits that keep a figure legible and its SVG small.
MAX_PANELS = 24
MAX_SCATTER_POINTS = 1_500
MAX_PLOTTED_POINTS = 6_000
# Pixels per SVG unit: 288 dpi at the nominal size, for print.
PNG_SCALE = 3
# In pixels. Half a page would shrink the text of a wider figure too far.
MAX_HALF_PAGE_WIDTH = 600

# Removes the three digits that `number_panel_names` puts before each name.
PANEL_LABEL_EXPRESSION = "slice(datum.value, 3)"
# Width and height of a panel in pixels, such that one row fills the page.
_PANEL_SIZE_BY_COLUMN_COUNT = {1: (520, 300), 2: (390, 250), 3: (255, 180)}
_SMALLEST_PANEL_SIZE = (190, 125)

THEME = {
    "font": "Helvetica, Arial, sans-serif",
    "view": {"stroke": None},
    "axis": {
        "gridColor": "#edf0f3",
        "domainColor": GREY,
        "tickColor": GREY,
        "labelColor": INK,
        "labelFontSize": 11,
        "titleColor": INK,
        "titleFontSize": 12,
        "titleFontWeight": "normal",
        "tickCount": 5,
        "titleLimit": 300,
    },
    "header": {"labelFontSize": 11, "labelColor": INK, "labelLimit": 190, "labelPadding": 4},
    "legend": {"orient": "top", "title": None, "labelFontSize": 12, "labelLimit": 260},
    "title": {"anchor": "start", "fontSize": 13, "color": INK, "offset": 10},
}


@dataclass(frozen=True, kw_only=True)
class Figure:
    """One chart of a report. It displays in a notebook, and is drawn on first use.

    Attributes
    ----------
    name : str
        Identifies the figure within its report, and names its files.
    caption : str
        What the marks mean.
    spec : dict
        The Vega-Lite specification, with its data inline.
    """

    name: str
    caption: str
    spec: ChartSpec = field(repr=False)

    @cached_property
    def svg(self) -> str:
        """The figure as an SVG document."""
        import vl_convert

        return vl_convert.vegalite_to_svg(_sanitize_strings(self.spec), allowed_base_urls=[])

    @property
    def png(self) -> bytes:
        """The figure as a PNG file at print resolution."""
        import vl_convert

        return vl_convert.svg_to_png(self.svg, scale=PNG_SCALE)

    @property
    def is_wide(self) -> bool:
        """Whether the figure needs the full width of a page."""
        width_match = re.search(r'width="(\d+)', self.svg)
        return width_match is not None and int(width_match[1]) > MAX_HALF_PAGE_WIDTH

    def save(self, path: StrPath) -> None:
        """Write the figure to a file.

        Parameters
        ----------
        path
            The file, whose suffix selects the format: ``.svg`` or ``.png``. An existing file is replaced.

        Raises
        ------
        EluteError
            If `path` has another suffix or is not writable.
        """
        suffix = Path(path).suffix.lower()
        if suffix not in (".svg", ".png"):
            raise InvalidParameterError(parameter="path", value=str(path), requirement="a .svg or .png file")
        write_files_atomically({Path(path): self.png if suffix == ".png" else self.svg.encode()})

    def _repr_svg_(self) -> str:
        return self.svg


def make_figure(name: str, title: str, caption: str, spec: ChartSpec, is_simulated: bool) -> Figure:
    """Return a figure of `spec` in Elute's theme. If `is_simulated`, its `title` says so."""
    if is_simulated:
        title += " (simulated data)"
    return Figure(name=name, caption=caption, spec={**spec, "title": title, "config": THEME})


def render_figure_files(figures: Iterable[Figure], directory: StrPath) -> dict[Path, bytes]:
    """Return the contents of an SVG and a PNG file in `directory` for each of `figures`, by path."""
    contents = {}
    for figure in figures:
        contents[Path(directory, f"{figure.name}.svg")] = figure.svg.encode()
        contents[Path(directory, f"{figure.name}.png")] = figure.png
    return contents


def start_renderer() -> None:
    """Draw a minimal chart to start the Vega runtime, which takes far longer than drawing a figure."""
    import vl_convert

    spec = {"data": {"values": [{}]}, "mark": "text", "title": "A", "config": THEME}
    vl_convert.vegalite_to_svg(spec, allowed_base_urls=[])


def to_inline_data(table: pd.DataFrame) -> ChartSpec:
    """Return `table` as the ``data`` of a specification, with null for missing values."""
    return {"values": json.loads(table.to_json(orient="records", double_precision=15))}


def encode_quantitative(field: str, title: str | None = None, **properties: Any) -> ChartSpec:
    """Return the encoding of the numeric `field`, with an axis `title` and other Vega-Lite `properties`."""
    encoding = {"field": field, "type": "quantitative"}
    if title:
        encoding["title"] = title
    return encoding | properties


def encode_nominal(field: str, **properties: Any) -> ChartSpec:
    """Return the encoding of the categorical `field`, which has no title unless `properties` give one."""
    return {"field": field, "type": "nominal", "title": None, **properties}


def encode_series(names: list[str]) -> ChartSpec:
    """Return the color and shape encodings, with one legend, of the field ``series`` whose values are `names`."""
    return {
        channel: {"field": "series", "type": "nominal", "scale": {"domain": names, "range": values}}
        for channel, values in (("color", PALETTE), ("shape", SYMBOLS))
    }


def make_layer(mark: ChartSpec, field: str, **encoding: Any) -> ChartSpec:
    """Return a layer that draws `mark` with `encoding` for the rows in which `field` has a value."""
    return {"transform": [{"filter": f"isValid(datum.{field})"}], "mark": mark, "encoding": encoding}


def make_value_layer(mark: ChartSpec, field: str, title: str, **encoding: Any) -> ChartSpec:
    """Return a layer like `make_layer`, with `field` on a y axis that has `title`."""
    return make_layer(mark, field, y=encode_quantitative(field, title), **encoding)


def make_prediction_layers(title: str) -> list[ChartSpec]:
    """Return a band from the field ``lower`` to ``upper`` and a line of ``predicted``, on a y axis with `title`."""
    return [
        make_value_layer({"type": "area", "color": BLUE, "opacity": 0.16}, "lower", title, y2={"field": "upper"}),
        make_value_layer({"type": "line", "color": BLUE}, "predicted", title),
    ]


def number_panel_names(plot_data: pd.DataFrame) -> pd.DataFrame:
    """Return `plot_data` with a column ``panel``: the index of each row's ``unit`` in three digits, and its ``name``.

    The index keeps the panels in order, and separate where two have the same name.
    """
    panel_indices = pd.factorize(plot_data["unit"])[0]
    labels = [f"{index:03}{name}" for index, name in zip(panel_indices, plot_data["name"], strict=True)]
    return plot_data.assign(panel=labels)


def make_panels(plot_data: pd.DataFrame, layers: list[ChartSpec], x: ChartSpec, columns: int = 4) -> ChartSpec:
    """Return a grid that draws `layers` over the encoding `x`, in at most `columns` columns.

    There is one panel for each value of the column ``unit`` of `plot_data`, headed by the column ``name``.
    """
    column_count = min(columns, plot_data["unit"].nunique())
    width, height = _PANEL_SIZE_BY_COLUMN_COUNT.get(column_count, _SMALLEST_PANEL_SIZE)
    header = {"labelExpr": PANEL_LABEL_EXPRESSION, "title": None, "labelLimit": width}
    return {
        "data": to_inline_data(number_panel_names(plot_data)),
        "facet": {"field": "panel", "type": "nominal", "header": header},
        "columns": column_count,
        "spec": {"width": width, "height": height, "encoding": {"x": x}, "layer": layers},
        "resolve": {"scale": {"x": "independent"}},
    }


def select_plotted_rows(table: pd.DataFrame, max_count: int) -> pd.DataFrame:
    """Return at most `max_count` evenly spaced rows of `table`."""
    return table.iloc[select_evenly_spaced_indices(len(table), max_count)]


def _sanitize_strings(node: Any) -> Any:
    """Copy the JSON `node` without control characters, on which vl-convert aborts the process."""
    if isinstance(node, str):
        return replace_control_characters(node)
    if isinstance(node, dict):
        return {_sanitize_strings(key): _sanitize_strings(value) for key, value in node.items()}
    if isinstance(node, list | tuple):
        return [_sanitize_strings(item) for item in node]
    return node
