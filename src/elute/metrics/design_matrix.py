"""The design matrix of a quadratic response surface, without aliased terms."""

from collections.abc import Collection
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from elute.core.messages import format_names

# Heuristic limit on the columns: each term costs a rank computation, and a longer table is not readable.
MAX_COLUMN_COUNT = 120
# Heuristic relative tolerance on singular values, so that rounded factor levels do not hide an alias.
RANK_TOLERANCE = 1e-4
# Heuristic: two squared terms are the same column if they differ by less than this, in coded units.
ALIAS_TOLERANCE = 0.01

INTERCEPT_TERM = "Intercept"
CURVATURE_TERM = "Curvature"

# The columns of the design matrix by term. Only a categorical factor has several.
Terms = dict[str, pd.DataFrame]


class CodedTerms(NamedTuple):
    """Terms of the first order (with any intercept) and of the second order, and notes on their coding."""

    first_order: Terms
    second_order: Terms
    notes: list[str]


class SelectedTerms(NamedTuple):
    """The estimable terms, and notes on their coding and on omitted terms."""

    terms: Terms
    notes: list[str]


def select_terms(factors: pd.DataFrame, components: Collection[str]) -> SelectedTerms | None:
    """Select the terms of a quadratic model that the runs can estimate, or else those of a linear model.

    Parameters
    ----------
    factors
        One row per run, and one numeric or categorical column per factor.
    components
        Columns of `factors` that form a mixture.

    Returns
    -------
    SelectedTerms or None
        None if the linear model also leaves no residual degree of freedom, or has fewer than two columns.
    """
    first_order, second_order, notes = _build_coded_terms(factors, components)
    column_limit = min(len(factors), MAX_COLUMN_COUNT)
    # The components sum to 1, so a process factor's interactions with them sum to its main effect.
    redundant_names = [
        name for name in first_order if components and name not in components and f"{name}²" in second_order
    ]
    candidates = {
        name: columns for name, columns in (first_order | second_order).items() if name not in redundant_names
    }
    terms = _drop_aliased_terms(candidates)
    if _count_columns(terms) >= column_limit:
        candidates = first_order
        terms = _drop_aliased_terms(candidates)
        notes.append("There are too few runs, or too many terms, for curvature and interactions; they are left out.")
    if not 2 <= _count_columns(terms) < column_limit:
        return None

    aliased_terms = {name: columns for name, columns in candidates.items() if name not in terms}
    if aliased_terms:
        notes.append(
            f"These runs cannot tell {format_names(aliased_terms)} from earlier terms, which include their effects."
        )
    return SelectedTerms(terms=_label_curvature(terms, aliased_terms), notes=notes)


def _build_coded_terms(factors: pd.DataFrame, components: Collection[str]) -> CodedTerms:
    """Code the `components` of `factors` as fractions, other numbers from -1 to 1, and categories as contrasts."""
    factors = factors.reset_index(drop=True)
    first_order: Terms = {}
    if not components:
        first_order[INTERCEPT_TERM] = pd.DataFrame({INTERCEPT_TERM: 1.0}, factors.index)
    numeric_factors: dict[str, pd.Series] = {}
    coded_ranges = []
    process_names = [name for name in factors.columns if name not in components]
    for name in [*components, *process_names]:
        values = factors[name]
        if name in components:
            numeric_factors[name] = values / factors[list(components)].sum(axis=1)
            first_order[name] = numeric_factors[name].to_frame(name)
        elif pd.api.types.is_numeric_dtype(values):
            numeric_factors[name] = 2 * (values - values.min()) / np.ptp(values) - 1
            first_order[name] = numeric_factors[name].to_frame(name)
            coded_ranges.append(f"{name}, {values.min():g} to {values.max():g}")
        else:
            # Sum-to-zero contrasts: the effect of the last level is minus the sum of the others.
            indicators = pd.get_dummies(values, prefix=name, prefix_sep=": ", dtype=float)
            first_order[name] = indicators.iloc[:, :-1].sub(indicators.iloc[:, -1], axis=0)

    notes = []
    if coded_ranges:
        notes.append(f"Coded from −1 to 1: {'; '.join(coded_ranges)}.")
    if components:
        notes.append("Components are fractions of their total.")
    second_order = _build_second_order_terms(numeric_factors, components)
    return CodedTerms(first_order=first_order, second_order=second_order, notes=notes)


def _build_second_order_terms(numeric_factors: dict[str, pd.Series], components: Collection[str]) -> Terms:
    """Return the pairwise interactions of `numeric_factors`, then the squares of those not in `components`."""
    pairs = list(combinations(numeric_factors, 2))
    pairs.extend((name, name) for name in numeric_factors if name not in components)
    terms: Terms = {}
    for first, second in pairs[:MAX_COLUMN_COUNT]:
        name = f"{first}²" if first == second else f"{first} × {second}"
        terms[name] = (numeric_factors[first] * numeric_factors[second]).to_frame(name)
    return terms


def _drop_aliased_terms(terms: Terms) -> Terms:
    """Return those of `terms` that are linearly independent of the ones before them."""
    independent_terms: Terms = {}
    for name, columns in terms.items():
        if _count_columns(independent_terms) >= MAX_COLUMN_COUNT:
            break
        matrix = np.hstack([*independent_terms.values(), columns])
        if np.linalg.matrix_rank(matrix, rtol=RANK_TOLERANCE) == matrix.shape[1]:
            independent_terms[name] = columns
    return independent_terms


def _label_curvature(terms: Terms, aliased_terms: Terms) -> Terms:
    """Return `terms`, with a squared term renamed to `CURVATURE_TERM` if it equals one of `aliased_terms`.

    The center points of a two-level design detect curvature, but cannot attribute it to one factor.
    """
    labeled_terms = dict(terms)
    for name, columns in terms.items():
        if not name.endswith("²"):
            continue
        if any(np.allclose(aliased, columns, atol=ALIAS_TOLERANCE) for aliased in aliased_terms.values()):
            labeled_terms[CURVATURE_TERM] = labeled_terms.pop(name).set_axis([CURVATURE_TERM], axis=1)
    return labeled_terms


def _count_columns(terms: Terms) -> int:
    return sum(columns.shape[1] for columns in terms.values())
