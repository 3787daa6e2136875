"""The report of `elute.suggest`."""

from functools import partial

import pandas as pd

from elute.planning.selected_candidates import PROBABILITY_COLUMN, SelectedCandidates
from elute.planning.suggestion import Suggestion
from elute.report.builders.planning.common import (
    RUN_TABLE_FOOTNOTE,
    build_run_tables,
    build_shared_setting_tables,
    describe_goals,
    describe_probability_method,
    describe_success,
    format_probability,
)
from elute.report.document import Report, Section, Summary
from elute.report.figures.planning import make_layout_figures, make_run_figures
from elute.report.formatting import format_count, format_source
from elute.report.registry import build_report

RUN_SHEET_ADVICE = (
    "Fill in the run sheet, with 'failed' or 'gelled' for a batch that gives no result, and train with it"
)


@build_report.register
def build_suggestion_report(result: Suggestion) -> Report:
    """Return the report of `result`: a first batch, or the runs that a model selected."""
    if result.candidates is None:
        return _build_first_batch_report(result)
    return _build_next_runs_report(result, result.candidates)


def _build_first_batch_report(result: Suggestion) -> Report:
    run_count_text = format_count(len(result.table), "run")
    id_column, *factor_columns = result.varied_factors
    summary = Summary(
        headline=f"A first batch of {run_count_text}: a {result.design} design.",
        lines=["Run them in this order.", f"{RUN_SHEET_ADVICE}."],
    )
    section = Section(
        title="Runs",
        tables=lambda: [result.table[[id_column, *factor_columns]]],
        figures=lambda: make_layout_figures(result.table[factor_columns]),
        show_in_terminal=True,
    )
    return Report(
        result=result,
        title="First batch",
        summaries=[summary],
        sections=[section],
        sheets=partial(_build_sheets, result),
        methods=f"A {result.design} design of {run_count_text} was run in random order.",
    )


def _build_next_runs_report(result: Suggestion, candidates: SelectedCandidates) -> Report:
    evaluator = candidates.evaluator
    probabilities = candidates.predictions[PROBABILITY_COLUMN]
    id_column, *factor_columns = result.varied_factors
    summary = Summary(
        headline=f"{format_count(len(result.table), 'run')} to make next. The best has a probability of "
        f"{format_probability(probabilities.max())} of {describe_success(evaluator)}.",
        lines=[
            describe_goals(evaluator),
            f"The expected number of successful runs is {probabilities.sum():.1f}.",
            f"{RUN_SHEET_ADVICE} together with your table.",
        ],
    )
    section = Section(
        title="Runs",
        tables=lambda: [
            *build_run_tables(candidates, candidates.settings[id_column], factor_columns),
            *build_shared_setting_tables(candidates.settings[list(result.shared_factors)]),
        ],
        figures=lambda: make_run_figures(candidates, list(map(str, result.table[id_column])), result.is_simulated),
        footnote=RUN_TABLE_FOOTNOTE,
        show_in_terminal=True,
    )
    return Report(
        result=result,
        title=f"Next runs for {format_source(evaluator.training_data.source)}",
        summaries=[summary],
        sections=[section],
        sheets=partial(_build_sheets, result),
        methods=f"{describe_probability_method(evaluator)} {_describe_selection(result.explore)}",
    )


def _describe_selection(exploration_weight: float) -> str:
    if not exploration_weight:
        return "The untested runs with the highest acquisition value were selected."
    return (
        f"Runs were selected sequentially, weighing their acquisition value ({1 - exploration_weight:g}) against the "
        f"variance of a Gaussian process given all completed, pending and selected runs ({exploration_weight:g})."
    )


def _build_sheets(result: Suggestion) -> dict[str, pd.DataFrame]:
    return {"Runs": result.table, "Readings": result.readings}
