"""The report of the coating study."""

from functools import partial

import pandas as pd

from elute.models.training.validation import SIGNIFICANCE_LEVEL
from elute.protocols.coating.result import MODELS_WITHOUT_SPECTRA, SPLIT_TITLES, TOPSIS_CRITERIA, CoatingStudy
from elute.protocols.scoring import DEFAULT_MODEL
from elute.report.builders.protocols.coating_figures import (
    make_band_figure,
    make_comparison_figures,
    make_data_figures,
    make_rank_test_figures,
    make_rmse_figure,
    make_workflow_figures,
)
from elute.report.descriptions import format_error
from elute.report.document import Report, Section, Summary
from elute.report.formatting import describe_truncation, format_count, format_source, with_display_headers
from elute.report.glossary import define_statistics
from elute.report.registry import build_report

MODELS_FOOTNOTE = (
    "XGB and ADA are untuned XGBoost and AdaBoost. PO means tuned by the Puma optimiser, BW by the Black-winged Kite "
    "algorithm, and SEQ by both in sequence. XAPO combines XGPO and ADPO with weights from Damsphere (D), R² (W) or "
    "Puma (P). The baseline uses only time and medium; the default is the model of `elute.train`. The p-value tests "
    "for an improvement over the models without spectra."
)
RANK_TESTS_FOOTNOTE = (
    "The Kruskal–Wallis test compares the target between the levels of each factor, and between the quartiles of each "
    "band. It assumes independent rows, which the rows of one coating are not, so its p-values are too small. The "
    "Friedman test ranks the models by RMSE within each fold."
)
# The workbook has the complete ranking.
MAX_DISPLAYED_INPUTS = 20


@build_report.register
def build_coating_report(result: CoatingStudy) -> Report:
    """Build the report of `result`."""
    primary_title = SPLIT_TITLES[result.splits[0]].lower()
    sections = [
        *_build_score_sections(result),
        Section(title=f"Model comparison on {primary_title}", figures=partial(make_comparison_figures, result)),
        Section(
            title="Percentage errors",
            tables=lambda: [_format_table(result.percentage_errors)],
            footnote=(
                "100 × (predicted − measured) / measured for held-out readings, without a cap. Readings near zero "
                "dominate these statistics."
            ),
        ),
        Section(
            title="Scores on the training rows",
            tables=lambda: [_format_table(result.training_scores[["split", "model", *TOPSIS_CRITERIA]])],
            footnote="These measure the fit to the training data. Do not report them as predictive accuracy.",
        ),
        Section(
            title="Tuned hyperparameters",
            tables=lambda: [_build_hyperparameter_table(result)],
            footnote=f"Medians over the folds of {primary_title}. Each fold is tuned separately.",
        ),
        Section(
            title="Rank tests",
            tables=lambda: [_format_table(result.tests)],
            figures=partial(make_rank_test_figures, result),
            footnote=RANK_TESTS_FOOTNOTE,
        ),
        Section(
            title="Spectral bands",
            tables=lambda: [_format_table(result.input_ranking.head(MAX_DISPLAYED_INPUTS))],
            figures=lambda: [make_band_figure(result)],
            footnote="The inputs are ranked by their F-statistic against the held-out predictions of XAPO-D."
            + describe_truncation(MAX_DISPLAYED_INPUTS, len(result.input_ranking), "inputs"),
        ),
        Section(
            title="Descriptive statistics",
            tables=lambda: [_format_table(result.statistics)],
            figures=partial(make_data_figures, result),
        ),
        Section(title="Workflow", figures=partial(make_workflow_figures, result)),
    ]
    return Report(
        result=result,
        title=f"The coating study on {format_source(result.dataset.source)}",
        summaries=[_build_summary(result)],
        sections=sections,
        sheets=partial(_build_sheets, result),
        methods=_describe_methods(result),
    )


def _build_score_sections(result: CoatingStudy) -> list[Section]:
    """Build a section for each split of `result`. The first has the figure and the definitions for all of them."""
    primary_split, *other_splits = result.splits
    definitions = define_statistics("RMSE", "R²", "U95", "WAPE", "GR125", "TOPSIS")
    primary_section = Section(
        title=SPLIT_TITLES[primary_split],
        tables=partial(_build_score_tables, result, primary_split),
        figures=lambda: [make_rmse_figure(result)],
        footnote=f"{MODELS_FOOTNOTE} {definitions}",
        show_in_terminal=True,
    )
    other_sections = [
        Section(title=SPLIT_TITLES[split], tables=partial(_build_score_tables, result, split), show_in_terminal=True)
        for split in other_splits
    ]
    return [primary_section, *other_sections]


def _format_table(table: pd.DataFrame) -> pd.DataFrame:
    """Replace the column names and the split names in `table` by their titles."""
    replacements = {column: SPLIT_TITLES for column in ("split", "by") if column in table}
    return with_display_headers(table.replace(replacements))


def _build_score_tables(result: CoatingStudy, split: str) -> list[pd.DataFrame]:
    """Tabulate the scores of `split`, in descending order of TOPSIS score."""
    scores = result.scores[result.scores["split"] == split].sort_values("topsis", ascending=False)
    # The p-value compares a model with the models without spectra, so it has no meaning for those.
    scores = scores.assign(p_value=scores["p_value"].mask(scores["model"].isin(MODELS_WITHOUT_SPECTRA)))
    return [_format_table(scores[["model", *TOPSIS_CRITERIA, "mae", "topsis", "p_value"]].round(4))]


def _build_hyperparameter_table(result: CoatingStudy) -> pd.DataFrame:
    """Tabulate each tuned model's median hyperparameters over the folds of the primary split."""
    settings = result.settings[result.settings["split"] == result.splits[0]].drop(columns=["split", "fold"])
    return settings.groupby("model", sort=False).median().T.rename_axis("Hyperparameter").reset_index()


def _select_scores(result: CoatingStudy, split: str) -> pd.DataFrame:
    """Return the scores of `split`, indexed by model."""
    return result.scores[result.scores["split"] == split].set_index("model")


def _get_rmse_without_spectra(scores: pd.DataFrame) -> float:
    """Return the lowest RMSE in `scores` of a model without spectra."""
    return scores["rmse"].reindex(list(MODELS_WITHOUT_SPECTRA)).min()


def _has_significant_improvement(scores: pd.DataFrame) -> bool:
    """Return whether a model in `scores` has a significantly lower RMSE than the models without spectra."""
    # The best of many models is biased towards a low error, so the p-values have a Bonferroni correction.
    corrected_p_values = scores["p_value"] * (len(scores) - 1)
    is_better = scores["rmse"] < _get_rmse_without_spectra(scores)
    return bool((is_better & (corrected_p_values < SIGNIFICANCE_LEVEL)).any())


def _describe_split(result: CoatingStudy, split: str) -> str:
    """Compare the best of the study's models with the reference models on `split`."""
    scores = _select_scores(result, split)
    rmse = scores["rmse"]
    target = result.dataset.roles.targets[0]
    best_model = str(rmse.drop([*MODELS_WITHOUT_SPECTRA, DEFAULT_MODEL], errors="ignore").idxmin())
    text = (
        f"{SPLIT_TITLES[split]}: the best of the study's models is {best_model}, with an RMSE of "
        f"{format_error(rmse[best_model], target)} (R² {scores['r2'][best_model]:.2f}). The RMSE is "
        f"{format_error(_get_rmse_without_spectra(scores), target)} without spectra, and "
        f"{format_error(rmse[DEFAULT_MODEL], target)} with Elute's default model."
    )
    if split == "rows":
        text += (
            " Rows of one coating can be in both the training and the test set, so this does not estimate the error "
            "for a new coating."
        )
    return text


def _build_summary(result: CoatingStudy) -> Summary:
    """State whether the spectra improve the predictions for a new coating, with a line for each split."""
    lines = [_describe_split(result, split) for split in result.splits]
    if "groups" not in result.splits:
        headline = "No coating was held out, so these scores do not estimate the error for a new coating."
        return Summary(headline=headline, lines=lines, is_favorable=False)
    is_significant = _has_significant_improvement(_select_scores(result, "groups"))
    finding = "improve" if is_significant else "are not shown to improve"
    headline = f"For a new coating, the spectra {finding} the prediction of {result.target}."
    return Summary(headline=headline, lines=lines, is_favorable=is_significant)


def _build_sheets(result: CoatingStudy) -> dict[str, pd.DataFrame]:
    return {
        "Scores": result.table,
        "Training scores": result.training_scores,
        "Fold scores": result.fold_scores,
        "Percentage errors": result.percentage_errors,
        "Settings": result.settings,
        "Tests": result.tests,
        "Nemenyi": result.nemenyi,
        "Statistics": result.statistics,
        "F along the spectrum": result.f_statistics,
        "Input ranking": result.input_ranking,
        "Predictions": result.predictions[result.predictions["held_out"]].drop(columns="held_out"),
    }


def _describe_methods(result: CoatingStudy) -> str:
    """Write the methods paragraph for `result`."""
    spectra = result.dataset.spectra
    assert spectra is not None
    subject = "Simulated data" if result.is_simulated else "Data"
    preprocessing = ", ".join(spectra.preprocessing.steps) or "none"
    return (
        f"{subject} ({format_count(len(result.observations), 'reading')}, {len(spectra)} spectra of "
        f"{len(spectra.axis):,} points, {format_count(result.dataset.group_count, 'group')}; preprocessing: "
        f"{preprocessing}) were analysed with Elute (seed {result.seed}), following doi:10.1038/s41598-026-41837-0. "
        f"Within each of up to five outer folds, the {result.band_count} bands with the highest F-statistic were "
        "selected, and XGBoost and AdaBoost were tuned for RMSE on three inner folds "
        f"({format_count(result.budget.iterations, 'iteration')}, population {result.budget.population}), with band "
        "selection repeated in each. Ensemble weights were fitted to the inner held-out predictions; the Damsphere "
        "weights are an interpretation, as the study's equations were unavailable. Metrics and TOPSIS use pooled "
        "held-out predictions only."
    )
