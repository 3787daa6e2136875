"""Figures of mean curves with their standard deviations."""

import pandas as pd

from elute.data.profiles import Profiles
from elute.report.figures.charts import (
    BLUE,
    MAX_PANELS,
    MAX_PLOTTED_POINTS,
    PALETTE,
    ChartSpec,
    Figure,
    encode_quantitative,
    encode_series,
    make_figure,
    make_panels,
    make_value_layer,
    select_plotted_rows,
    to_inline_data,
)


def add_sd_limits(plot_data: pd.DataFrame) -> pd.DataFrame:
    """Return `plot_data` with the columns ``low`` and ``high``, one ``sd`` below and above its ``mean``."""
    return plot_data.assign(low=plot_data["mean"] - plot_data["sd"], high=plot_data["mean"] + plot_data["sd"])


def make_error_bar_layers(title: str, style: ChartSpec) -> list[ChartSpec]:
    """Return joined points of ``mean`` with bars from ``low`` to ``high``. `style` encodes the color and any shape."""
    color = style["color"]
    point_mark = {"type": "point", "filled": True, "opacity": 1, "size": 36 if "shape" in style else 14}
    return [
        make_value_layer({"type": "line", "strokeWidth": 1.5}, "mean", title, color=color),
        make_value_layer({"type": "rule", "opacity": 0.7}, "low", title, y2={"field": "high"}, color=color),
        make_value_layer(point_mark, "mean", title, **style),
    ]


def make_band_layers(title: str) -> list[ChartSpec]:
    """Return a band from ``low`` to ``high`` and a line of ``mean``, on a y axis with `title`."""
    return [
        make_value_layer({"type": "area", "color": BLUE, "opacity": 0.18}, "low", title, y2={"field": "high"}),
        make_value_layer({"type": "line", "color": BLUE, "strokeWidth": 1.2}, "mean", title),
    ]


def make_mean_profile_figure(profiles: Profiles) -> Figure:
    """Return the means of `profiles` in one plot or, if they outnumber the colors, in one panel each."""
    profile_count = int(profiles.curves.profile_index.max()) + 1
    means = profiles.select_curves(profiles.curves.profile_index < MAX_PANELS).mean_profiles
    plot_data = pd.DataFrame(
        {
            "unit": means.curve_index,
            "name": means.curves.ids[means.curve_index],
            "time": means.time,
            "mean": means.value,
            "sd": means.sd,
        }
    )
    plot_data = select_plotted_rows(add_sd_limits(plot_data), MAX_PLOTTED_POINTS)
    caption = "Means ± SD." if plot_data["low"].notna().any() else "The readings."
    if profile_count > MAX_PANELS:
        caption += f" The first {MAX_PANELS} of {profile_count:,} are drawn."
    x = encode_quantitative("time", profiles.time_name)
    if profile_count > len(PALETTE):
        spec = make_panels(plot_data, make_error_bar_layers(profiles.value_name, {"color": {"value": BLUE}}), x)
    else:
        spec = {
            "data": to_inline_data(plot_data.assign(series=plot_data["name"])),
            "width": 640,
            "height": 330,
            "encoding": {"x": x},
            "layer": make_error_bar_layers(profiles.value_name, encode_series(list(means.curves.ids))),
        }
    return make_figure("curves", "Curves", caption, spec, profiles.is_simulated)
