"""Classical and space-filling designs, for a first batch of runs before there is a model."""

from collections.abc import Callable, Sequence
from itertools import combinations, product
from math import prod
from typing import NamedTuple

import numpy as np

from elute.core.exceptions import EluteError
from elute.core.messages import suggest_choice
from elute.core.typing import FloatArray
from elute.numerics.distances import compute_squared_distances
from elute.planning.factor import TOLERANCE, Factor
from elute.planning.search_space import SearchSpace

SPACE_FILLING = "space-filling"
MIXTURE = "mixture"
_ABBREVIATIONS = {"ccd": "central-composite", "bbd": "box-behnken", "lhs": SPACE_FILLING}

# More runs than a laboratory makes in one batch; the limit stops a design before it exhausts the memory.
MAX_RUN_COUNT = 1_000
# Replicates at the center estimate the pure error. Three is the number in the published Box-Behnken designs.
CENTER_POINT_COUNT = 3
# The search for extreme vertices enumerates all 2**component_count combinations of bounds.
MAX_MIXTURE_COMPONENTS = 10
# Vertices are rounded to this many decimals, so that equal ones compare equal.
VERTEX_DECIMALS = 9
# The numbers of factors for which the construction below gives the published Box-Behnken designs.
MIN_BOX_BEHNKEN_FACTORS = 3
MAX_BOX_BEHNKEN_FACTORS = 7
# Up to this many factors, a Box-Behnken design varies two at a time; beyond it, three.
MAX_PAIRWISE_FACTORS = 5
# Heuristic default size of a space-filling design.
MIN_DEFAULT_RUN_COUNT = 10
DEFAULT_RUNS_PER_FACTOR = 3
# Larger Latin hypercubes are not optimized for discrepancy, which would be slow.
MAX_OPTIMIZED_RUN_COUNT = 200
# Heuristic size of the pool from which infeasible or duplicate points of a Latin hypercube are replaced.
CANDIDATES_PER_RUN = 20


class _Block(NamedTuple):
    """A design for some of the factors. `rows` has a column for each of `factor_indices`."""

    factor_indices: list[int]
    rows: FloatArray


def resolve_design_name(name: str) -> str:
    """Return the canonical spelling of the design `name`, which may be abbreviated or differently hyphenated."""
    hyphenated_name = "-".join(name.casefold().replace("–", " ").replace("_", " ").split())
    design = _ABBREVIATIONS.get(hyphenated_name, hyphenated_name)
    designs = [SPACE_FILLING, *CODED_DESIGNS]
    if design not in designs:
        raise EluteError(f"There is no design '{name}'. {suggest_choice(name, designs)}")
    return design


def generate_design(space: SearchSpace, design: str, run_count: int | None, rng: np.random.Generator) -> FloatArray:
    """Generate the runs of a design, in random order.

    Parameters
    ----------
    space
        The factors and mixtures.
    design
        A name from `resolve_design_name`.
    run_count
        Number of runs, or None for the design's default. A space-filling design can have any size, and a mixture
        design can be reduced; the others have a fixed size.
    rng
        Source of the run order, and of the points of a space-filling design.

    Returns
    -------
    ndarray of shape (run_count, factor_count)
        Points of `space`.

    Raises
    ------
    EluteError
        If `design` does not suit `space` or `run_count`.
    """
    free_factor_count = sum(factor.is_free for factor in space.factors)
    if not free_factor_count:
        raise EluteError("No factor varies. Give each a range or levels, as in `factor='PVA=0.5..3'`.")
    if design == SPACE_FILLING:
        default_run_count = max(MIN_DEFAULT_RUN_COUNT, DEFAULT_RUNS_PER_FACTOR * free_factor_count)
        return _generate_space_filling_design(space, run_count or default_run_count, rng)
    inequalities = [mixture for mixture in space.mixtures if not mixture.is_equality]
    if inequalities:
        raise EluteError(
            f"A {design} design cannot keep to the inequality {inequalities[0].text}. Use `design='space-filling'`, or "
            "add a filler to make the total fixed and use `design='mixture'`."
        )
    if bool(space.mixtures) != (design == MIXTURE):
        raise EluteError(
            "A `mixture` takes the design 'mixture' or 'space-filling', and the design 'mixture' needs one."
        )

    points, is_feasible = space.repair_points(_cross_blocks(space, _build_blocks(space, design)))
    points = points[is_feasible]
    if run_count is not None and design == MIXTURE and run_count < len(points):
        points = points[_select_farthest_points(space.scale_to_unit(points), run_count, initial_count=1)]
    elif run_count is not None and run_count != len(points):
        raise EluteError(
            f"This {design} design has {len(points)} runs. Leave out `n`, or use `design='space-filling'`."
        )
    return rng.permutation(points)


def _build_blocks(space: SearchSpace, design: str) -> list[_Block]:
    """Return a block of `design` for the continuous factors of `space`, and one for each category and mixture."""
    continuous_indices = [
        index
        for index, factor in enumerate(space.factors)
        if factor.is_continuous and index not in space.component_indices
    ]
    unit_rows = (CODED_DESIGNS[design](len(continuous_indices)) + 1) / 2
    unit_points = np.zeros((len(unit_rows), len(space.factors)))
    unit_points[:, continuous_indices] = unit_rows
    blocks = [_Block(continuous_indices, space.scale_from_unit(unit_points)[:, continuous_indices])]
    for index, factor in enumerate(space.factors):
        if factor.is_free and factor.levels is not None:
            blocks.append(_Block([index], np.arange(factor.upper + 1)[:, None]))
    for mixture in space.mixtures:
        indices = space.get_component_indices(mixture)
        blocks.append(
            _Block(indices, _build_mixture_design([space.factors[index] for index in indices], mixture.total))
        )
    return blocks


def _cross_blocks(space: SearchSpace, blocks: Sequence[_Block]) -> FloatArray:
    """Return a point of `space` for every combination of the rows of `blocks`."""
    block_sizes = [len(block.rows) for block in blocks]
    run_count = prod(block_sizes)
    _validate_run_count(run_count)
    points = space.scale_from_unit(np.zeros((run_count, len(space.factors))))
    for block, row_indices in zip(blocks, np.indices(block_sizes), strict=True):
        points[:, block.factor_indices] = block.rows[row_indices.ravel()]
    return points


def _build_corner_points(factor_count: int) -> FloatArray:
    """Return the two-level full factorial for `factor_count` factors, in coded units."""
    _validate_run_count(2**factor_count)
    return np.array(list(product((-1.0, 1.0), repeat=factor_count))).reshape(2**factor_count, factor_count)


def _append_center_points(coded_points: FloatArray) -> FloatArray:
    factor_count = coded_points.shape[1]
    if not factor_count:
        return coded_points
    return np.vstack([coded_points, np.zeros((CENTER_POINT_COUNT, factor_count))])


def _build_factorial_design(factor_count: int) -> FloatArray:
    return _append_center_points(_build_corner_points(factor_count))


def _build_box_behnken_design(factor_count: int) -> FloatArray:
    """Return two-level factorials in subsets of the `factor_count` factors, with the others at their centers."""
    if not MIN_BOX_BEHNKEN_FACTORS <= factor_count <= MAX_BOX_BEHNKEN_FACTORS:
        raise EluteError(
            f"A Box-Behnken design takes {MIN_BOX_BEHNKEN_FACTORS} to {MAX_BOX_BEHNKEN_FACTORS} factors with ranges, "
            f"not {factor_count}. Try central-composite."
        )
    if factor_count <= MAX_PAIRWISE_FACTORS:
        subsets = [list(pair) for pair in combinations(range(factor_count), 2)]
    else:
        # The cyclic shifts of {0, 1, 3} form an incomplete block design.
        subsets = [[(shift + offset) % factor_count for offset in (0, 1, 3)] for shift in range(factor_count)]
    axes = np.eye(factor_count)
    return _append_center_points(np.vstack([_build_corner_points(len(subset)) @ axes[subset] for subset in subsets]))


def _build_central_composite_design(factor_count: int, axial_distance: float = 1.0) -> FloatArray:
    """Return an inscribed design: axial points at ±1, and the corners at ±1 / `axial_distance`."""
    if factor_count < 2:
        raise EluteError("A central composite design needs two or more factors with ranges.")
    axes = np.eye(factor_count)
    return _append_center_points(np.vstack([_build_corner_points(factor_count) / axial_distance, axes, -axes]))


def _build_rotatable_design(factor_count: int) -> FloatArray:
    # A central composite design is rotatable if the axial distance is the fourth root of the number of corners.
    return _build_central_composite_design(factor_count, axial_distance=2 ** (factor_count / 4))


# Each function maps the number of continuous factors outside mixtures to their runs, in coded units from -1 to 1.
CODED_DESIGNS: dict[str, Callable[[int], FloatArray]] = {
    "factorial": _build_factorial_design,
    "box-behnken": _build_box_behnken_design,
    "central-composite": _build_central_composite_design,
    "rotatable": _build_rotatable_design,
    MIXTURE: _build_corner_points,
}


def _build_mixture_design(components: Sequence[Factor], total: float) -> FloatArray:
    """Return the extreme vertices, edge midpoints, axial blends and centroid of `components` that sum to `total`."""
    component_count = len(components)
    if component_count > MAX_MIXTURE_COMPONENTS:
        raise EluteError(
            f"A mixture design takes up to {MAX_MIXTURE_COMPONENTS} components. Use `design='space-filling'`."
        )
    lower = np.array([factor.lower for factor in components])
    upper = np.array([factor.upper for factor in components])
    vertices = _find_extreme_vertices(lower, upper, total)
    _validate_run_count(len(vertices))

    # Two vertices span an edge if all but two components are at the same bound in both. With only two components,
    # the midpoint of the single edge is the centroid.
    is_at_bound = np.isclose(vertices, lower) | np.isclose(vertices, upper)
    edge_midpoints = []
    for first, second in combinations(range(len(vertices)), 2):
        shared_bound_count = (is_at_bound[first] & (vertices[first] == vertices[second])).sum()
        if component_count > 2 and shared_bound_count >= component_count - 2:
            edge_midpoints.append((vertices[first] + vertices[second]) / 2)
    centroid = vertices.mean(axis=0)
    axial_blends = (vertices + centroid) / 2
    return np.vstack([vertices, *edge_midpoints, axial_blends, np.tile(centroid, (CENTER_POINT_COUNT, 1))])


def _find_extreme_vertices(lower: FloatArray, upper: FloatArray, total: float) -> FloatArray:
    """Return the blends with all components but one at `lower` or `upper`, and that one making up `total`."""
    corners = lower + (upper - lower) * (_build_corner_points(len(lower)) > 0)
    deficits = total - corners.sum(axis=1)
    blends = np.vstack([corners + np.outer(deficits, axis) for axis in np.eye(len(lower))]).round(VERTEX_DECIMALS)
    is_within_bounds = ((blends >= lower - TOLERANCE) & (blends <= upper + TOLERANCE)).all(axis=1)
    return np.unique(blends[is_within_bounds], axis=0)


def _generate_space_filling_design(space: SearchSpace, run_count: int, rng: np.random.Generator) -> FloatArray:
    """Return a Latin hypercube of `run_count` points, with infeasible or duplicate ones replaced by distant ones."""
    from scipy.stats.qmc import LatinHypercube

    _validate_run_count(run_count)
    optimization = "random-cd" if run_count <= MAX_OPTIMIZED_RUN_COUNT else None
    sampler = LatinHypercube(len(space.factors), optimization=optimization, rng=rng)
    hypercube_points = space.map_uniform_sample(sampler.random(run_count))
    replacement_points = space.sample_points(CANDIDATES_PER_RUN * run_count, rng)
    points = space.select_feasible_points(np.vstack([hypercube_points, replacement_points]))
    if len(points) < run_count:
        raise EluteError(f"The factors allow only {len(points)} different runs. Lower `n`, or use finer steps.")
    initial_count = max(len(hypercube_points), 1)
    return rng.permutation(points[_select_farthest_points(space.scale_to_unit(points), run_count, initial_count)])


def _select_farthest_points(points: FloatArray, point_count: int, initial_count: int) -> list[int]:
    """Select `point_count` indices of `points`: the first `initial_count`, then each farthest from those selected."""
    selected_indices = list(range(initial_count))
    nearest_distances = compute_squared_distances(points, points[selected_indices]).min(axis=1)
    while len(selected_indices) < point_count:
        nearest_distances[selected_indices] = -1
        index = int(nearest_distances.argmax())
        selected_indices.append(index)
        nearest_distances = np.minimum(nearest_distances, compute_squared_distances(points, points[[index]])[:, 0])
    return selected_indices


def _validate_run_count(run_count: int) -> None:
    if run_count > MAX_RUN_COUNT:
        raise EluteError(
            f"That design has over {MAX_RUN_COUNT:,} runs. Fix some factors, or use space-filling with `n`."
        )
