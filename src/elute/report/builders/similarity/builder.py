"""The sections and sheets of the report of `compare`."""

from dataclasses import replace
from functools import partial

import pandas as pd

from elute.report.builders.profile_tables import SUMMARIES_FOOTNOTE, build_summaries_table
from elute.report.builders.similarity.tables import (
    build_conditions_sheet,
    build_detail_tables,
    build_guideline_table,
    build_overview_table,
    build_points_sheet,
    build_screening_table,
)
from elute.report.builders.similarity.text import (
    describe_methods,
    summarize_comparison,
    summarize_overall_verdicts,
    summarize_screening,
)
from elute.report.document import Report, Section, Summary
from elute.report.figures.similarity import make_comparison_figures
from elute.report.formatting import format_source
from elute.report.glossary import define_statistics
from elute.report.registry import build_report
from elute.similarity.result import Similarity

# Keeps the page short. The overview tables and the workbook have every comparison.
MAX_DETAILED_COMPARISONS = 24


@build_report.register
def build_similarity_report(result: Similarity) -> Report:
    """Return the report of `result`: the verdicts, their statistics, and the requirements of the guideline."""
    detailed_comparisons = result.comparisons[:MAX_DETAILED_COMPARISONS]
    summaries, verdict_sections = _build_screening(result) if result.is_screening else _build_verdicts(result)
    if len(detailed_comparisons) < len(result.comparisons):
        omission = (
            f"Only the first {len(detailed_comparisons)} of {len(result.comparisons):,} comparisons are detailed. "
            "The workbook has all."
        )
        verdict_sections[0] = replace(verdict_sections[0], footnote=f"{verdict_sections[0].footnote} {omission}")
    is_exploratory = any(comparison.evaluation.is_exploratory for comparison in detailed_comparisons)
    sections = [
        *verdict_sections,
        Section(
            title="Model-independent parameters of the mean curves",
            tables=lambda: [build_summaries_table(result.summaries, result.profiles.time_unit)],
            footnote=SUMMARIES_FOOTNOTE,
            show_in_terminal=is_exploratory and not result.is_screening,
        ),
    ]
    for number, comparison in enumerate(detailed_comparisons, start=1):
        sections.append(
            Section(
                title=comparison.title,
                tables=partial(build_detail_tables, result, comparison),
                figures=partial(make_comparison_figures, result, comparison, number),
                footnote=define_statistics("CV", "The Monte Carlo error"),
                show_in_terminal=len(detailed_comparisons) == 1,
            )
        )
    return Report(
        result=result,
        title=f"Similarity in {format_source(result.profiles.source)}",
        summaries=summaries,
        sections=sections,
        sheets=lambda: _build_sheets(result),
        methods=describe_methods(result),
    )


def _build_verdicts(result: Similarity) -> tuple[list[Summary], list[Section]]:
    """Return a summary for each comparison of `result`, and the tables of statistics and verdicts."""
    summaries = [summarize_comparison(comparison) for comparison in result.comparisons[:MAX_DETAILED_COMPARISONS]]
    has_several_conditions = len(result.overall) < len(result.comparisons) or len(result.reference_conditions) > 1
    if has_several_conditions:
        summaries.insert(0, summarize_overall_verdicts(result, MAX_DETAILED_COMPARISONS))
    return summaries, [
        Section(
            title="Similarity statistics",
            tables=lambda: [build_overview_table(result)],
            footnote=f"{define_statistics('f1', 'f2', 'Expected f2')} Intervals are two-sided 90% bootstrap intervals.",
            show_in_terminal=True,
        ),
        Section(title="Verdict by guideline", tables=lambda: [build_guideline_table(result)], show_in_terminal=True),
    ]


def _build_screening(result: Similarity) -> tuple[list[Summary], list[Section]]:
    """Return the one summary and the one table of the screening `result`."""
    ranking = Section(
        title="Products by descending f2",
        tables=lambda: [build_screening_table(result)],
        footnote=define_statistics("f1", "f2"),
        show_in_terminal=True,
    )
    return [summarize_screening(result)], [ranking]


def _build_sheets(result: Similarity) -> dict[str, pd.DataFrame]:
    time_unit = result.profiles.time_unit
    unit_tables = [comparison.build_unit_table(time_unit) for comparison in result.comparisons]
    guideline_rows = [comparison.build_row(key) for comparison in result.comparisons for key in comparison.evaluations]
    return {
        "Comparisons": result.table,
        "Overview": build_overview_table(result),
        "Points": build_points_sheet(result),
        "Units": pd.concat(unit_tables).drop_duplicates(),
        "Conditions": build_conditions_sheet(result),
        "All rulebooks": pd.DataFrame(guideline_rows),
        "Summary": build_summaries_table(result.summaries, time_unit, all_columns=True),
    }
