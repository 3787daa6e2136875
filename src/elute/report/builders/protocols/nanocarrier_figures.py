"""The figures of the nanocarrier study."""

from itertools import product

import pandas as pd

from elute.core.arrays import select_evenly_spaced_indices
from elute.protocols.nanocarrier.result import (
    MACHINE_LEARNING_MODELS,
    PHYSICS_MODEL,
    WITHOUT_PHYSICS_MODEL,
    NanocarrierStudy,
)
from elute.protocols.scoring import DEFAULT_MODEL
from elute.report.figures.charts import (
    BLUE,
    GREY,
    MAX_SCATTER_POINTS,
    Figure,
    encode_nominal,
    encode_quantitative,
    make_figure,
    to_inline_data,
)
from elute.report.figures.contours import make_contour_map
from elute.report.figures.distributions import make_box_plot, make_histograms
from elute.report.figures.shapley import make_ranking_figures

PARITY_MODELS = [*MACHINE_LEARNING_MODELS, WITHOUT_PHYSICS_MODEL, PHYSICS_MODEL, DEFAULT_MODEL]
# Each parity panel is small, so it shows fewer points than a full-size scatter plot.
MAX_PARITY_POINTS = MAX_SCATTER_POINTS // 3
# The box plots show two factors, preferably the polymer type and the surface modification.
MAX_PLOTTED_FACTORS = 2
PREFERRED_FACTOR_KEYWORDS = ("polymer", "surface", "modif")


def make_parity_figure(result: NanocarrierStudy, target: str, figure_number: int) -> Figure:
    """Plot the held-out predictions of `target` against the measurements, in one panel for each model."""
    samples = []
    for model in PARITY_MODELS:
        held_out = result.get_held_out(target, model)
        samples.append(held_out.iloc[select_evenly_spaced_indices(len(held_out), MAX_PARITY_POINTS)])
    x_encoding = encode_quantitative("measured", "Measured", scale={"zero": False})
    identity_layer = {
        "mark": {"type": "line", "color": GREY, "strokeWidth": 1},
        "encoding": {"x": x_encoding, "y": encode_quantitative("measured", "Predicted", scale={"zero": False})},
    }
    point_layer = {
        "mark": {"type": "circle", "color": BLUE, "size": 16},
        "encoding": {"x": x_encoding, "y": encode_quantitative("predicted", "Predicted")},
    }
    spec = {
        "data": to_inline_data(pd.concat(samples)[["model", "measured", "predicted"]]),
        "facet": encode_nominal("model", sort=PARITY_MODELS),
        "columns": 4,
        "spec": {"width": 185, "height": 165, "layer": [identity_layer, point_layer]},
    }
    title = f"Predicted against measured {target}"
    return make_figure(f"parity-{figure_number}", title, "On held-out studies.", spec, result.is_simulated)


def make_explanation_figures(result: NanocarrierStudy, target: str, figure_number: int) -> list[Figure]:
    """Plot the Shapley values of `target`, and its response surface if `result` has one."""
    figures = make_ranking_figures(result.attributions[target], figure_number, result.is_simulated)
    if not len(result.surfaces):
        return figures
    grid = result.surfaces[result.surfaces["target"] == target].rename(columns={"predicted": "value"})
    x_column = grid["x_column"].iloc[0]
    y_column = grid["y_column"].iloc[0]
    measured_points = result.dataset.table[[x_column, y_column]].set_axis(["x", "y"], axis=1)
    spec = make_contour_map(grid, (x_column, y_column, target), measured_points)
    caption = "Mean prediction. Dots mark the measured formulations, and the cross marks the optimum."
    return [*figures, make_figure(f"surface-{figure_number}", "Response surface", caption, spec, result.is_simulated)]


def make_data_figures(result: NanocarrierStudy) -> list[Figure]:
    """Plot a histogram of each target of `result`, and its box plots by factor."""
    table = result.dataset.table
    figures = make_histograms(table[result.targets], result.is_simulated)
    factor_names = sorted(result.factors.columns, key=_is_preferred_factor, reverse=True)[:MAX_PLOTTED_FACTORS]
    for figure_number, (factor, target) in enumerate(product(factor_names, result.targets), start=1):
        figures.append(make_box_plot(result.factors[factor], table[target], figure_number, result.is_simulated))
    return figures


def _is_preferred_factor(name: str) -> bool:
    return any(keyword in name.casefold() for keyword in PREFERRED_FACTOR_KEYWORDS)
