"""Construction of a factor from the user's specification and the values observed in training."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from elute.core.exceptions import EluteError
from elute.core.grouping import find_first_rows
from elute.core.messages import format_names, suggest_choice
from elute.core.table_grouping import factorize_columns
from elute.planning.factor import LOG_SCALE_STEP, TOLERANCE, VALUE_DECIMALS, Factor
from elute.planning.factor_specs import FactorSpec

# Heuristic: from this ratio of upper to lower bound, a linear scale would hardly sample the small amounts.
MIN_LOG_SCALE_RATIO = 30
# Heuristic: the default step is the largest power of ten that divides a range into at least this many steps.
MIN_DEFAULT_STEP_COUNT = 20
# An error about linked columns lists enough of them for the user to specify each.
MAX_LISTED_COLUMNS = 30


def build_factor(observed: pd.Series, spec: FactorSpec | None, *, is_component: bool) -> Factor:
    """Build the factor for one column.

    Parameters
    ----------
    observed
        The column's values so far, with its header as the name. They set whatever `spec` leaves open.
    spec
        The user's specification, if any.
    is_component
        Whether the column belongs to a mixture.

    Raises
    ------
    EluteError
        If `spec` does not suit the column's type or its membership in a mixture.
    """
    name = str(observed.name)
    observed = observed.dropna()
    spec = spec or FactorSpec(name=name)
    if observed.dtype == "str":
        if is_component or spec.step is not None:
            raise EluteError(f"'{name}' holds categories, so it can have no step and be in no mixture.")
        levels = _resolve_categories(observed, spec) if spec.entries else list(observed.unique())
        return Factor.from_levels(pd.DataFrame({name: pd.Series(levels or [None], dtype="str")}))
    if spec.entries and not spec.bounds:
        return _build_listed_factor(name, spec, is_component)
    is_indicator = set(observed) == {0, 1} and not is_component and not spec.step
    if not spec.bounds and (observed.empty or is_indicator):
        return Factor.from_levels(pd.DataFrame({name: sorted(set(observed)) or [np.nan]}))
    return _build_continuous_factor(name, observed, spec, is_component)


def build_linked_factor(linked_columns: pd.DataFrame, specs: Mapping[str, FactorSpec]) -> Factor | None:
    """Build one factor for columns that vary together, such as a drug and its properties.

    Its levels are the distinct rows of `linked_columns` that `specs` allows. Return None if `specs` has every one
    of the columns, which are then independent factors.
    """
    column_specs = [specs[name] for name in linked_columns.columns if name in specs]
    if len(column_specs) == linked_columns.shape[1]:
        return None
    levels = linked_columns.iloc[
        np.sort(find_first_rows(factorize_columns(linked_columns, list(linked_columns.columns))))
    ]
    levels = levels[levels.iloc[:, 0].notna()]
    requested_categories: list[tuple[str, str]] = []
    for spec in column_specs:
        column = levels[spec.name]
        if column.dtype == "str":
            categories = _resolve_categories(linked_columns[spec.name].dropna(), spec)
            requested_categories += [(spec.name, category) for category in categories]
            levels = levels[column.isin(categories)]
        elif spec.bounds:
            levels = levels[column.between(*spec.bounds)]
        elif spec.entries:
            levels = levels[column.isin(spec.numbers or [])]

    excluded_categories = [category for name, category in requested_categories if category not in set(levels[name])]
    if excluded_categories or not len(levels):
        detail = f"with '{excluded_categories[0]}' " if len(levels) else ""
        raise EluteError(
            f"In the data, {format_names(linked_columns.columns, MAX_LISTED_COLUMNS)} go together, and never "
            f"{detail}as `factor` asks. For a new material, give each of them a `factor`, or use `elute.suggest` "
            "with `candidates`."
        )
    return Factor.from_levels(levels)


def _build_listed_factor(name: str, spec: FactorSpec, is_component: bool) -> Factor:
    """Build the numeric factor `name`, for which `spec` lists one value or several levels."""
    numbers = spec.numbers
    if numbers is None:
        raise EluteError(f"'{name}' holds numbers, not {format_names(spec.entries)}. Write them without units.")
    if len(numbers) == 1:
        return Factor(name=name, lower=numbers[0], upper=numbers[0])
    if is_component:
        raise EluteError(f"'{name}' is in a mixture. Give it one amount or a range with a step, not a list.")
    return Factor.from_levels(pd.DataFrame({name: numbers}))


def _build_continuous_factor(name: str, observed: pd.Series, spec: FactorSpec, is_component: bool) -> Factor:
    """Build the factor `name` over the range in `spec` or, if that has none, over the range of `observed`."""
    lower, upper = spec.bounds or (float(observed.min()), float(observed.max()))
    if spec.bounds and spec.step:
        step_count = np.floor((upper - lower) / spec.step + TOLERANCE)
        last_value = round(lower + spec.step * step_count, VALUE_DECIMALS)
        return Factor(name=name, lower=lower, upper=last_value, step=spec.step, origin=lower)
    if lower == upper:
        return Factor(name=name, lower=lower, upper=upper)

    step = spec.step or 10 ** np.floor(np.log10((upper - lower) / MIN_DEFAULT_STEP_COUNT))
    if spec.step or is_component:
        first_multiple = np.round(step * np.ceil(lower / step - TOLERANCE), VALUE_DECIMALS)
        last_multiple = np.round(step * np.floor(upper / step + TOLERANCE), VALUE_DECIMALS)
        if first_multiple > last_multiple:
            raise EluteError(f"No multiple of {step:g} lies within the range of '{name}', {lower:g} to {upper:g}.")
        return Factor(name=name, lower=first_multiple, upper=last_multiple, step=step)
    if lower > 0 and upper >= MIN_LOG_SCALE_RATIO * lower:
        return Factor(name=name, lower=lower, upper=upper, step=LOG_SCALE_STEP)
    has_unit = re.search(r"[(\[%]", name) is not None
    if not spec.bounds and not has_unit and not (observed % 1).any():
        # Whole numbers without a unit are counts or codes.
        step = max(step, 1.0)
    return Factor(name=name, lower=lower, upper=upper, step=step)


def _resolve_categories(observed: pd.Series, spec: FactorSpec) -> list[str]:
    """Return the entries of `spec` as `observed` spells them, ignoring letter case."""
    category_by_key = {category.casefold(): category for category in observed.unique()}
    # A category with commas, such as "1,4-dioxane", was split into several entries.
    joined_entries = ",".join(spec.entries).casefold()
    for key, category in category_by_key.items():
        if re.sub(" ?, ?", ",", key) == joined_entries:
            return [category]
    unknown_entries = [entry for entry in spec.entries if entry.casefold() not in category_by_key]
    if unknown_entries:
        raise EluteError(
            f"'{observed.name}' was never '{unknown_entries[0]}' in training. For new materials, use `elute.suggest` "
            f"with `candidates`. {suggest_choice(unknown_entries[0], category_by_key.values())}"
        )
    return [category_by_key[entry.casefold()] for entry in spec.entries]
