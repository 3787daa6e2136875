"""Constraints on the sum of components, such as ``Oil+Surfactant+Water=100`` or ``Oil+Wax<=60``, and their parser."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from elute.core.exceptions import EluteError
from elute.core.typing import FloatArray
from elute.data.column_names import match_column
from elute.planning.factor_specs import resolve_setting_name
from elute.specifications.text import (
    MAX_MAGNITUDE,
    MAX_QUOTED_LENGTH,
    NUMBER_PATTERN,
    normalize_expressions,
)

Relation = Literal["=", "≤", "≥"]

# As in goals, strict and non-strict operators are equivalent.
_RELATIONS: dict[str, Relation] = {"=": "=", "<=": "≤", "=<": "≤", "<": "≤", ">=": "≥", "=>": "≥", ">": "≥"}
_MIXTURE_PATTERN = re.compile(
    rf"(?P<components>.+?) ?(?P<operator>{'|'.join(_RELATIONS)}) ?(?P<total>{NUMBER_PATTERN}) ?%?"
)


@dataclass(frozen=True, kw_only=True)
class MixtureConstraint:
    """A fixed value, or an upper or lower limit, for the sum of several factors.

    Attributes
    ----------
    names
        The factors that are summed.
    relation
        How their sum relates to `total`.
    total
        The positive value or limit, in the unit of the factors.
    """

    names: tuple[str, ...]
    relation: Relation = "="
    total: float

    @property
    def is_equality(self) -> bool:
        return self.relation == "="

    @property
    def min_total(self) -> float:
        return -np.inf if self.relation == "≤" else self.total

    @property
    def max_total(self) -> float:
        return np.inf if self.relation == "≥" else self.total

    @property
    def text(self) -> str:
        return f"{' + '.join(self.names)} {self.relation} {self.total:g}"

    def compute_deficits(self, amounts: FloatArray) -> FloatArray:
        """Return the smallest signed change to the sum of each row of `amounts` that meets the constraint."""
        sums = amounts.sum(axis=1)
        return sums.clip(self.min_total, self.max_total) - sums


def parse_mixtures(
    expressions: str | Sequence[str] | None, columns: Collection[str], *, allow_new_components: bool
) -> list[MixtureConstraint]:
    """Parse the values of the `mixture` parameter.

    Parameters
    ----------
    expressions
        One expression for each mixture.
    columns
        Headers that a component may name.
    allow_new_components
        Whether a component that is not among `columns` defines a new factor.

    Returns
    -------
    list
        The constraints, in the order of `expressions`.

    Raises
    ------
    EluteError
        If an expression has invalid syntax, names no column or repeats a component.
    """
    mixtures = [
        _parse_mixture(text, columns, allow_new_components) for text in normalize_expressions(expressions, "mixture")
    ]
    # Inequalities may share components with any other constraint, but equalities are solved independently.
    _reject_repeated_components([name for mixture in mixtures if mixture.is_equality for name in mixture.names])
    for mixture in mixtures:
        _reject_repeated_components(mixture.names)
    return mixtures


def _parse_mixture(text: str, columns: Collection[str], allow_new_components: bool) -> MixtureConstraint:
    """Parse the single mixture `text`. The other parameters are those of `parse_mixtures`."""
    match = _MIXTURE_PATTERN.fullmatch(text)
    components = [component.strip() for component in match["components"].split("+")] if match else []
    if not match or len(components) < 2 or not all(components) or not 0 < float(match["total"]) < MAX_MAGNITUDE:
        raise _make_syntax_error(text)
    # An operator inside a component is part of a second comparison, unless it belongs to a known header.
    if any(re.search("[<>=]", component) and not _is_header(component, columns) for component in components):
        raise _make_syntax_error(text)
    if allow_new_components:
        names = [match_column(component, columns) or component for component in components]
    else:
        names = [resolve_setting_name(component, columns, f"The mixture '{text}'") for component in components]
    return MixtureConstraint(names=tuple(names), relation=_RELATIONS[match["operator"]], total=float(match["total"]))


def _is_header(name: str, columns: Collection[str]) -> bool:
    """Return whether `name` is one of `columns`, or the start of one, in any letter case."""
    return any(column.casefold().startswith(name.casefold()) for column in columns)


def _make_syntax_error(text: str) -> EluteError:
    return EluteError(
        f"Could not read the mixture '{text[:MAX_QUOTED_LENGTH]}'. Write it like 'Oil+Surfactant+Water=100', "
        "'Oil+Wax<=60' or 'Oil+Wax>=20', with one comparison in each."
    )


def _reject_repeated_components(names: Sequence[str]) -> None:
    repeated_names = [name for name in names if names.count(name) > 1]
    if repeated_names:
        raise EluteError(f"'{repeated_names[0]}' occurs twice in the mixtures. Name each component once.")
