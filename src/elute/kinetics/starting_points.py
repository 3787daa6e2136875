"""Grid search for the starting points of the solver."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from elute.core.typing import FloatArray, IntArray
from elute.kinetics.law import Law, stack_bounds
from elute.kinetics.objective import ProblemBatch, compute_column_dot, evaluate_objective

# Lags at the start of their sampling interval, about two thirds through it, and just before its end.
LOG_LAG_OFFSET_STARTS = (0.0, -1.0, -4.0)
# Number of residuals that are computed at once, so that they stay in the processor's cache.
SEARCH_BLOCK_SIZE = 100_000

# Maps scaled times to candidates of shape (groups, candidates, parameters, problems). The last axis has length 1 if
# all problems share the candidates.
GridFunction = Callable[[FloatArray], FloatArray]


class StartingPoints(NamedTuple):
    """The problem of each start, with shape (starts,), and its parameters, with shape (parameters, starts)."""

    problem_index: IntArray
    nonlinear: FloatArray


def find_starting_points(law: Law, problems: ProblemBatch) -> StartingPoints:
    """Select the best of the candidate starting points of `law` for each of `problems`."""
    if not law.nonlinear_bounds:
        return StartingPoints(np.arange(len(problems)), np.empty((0, len(problems))))

    shared_grid = np.array(law.family.starting_points, float)[..., None]
    grid_functions: list[GridFunction] = [lambda u: shared_grid]
    if law.family.compute_extra_starts is not None:
        grid_functions.append(law.family.compute_extra_starts)
    grids = (_build_grid(law, problems, grid_function) for grid_function in grid_functions)
    nonlinear = np.hstack([_select_best_candidates(law, problems, grid) for grid in grids])

    lower, upper = stack_bounds(*law.nonlinear_bounds.values())
    return StartingPoints(np.arange(nonlinear.shape[1]) % len(problems), np.clip(nonlinear, lower, upper))


def _build_grid(law: Law, problems: ProblemBatch, grid_function: GridFunction) -> FloatArray:
    """Return the candidates from `grid_function`, each combined with every starting lag if `law` has a lag."""
    if not law.has_lag:
        return grid_function(problems.u)
    lag_index = len(law.family.nonlinear_bounds)
    grids = []
    for log_lag_offset in LOG_LAG_OFFSET_STARTS:
        grid = grid_function(problems.u + problems.lag_interval * np.exp(log_lag_offset))
        grids.append(np.insert(grid, lag_index, log_lag_offset, axis=2))
    return np.concatenate(grids, axis=1)


def _select_best_candidates(law: Law, problems: ProblemBatch, grid: FloatArray) -> FloatArray:
    """Return the best candidate of each of the best groups of `grid`, with shape (parameters, groups * problems)."""
    group_count, group_size, parameter_count, grid_problem_count = grid.shape
    # The axes are parameters, candidates, readings (to broadcast) and problems.
    candidates = grid.reshape(-1, parameter_count, grid_problem_count).transpose(1, 0, 2)[:, :, None]
    block_size = max(SEARCH_BLOCK_SIZE // problems.u.size, 1)
    sse_blocks = []
    for block_start in range(0, candidates.shape[1], block_size):
        residuals = evaluate_objective(law, problems, candidates[:, block_start : block_start + block_size]).residuals
        sse_blocks.append(compute_column_dot(residuals, residuals))

    # fmin replaces NaN by infinity. In single precision, ties remain ties in any unit of time.
    sse = np.fmin(np.concatenate(sse_blocks), np.inf).reshape(group_count, group_size, len(problems)).astype(np.float32)
    group_indices = np.argsort(sse.min(axis=1), axis=0, kind="stable")[: law.family.start_count]
    candidate_indices = np.take_along_axis(sse.argmin(axis=1), group_indices, axis=0)
    problem_indices = np.arange(group_indices.size) % grid_problem_count
    return grid[group_indices.ravel(), candidate_indices.ravel(), :, problem_indices].T
