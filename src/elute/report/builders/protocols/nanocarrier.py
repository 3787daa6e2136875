"""The report of the nanocarrier study."""

from collections.abc import Sequence
from functools import partial

import pandas as pd

from elute.data.schema import Target
from elute.protocols.nanocarrier.result import (
    CANDIDATE_MODELS,
    PHYSICS_MODEL,
    SPLIT_TITLES,
    WITHOUT_PHYSICS_MODEL,
    NanocarrierStudy,
)
from elute.protocols.nanocarrier.study import MODELS
from elute.protocols.scoring import BASELINE_MODEL, DEFAULT_MODEL
from elute.report.builders.explanation import build_ranking_table
from elute.report.builders.protocols.nanocarrier_figures import (
    make_data_figures,
    make_explanation_figures,
    make_parity_figure,
)
from elute.report.descriptions import format_error
from elute.report.document import Report, Section, Summary
from elute.report.formatting import (
    PHYSICAL_PARAMETERS_FOOTNOTE,
    build_physics_table,
    describe_truncation,
    format_mean_sd,
    format_source,
    with_display_headers,
)
from elute.report.glossary import define_statistics
from elute.report.registry import build_report

METHODS = (
    "Following doi:10.1038/s41598-026-37098-6, 20% of the studies were set aside as a hold-out set, and the models "
    "were compared on the rest by nested five-fold cross-validation grouped by study. Within each training fold, "
    "missing descriptor values were imputed from the five nearest neighbours, and synthetic points were generated. "
    "Targets were never imputed, and only real rows were scored. The study's equations were unavailable, so the "
    "physics-informed model is a reconstruction."
)
COMPARISON_METRICS = {"r2": "R²", "rmse": "RMSE", "mae": "MAE"}
# The workbook has the complete ranking.
MAX_DISPLAYED_DESCRIPTORS = 10
# A longer list of hyperparameter values is abbreviated to its range.
MAX_LISTED_VALUES = 5


@build_report.register
def build_nanocarrier_report(result: NanocarrierStudy) -> Report:
    """Build the report of `result`."""
    sections = []
    for figure_number, target in enumerate(result.targets, start=1):
        sections += [
            _build_comparison_section(result, target, figure_number),
            _build_external_test_section(result, target),
            _build_explanation_section(result, target, figure_number),
        ]
    if len(result.parameters):
        sections.append(
            Section(
                title="Physical parameters",
                tables=lambda: [build_physics_table(result.parameters)],
                footnote=PHYSICAL_PARAMETERS_FOOTNOTE,
                show_in_terminal=True,
            )
        )
    sections += [
        Section(
            title="Descriptive statistics",
            tables=lambda: [with_display_headers(result.statistics), with_display_headers(result.variability)],
            figures=partial(make_data_figures, result),
        ),
        Section(title="Means by class", tables=lambda: [_build_class_means_table(result)]),
        Section(
            title="Engineered features and hyperparameter searches",
            tables=lambda: [with_display_headers(result.engineered_features), _build_search_table()],
        ),
    ]
    return Report(
        result=result,
        title=f"The nanocarrier study on {format_source(result.dataset.source)}",
        summaries=[_build_summary(result, target) for target in result.dataset.roles.targets],
        sections=sections,
        sheets=partial(_build_sheets, result),
        methods=METHODS,
    )


def _select_scores(result: NanocarrierStudy, target: str, split: str) -> pd.DataFrame:
    """Return the scores of `target` on `split`, indexed by model; empty if that split was not run."""
    scores = result.scores
    return scores[(scores["target"] == target) & (scores["split"] == split)].set_index("model")


def _format_mae_by_model(result: NanocarrierStudy, target: Target, split: str) -> dict[str, str]:
    """Format each model's MAE for `target` on `split`, with its unit; empty if that split was not run."""
    mae = _select_scores(result, target.name, split)["mae"]
    return {str(model): format_error(error, target) for model, error in mae.items()}


def _build_summary(result: NanocarrierStudy, target: Target) -> Summary:
    """State whether the descriptors improve the prediction of `target`, with the MAE on each split."""
    best_model = result.winners[target.name]
    mae = _format_mae_by_model(result, target, "groups")
    lines = [
        f"Among the study's models and the physics-informed network, {best_model} has the lowest RMSE on held-out "
        f"studies. Its MAE is {mae[best_model]}, compared with {mae[BASELINE_MODEL]} for the training mean and "
        f"{mae[DEFAULT_MODEL]} for Elute's default model.",
        f"The network's MAE is {mae[PHYSICS_MODEL]} with physics, and {mae[WITHOUT_PHYSICS_MODEL]} without.",
    ]
    hold_out_mae = _format_mae_by_model(result, target, "hold-out")
    if hold_out_mae:
        lines.append(
            f"On the final hold-out set, the MAE is {hold_out_mae[best_model]} for {best_model}, and "
            f"{hold_out_mae[BASELINE_MODEL]} for the training mean."
        )
    extrapolation_mae = _format_mae_by_model(result, target, "extrapolation")
    if extrapolation_mae:
        lines.append(
            f"For {result.extrapolation_condition}, the MAE is {extrapolation_mae[PHYSICS_MODEL]} for the "
            f"physics-informed network, and {extrapolation_mae['RF']} for the random forest."
        )
    is_significant = result.attributions[target.name].beats_baseline
    finding = "improve" if is_significant else "are not shown to improve"
    headline = f"For a new study, the descriptors {finding} the prediction of {target.name}."
    return Summary(headline=headline, lines=lines, is_favorable=is_significant)


def _build_comparison_section(result: NanocarrierStudy, target: str, figure_number: int) -> Section:
    """Compare all models of `target` on held-out studies."""
    return Section(
        title=f"{target}: held-out studies",
        tables=lambda: [_build_comparison_table(result, target)],
        figures=lambda: [make_parity_figure(result, target, figure_number)],
        footnote=(
            f"{define_statistics('MAE', 'RMSE', 'R²')} Values are the mean ± SD over five folds, and pooled over them. "
            "R² is unstable in a fold with few rows. The five rows after 'physics' are ablations: that network with "
            "one component changed."
        ),
        show_in_terminal=True,
    )


def _build_comparison_table(result: NanocarrierStudy, target: str) -> pd.DataFrame:
    scores = _select_scores(result, target, "groups")
    table = pd.DataFrame({"Model": scores.index})
    for metric, label in COMPARISON_METRICS.items():
        table[label] = list(map(format_mean_sd, scores[f"{metric}_mean"], scores[f"{metric}_sd"]))
    for metric, label in COMPARISON_METRICS.items():
        table[f"Pooled {label}"] = scores[metric].to_numpy().round(4)
    return table


def _build_external_test_section(result: NanocarrierStudy, target: str) -> Section:
    """Report the scores of `target` on the hold-out set and in the extrapolation test."""
    footnote = f"The best model, {result.winners[target]}, was selected before the final hold-out set was scored."
    if result.extrapolation_condition:
        footnote += (
            f" The extrapolation test holds out the rows with {result.extrapolation_condition}; other rows of their "
            "studies may be in the training set."
        )
    return Section(
        title=f"{target}: further tests",
        tables=lambda: [_build_external_test_table(result, target)],
        footnote=footnote,
    )


def _build_external_test_table(result: NanocarrierStudy, target: str) -> pd.DataFrame:
    scores = result.scores[result.scores["target"] == target]
    hold_out_models = [result.winners[target], BASELINE_MODEL, DEFAULT_MODEL]
    hold_out_scores = scores[(scores["split"] == "hold-out") & scores["model"].isin(hold_out_models)]
    table = pd.concat([hold_out_scores, scores[scores["split"] == "extrapolation"]])
    return with_display_headers(table[["split", "model", "n", "r2", "rmse", "mae"]].replace({"split": SPLIT_TITLES}))


def _build_explanation_section(result: NanocarrierStudy, target: str, figure_number: int) -> Section:
    """Report the Shapley ranking, the optimal ranges and the response surface of the best model of `target`."""
    footnote = f"Computed from {result.winners[target]}."
    if not result.attributions[target].beats_baseline:
        footnote += " That model is not significantly better than the baseline, so these results are unreliable."
    footnote += (
        " In an optimal range, the mean prediction is in the top 20% of its span, with the other columns at their "
        "values in the data. Size and zeta potential cannot be set directly."
    )
    return Section(
        title=f"{target}: descriptor importance and optimal ranges",
        tables=partial(_build_explanation_tables, result, target),
        figures=partial(make_explanation_figures, result, target, figure_number),
        footnote=footnote
        + describe_truncation(MAX_DISPLAYED_DESCRIPTORS, len(result.attributions[target].ranking), "descriptors"),
    )


def _build_explanation_tables(result: NanocarrierStudy, target: str) -> list[pd.DataFrame]:
    tables = [build_ranking_table(result.attributions[target]).head(MAX_DISPLAYED_DESCRIPTORS)]
    if len(result.ranges):
        ranges = result.ranges[result.ranges["target"] == target].drop(columns="target")
        tables.append(with_display_headers(ranges))
    return tables


def _build_class_means_table(result: NanocarrierStudy) -> pd.DataFrame:
    """Tabulate "mean ± SD (n)" with a row for each class and a column for each target of `result`."""
    means = result.class_means
    texts = [
        f"{format_mean_sd(mean, sd)} ({count})" if count else ""
        for mean, sd, count in zip(means["mean"], means["sd"], means["n"], strict=True)
    ]
    table = means.assign(text=texts).pivot(index=["factor", "level"], columns="target", values="text")
    return table.add_suffix(", mean ± SD (n)").rename_axis(["Factor", "Level"]).reset_index()


def _format_search_values(values: Sequence[object]) -> str:
    if len(values) > MAX_LISTED_VALUES:
        return f"{values[0]} to {values[-1]}"
    return ", ".join(map(str, values))


def _build_search_table() -> pd.DataFrame:
    """Tabulate the search method and the search space of each candidate model."""
    rows = []
    for model in CANDIDATE_MODELS:
        entry = MODELS[model]
        dimensions = [f"{name}: {_format_search_values(values)}" for name, values in entry.spec.search_space.items()]
        rows.append((model, entry.search_method, "; ".join(dimensions)))
    return pd.DataFrame(rows, columns=["Model", "Search", "Settings"])


def _build_sheets(result: NanocarrierStudy) -> dict[str, pd.DataFrame]:
    rankings = [attribution.ranking.assign(target=target) for target, attribution in result.attributions.items()]
    return {
        "Scores": result.table,
        "Rankings": pd.concat(rankings),
        "Physical parameters": result.parameters,
        "Best ranges": result.ranges,
        "Surfaces": result.surfaces,
        "Statistics": result.statistics,
        "Variability": result.variability,
        "Class means": result.class_means,
        "Features": result.engineered_features,
        "Searches": _build_search_table(),
        "Settings": result.settings,
        "Predictions": result.predictions,
        "Data": result.dataset.table,
    }
