"""The result of `elute.suggest`: the next runs to make."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from elute.core.exceptions import EluteError
from elute.core.grouping import find_first_rows
from elute.core.messages import format_names
from elute.core.result import SIMULATED_COLUMN, Result, add_simulated_column, to_json_compatible
from elute.core.table_grouping import count_codes, factorize_columns, factorize_jointly
from elute.core.typing import BoolArray, IntArray
from elute.data.dataset import Dataset
from elute.data.query import Query
from elute.data.schema import Roles
from elute.models.dataset_merging import concatenate_datasets
from elute.models.prediction import INTERVAL_SUFFIXES
from elute.planning.batch_selection import select_batch
from elute.planning.optimizer import (
    SearchResult,
    encode_settings,
    optimize_settings,
    search_candidates,
    select_diverse_runs,
)
from elute.planning.problem import PlanningProblem
from elute.planning.run_sheet import RunSheet, build_run_sheet
from elute.planning.runs import build_run_dataset
from elute.planning.selected_candidates import PROBABILITY_COLUMN, SelectedCandidates

# Runs from a continuous space that are closer than this in encoded settings are in effect replicates (heuristic).
MIN_RUN_DISTANCE = 0.1


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Suggestion(Result):
    """Runs to make next, as a sheet on which to record their results.

    Attributes
    ----------
    table : DataFrame
        One row for each run: its settings, empty result columns and, given a model, its predictions.
    readings : DataFrame
        One row for each run and sampling time, with empty release columns. Empty if no target is a curve.
    candidates : SelectedCandidates or None
        The runs with their scores. None for a first batch, which has no model.
    varied_factors, shared_factors : tuple of str
        The ID column and the settings that differ between the runs; and the settings that are the same in all.
    design : str or None
        Name of the design of a first batch.
    explore : float
        Weight of exploration against expected improvement, from 0 to 1.
    is_simulated : bool
        Whether the training data or the candidates are simulated.
    notes : tuple of str
        Assumptions and limits of the suggestion.
    """

    table: pd.DataFrame
    readings: pd.DataFrame
    candidates: SelectedCandidates | None
    varied_factors: tuple[str, ...]
    design: str | None
    explore: float
    is_simulated: bool
    notes: tuple[str, ...]
    shared_factors: tuple[str, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        """Return the goals, design, runs and notes as JSON-compatible values."""
        goals = [goal.text for goal in self.candidates.evaluator.goals] if self.candidates else []
        return to_json_compatible(
            {
                "simulated": self.is_simulated,
                "goals": goals,
                "design": self.design,
                "runs": self.table,
                "notes": self.notes,
            }
        )


class CandidatePool(NamedTuple):
    """Scored runs, a mask of those that are neither completed nor pending, and notes on how they were found."""

    searched: SearchResult
    is_available: BoolArray
    notes: list[str]


def suggest_runs(
    problem: PlanningProblem,
    candidates: Query | None,
    pending: Dataset | None,
    run_count: int,
    explore: float,
    seed: int,
) -> Suggestion:
    """Select up to `run_count` new runs from `candidates` or, if that is None, from the space of `problem`.

    `pending` runs count as explored. `explore` weighs the posterior variance against the expected improvement.
    """
    rng = np.random.default_rng(seed)
    known_data = problem.evaluator.training_data
    if pending is not None:
        known_data = concatenate_datasets([known_data, pending])
    known_runs = problem.drop_measurements(build_run_dataset(known_data.curve_table, known_data))
    if candidates is None:
        pool = _search_space(problem, known_runs, rng)
    else:
        pool = _search_table(problem, candidates.dataset, known_runs, rng)
    notes = [*problem.notes, *pool.notes]
    rows = _select_rows(pool, known_runs, run_count, explore, MIN_RUN_DISTANCE if candidates is None else 0.0)
    if len(rows) < run_count:
        notes.append(f"Only {len(rows)} runs are left to choose from.")
    runs = pool.searched.runs.select_rows_as_curves(rows)
    if candidates is None:
        settings = problem.space.build_settings_table(pool.searched.points[rows])
        columns = [name for name in (problem.roles.group_column, *problem.training_settings) if name in settings]
    else:
        settings = candidates.input_table.iloc[
            find_first_rows(candidates.dataset.curve_index)[pool.searched.points[rows]]
        ]
        # The candidates may be an earlier output, whose predictions are replaced.
        columns = [
            name for name in settings.columns if not name.endswith(INTERVAL_SUFFIXES) and name != PROBABILITY_COLUMN
        ]
        notes += _describe_missing_settings(problem, runs)
    selected = SelectedCandidates.from_runs(problem.evaluator, runs, settings[columns])
    sheet = build_run_sheet(problem, selected.settings, known_data)
    return _build_suggestion(problem, selected, sheet, explore, [*notes, *selected.notes])


def _search_space(problem: PlanningProblem, known_runs: Dataset, rng: np.random.Generator) -> CandidatePool:
    searched = optimize_settings(problem, rng, stay_in_domain=False)
    is_available = _find_new_runs(searched.runs, known_runs)
    if not is_available.any():
        raise EluteError(
            "Every run that the factors allow is made or pending already. Widen them with `factor` or, for new "
            "materials, give `candidates` and any `spectra`."
        )
    return CandidatePool(searched=searched, is_available=is_available, notes=problem.space_notes)


def _search_table(
    problem: PlanningProblem, candidates: Dataset, known_runs: Dataset, rng: np.random.Generator
) -> CandidatePool:
    runs = problem.drop_measurements(build_run_dataset(candidates.curve_table, candidates))
    is_new = _find_new_runs(runs, known_runs)
    if not is_new.any():
        raise EluteError(f"Every candidate in {runs.source} is made or pending already. List others.")
    notes = []
    if not is_new.all():
        notes.append(f"Skipped {(~is_new).sum():,} of {len(runs):,} candidates as made, pending or repeated.")
    searched = search_candidates(problem.evaluator, runs, np.flatnonzero(is_new), rng)
    is_available = np.ones(len(searched.runs), bool)
    return CandidatePool(searched=searched, is_available=is_available, notes=[*notes, *candidates.notes])


def _find_new_runs(runs: Dataset, known_runs: Dataset) -> BoolArray:
    """Return a mask of the `runs` whose settings are neither in `known_runs` nor in an earlier row."""
    roles = known_runs.roles
    columns = [name for name in (*roles.source_columns, *roles.spectrum_columns) if name not in roles.measured_features]
    known_codes, run_codes = factorize_jointly(known_runs.table, runs.table, columns)
    return ~np.isin(run_codes, known_codes) & ~pd.Series(run_codes).duplicated().to_numpy()


def _select_rows(
    pool: CandidatePool, known_runs: Dataset, run_count: int, explore: float, min_distance: float
) -> IntArray:
    """Return the indices in `pool` of the batch. `min_distance` keeps its runs apart if `explore` is 0."""
    scores = pool.searched.scores
    encoded = encode_settings(concatenate_datasets([known_runs, pool.searched.runs]))
    known_features, features = np.split(encoded, [len(known_runs)])
    if not explore:
        return np.array(
            select_diverse_runs(features, scores.expected_utility, pool.is_available, run_count, min_distance)
        )
    rows = np.flatnonzero(pool.is_available)
    return rows[select_batch(features[rows], scores.expected_improvement[rows], known_features, run_count, explore)]


def _describe_missing_settings(problem: PlanningProblem, runs: Dataset) -> list[str]:
    """Return a note if some of `runs` lack a setting that every training run had."""
    table = runs.table
    complete_columns = problem.training_settings.dropna(axis=1).columns
    incomplete_columns = [name for name in complete_columns if name in table and table[name].isna().any()]
    if not incomplete_columns:
        return []
    return [f"Some of these runs have no {format_names(incomplete_columns)}, so they were scored without it."]


def _build_suggestion(
    problem: PlanningProblem, selected: SelectedCandidates, sheet: RunSheet, explore: float, notes: Sequence[str]
) -> Suggestion:
    selected = selected.with_settings(sheet.runs)
    is_simulated = problem.evaluator.training_data.is_simulated or selected.runs.is_simulated
    has_simulated_column = SIMULATED_COLUMN in map(str.casefold, sheet.runs.columns)
    setting_columns = _get_setting_columns(sheet, problem.roles)
    varied_columns = [name for name in setting_columns if count_codes(factorize_columns(sheet.runs, [name])) > 1]
    return Suggestion(
        table=add_simulated_column(selected.table, is_simulated and not has_simulated_column),
        readings=sheet.readings,
        candidates=selected,
        varied_factors=(sheet.id_column, *varied_columns),
        shared_factors=tuple(name for name in setting_columns if name not in varied_columns),
        design=None,
        explore=explore,
        is_simulated=is_simulated,
        notes=tuple(notes),
    )


def _get_setting_columns(sheet: RunSheet, roles: Roles) -> list[str]:
    """Return the columns of `sheet` to display: all but the ID, results, empty columns and spectral intensities."""
    hidden_columns = {sheet.id_column, *sheet.result_columns}
    columns = [name for name in sheet.runs.dropna(axis=1, how="all").columns if name not in hidden_columns]
    if roles.spectral_preprocessing is None:
        return columns
    model_keys = {name.casefold() for name in (*roles.source_columns, roles.id_column, roles.group_column) if name}
    numeric_columns = sheet.runs.select_dtypes("number").columns
    return [name for name in columns if name not in numeric_columns or name.casefold() in model_keys]
