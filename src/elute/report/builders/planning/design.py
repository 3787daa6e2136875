"""The report of `elute.design`."""

from functools import partial

import numpy as np
import pandas as pd

from elute.planning.design_space import Design
from elute.planning.ranges import MIN_ACCEPTABLE_FRACTION, MIN_RELATIVE_UTILITY
from elute.planning.selected_candidates import PROBABILITY_COLUMN
from elute.report.builders.planning.common import (
    RUN_TABLE_FOOTNOTE,
    build_run_tables,
    build_shared_setting_tables,
    describe_goals,
    describe_probability_method,
    describe_success,
    format_probability,
    split_setting_columns,
)
from elute.report.document import Report, Section, Summary
from elute.report.figures.planning import (
    make_front_figure,
    make_probability_maps,
    make_response_surfaces,
    make_run_figures,
    make_sweep_figures,
)
from elute.report.formatting import format_cell, format_source, with_display_headers
from elute.report.registry import build_report

# Heuristic: below this probability, the headline calls success unlikely for every formulation.
MIN_PLAUSIBLE_PROBABILITY = 0.3
# More factors than this do not fit the lines of a summary; the table has them all.
MAX_SUMMARIZED_FACTORS = 6


@build_report.register
def build_design_report(result: Design) -> Report:
    """Return the report of `result`: the best formulations, their ranges, maps and the Pareto front."""
    run_names = [f"No. {number}" for number in _number_rows(result.best.settings)]
    sections = [
        Section(
            title="Best formulations",
            tables=partial(_build_best_tables, result),
            figures=partial(make_run_figures, result.best, run_names, result.is_simulated),
            footnote=RUN_TABLE_FOOTNOTE,
            show_in_terminal=True,
        ),
        Section(
            title="Recommended ranges" if result.is_likely else "Ranges around the best",
            tables=lambda: [with_display_headers(result.ranges.replace("", np.nan).dropna(axis=1, how="all"))],
            figures=partial(make_sweep_figures, result),
            footnote="The most influential factor is first. The ranges apply jointly; each category under Also was "
            "evaluated separately.",
            show_in_terminal=True,
        ),
    ]
    if sum(factor.is_continuous for factor in result.problem.space.factors) > 1:
        sections.append(
            Section(title="Maps", figures=lambda: make_probability_maps(result) + make_response_surfaces(result))
        )
    if len(result.front):
        sections.append(
            Section(
                title="Where the goals conflict",
                tables=partial(_build_front_tables, result),
                figures=lambda: [make_front_figure(result)],
            )
        )
    return Report(
        result=result,
        title=f"Design space for {format_source(result.problem.evaluator.training_data.source)}",
        summaries=[_summarize_design(result)],
        sections=sections,
        sheets=lambda: {"Best": result.table, "Ranges": result.ranges, "Trade-off": result.front},
        methods=_describe_methods(result),
    )


def _describe_best_settings(result: Design) -> str:
    """Return a sentence with the best values of the most influential factors."""
    best_values = dict(zip(result.ranges["factor"], result.ranges["best"], strict=True))
    settings = [f"{name} = {format_cell(value)}" for name, value in best_values.items()]
    if len(settings) > MAX_SUMMARIZED_FACTORS:
        settings[MAX_SUMMARIZED_FACTORS:] = [f"and {len(settings) - MAX_SUMMARIZED_FACTORS} more"]
    return f"Best settings: {'; '.join(settings)}."


def _summarize_design(result: Design) -> Summary:
    """Return the probability of success of the best formulation in `result`, with advice if it is low."""
    evaluator = result.problem.evaluator
    best_probabilities = result.best.scores.goal_probabilities[:, 0]
    limited_goals = [
        (goal, probability)
        for goal, probability in zip(evaluator.goals, best_probabilities, strict=True)
        if goal.has_limits
    ]
    lines = [_describe_best_settings(result), describe_goals(evaluator)]
    if len(limited_goals) > 1:
        texts = [f"{goal.label} {format_probability(probability)}" for goal, probability in limited_goals]
        lines.append(f"Probability for each goal: {'; '.join(texts)}.")
    lines.append(f"The mean probability over the ranges is {format_probability(result.probability_in_ranges)}.")
    if len(result.front):
        lines.append("The goals conflict; see the trade-off.")

    probability_text = f"a probability of {format_probability(result.probability)} of {describe_success(evaluator)}"
    if result.is_likely or not evaluator.has_limits:
        return Summary(
            headline=f"The best formulation has {probability_text}.", lines=lines, is_favorable=result.is_likely
        )
    least_probable_goal, _ = min(limited_goals, key=lambda pair: pair[1])
    lines.append(f"Relax {least_probable_goal.text}, or add the runs from `elute.suggest` to the training data.")
    if result.probability < MIN_PLAUSIBLE_PROBABILITY:
        conclusion = "No formulation is likely to succeed"
    else:
        conclusion = "Success is less likely than not"
    return Summary(
        headline=f"{conclusion}: the best formulation has {probability_text}.", lines=lines, is_favorable=False
    )


def _describe_methods(result: Design) -> str:
    restriction = "" if result.extrapolate else ", within the domain of the model"
    return (
        f"{describe_probability_method(result.problem.evaluator)} {len(result.search_result.points):,} settings were "
        f"searched, by quasi-random sampling and local refinement{restriction}. The ranges form a region around the "
        f"best formulation; in {MIN_ACCEPTABLE_FRACTION:.0%} of that region, a run has at least "
        f"{MIN_RELATIVE_UTILITY:.0%} of the best formulation's expected utility."
    )


def _build_best_tables(result: Design) -> list[pd.DataFrame]:
    settings = result.best.settings
    varied_columns = _find_varied_columns(result, settings)
    run_tables = build_run_tables(result.best, _number_rows(settings), varied_columns)
    return run_tables + build_shared_setting_tables(settings.drop(columns=varied_columns))


def _build_front_tables(result: Design) -> list[pd.DataFrame]:
    settings = result.front[result.best.settings.columns]
    varied_columns = _find_varied_columns(result, settings)
    outcomes = pd.DataFrame({goal.label: result.front[f"{goal.label}_pred"] for goal in result.problem.evaluator.goals})
    outcomes["Probability"] = result.front[PROBABILITY_COLUMN].map(format_probability)
    run_tables = split_setting_columns(_number_rows(settings), settings[varied_columns], outcomes)
    return run_tables + build_shared_setting_tables(settings.drop(columns=varied_columns))


def _find_varied_columns(result: Design, settings: pd.DataFrame) -> list[str]:
    """Return the columns of `settings` that are free factors of `result` or differ between its rows."""
    free_factors = {sweep.names[0] for sweep in result.sweeps}
    return [name for name in settings.columns if name in free_factors or settings[name].nunique(dropna=False) > 1]


def _number_rows(table: pd.DataFrame) -> pd.Series:
    return pd.Series(range(1, len(table) + 1), index=table.index, name="No")
