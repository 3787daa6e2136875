"""The figure of `fit`."""

import pandas as pd

from elute.kinetics.plot_data import MAX_PLOTTED_PROFILES
from elute.kinetics.result import Kinetics
from elute.report.figures.charts import (
    BLUE,
    INK,
    MAX_PLOTTED_POINTS,
    ORANGE,
    ChartSpec,
    Figure,
    encode_quantitative,
    make_figure,
    make_panels,
    make_value_layer,
    select_plotted_rows,
)

PLOT_COLUMNS = ["unit", "name", "curve", "time", "measured", "fitted", "kind", "law"]


def make_fit_figures(result: Kinetics) -> list[Figure]:
    """Return one figure with the readings and the best fit of each profile of `result`, or none if it has no data."""
    all_rows = result.plot_data.reindex(columns=PLOT_COLUMNS)
    measured_rows = select_plotted_rows(all_rows[all_rows["measured"].notna()], MAX_PLOTTED_POINTS)
    plot_data = pd.concat([measured_rows, all_rows[all_rows["fitted"].notna()]])
    if not len(plot_data):
        return []
    best_law_by_panel = plot_data[plot_data["kind"] == "best"].groupby("unit")["law"].first()
    panel_titles = [
        f"{name}: {best_law_by_panel[panel]}" if panel in best_law_by_panel else name
        for panel, name in zip(plot_data["unit"], plot_data["name"], strict=True)
    ]
    profiles = result.profiles
    spec = make_panels(
        plot_data.assign(name=panel_titles).sort_values("unit", kind="stable"),
        _make_fit_layers(profiles.value_name, has_replicates=profiles.curves.has_replicates),
        encode_quantitative("time", profiles.time_name),
        columns=3,
    )
    caption = "Dots: measured. Blue: the best model"
    caption += ", fitted to each unit." if profiles.curves.has_replicates else "."
    if (plot_data["kind"] == "closer").any():
        caption += " Orange: a model with more parameters and a lower RMSE."
    if len(result.best) > MAX_PLOTTED_PROFILES:
        caption += f" The first {MAX_PLOTTED_PROFILES} of {len(result.best):,} are drawn."
    return [make_figure("fits", "Fitted curves", caption, spec, result.is_simulated)]


def _make_fit_layers(value_title: str, *, has_replicates: bool) -> list[ChartSpec]:
    """Return the fitted lines and the measured points, which are thinner if replicates share a panel."""
    line_mark = {"type": "line", "strokeWidth": 1.8, "opacity": 1}
    point_mark = {"type": "circle", "color": INK, "size": 22, "opacity": 0.8}
    if has_replicates:
        line_mark |= {"strokeWidth": 0.8, "opacity": 0.6}
        point_mark |= {"size": 10}
    color = {
        "field": "kind",
        "type": "nominal",
        "legend": None,
        "scale": {"domain": ["best", "closer"], "range": [BLUE, ORANGE]},
    }
    return [
        make_value_layer(line_mark, "fitted", value_title, color=color, detail={"field": "curve", "type": "nominal"}),
        make_value_layer(point_mark, "measured", value_title),
    ]
