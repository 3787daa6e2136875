"""Text and tables that the reports of `design` and `suggest` share."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from elute.models.prediction import INTERVAL_SUFFIXES
from elute.planning.acquisition import REPORT_SAMPLE_COUNT, AcquisitionEvaluator
from elute.planning.selected_candidates import PROBABILITY_COLUMN, SelectedCandidates
from elute.report.formatting import format_cell, format_number, format_source
from elute.report.glossary import define_statistics

# More setting columns than this do not fit a terminal or a printed page, so they continue in another table.
MAX_SETTING_COLUMNS = 8
# Longer text, such as a SMILES string, is abbreviated in a column of settings.
MAX_CELL_LENGTH = 40


RUN_TABLE_FOOTNOTE = f"{define_statistics('Probability')} In brackets: 90% prediction intervals."


def format_probability(probability: float) -> str:
    """Format `probability` in percent, but never as 0% or 100%, which no validation could support."""
    if probability < 0.01:
        return "under 1%"
    if probability > 0.99:
        return "over 99%"
    return f"{probability:.0%}"


def describe_success(evaluator: AcquisitionEvaluator) -> str:
    """Return the event whose probability `evaluator` computes, as a phrase that follows "probability of"."""
    return "meeting every goal" if evaluator.has_limits else "improving on the best run so far"


def describe_goals(evaluator: AcquisitionEvaluator) -> str:
    """Return the goals of `evaluator`, and the number of completed runs that meet them."""
    text = f"Goals: {_join_goals(evaluator)}."
    is_measured = ~pd.isna(evaluator.observed_quantities).any(axis=0)
    if evaluator.has_limits and is_measured.any():
        text += f" So far, {evaluator.has_met.sum():,} of {is_measured.sum():,} measured runs meet them."
    return text


def describe_probability_method(evaluator: AcquisitionEvaluator) -> str:
    """Return the sentences of a methods paragraph that say how `evaluator` computes probabilities."""
    training_data = evaluator.training_data
    return (
        f"A model was trained on {training_data.curve_index.max() + 1:,} runs from "
        f"{format_source(training_data.source)}, and its "
        f"errors were calibrated on held-out groups. The probability of {describe_success(evaluator)} "
        f"({_join_goals(evaluator)}) is the fraction of {REPORT_SAMPLE_COUNT:,} joint samples from its predictive "
        "distribution that do so; it includes batch-to-batch and measurement variability."
    )


def build_run_tables(
    candidates: SelectedCandidates, run_ids: pd.Series, varied_columns: Sequence[str]
) -> list[pd.DataFrame]:
    """Return tables of the `varied_columns` and the predictions of `candidates`, labeled by `run_ids`."""
    predictions = candidates.predictions
    outcomes = pd.DataFrame({"Probability": predictions[PROBABILITY_COLUMN].map(format_probability)})
    for goal in candidates.evaluator.goals:
        limits = predictions[[goal.label + suffix for suffix in INTERVAL_SUFFIXES]].map(format_number).to_numpy()
        outcomes[f"{goal.label}, predicted"] = [f"{center} ({lower} to {upper})" for center, lower, upper in limits]
    if not predictions["in_domain"].all():
        outcomes["In domain"] = predictions["in_domain"]
    return split_setting_columns(run_ids, candidates.settings[list(varied_columns)], outcomes)


def split_setting_columns(run_ids: pd.Series, settings: pd.DataFrame, outcomes: pd.DataFrame) -> list[pd.DataFrame]:
    """Split `settings` into tables that each start with `run_ids`, and append `outcomes` to the last."""
    settings = settings.map(_abbreviate_text)
    starts = range(0, max(settings.shape[1], 1), MAX_SETTING_COLUMNS)
    tables = [pd.concat([run_ids, settings.iloc[:, start : start + MAX_SETTING_COLUMNS]], axis=1) for start in starts]
    tables[-1] = pd.concat([tables[-1], outcomes], axis=1)
    return tables


def build_shared_setting_tables(settings: pd.DataFrame) -> list[pd.DataFrame]:
    """Return a table of the value of each constant column of `settings`, or no table if it has no values."""
    settings = settings.dropna(axis=1, how="all")
    if settings.empty:
        return []
    values = [format_cell(column.tolist()[0]) for _, column in settings.items()]
    return [pd.DataFrame({"Same in every run": settings.columns, "Value": values})]


def _abbreviate_text(value: Any) -> Any:
    if isinstance(value, str) and len(value) > MAX_CELL_LENGTH:
        return f"{value[: MAX_CELL_LENGTH - 3]}…"
    return value


def _join_goals(evaluator: AcquisitionEvaluator) -> str:
    return "; ".join(goal.text for goal in evaluator.goals)
