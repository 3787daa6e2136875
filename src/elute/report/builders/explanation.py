"""The report of `elute.explain`."""

from functools import partial

import numpy as np
import pandas as pd

from elute.core.messages import format_names
from elute.data.schema import Target
from elute.explanation.attribution import BACKGROUND_ROW_COUNT, MIN_STABLE_CORRELATION, Attribution
from elute.explanation.effects import MIN_RELATIVE_SIZE, MIN_SUPPORT, Effect, EffectKind
from elute.explanation.result import Explanation
from elute.report.descriptions import format_error
from elute.report.document import Report, Section, Summary
from elute.report.figures.charts import Figure
from elute.report.figures.shapley import make_dependence_figure, make_ranking_figures, make_waterfall_figure
from elute.report.formatting import format_source
from elute.report.glossary import define_statistics
from elute.report.registry import build_report

# The headline names at most this many effects, to stay one sentence.
MAX_HEADLINE_COLUMNS = 5
METHODS = (
    f"Interventional Shapley values were computed against up to {BACKGROUND_ROW_COUNT} training formulations: exactly "
    "for up to six columns, and otherwise by antithetic permutation sampling. Stability was assessed by refitting "
    "without each of five folds of groups. The values describe the model and do not prove causation; correlated "
    "columns share their attribution. An effect was called clear if it changed the response by "
    f"{MIN_RELATIVE_SIZE:g} SD or more in at least {MIN_SUPPORT:.0%} of plausible response surfaces: posterior "
    "samples of a Gaussian process for a small table, and otherwise the refits. Its size is the range of the partial "
    "dependence."
)


@build_report.register
def build_explanation_report(result: Explanation) -> Report:
    """Return the report of `result`, with a summary and a section for each target."""
    attributions = list(result.targets.values())
    return Report(
        result=result,
        title=f"What drives the predictions for {format_source(result.source)}",
        summaries=[_summarize_attribution(attribution) for attribution in attributions],
        sections=[_build_section(result, attribution, number) for number, attribution in enumerate(attributions, 1)],
        sheets=partial(_build_sheets, result),
        methods=METHODS,
    )


def build_ranking_table(attribution: Attribution) -> pd.DataFrame:
    """Return the columns of `attribution` by importance, with their ranks and the direction of their effects."""
    ranking = attribution.ranking
    rank_ranges = [
        f"{best:g}" if best == worst else f"{best:g} to {worst:g}"
        for best, worst in zip(ranking["best_rank"], ranking["worst_rank"], strict=True)
    ]
    return pd.DataFrame(
        {
            "Column": ranking["column"],
            "Effect": ranking["effect"],
            "Size over its range": ranking["effect_size"],
            "Mean |Shapley value|": ranking["importance"],
            "Rank": ranking["rank"],
            "Rank in folds": rank_ranges,
        }
    )


def _format_quantity(attribution: Attribution) -> str:
    if attribution.time is None:
        return attribution.target
    if attribution.time_unit is None:
        return f"{attribution.target} at time {attribution.time:g}"
    return f"{attribution.target} at {attribution.time:g} {attribution.time_unit}"


def _summarize_attribution(attribution: Attribution) -> Summary:
    """Return the clear effects of `attribution`, largest first, and the columns that have none."""
    quantity = _format_quantity(attribution)
    effects = sorted(attribution.effects.values(), key=lambda effect: -effect.size)
    clear_effects = [effect for effect in effects if effect.kind is not EffectKind.NONE]
    if not clear_effects:
        reason = "More runs, or wider ranges of the factors, may reveal one."
        if not attribution.beats_baseline:
            reason = "The model does not clearly beat its baseline, so its ranking means little."
        return Summary(headline=f"No column has a clear effect on {quantity}.", lines=[reason], is_favorable=False)

    lines = [_describe_effect(effect, attribution.quantity) for effect in clear_effects]
    unclear_names = [effect.column for effect in effects if effect.kind is EffectKind.NONE]
    if unclear_names:
        lines.append(f"No clear effect: {format_names(unclear_names)}.")
    is_unstable = attribution.stability < MIN_STABLE_CORRELATION
    if np.isfinite(attribution.stability):
        lines.append(
            f"The ranking of all columns is {'unstable' if is_unstable else 'stable'} when groups are left out "
            f"(rank correlation {attribution.stability:.2f})."
        )
    if not attribution.beats_baseline:
        lines.append("The model does not clearly beat its baseline on held-out groups, so confirm these effects.")
    column_names = format_names([effect.column for effect in clear_effects], MAX_HEADLINE_COLUMNS)
    return Summary(
        headline=f"{quantity} depends on {column_names}.", lines=lines, is_favorable=attribution.beats_baseline
    )


def _describe_effect(effect: Effect, target: Target) -> str:
    """Return a sentence on the clear `effect`, with its size in the unit of `target`."""
    size = format_error(effect.size, target)
    highest = _format_level(effect.highest_level)
    lowest = _format_level(effect.lowest_level)
    column = f"'{effect.column}'"
    if effect.changes_sign:
        text = f"{column} raises or lowers it by about {size}, depending on the other columns."
    elif effect.kind is EffectKind.INCREASES:
        text = f"Raising {column} from {lowest} to {highest} raises it by {size}."
    elif effect.kind is EffectKind.DECREASES:
        text = f"Raising {column} from {highest} to {lowest} lowers it by {size}."
    elif effect.kind is EffectKind.DEPENDS_ON_LEVEL:
        text = f"It is highest where {column} is {highest}, {size} above its lowest at {lowest}."
    elif effect.optimum == effect.highest_level:
        text = f"It has a maximum where {column} is near {highest}, {size} above its value at {lowest}."
    else:
        text = f"It has a minimum where {column} is near {lowest}, {size} below its value at {highest}."
    if effect.balanced_by:
        text += f" That is in exchange for {format_names(effect.balanced_by)}."
    if effect.confounded_with:
        text += f" The cause may instead be {format_names(effect.confounded_with)}, which varied in step."
    if effect.interactions:
        text += f" The effect depends on {format_names(effect.interactions)}."
    return text


def _format_level(level: float | str) -> str:
    return f"'{level}'" if isinstance(level, str) else f"{float(f'{level:.3g}'):g}"


def _build_section(result: Explanation, attribution: Attribution, figure_number: int) -> Section:
    def make_figures() -> list[Figure]:
        return [
            *make_ranking_figures(attribution, figure_number, result.is_simulated),
            make_dependence_figure(attribution, figure_number, result.is_simulated),
            make_waterfall_figure(attribution, result.row, figure_number, result.is_simulated),
        ]

    return Section(
        title=_format_quantity(attribution),
        tables=lambda: [build_ranking_table(attribution)],
        figures=make_figures,
        footnote=define_statistics("A Shapley value"),
        show_in_terminal=True,
    )


def _build_sheets(result: Explanation) -> dict[str, pd.DataFrame]:
    rankings = [attribution.ranking.assign(target=name) for name, attribution in result.targets.items()]
    return {"Shapley values": result.table, "Ranking": pd.concat(rankings)}
