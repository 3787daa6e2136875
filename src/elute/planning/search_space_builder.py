"""Construction of a search space from the user's factors and mixtures, with or without completed runs."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from elute.core.exceptions import EluteError
from elute.core.messages import format_names
from elute.core.table_grouping import factorize_columns
from elute.planning.factor import TOLERANCE, Factor
from elute.planning.factor_builder import build_factor, build_linked_factor
from elute.planning.factor_specs import FactorSpec
from elute.planning.mixtures import MixtureConstraint
from elute.planning.search_space import SearchSpace
from elute.preprocessing.relations import Formula, find_dependent_columns, find_formulas, find_mixtures

# A classical design divides a range into at least this many steps, so that rounding does not distort its levels.
MIN_CLASSICAL_STEP_COUNT = 1_000
# The step of a mixture's components is refined to at most this many decimals.
MAX_COMPONENT_DECIMALS = 6


class InferredSearchSpace(NamedTuple):
    """A search space, with notes on what was assumed from the data."""

    space: SearchSpace
    notes: list[str]


def infer_search_space(
    settings: pd.DataFrame,
    condition_columns: Collection[str],
    specs: Mapping[str, FactorSpec],
    user_mixtures: Sequence[MixtureConstraint],
) -> InferredSearchSpace:
    """Build the space that the completed runs span, keeping the relations between their columns.

    Parameters
    ----------
    settings
        Settings of the completed runs, one row for each.
    condition_columns
        Columns of `settings` that describe the test. Changing the test does not improve a formulation, so those
        without a specification are fixed at their most frequent combination.
    specs
        The user's factors by column, which override what the data span.
    user_mixtures
        The user's mixture constraints.

    Raises
    ------
    EluteError
        If `specs` or `user_mixtures` are infeasible, or conflict with a relation in `settings`.
    """
    factors = []
    notes = []
    conditions = settings[[name for name in condition_columns if name not in specs]]
    if conditions.shape[1]:
        condition_codes = factorize_columns(conditions, list(conditions.columns))
        modal_conditions = conditions[condition_codes == np.bincount(condition_codes).argmax()][:1]
        factors.append(Factor.from_levels(modal_conditions))
        notes += _describe_fixed_conditions(conditions, modal_conditions)

    recipes = settings.drop(columns=conditions.columns).drop_duplicates()
    data_mixtures = [MixtureConstraint(names=mixture.names, total=mixture.total) for mixture in find_mixtures(recipes)]
    inferred_mixtures = [mixture for mixture in data_mixtures if not _is_overridden(mixture, user_mixtures)]
    mixtures = (*user_mixtures, *inferred_mixtures)
    components = [name for mixture in mixtures for name in mixture.names]
    formulas = find_formulas(recipes, components, specs)
    operands = [name for formula in formulas for name in (formula.first, formula.second)]
    recipes = recipes.drop(columns=[formula.name for formula in formulas])

    unconstrained_columns = recipes.drop(columns=[name for name in recipes if name in (*components, *operands)])
    for names in find_dependent_columns(unconstrained_columns):
        linked_factor = build_linked_factor(recipes[names], specs)
        if linked_factor is not None:
            factors.append(linked_factor)
            notes.append(f"{format_names(names[1:])} went with '{names[0]}', as in the data.")
            recipes = recipes.drop(columns=names)
    for name, observed in recipes.items():
        factors.append(build_factor(observed, specs.get(str(name)), is_component=name in components))
    notes += [f"As in the data, {mixture.text}." for mixture in inferred_mixtures]
    notes += [f"As in the data, {formula.equation}." for formula in formulas]

    space = SearchSpace(
        factors=_refine_component_steps(factors, mixtures, specs),
        mixtures=mixtures,
        formulas=tuple(formulas),
        formula_bounds={formula.name: _get_formula_bounds(formula, settings, specs) for formula in formulas},
    )
    _validate_mixtures(space)
    return InferredSearchSpace(space, notes)


def build_search_space(
    specs: Mapping[str, FactorSpec], mixtures: Sequence[MixtureConstraint], *, is_classical_design: bool
) -> SearchSpace:
    """Build the space of a first batch, for which there are no data.

    Parameters
    ----------
    specs
        The user's factors, by name.
    mixtures
        The user's mixture constraints. A component without a range may vary from 0 to the total.
    is_classical_design
        Whether continuous factors without a step get a linear scale and a negligible step.

    Raises
    ------
    EluteError
        If a factor has no range, or a mixture is infeasible.
    """
    max_amounts: dict[str, float] = {}
    for mixture in mixtures:
        for name in mixture.names:
            max_amounts[name] = min(mixture.max_total, max_amounts.get(name, np.inf))
    factors = []
    for name in dict.fromkeys([*specs, *max_amounts]):
        spec = specs.get(name, FactorSpec(name=name))
        is_component = name in max_amounts
        if not spec.entries and not is_component:
            raise EluteError(f"Give the range of '{name}' too, as in '{name}=1..5 step {spec.step:g}'.")
        if not spec.entries and max_amounts[name] == np.inf:
            raise EluteError(f"No `mixture` gives '{name}' an upper limit. Give its range with `factor`.")
        default_values: pd.Series
        if not spec.bounds and spec.numbers is None:
            default_values = pd.Series(spec.entries, dtype="str", name=name)
        else:
            default_values = pd.Series([0.0, 0.0 if spec.entries else max_amounts[name]], name=name)
        factor = build_factor(default_values, spec, is_component=is_component)
        if is_classical_design and factor.is_continuous and not spec.step and not is_component:
            step = 10 ** np.floor(np.log10((factor.upper - factor.lower) / MIN_CLASSICAL_STEP_COUNT))
            factor = replace(factor, step=step, origin=factor.lower)
        factors.append(factor)
    space = SearchSpace(factors=_refine_component_steps(factors, mixtures, specs), mixtures=tuple(mixtures))
    _validate_mixtures(space)
    return space


def _describe_fixed_conditions(conditions: pd.DataFrame, modal_conditions: pd.DataFrame) -> list[str]:
    """Return a note with the values in `modal_conditions` of the columns that vary in `conditions`, if any do."""
    varied_columns = conditions.columns[conditions.nunique() > 1]
    values = modal_conditions[varied_columns].iloc[0].dropna()
    if values.empty:
        return []
    assignments = ", ".join(f"{name} = {value}" for name, value in values.items())
    return [f"The test conditions were held at their commonest: {assignments}. `factor` changes them."]


def _is_overridden(inferred: MixtureConstraint, user_mixtures: Sequence[MixtureConstraint]) -> bool:
    """Return whether one of `user_mixtures` replaces the `inferred` total.

    An equality does if it has all components of `inferred`, and is an error if it has only some. An inequality does
    if it has exactly the same components, and otherwise applies in addition.
    """
    inferred_names = set(inferred.names)
    equalities = [mixture for mixture in user_mixtures if mixture.is_equality and inferred_names & set(mixture.names)]
    for mixture in equalities:
        if not inferred_names <= set(mixture.names):
            raise EluteError(
                f"In the data, {inferred.text}, which {mixture.text} would break. Fix amounts with `factor` instead."
            )
    return bool(equalities) or any(set(mixture.names) == inferred_names for mixture in user_mixtures)


def _get_formula_bounds(
    formula: Formula, settings: pd.DataFrame, specs: Mapping[str, FactorSpec]
) -> tuple[float, float]:
    """Return the bounds of the column that `formula` derives: those in `specs`, or else its range in `settings`."""
    if formula.name in specs:
        spec = specs[formula.name]
        values = spec.bounds or spec.numbers
        if spec.step or not values or (len(values) > 1 and not spec.bounds):
            raise EluteError(
                f"In the data, {formula.equation}. Give '{formula.name}' one amount or a range, without steps."
            )
        return values[0] - TOLERANCE, values[-1] + TOLERANCE
    observed = settings[formula.name]
    if formula.first in specs or formula.second in specs:
        # The user's range of an operand may lead outside the observed range, so only the sign is kept.
        return (0 if observed.min() >= 0 else -np.inf), np.inf
    return observed.min() - TOLERANCE, observed.max() + TOLERANCE


def _refine_component_steps(
    factors: Sequence[Factor], mixtures: Sequence[MixtureConstraint], specs: Mapping[str, FactorSpec]
) -> tuple[Factor, ...]:
    """Return `factors`, with the default steps of components fine enough to make up the totals of `mixtures`."""
    factor_by_name = {factor.name: factor for factor in factors}
    for mixture in mixtures:
        amounts = [mixture.total]
        adjustable_components = []
        for name in mixture.names:
            factor = factor_by_name[name]
            if not factor.is_free or (name in specs and specs[name].step):
                amounts += [factor.lower, factor.step]
            else:
                adjustable_components.append(factor)
        resolution = _find_decimal_resolution(amounts)
        for factor in adjustable_components:
            factor_by_name[factor.name] = replace(factor, step=min(factor.step, resolution))
    return tuple(factor_by_name.values())


def _find_decimal_resolution(amounts: Sequence[float]) -> float:
    """Return the largest of 1, 0.1, 0.01, … of which all `amounts` are multiples."""
    for decimals in range(MAX_COMPONENT_DECIMALS):
        if np.allclose(np.round(amounts, decimals), amounts, rtol=0):
            return 10.0**-decimals
    return 10.0**-MAX_COMPONENT_DECIMALS


def _validate_mixtures(space: SearchSpace) -> None:
    """Raise `EluteError` if a mixture of `space` has a negative component, or a total that its ranges exclude."""
    for mixture in space.mixtures:
        components = [space.factors[index] for index in space.get_component_indices(mixture)]
        negative_names = [factor.name for factor in components if factor.lower < 0]
        if negative_names:
            raise EluteError(f"'{negative_names[0]}' is part of the mixture {mixture.text}, so it cannot be negative.")
        min_sum = sum(factor.lower for factor in components)
        max_sum = sum(factor.upper for factor in components)
        if min_sum - TOLERANCE > mixture.max_total or max_sum + TOLERANCE < mixture.min_total:
            raise EluteError(
                f"The mixture {mixture.text} is impossible: within their ranges, its components add up to between "
                f"{min_sum:g} and {max_sum:g}. Change the total, or widen a range with `factor`."
            )
