"""Parser of goals such as ``80<=Size<=150`` or ``maximise EE``. A goal is never evaluated as code."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from elute.core.exceptions import EluteError
from elute.data.profiles import Profiles
from elute.data.schema import Roles, Target, TargetQuantity
from elute.specifications.curve_quantities import ResponseQuantity, TargetValue
from elute.specifications.goal import Direction, Goal, validate_goals
from elute.specifications.limits import AcceptanceLimits
from elute.specifications.quantity_parser import F2_NAME, parse_quantity
from elute.specifications.text import MAX_QUOTED_LENGTH, NUMBER_PATTERN, is_number, normalize_expressions

# Bounds the memory of a search, which holds samples of every goal's quantity.
MAX_GOAL_COUNT = 20
# Keeps powers of a limit's violation within the range of a float.
MAX_LIMIT_MAGNITUDE = 1e30
# The regulatory threshold of similarity.
DEFAULT_F2_GOAL = "f2>=50"
GOAL_EXAMPLES = "'EE>=80', '80<=Size<=150', 'maximise EE', '20<=Release@2h<=40' or 'f2>=50'"

# A number with an optional short unit, such as "150 nm".
_LIMIT_PATTERN = re.compile(rf"(?i)(?P<number>{NUMBER_PATTERN}) ?(?P<unit>[^\d\s,.<>=@][^<>=@]{{0,11}})?")
# "maximise EE", "max(EE)" or "EE: maximum".
_DIRECTION_PATTERNS = (
    re.compile(r"(?i)(?P<direction>max|min)(?:imi[sz]e|imum)?[ :=]+(?P<quantity>.+)"),
    re.compile(r"(?i)(?P<direction>max|min)(?:imi[sz]e|imum)?\((?P<quantity>.+)\)"),
    re.compile(r"(?i)(?P<quantity>.+?)[ :=]+(?P<direction>max|min)(?:imi[sz]e|imum)?"),
)
# "Size=80..150" or "Size between 80 and 150".
_RANGE_PATTERN = re.compile(
    rf"(?i)(?P<quantity>.+?)(?: ?= ?| between | from | )(?P<lower>{NUMBER_PATTERN} ?%?)"
    rf" ?(?:\.\.|to|and|-|–) ?(?P<upper>{NUMBER_PATTERN}.*)"
)


class _GoalSyntax(NamedTuple):
    """The parts of a goal as text, before they are resolved against a model."""

    quantity: str
    lower: str | None = None
    upper: str | None = None
    direction: Direction = Direction.NONE


def parse_goals(
    expressions: str | Sequence[str] | None, roles: Roles, targets: Sequence[Target], reference: Profiles | None
) -> tuple[Goal, ...]:
    """Parse goals, and merge those that apply to the same quantity.

    Parameters
    ----------
    expressions
        The goals. One string may hold several, separated by semicolons.
    roles
        Column roles of the model.
    targets
        The columns that a goal may name.
    reference
        Reference profiles for f2. If no goal mentions f2, ``f2>=50`` is added.

    Returns
    -------
    tuple of Goal
        One goal for each quantity, in order of first occurrence.

    Raises
    ------
    EluteError
        If a goal has invalid syntax, names no target, is impossible or contradicts another.
    """
    goal_texts = [
        part.strip() for text in normalize_expressions(expressions, "goal") for part in text.split(";") if part.strip()
    ]
    if reference is not None and not any(F2_NAME in text.casefold() for text in goal_texts):
        goal_texts.append(DEFAULT_F2_GOAL)
    if not 0 < len(goal_texts) <= MAX_GOAL_COUNT:
        raise EluteError(f"Give from 1 to {MAX_GOAL_COUNT} goals with `goal`, such as {GOAL_EXAMPLES}.")

    goal_by_quantity: dict[ResponseQuantity, Goal] = {}
    for text in goal_texts:
        goal = _parse_goal(text, roles, targets, reference)
        if goal.quantity in goal_by_quantity:
            goal = _merge_goals(goal_by_quantity[goal.quantity], goal)
        goal_by_quantity[goal.quantity] = goal
    goals = tuple(goal_by_quantity.values())
    validate_goals(goals)
    return goals


def _parse_goal(text: str, roles: Roles, targets: Sequence[Target], reference: Profiles | None) -> Goal:
    """Parse the single goal `text`. The other parameters are those of `parse_goals`."""
    syntax = _parse_syntax(text)
    quantity = parse_quantity(syntax.quantity, text, roles, targets, reference)
    lower = -np.inf
    upper = np.inf
    if syntax.lower is not None:
        _reject_fraction_for_percentage(syntax.lower, quantity, text)
        lower = _parse_limit(syntax.lower, quantity, text)
    if syntax.upper is not None:
        upper = _parse_limit(syntax.upper, quantity, text)
    return Goal(quantity=quantity, limits=AcceptanceLimits(lower=lower, upper=upper), direction=syntax.direction)


def _merge_goals(first: Goal, second: Goal) -> Goal:
    """Return the goal that requires both `first` and `second`, which have the same quantity."""
    if {first.direction, second.direction} == {Direction.MINIMIZE, Direction.MAXIMIZE}:
        raise EluteError(f"The goals ask both to maximise and to minimise {first.label}. Keep one.")
    return Goal(
        quantity=first.quantity,
        limits=first.limits.intersect(second.limits),
        direction=second.direction or first.direction,
    )


def _parse_syntax(text: str) -> _GoalSyntax:
    """Split the goal `text`, which is an inequality, a direction or a range, into its parts."""
    symbolic_text = re.sub(r"(?i) (?:below|under|at most) ", "<=", text)
    symbolic_text = re.sub(r"(?i) (?:above|over|at least) ", ">=", symbolic_text)
    if re.search("[<>]", symbolic_text):
        syntax = _match_inequality(symbolic_text)
    else:
        syntax = _match_direction(text) or _match_range(text)
    if syntax is None:
        raise EluteError(
            f"Could not read the goal '{text[:MAX_QUOTED_LENGTH]}'. Write it like {GOAL_EXAMPLES}, in quotes and with "
            "decimal points."
        )
    return syntax


def _match_inequality(text: str) -> _GoalSyntax | None:
    """Match `text` as a one-sided or two-sided inequality. Strict and non-strict operators are equivalent."""
    operators = re.findall("[<>]", text)
    terms = [term.strip() for term in re.split(r"[<>]=?|=[<>]", text)]
    if operators[0] == ">":
        terms.reverse()
    is_limit = [_LIMIT_PATTERN.fullmatch(term) is not None for term in terms]
    if len(terms) == 3 and len(set(operators)) == 1 and is_limit[0] and is_limit[2]:
        return _GoalSyntax(quantity=terms[1], lower=terms[0], upper=terms[2])
    if len(terms) != 2 or not any(is_limit):
        return None
    # A header that starts with a digit also looks like a number with a unit, so a plain number takes precedence.
    if is_limit[0] and not is_number(terms[1]):
        return _GoalSyntax(quantity=terms[1], lower=terms[0])
    return _GoalSyntax(quantity=terms[0], upper=terms[1])


def _match_direction(text: str) -> _GoalSyntax | None:
    for pattern in _DIRECTION_PATTERNS:
        match = pattern.fullmatch(text)
        if match:
            direction = Direction.MAXIMIZE if match["direction"].casefold() == "max" else Direction.MINIMIZE
            return _GoalSyntax(quantity=match["quantity"], direction=direction)
    return None


def _match_range(text: str) -> _GoalSyntax | None:
    match = _RANGE_PATTERN.fullmatch(text)
    if match is None or not _LIMIT_PATTERN.fullmatch(match["upper"]):
        return None
    return _GoalSyntax(quantity=match["quantity"], lower=match["lower"], upper=match["upper"])


def _parse_limit(limit_text: str, quantity: ResponseQuantity, goal_text: str) -> float:
    """Return `limit_text` in the unit of `quantity`. Its unit must be % or occur in the target's header."""
    match = _LIMIT_PATTERN.fullmatch(limit_text.strip())
    assert match is not None, "The syntax of the limit was checked when the goal was split."
    value = float(match["number"])
    unit = (match["unit"] or "").strip()
    target = quantity.target
    if unit == "%" and target.upper_bound in (1, 100) and isinstance(quantity, TargetValue):
        return value * target.upper_bound / 100
    header_words = re.split(r"[\s()\[\]_,]+", target.name.casefold())
    if (unit and unit.casefold() not in header_words) or not abs(value) < MAX_LIMIT_MAGNITUDE:
        raise EluteError(
            f"In the goal '{goal_text}', write '{limit_text}' as a plain number, in the unit of '{quantity.label}'."
        )
    return value


def _reject_fraction_for_percentage(lower_text: str, quantity: ResponseQuantity, goal_text: str) -> None:
    """Raise `EluteError` if the lower limit `lower_text` is below 1 although `quantity` is in percent.

    Nearly every batch would meet ``EE>=0.8``. Drug loading is exempt, because it is often below 1%.
    """
    target = quantity.target
    is_percentage = target.upper_bound == 100 and isinstance(quantity, TargetValue)
    if not is_percentage or target.quantity is TargetQuantity.LOADING or not is_number(lower_text.strip()):
        return
    value = float(lower_text)
    if 0 < value < 1:
        raise EluteError(
            f"In the goal '{goal_text}', '{target.name}' is in percent. Write {100 * value:g} or {value:g}%."
        )
