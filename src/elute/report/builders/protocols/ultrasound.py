"""The report of the ultrasound study."""

from functools import partial

import pandas as pd

from elute.core.grouping import find_first_rows
from elute.data.schema import Target
from elute.models.model_choice import PULSED_MODEL
from elute.protocols.ultrasound.estimators import HYPERPARAMETER_GRIDS
from elute.protocols.ultrasound.result import INTERPOLATION_MODEL, SPLIT_TITLES, UltrasoundStudy
from elute.report.builders.models.pulsed import SIMULATION_ONLY_CAVEAT
from elute.report.builders.protocols.ultrasound_figures import make_ligand_figures, make_workflow_figure
from elute.report.descriptions import format_error
from elute.report.document import Report, Section, Summary
from elute.report.formatting import describe_truncation, format_source, with_display_headers
from elute.report.glossary import define_statistics
from elute.report.registry import build_report

METHODS = (
    "Following doi:10.1177/15330338241296725, a random forest and support vector regression with three kernels were "
    "tuned for each ligand by grid search, on min-max-scaled time and power, using subsamples of the training rows. "
    "They were tested on a random 20% of the rows and on 20% of the runs at each power, and on each power after "
    "training on the other powers."
)
# Limits the size of the report. The workbook has all ligands.
MAX_DISPLAYED_LIGANDS = 8


@build_report.register
def build_ultrasound_report(result: UltrasoundStudy) -> Report:
    """Build the report of `result`."""
    scores = result.scores
    details = result.details
    first_runs = find_first_rows(result.runs.dataset.formulation_index)
    score_section = Section(
        title="Scores",
        tables=lambda: [_format_table(scores)],
        footnote=(
            f"{define_statistics('MAE', 'RMSE', 'R²')} The study's R² is the squared correlation, which does not "
            f"penalise bias.{describe_truncation(MAX_DISPLAYED_LIGANDS, len(first_runs), 'ligands')}"
        ),
        show_in_terminal=True,
    )
    ligand_sections = [
        _build_ligand_section(result, details, first_run, figure_number)
        for figure_number, first_run in enumerate(first_runs[:MAX_DISPLAYED_LIGANDS], start=1)
    ]
    data_section = Section(
        title="Descriptive statistics",
        tables=lambda: [with_display_headers(result.statistics)],
        figures=lambda: [make_workflow_figure()],
    )
    return Report(
        result=result,
        title=f"The ultrasound study on {format_source(result.runs.traces.source)}",
        summaries=[_build_summary(scores, result.runs.target)],
        sections=[score_section, *ligand_sections, data_section],
        sheets=partial(_build_sheets, result),
        methods=METHODS,
    )


def _build_summary(scores: pd.DataFrame, target: Target) -> Summary:
    """Compare the best of the study's models with the reference models, on each split in `scores`."""
    lines = []
    for split, split_scores in scores.groupby("split", sort=False):
        rmse = split_scores.set_index("model")["rmse"]
        best_model = str(rmse[list(HYPERPARAMETER_GRIDS)].idxmin())
        line = (
            f"{SPLIT_TITLES[str(split)]}: the best of the study's models is {best_model}, with an RMSE of "
            f"{format_error(rmse[best_model], target)}. The RMSE is {format_error(rmse[PULSED_MODEL], target)} for "
            f"the pulsed model, and {format_error(rmse[INTERPOLATION_MODEL], target)} for interpolation between mean "
            "curves."
        )
        if split == "rows":
            line += " Adjacent rows are nearly identical, so this does not estimate the error for a new run."
        lines.append(line)
    headline = f"The study's models of {target.name}, compared with Elute's pulsed model."
    return Summary(headline=headline, lines=[*lines, SIMULATION_ONLY_CAVEAT])


def _build_ligand_section(
    result: UltrasoundStudy, details: pd.DataFrame, first_run: int, figure_number: int
) -> Section:
    """Report the rows of `details` and the curves for the ligand of the run with index `first_run`."""
    ligand_name = result.runs.formulation_names[first_run]
    return Section(
        title=ligand_name,
        tables=lambda: [_format_table(details[details["ligand"] == ligand_name].drop(columns="ligand"))],
        figures=partial(make_ligand_figures, result, first_run, figure_number),
    )


def _format_table(scores: pd.DataFrame) -> pd.DataFrame:
    """Replace the column names and the split names in `scores` by their titles."""
    table = with_display_headers(scores.replace({"split": SPLIT_TITLES}))
    return table.rename(columns={"Mse": "MSE", "R2 pearson": "Correlation²"})


def _build_sheets(result: UltrasoundStudy) -> dict[str, pd.DataFrame]:
    return {
        "Scores": result.table,
        "Pooled": result.scores,
        "Statistics": result.statistics,
        "Settings": result.settings,
        "Curves": result.curves,
    }
