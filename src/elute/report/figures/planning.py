"""Figures of the design space and of selected runs."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd

from elute.core.arrays import select_evenly_spaced_indices
from elute.core.typing import FloatArray
from elute.data.traces import format_row_labels
from elute.planning.design_space import Design
from elute.planning.selected_candidates import PROBABILITY_COLUMN, SelectedCandidates
from elute.planning.slices import DesignSlice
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
    make_layer,
    make_panels,
    make_prediction_layers,
    to_inline_data,
)
from elute.report.figures.contours import make_contour_map
from elute.report.formatting import describe_truncation
from elute.specifications.curve_quantities import SimilarityFactor

# Heuristic limits that keep a page readable.
MAX_SWEEPS = 12
MAX_CATEGORIES = 12
MAX_SURFACES = 6
MAX_RUNS = 24
MAX_LAYOUT_FACTORS = 4
# A map's color scale ends at the first of these that covers it, so that low probabilities remain distinguishable.
PROBABILITY_SCALE_LIMITS = (0.05, 0.1, 0.2, 0.5, 1.0)
PROBABILITY_BAND_COUNT = 10
# A surface that varies by less than this fraction of its magnitude shows only rounding error.
MIN_RELATIVE_RANGE = 1e-6
# Merges grid coordinates that differ only by rounding error.
GRID_DECIMALS = 9
# Prevents division by zero for a constant quantity.
SD_OFFSET = 1e-300

LIMIT_MARK = {"type": "rule", "color": ORANGE, "strokeDash": [4, 3]}
OTHER_FACTORS_CAPTION = "Other factors are at their best values."
MAP_CAPTION = (
    f"{OTHER_FACTORS_CAPTION} Dots: completed runs. Cross: the best formulation. Blank: infeasible or out of domain."
)


def make_probability_maps(design: Design) -> list[Figure]:
    """Return a contour map of the probability of success for each pair of factors in `design`."""
    max_probability = max((grid.scores.probability[grid.is_allowed].max() for grid in design.maps), default=1.0)
    scale_limit = next(limit for limit in PROBABILITY_SCALE_LIMITS if limit >= max_probability)
    levels = np.linspace(0, scale_limit, PROBABILITY_BAND_COUNT + 1)
    figures = []
    for number, grid in enumerate(design.maps, 1):
        spec = _make_map_spec(design, grid, grid.scores.probability, "Probability", levels)
        figures.append(
            make_figure(f"probability-{number}", "Probability of success", MAP_CAPTION, spec, design.is_simulated)
        )
    return figures


def make_response_surfaces(design: Design) -> list[Figure]:
    """Return a contour map of each goal's quantity over the two most influential factors of `design`."""
    if not design.maps:
        return []
    grid = design.maps[0]
    figures = []
    for goal_index, goal in enumerate(design.problem.evaluator.goals):
        medians = grid.scores.goal_medians[goal_index]
        if np.ptp(medians[grid.is_allowed]) > MIN_RELATIVE_RANGE * np.abs(medians).max():
            spec = _make_map_spec(design, grid, medians, "Predicted", None)
            caption = f"The goal: {goal.text}."
            figures.append(make_figure(f"surface-{goal_index + 1}", goal.label, caption, spec, design.is_simulated))
    truncation = describe_truncation(MAX_SURFACES, len(figures), "goals")
    return [replace(figure, caption=figure.caption + truncation) for figure in figures[:MAX_SURFACES]]


def make_sweep_figures(design: Design) -> list[Figure]:
    """Return the probability along each factor of `design`: panels for continuous factors, then bars for categories."""
    space = design.problem.space
    ranges = design.ranges.set_index("factor")
    panel_tables = []
    category_figures = []
    caption = OTHER_FACTORS_CAPTION + describe_truncation(MAX_SWEEPS, len(design.sweeps), "factors")
    for sweep_index, sweep in enumerate(design.sweeps[:MAX_SWEEPS]):
        name = sweep.names[0]
        rows = pd.DataFrame({"x": sweep.settings[name], "probability": sweep.scores.probability})[sweep.is_allowed]
        if space.factors[space.factor_indices[name]].is_continuous:
            range_row = pd.DataFrame({"x": [ranges["low"][name]], "end": [ranges["high"][name]]})
            panel_tables.append(pd.concat([rows, range_row]).assign(unit=sweep_index, name=name))
        else:
            spec = _make_category_bars(rows)
            category_figures.append(make_figure(f"levels-{sweep_index + 1}", name, caption, spec, design.is_simulated))
    if not panel_tables:
        return category_figures
    layers = [
        make_layer({"type": "rect", "color": BLUE, "opacity": 0.14}, "end", x2={"field": "end"}),
        make_layer({"type": "line", "color": BLUE}, "probability", y=encode_quantitative("probability", "Probability")),
    ]
    x = encode_quantitative("x", scale={"zero": False}, axis={"title": None, "tickCount": 4})
    spec = make_panels(pd.concat(panel_tables), layers, x)
    caption += " Shaded: the recommended range."
    return [make_figure("sweeps", "One factor at a time", caption, spec, design.is_simulated), *category_figures]


def make_front_figure(design: Design) -> Figure:
    """Return the Pareto front of `design`, over the two quantities that vary most along it."""
    evaluator = design.problem.evaluator
    front_ranges = np.array([np.ptp(design.front[f"{goal.label}_pred"]) for goal in evaluator.goals])
    relative_ranges = front_ranges / (design.search_result.scores.goal_medians.std(axis=1) + SD_OFFSET)
    goal_indices = np.sort(np.argsort(-relative_ranges)[:2])
    goal_by_axis = {"x": evaluator.goals[goal_indices[0]], "y": evaluator.goals[goal_indices[1]]}
    encoding = {
        axis: encode_quantitative(axis, goal.label, scale={"zero": False}) for axis, goal in goal_by_axis.items()
    }
    observed = pd.DataFrame(evaluator.observed_quantities[goal_indices].T, columns=["x", "y"]).dropna()
    observed = observed.iloc[select_evenly_spaced_indices(len(observed), MAX_SCATTER_POINTS)]
    predicted = _select_coordinates(design.front, [f"{goal.label}_pred" for goal in goal_by_axis.values()])
    front_mark = {"type": "circle", "color": BLUE, "size": 70, "opacity": 1}
    layers = [
        {"data": to_inline_data(observed), "mark": {"type": "circle", "color": GREY}, "encoding": encoding},
        {"data": to_inline_data(predicted), "mark": front_mark, "encoding": encoding},
    ]
    for axis, goal in goal_by_axis.items():
        limits = pd.DataFrame({axis: goal.limits.finite_limits})
        layers.append({"data": to_inline_data(limits), "mark": LIMIT_MARK, "encoding": {axis: encoding[axis]}})
    caption = "Blue: the predicted Pareto front. Grey: completed runs. Dashed: the goals' limits."
    spec = {"width": 520, "height": 320, "layer": layers}
    return make_figure("front", "Trade-off", caption, spec, design.is_simulated)


def make_run_figures(candidates: SelectedCandidates, run_names: list[str], is_simulated: bool) -> list[Figure]:
    """Return the predicted curves and single values of `candidates` beside the goals, labeled by `run_names`."""
    predictions = candidates.predictions[:MAX_RUNS]
    run_labels = [
        f"{name} ({probability:.0%})"
        for name, probability in zip(run_names, predictions[PROBABILITY_COLUMN], strict=False)
    ]
    truncation = describe_truncation(MAX_RUNS, len(candidates.predictions), "runs")
    figures = []
    for number, target_name in enumerate(candidates.curves, 1):
        spec = _make_curve_panels(candidates, target_name, run_labels)
        caption = "With 90% intervals, and the probability of success. Orange: goals. Dots: any reference."
        figures.append(make_figure(f"curves-{number}", "Predicted release", caption + truncation, spec, is_simulated))
    for number, goal in enumerate(candidates.evaluator.goals, 1):
        # A goal at one time is already shown on its curve.
        if len(goal.times) != 1:
            spec = _make_interval_bars(predictions, goal.label, goal.limits.finite_limits, run_labels)
            caption = "Predictions with 90% intervals."
            figures.append(make_figure(f"goal-{number}", goal.text, caption + truncation, spec, is_simulated))
    return figures


def make_layout_figures(settings: pd.DataFrame) -> list[Figure]:
    """Return the runs in `settings` over each pair of its first numeric factors, or no figure if there is no pair."""
    factor_names = [name for name in settings.select_dtypes("number") if settings[name].nunique() > 1]
    mark = {"type": "circle", "color": BLUE, "size": 50, "opacity": 0.55}
    scale = {"zero": False, "padding": 8}
    panels = []
    for x_name, y_name in combinations(factor_names[:MAX_LAYOUT_FACTORS], 2):
        data = to_inline_data(_select_coordinates(settings, [x_name, y_name]))
        encoding = {
            "x": encode_quantitative("x", str(x_name), scale=scale),
            "y": encode_quantitative("y", str(y_name), scale=scale),
        }
        panels.append({"data": data, "width": 210, "height": 180, "mark": mark, "encoding": encoding})
    if not panels:
        return []
    spec = {"concat": panels, "columns": 3}
    caption = "A darker dot is several runs." + describe_truncation(MAX_LAYOUT_FACTORS, len(factor_names), "factors")
    return [make_figure("layout", "The runs", caption, spec, is_simulated=False)]


def _select_coordinates(table: pd.DataFrame, column_names: Sequence[Hashable]) -> pd.DataFrame:
    """Return the two `column_names` of `table` as the columns x and y."""
    return table[list(column_names)].set_axis(["x", "y"], axis=1)


def _make_map_spec(
    design: Design, grid: DesignSlice, values: FloatArray, legend_title: str, levels: FloatArray | None
) -> ChartSpec:
    """Return the contours of `values` over `grid` at `levels`, with the completed runs and the best of `design`."""
    x_name, y_name = grid.names
    grid_table = _select_coordinates(grid.settings, grid.names).round(GRID_DECIMALS)
    grid_table["value"] = np.where(grid.is_allowed, values, np.nan)
    completed_runs = _select_coordinates(design.problem.training_settings, grid.names).drop_duplicates()
    best_run = _select_coordinates(design.best.settings[:1], grid.names)
    return make_contour_map(grid_table, (x_name, y_name, legend_title), completed_runs, levels, best_run)


def _make_category_bars(rows: pd.DataFrame) -> ChartSpec:
    """Return bars of the highest probabilities in `rows`, one for each category in its column x."""
    rows = rows.sort_values("probability", ascending=False).drop_duplicates("x")[:MAX_CATEGORIES]
    rows["x"] = format_row_labels(rows[["x"]])
    encoding = {"y": encode_nominal("x", sort=None), "x": encode_quantitative("probability", "Probability")}
    return {"data": to_inline_data(rows), "width": 280, "mark": {"type": "bar", "color": BLUE}, "encoding": encoding}


def _make_curve_panels(candidates: SelectedCandidates, target_name: str, run_labels: list[str]) -> ChartSpec:
    """Return a panel for each of `run_labels` with the predicted curve of `target_name` and its goals."""
    curves = candidates.curves[target_name]
    goal_tables = []
    for goal in candidates.evaluator.goals:
        if goal.target.name != target_name:
            continue
        if isinstance(goal.quantity, SimilarityFactor):
            goal_tables.append(pd.DataFrame({"time": goal.times, "reference": goal.quantity.reference_values}))
        elif goal.has_limits:
            lower = max(goal.limits.lower, 0)
            upper = min(goal.limits.upper, goal.target.upper_bound or curves["upper"].max())
            goal_tables.append(pd.DataFrame({"time": goal.times, "low": lower, "high": upper}))
    run_indices = curves["unit"].unique()
    rows = pd.concat([curves, *(table.assign(unit=index) for table in goal_tables for index in run_indices)])
    rows = rows[rows["unit"] < len(run_labels)]
    limit_mark = {"type": "rule", "color": ORANGE, "size": 3}
    reference_mark = {"type": "circle", "color": INK, "size": 22}
    layers = [
        *make_prediction_layers(target_name),
        make_layer(limit_mark, "low", y=encode_quantitative("low", target_name), y2={"field": "high"}),
        make_layer(reference_mark, "reference", y=encode_quantitative("reference", target_name)),
    ]
    x = encode_quantitative("time", candidates.evaluator.training_data.roles.time_column)
    return make_panels(rows.assign(name=np.array(run_labels)[rows["unit"]]), layers, x, columns=3)


def _make_interval_bars(
    predictions: pd.DataFrame, goal_label: str, limits: Sequence[float], run_labels: list[str]
) -> ChartSpec:
    """Return the interval of `goal_label` in `predictions` for each of `run_labels`, with rules at `limits`."""
    rows = pd.DataFrame({suffix: predictions[f"{goal_label}_{suffix}"] for suffix in ("pred", "lower", "upper")})
    x = encode_quantitative("lower", goal_label, scale={"zero": False})
    y = encode_nominal("run", sort=None)
    interval_mark = {"type": "bar", "color": BLUE, "opacity": 0.25, "size": 9}
    center_mark = {"type": "tick", "color": BLUE, "thickness": 3, "opacity": 1}
    layers = [
        {"mark": interval_mark, "encoding": {"x": x, "x2": {"field": "upper"}, "y": y}},
        {"mark": center_mark, "encoding": {"x": x | {"field": "pred"}, "y": y}},
        {"data": to_inline_data(pd.DataFrame({"lower": limits})), "mark": LIMIT_MARK, "encoding": {"x": x}},
    ]
    return {"data": to_inline_data(rows.assign(run=run_labels)), "width": 300, "layer": layers}
