"""The figures of the coating study."""

import numpy as np
import pandas as pd

from elute.core.arrays import select_evenly_spaced_indices
from elute.protocols.coating.result import DAMSPHERE_MODEL, MODELS_WITHOUT_SPECTRA, SPLIT_TITLES, CoatingStudy
from elute.protocols.scoring import BASELINE_MODEL, DEFAULT_MODEL
from elute.report.figures.charts import (
    BLUE,
    GREY,
    INK,
    MAX_SCATTER_POINTS,
    ORANGE,
    PALETTE,
    SYMBOLS,
    ChartSpec,
    Figure,
    encode_nominal,
    encode_quantitative,
    make_figure,
    to_inline_data,
)
from elute.report.figures.diagrams import make_3d_scatter, make_radar_chart, make_taylor_diagram, make_workflow_diagram
from elute.report.figures.distributions import make_box_plot, make_histograms
from elute.report.formatting import METRIC_LABELS

# A radar chart of all models would be illegible.
RADAR_MODELS = ["XGPO", "ADPO", DAMSPHERE_MODEL, BASELINE_MODEL, DEFAULT_MODEL]
STUDY_CATEGORY = "study's models"
NO_SPECTRA_CATEGORY = "without spectra"
DEFAULT_CATEGORY = "Elute's default"
CATEGORY_COLORS = {STUDY_CATEGORY: BLUE, NO_SPECTRA_CATEGORY: INK, DEFAULT_CATEGORY: ORANGE}
# Models of one family share the start of their name, such as XG in XGB, XGPO and XG-SEQ.
FAMILY_PREFIX_LENGTH = 2
# The logarithmic axis cannot show 0, and the inline data has 15 decimal places.
MIN_PLOTTED_P_VALUE = 1e-15
# Heatmap cells below this p-value are dark, and need white text.
MAX_DARK_CELL_P_VALUE = 0.4
# Limits on the box plots: the number of test conditions, and the number of boxes that fit in one figure.
MAX_PLOTTED_CONDITIONS = 2
MAX_BOX_COUNT = 30


def make_rmse_figure(result: CoatingStudy) -> Figure:
    """Plot each model's RMSE with its 95% interval, in one panel for each split of `result`."""
    categories = dict.fromkeys(MODELS_WITHOUT_SPECTRA, NO_SPECTRA_CATEGORY) | {DEFAULT_MODEL: DEFAULT_CATEGORY}
    rows = result.scores.assign(
        split=result.scores["split"].map(SPLIT_TITLES),
        kind=result.scores["model"].map(categories).fillna(STUDY_CATEGORY),
    )
    color_scale = {"domain": list(CATEGORY_COLORS), "range": list(CATEGORY_COLORS.values())}
    color = encode_nominal("kind", scale=color_scale, legend={"columnPadding": 24})
    axis_title = f"RMSE of {result.target}"
    interval_layer = {
        "mark": "rule",
        "encoding": {"x": encode_quantitative("rmse_lower", axis_title), "x2": {"field": "rmse_upper"}},
    }
    point_layer = {
        "mark": {"type": "circle", "size": 70, "opacity": 1},
        "encoding": {"x": encode_quantitative("rmse", axis_title)},
    }
    spec = {
        "data": to_inline_data(rows),
        "facet": {"column": encode_nominal("split", sort=list(SPLIT_TITLES.values()))},
        "spec": {
            "width": 250,
            "encoding": {"y": encode_nominal("model", sort=None), "color": color},
            "layer": [interval_layer, point_layer],
        },
    }
    caption = "Pooled over held-out readings, with 95% bootstrap intervals from resampling whole coatings."
    return make_figure("errors", "RMSE of each model", caption, spec, result.is_simulated)


def make_comparison_figures(result: CoatingStudy) -> list[Figure]:
    """Compare the models on the primary split of `result`, in radar charts, a Taylor diagram and a 3D scatter plot."""
    scores = result.scores[result.scores["split"] == result.splits[0]].set_index("model")
    model_encoding = _encode_models(list(scores.index))
    taylor_spec = make_taylor_diagram(
        predicted_sds=result.taylor_statistics["sd"].to_numpy(),
        correlations=result.taylor_statistics["r"].to_numpy(),
        names=list(result.taylor_statistics["model"]),
        measured_sd=float(result.observations.value.std()),
        series_encoding=model_encoding,
    )
    taylor_caption = (
        "Points nearer to the measured point are better. Dashed arcs mark the centred RMSE, in steps of the SD axis."
    )
    topsis_table = scores[["rmse", "r2", "topsis"]].set_axis(["RMSE", "R²", "TOPSIS"], axis=1)
    topsis_spec = make_3d_scatter(topsis_table, model_encoding)
    topsis_caption = "The height is the TOPSIS score; higher is better."
    return [
        _make_radar_figure(result, "r2", "Points farther from the centre are better."),
        _make_radar_figure(result, "rmse", "Points nearer to the centre are better."),
        make_figure("taylor", "Taylor diagram", taylor_caption, taylor_spec, result.is_simulated),
        make_figure("topsis", "RMSE, R² and TOPSIS", topsis_caption, topsis_spec, result.is_simulated),
    ]


def make_rank_test_figures(result: CoatingStudy) -> list[Figure]:
    """Plot the Kruskal–Wallis tests of the factors and the Nemenyi comparisons of the models in `result`."""
    return [_make_kruskal_wallis_figure(result), _make_nemenyi_figure(result)]


def make_band_figure(result: CoatingStudy) -> Figure:
    """Plot the mean spectrum of `result` above the F-statistic of each band."""
    bands = result.f_statistics
    is_sampled = np.isin(bands.index, select_evenly_spaced_indices(len(bands), MAX_SCATTER_POINTS))
    x_encoding = encode_quantitative("position", "Spectral position", scale={"zero": False, "nice": False})
    spectrum_panel = {
        "width": 760,
        "height": 100,
        "mark": {"type": "line", "strokeWidth": 1, "color": GREY},
        "encoding": {
            "x": x_encoding | {"title": None},
            "y": encode_quantitative("intensity", "Mean spectrum", scale={"zero": False}),
        },
    }
    f_statistic_panel = {
        "width": 760,
        "height": 190,
        "encoding": {"x": x_encoding, "y": encode_quantitative("f", "F-statistic")},
        "layer": [
            {"mark": {"type": "line", "strokeWidth": 1, "color": BLUE}},
            {"transform": [{"filter": "datum.selected"}], "mark": {"type": "circle", "color": ORANGE, "opacity": 1}},
        ],
    }
    spec = {
        "data": to_inline_data(bands[bands["selected"] | is_sampled]),
        "vconcat": [spectrum_panel, f_statistic_panel],
    }
    caption = (
        f"Computed from all readings, with the top {result.band_count} bands marked. Each fold selects bands from its "
        "training rows."
    )
    return make_figure("f-statistic", "F-statistic along the spectrum", caption, spec, result.is_simulated)


def make_data_figures(result: CoatingStudy) -> list[Figure]:
    """Plot histograms of the variables of `result`, and box plots of its target by test condition and by time."""
    variables = result.variables
    roles = result.dataset.roles
    figures = make_histograms(variables.select_dtypes("number"), result.is_simulated, with_normal=True)
    candidate_names = (*roles.condition_features[:MAX_PLOTTED_CONDITIONS], roles.time_column)
    factor_names = [name for name in candidate_names if name in variables]
    for figure_number, name in enumerate(factor_names, start=1):
        if 1 < variables[name].nunique() <= MAX_BOX_COUNT:
            figures.append(make_box_plot(variables[name], variables[result.target], figure_number, result.is_simulated))
    return figures


def make_workflow_figures(result: CoatingStudy) -> list[Figure]:
    """Draw the steps of the outer and inner cross-validation of `result`."""
    outer_spec = make_workflow_diagram(
        [
            "Align and\npreprocess\nthe spectra",
            "Hold out coatings,\nmedia or rows",
            f"Select {result.band_count} bands\nby F-statistic",
            "Tune XGBoost\nand AdaBoost",
            "Combine them\nas XAPO",
            "Score and rank on\nthe held-out rows",
        ]
    )
    inner_spec = make_workflow_diagram(
        [
            "Split the training\nrows into three folds",
            "Select bands\nin each fold",
            "Search by Puma,\nkite, or both",
            "Fit the ensemble\nweights",
            "Refit on all\ntraining rows",
        ]
    )
    outer_caption = "Steps three to five use only the training rows."
    return [
        make_figure("workflow", "The protocol", outer_caption, outer_spec, is_simulated=False),
        make_figure("tuning", "Tuning and combining", "Repeated in each outer fold.", inner_spec, is_simulated=False),
    ]


def _encode_models(models: list[str]) -> ChartSpec:
    """Encode the field ``series`` with a color for each family of `models`, and a symbol for each member."""
    families = [model[:FAMILY_PREFIX_LENGTH] for model in models]
    distinct_families = list(dict.fromkeys(families))
    colors = [PALETTE[distinct_families.index(family)] for family in families]
    symbols = [SYMBOLS[families[:index].count(family)] for index, family in enumerate(families)]
    return {
        "color": encode_nominal("series", scale={"domain": models, "range": colors}, legend={"orient": "right"}),
        "shape": encode_nominal("series", scale={"domain": models, "range": symbols}, legend={"orient": "right"}),
    }


def _make_radar_figure(result: CoatingStudy, metric: str, caption: str) -> Figure:
    """Plot `metric` in each fold of the primary split of `result`."""
    fold_scores = result.fold_scores[result.fold_scores["split"] == result.splits[0]]
    table = fold_scores.pivot(index="model", columns="fold", values=metric).loc[RADAR_MODELS]
    table.columns = pd.Index([f"Fold {int(fold) + 1}" for fold in table.columns])
    color = encode_nominal("series", scale={"domain": RADAR_MODELS, "range": PALETTE})
    spec = make_radar_chart(table, {"color": color})
    return make_figure(f"radar-{metric}", f"{METRIC_LABELS[metric]} in each fold", caption, spec, result.is_simulated)


def _make_kruskal_wallis_figure(result: CoatingStudy) -> Figure:
    """Plot the H statistic and the p-value of each factor of `result`, on separate axes."""
    tests = result.tests[result.tests["of"] == "factor"]
    statistic_layer = {
        "mark": {"type": "bar", "color": BLUE},
        "encoding": {"y": encode_quantitative("statistic", "H (bars)")},
    }
    p_value_layer = {
        "mark": {"type": "circle", "color": ORANGE, "size": 80, "opacity": 1, "stroke": "white"},
        "encoding": {
            "y": encode_quantitative("p", "p (dots)", scale={"type": "log"}, axis={"grid": False, "format": "~g"})
        },
    }
    spec = {
        "data": to_inline_data(tests.assign(p=tests["p"].clip(lower=MIN_PLOTTED_P_VALUE))),
        "width": 340,
        "encoding": {"x": encode_nominal("by", sort=None, axis={"labelAngle": -40})},
        "layer": [statistic_layer, p_value_layer],
        "resolve": {"scale": {"y": "independent"}},
    }
    caption = f"A p-value below {MIN_PLOTTED_P_VALUE:g} is plotted at that limit."
    return make_figure("kruskal-wallis", "Kruskal–Wallis tests", caption, spec, result.is_simulated)


def _make_nemenyi_figure(result: CoatingStudy) -> Figure:
    """Plot the p-value of each pair of models in `result` as a heatmap."""
    ranked = result.nemenyi.sort_values("mean_rank")
    model_order = list(ranked["model"])
    pairs = ranked.drop(columns="mean_rank").melt("model", var_name="other")
    cell_color = encode_quantitative("value", scale={"domain": [0, 1], "range": [BLUE, "#f3f6f9"]}, legend=None)
    text_color = {"condition": {"test": f"datum.value < {MAX_DARK_CELL_P_VALUE}", "value": "white"}, "value": INK}
    spec = {
        "data": to_inline_data(pairs),
        "width": 390,
        "height": 310,
        "encoding": {
            "x": encode_nominal("other", sort=model_order, axis={"labelAngle": -40}),
            "y": encode_nominal("model", sort=model_order),
        },
        "layer": [
            {"mark": {"type": "rect", "stroke": "white"}, "encoding": {"color": cell_color}},
            {
                "mark": {"type": "text", "fontSize": 9},
                "encoding": {"text": encode_quantitative("value", format=".2f"), "color": text_color},
            },
        ],
    }
    caption = (
        f"{SPLIT_TITLES[result.splits[0]]}, in order of mean rank, best first. With five folds, only the largest "
        "differences can be significant."
    )
    return make_figure("friedman", "Friedman test: Nemenyi p-values", caption, spec, result.is_simulated)
