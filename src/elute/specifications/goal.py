"""A goal: a quantity with acceptance limits, a direction of optimization, or both."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from itertools import permutations

import numpy as np

from elute.core.exceptions import EluteError
from elute.data.schema import Target
from elute.specifications.curve_quantities import ResponseQuantity
from elute.specifications.limits import AcceptanceLimits

# Heuristic: an upper limit on a fraction may exceed 1 by assay error, but above this it was meant as a percentage.
MAX_FRACTION_LIMIT = 1.2


class Direction(IntEnum):
    """Direction of optimization. The value is the sign by which a larger quantity improves the result."""

    MINIMIZE = -1
    NONE = 0
    MAXIMIZE = 1


_DIRECTION_PREFIXES = {Direction.MINIMIZE: "minimise ", Direction.NONE: "", Direction.MAXIMIZE: "maximise "}


@dataclass(frozen=True, kw_only=True)
class Goal:
    """What a formulation should achieve in one quantity.

    Attributes
    ----------
    quantity
        The quantity to which the goal applies.
    limits
        Its acceptable values.
    direction
        Whether to maximize or minimize it within `limits`.
    """

    quantity: ResponseQuantity
    limits: AcceptanceLimits = field(default_factory=AcceptanceLimits)
    direction: Direction = Direction.NONE

    @property
    def label(self) -> str:
        return self.quantity.label

    @property
    def target(self) -> Target:
        return self.quantity.target

    @property
    def times(self) -> tuple[float, ...]:
        return self.quantity.times

    @property
    def has_limits(self) -> bool:
        return bool(self.limits.finite_limits)

    @property
    def text(self) -> str:
        """The goal as reports and JSON show it, such as ``maximise EE (%) ≥ 80``."""
        return _DIRECTION_PREFIXES[self.direction] + self.limits.format_inequality(self.label)


def validate_goals(goals: Sequence[Goal]) -> None:
    """Raise `EluteError` if one of `goals` is physically impossible, or if two contradict each other."""
    for goal in goals:
        _validate_limits(goal)
    single_time_goals = [goal for goal in goals if len(goal.times) == 1]
    for earlier, later in permutations(single_time_goals, 2):
        is_in_time_order = earlier.target == later.target and earlier.times < later.times
        if is_in_time_order and earlier.limits.lower > later.limits.upper:
            raise EluteError(f"The goals {earlier.text} and {later.text} contradict each other: release cannot fall.")


def _validate_limits(goal: Goal) -> None:
    """Raise `EluteError` if the limits of `goal` are empty, or lie outside the bounds of its quantity."""
    limits = goal.limits
    if limits.lower >= limits.upper:
        raise EluteError(
            f"The goals leave no room for {goal.label}: at least {limits.lower:g}, and at most {limits.upper:g}. "
            "Give a range, with its lower end first."
        )
    lower_bound = goal.quantity.lower_bound
    upper_bound = goal.quantity.upper_bound
    is_fraction = upper_bound == 1
    is_too_high = upper_bound and limits.lower > upper_bound
    is_too_low = lower_bound is not None and limits.upper < lower_bound
    is_percentage_for_fraction = is_fraction and MAX_FRACTION_LIMIT < limits.upper < np.inf
    if is_too_high or is_too_low or is_percentage_for_fraction:
        hint = " It is a fraction; for a percentage, add %." if is_fraction else ""
        raise EluteError(f"The goal {goal.text} lies outside {lower_bound or 0:g} to {upper_bound or np.inf:g}.{hint}")
