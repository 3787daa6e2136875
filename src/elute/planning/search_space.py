"""The settings that a search or a design may choose.

A point is a row with the value of each factor. Arrays of points have shape (point_count, factor_count).
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from elute.core.exceptions import EluteError
from elute.core.typing import BoolArray, FloatArray
from elute.planning.factor import TOLERANCE, Factor
from elute.planning.mixtures import MixtureConstraint
from elute.preprocessing.relations import Formula

# The optimum often lies on a face of the space, which uniform sampling never reaches. Samples are therefore drawn
# from a cube that is larger by this margin at each end, and clipped. The value is a heuristic.
BOUNDARY_MARGIN = 0.08
# Heuristic probabilities that a neighbor differs in a factor, and that a categorical factor so chosen is redrawn.
PERTURBATION_PROBABILITY = 0.5
LEVEL_CHANGE_PROBABILITY = 0.3
# Relative error up to which the components of a mixture count as meeting its total.
MIXTURE_TOLERANCE = 1e-6
# Derived columns are rounded to this many significant digits, which removes floating-point error from run sheets.
DERIVED_DIGITS = 6
# These keep the scale factor of a mixture finite when no component can move.
_MIN_DIVISOR = 1e-300
_MAX_SCALE = 1e30


class RepairedPoints(NamedTuple):
    """Points after `SearchSpace.repair_points`, with a mask of those that meet every constraint."""

    points: FloatArray
    is_feasible: BoolArray


@dataclass(frozen=True, eq=False, kw_only=True)
class SearchSpace:
    """Factors, and the constraints between them.

    Attributes
    ----------
    factors
        The factors, in the order of a point's values.
    mixtures
        Constraints on the sums of factors.
    formulas
        Columns that are derived from the factors, in order of evaluation.
    formula_bounds
        Lower and upper bound of each derived column, by name.
    """

    factors: tuple[Factor, ...]
    mixtures: tuple[MixtureConstraint, ...] = ()
    formulas: tuple[Formula, ...] = ()
    formula_bounds: Mapping[str, tuple[float, float]] = field(default_factory=dict)

    @cached_property
    def factor_indices(self) -> dict[str, int]:
        """Index of each factor, by name."""
        return {factor.name: index for index, factor in enumerate(self.factors)}

    @cached_property
    def component_indices(self) -> list[int]:
        """Indices of the factors that belong to a mixture with a fixed total."""
        return [
            index for mixture in self.mixtures if mixture.is_equality for index in self.get_component_indices(mixture)
        ]

    def get_component_indices(self, mixture: MixtureConstraint) -> list[int]:
        """Return the indices of the factors in `mixture`."""
        return [self.factor_indices[name] for name in mixture.names]

    def scale_from_unit(self, unit_points: FloatArray) -> FloatArray:
        """Map `unit_points` from the unit cube to the factors' ranges, ignoring steps and constraints."""
        return np.column_stack(
            [factor.scale_from_unit(column) for factor, column in zip(self.factors, unit_points.T, strict=True)]
        )

    def scale_to_unit(self, points: FloatArray) -> FloatArray:
        """Map `points` to the unit cube."""
        columns = [factor.scale_to_unit(column) for factor, column in zip(self.factors, points.T, strict=True)]
        return np.column_stack(columns)

    def map_uniform_sample(self, unit_points: FloatArray) -> FloatArray:
        """Map `unit_points`, which cover the unit cube uniformly, to distinct feasible points that cover the space."""
        points = self.scale_from_unit(unit_points)
        for index in self.component_indices:
            # Exponential variates that are scaled to a fixed sum are uniform over a simplex.
            factor = self.factors[index]
            log_survival = np.log1p(-unit_points[:, index].clip(0, 1 - TOLERANCE))
            points[:, index] = factor.lower - (factor.upper - factor.lower) * log_survival
        for mixture in self.mixtures:
            if not mixture.is_equality and set(self.get_component_indices(mixture)).isdisjoint(self.component_indices):
                self._resample_violating_totals(points, unit_points, mixture)
        return self.select_feasible_points(points)

    def sample_points(self, max_count: int, rng: np.random.Generator) -> FloatArray:
        """Return up to `max_count` distinct feasible points from a Halton sequence that `rng` scrambles."""
        from scipy.stats.qmc import Halton

        unit_points = Halton(len(self.factors), rng=rng).random(max_count)
        points = self.map_uniform_sample(((1 + 2 * BOUNDARY_MARGIN) * unit_points - BOUNDARY_MARGIN).clip(0, 1))
        if not len(points):
            constraints = [mixture.text for mixture in self.mixtures] + [formula.equation for formula in self.formulas]
            raise EluteError(
                f"No settings within the factors' ranges and steps satisfy {'; '.join(constraints)}. Widen them."
            )
        return points

    def sample_neighbors(self, points: FloatArray, radius: float, rng: np.random.Generator) -> FloatArray:
        """Perturb each of `points`, and return the distinct feasible results.

        `radius` is the standard deviation of a continuous factor's change, as a fraction of its range.
        """
        is_categorical = np.array([factor.levels is not None for factor in self.factors])
        is_perturbed = rng.random(points.shape) < max(PERTURBATION_PROBABILITY, 1 / points.shape[1])
        unit_points = self.scale_to_unit(points) + radius * rng.standard_normal(points.shape)
        unit_points = np.where(is_categorical, rng.random(points.shape), unit_points.clip(0, 1))
        is_perturbed &= ~is_categorical | (rng.random(points.shape) < LEVEL_CHANGE_PROBABILITY)
        return self.select_feasible_points(np.where(is_perturbed, self.scale_from_unit(unit_points), points))

    def select_feasible_points(self, points: FloatArray) -> FloatArray:
        """Repair `points`, and return the distinct feasible ones in their original order."""
        points, is_feasible = self.repair_points(points)
        feasible_points = points[is_feasible]
        return feasible_points[~pd.DataFrame(feasible_points).duplicated().to_numpy()]

    def repair_points(
        self, points: FloatArray, fixed_indices: Collection[int] = (), *, round_to_steps: bool = True
    ) -> RepairedPoints:
        """Return a copy of `points` that is adjusted to meet the mixture constraints where possible.

        The factors at `fixed_indices` are not used to make up a total. With `round_to_steps`, every value is also
        rounded to its factor's step.
        """
        points = points.astype(float)
        # Equalities come last, because a point rarely meets one after its components have moved for another reason.
        mixtures = sorted(self.mixtures, key=lambda mixture: mixture.is_equality)
        for mixture in mixtures:
            indices = self.get_component_indices(mixture)
            amounts = points[:, indices]
            needs_scaling = mixture.is_equality | (mixture.compute_deficits(amounts) != 0)
            scaled_amounts = self._scale_to_total(amounts, indices, mixture.total, fixed_indices)
            points[:, indices] = np.where(needs_scaling[:, None], scaled_amounts, amounts)
        if round_to_steps:
            for index, factor in enumerate(self.factors):
                points[:, index] = factor.round_to_step(points[:, index])
            for mixture in mixtures:
                self._correct_rounded_total(points, mixture, fixed_indices)
        return RepairedPoints(points, self._is_feasible(points))

    def build_settings_table(self, points: FloatArray) -> pd.DataFrame:
        """Return the settings at `points`: a column for each factor, linked column and derived column."""
        columns = []
        for factor, values in zip(self.factors, points.T, strict=True):
            if factor.levels is None:
                columns.append(pd.DataFrame({factor.name: values}))
            else:
                columns.append(factor.levels.iloc[values.astype(int)].reset_index(drop=True))
        settings = pd.concat(columns, axis=1)
        for formula in self.formulas:
            derived_values = formula.compute_values(settings).tolist()
            settings[formula.name] = [float(f"{value:.{DERIVED_DIGITS}g}") for value in derived_values]
        return settings

    def _resample_violating_totals(
        self, points: FloatArray, unit_points: FloatArray, mixture: MixtureConstraint
    ) -> None:
        """Move the `points` that violate the inequality `mixture` into its feasible region, in place.

        Repairing them would put them all on its boundary. `unit_points` are the uniform variates behind `points`.
        """
        indices = self.get_component_indices(mixture)
        components = [self.factors[index] for index in indices]
        corner_total = sum(factor.lower if mixture.relation == "≤" else factor.upper for factor in components)
        # A sum of uniform variates is uniform modulo 1. In k dimensions, the volume between the feasible corner and
        # a given total grows as the k-th power of their difference.
        quantiles = unit_points[:, indices].sum(axis=1) % 1
        dimension = max(sum(factor.is_free for factor in components), 1)
        totals = corner_total + (mixture.total - corner_total) * quantiles ** (1 / dimension)
        amounts = points[:, indices]
        is_violating = mixture.compute_deficits(amounts) != 0
        points[:, indices] = np.where(
            is_violating[:, None], self._scale_to_total(amounts, indices, totals, ()), amounts
        )

    def _scale_to_total(
        self, amounts: FloatArray, indices: list[int], total: float | FloatArray, fixed_indices: Collection[int]
    ) -> FloatArray:
        """Scale the `amounts` of the factors at `indices`, above their lower bounds, so that each row sums to `total`.

        A component that reaches its upper bound stays there, as do those at `fixed_indices`, and the rest are
        scaled again.
        """
        lower = np.array([self.factors[index].lower for index in indices])
        widths = np.array([self.factors[index].upper for index in indices]) - lower
        excess = np.maximum(amounts - lower, TOLERANCE * widths)
        is_fixed = np.tile(np.isin(indices, list(fixed_indices)), (len(amounts), 1))
        for _ in indices:
            remaining_total = np.maximum(total - lower.sum() - (excess * is_fixed).sum(axis=1), 0)
            scale = remaining_total / np.maximum((excess * ~is_fixed).sum(axis=1), _MIN_DIVISOR)
            excess = np.minimum(excess * np.where(is_fixed, 1, np.minimum(scale, _MAX_SCALE)[:, None]), widths)
            is_fixed |= excess >= widths
        return lower + excess

    def _correct_rounded_total(
        self, points: FloatArray, mixture: MixtureConstraint, fixed_indices: Collection[int]
    ) -> None:
        """Change `points` in place, by whole steps, to restore the total of `mixture` after rounding."""
        indices = self.get_component_indices(mixture)
        # For an equality the finest step comes last, to absorb what the coarser ones leave. For an inequality it comes
        # first, to overshoot the limit least.
        movable_indices = set(indices) - set(fixed_indices)
        for index in sorted(movable_indices, key=lambda index: self.factors[index].step, reverse=mixture.is_equality):
            factor = self.factors[index]
            deficits = mixture.compute_deficits(points[:, indices])
            if not mixture.is_equality:
                deficits = np.sign(deficits) * factor.step * np.ceil(np.abs(deficits) / factor.step - TOLERANCE)
            points[:, index] = factor.round_to_step(points[:, index] + deficits)

    def _is_feasible(self, points: FloatArray) -> BoolArray:
        """Return a mask of the `points` that meet the mixture constraints and the bounds of the derived columns."""
        is_feasible = np.ones(len(points), bool)
        for mixture in self.mixtures:
            deficits = mixture.compute_deficits(points[:, self.get_component_indices(mixture)])
            is_feasible &= np.abs(deficits) < MIXTURE_TOLERANCE * mixture.total
        if self.formulas:
            settings = self.build_settings_table(points)
            for formula in self.formulas:
                values = settings[formula.name].to_numpy()
                lower, upper = self.formula_bounds.get(formula.name, (-np.inf, np.inf))
                is_feasible &= np.isfinite(values) & (values >= lower) & (values <= upper)
        return is_feasible
