"""Search for runs of high expected utility: a global sample, then rounds of local search around the best so far."""

from dataclasses import dataclass

import numpy as np

from elute.core.arrays import select_evenly_spaced_indices
from elute.core.typing import BoolArray, FloatArray, IntArray
from elute.data.dataset import Dataset
from elute.numerics.distances import compute_squared_distances, split_into_batches
from elute.planning.acquisition import AcquisitionEvaluator, CandidateScores
from elute.planning.problem import PlanningProblem
from elute.preprocessing.encoder import Encoder
from elute.preprocessing.features import Features
from elute.preprocessing.projection import PRINCIPAL_COMPONENTS

# Heuristic radius of each round of local search, as a fraction of a factor's range.
SEARCH_RADII = (0.2, 0.1, 0.04)
# Heuristic number of best runs around which a round searches.
ELITE_COUNT = 24
# Number of runs to evaluate, half of them in the global sample. A curve costs more to predict than a scalar.
SCALAR_EVALUATION_BUDGET = 8_000
CURVE_EVALUATION_BUDGET = 3_000
# The encoder of the settings is fitted to at most this many runs, for speed.
MAX_ENCODER_ROWS = 1_000


@dataclass(frozen=True, kw_only=True)
class SearchResult:
    """All runs that a search evaluated.

    Attributes
    ----------
    points
        Points of the search space, of shape (run_count, factor_count); or row indices of the candidates, of shape
        (run_count,).
    runs
        The same runs, as model input.
    scores
        Their probabilities of success and acquisition values.
    """

    points: np.ndarray
    runs: Dataset
    scores: CandidateScores


def optimize_settings(problem: PlanningProblem, rng: np.random.Generator, *, stay_in_domain: bool) -> SearchResult:
    """Search the space of `problem`. With `stay_in_domain`, local search prefers runs in the model's domain."""
    space = problem.space
    evaluator = problem.evaluator.without_shrinkage
    global_count = _get_evaluation_budget(problem.evaluator) // 2
    local_count = global_count // len(SEARCH_RADII)
    points = space.sample_points(global_count, rng)
    scores = evaluator.score_candidates(problem.build_runs(points))
    for radius in SEARCH_RADII:
        utility = scores.expected_utility * scores.in_domain if stay_in_domain else scores.expected_utility
        start_points = points[np.resize(_find_elite_indices(utility), local_count)]
        neighbors = space.sample_neighbors(start_points, radius, rng)
        new_points = space.select_feasible_points(np.vstack([points, neighbors]))[len(points) :]
        if len(new_points):
            points = np.vstack([points, new_points])
            scores = CandidateScores.concatenate([scores, evaluator.score_candidates(problem.build_runs(new_points))])
    return SearchResult(points=points, runs=problem.build_runs(points), scores=scores)


def search_candidates(
    evaluator: AcquisitionEvaluator, candidates: Dataset, row_indices: IntArray, rng: np.random.Generator
) -> SearchResult:
    """Search the `candidates` at `row_indices` with `evaluator`. All are evaluated if the budget allows."""
    budget = _get_evaluation_budget(evaluator)
    evaluator = evaluator.without_shrinkage
    if len(row_indices) <= budget:
        runs = candidates.select_rows_as_curves(row_indices)
        return SearchResult(points=row_indices, runs=runs, scores=evaluator.score_candidates(runs))

    global_count = budget // 2
    local_count = global_count // len(SEARCH_RADII)
    features = encode_settings(candidates)[row_indices].astype(np.float32)
    evaluated_indices = np.sort(rng.permutation(len(row_indices))[:global_count])
    scores = evaluator.score_candidates(candidates.select_rows_as_curves(row_indices[evaluated_indices]))
    for _ in SEARCH_RADII:
        elite_features = features[evaluated_indices[_find_elite_indices(scores.expected_utility)]]
        distances = np.concatenate(
            [
                compute_squared_distances(batch, elite_features).min(axis=1)
                for batch in split_into_batches(features, ELITE_COUNT)
            ]
        )
        distances[evaluated_indices] = np.inf
        new_indices = np.argsort(distances, kind="stable")[:local_count]
        evaluated_indices = np.concatenate([evaluated_indices, new_indices])
        scores = CandidateScores.concatenate(
            [scores, evaluator.score_candidates(candidates.select_rows_as_curves(row_indices[new_indices]))]
        )
    evaluated_rows = row_indices[evaluated_indices]
    return SearchResult(points=evaluated_rows, runs=candidates.select_rows_as_curves(evaluated_rows), scores=scores)


def encode_settings(runs: Dataset) -> FloatArray:
    """Return coordinates of the settings of `runs`, scaled so that the RMS distance between two runs is 1."""
    inputs = Features.from_dataset(runs).without_columns(np.isin(runs.roles.features, runs.roles.measured_features))
    encoder = Encoder.fit(
        inputs.select_rows(select_evenly_spaced_indices(len(inputs), MAX_ENCODER_ROWS)),
        spectral_config=PRINCIPAL_COMPONENTS,
    )
    features = encoder.transform(inputs)
    return features / (np.sqrt(2 * features.var(axis=0).sum()) or 1)


def select_diverse_runs(
    features: FloatArray, utility: FloatArray, is_allowed: BoolArray, run_count: int, min_distance: float
) -> list[int]:
    """Select the indices of up to `run_count` runs in `is_allowed`, in descending order of nonnegative `utility`.

    A run whose `features` are within `min_distance` of a selected run is skipped, unless no other is left.
    """
    selected_indices: list[int] = []
    nearest_squared_distances = np.full(len(features), np.inf)
    is_available = is_allowed.copy()
    while len(selected_indices) < run_count and is_available.any():
        is_distant = is_available & (nearest_squared_distances >= min_distance**2)
        is_eligible = is_distant if is_distant.any() else is_available
        index = int(np.where(is_eligible, utility, -1).argmax())
        selected_indices.append(index)
        is_available[index] = False
        new_squared_distances = compute_squared_distances(features, features[[index]])[:, 0]
        nearest_squared_distances = np.minimum(nearest_squared_distances, new_squared_distances)
    return selected_indices


def _find_elite_indices(utility: FloatArray) -> IntArray:
    return np.argsort(-utility, kind="stable")[:ELITE_COUNT]


def _get_evaluation_budget(evaluator: AcquisitionEvaluator) -> int:
    has_curves = any(target.is_curve for target in evaluator.training_data.roles.targets)
    return CURVE_EVALUATION_BUDGET if has_curves else SCALAR_EVALUATION_BUDGET
