"""The user's answers on what the names and unlabeled columns of a table of curves mean."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from elute.core.exceptions import InvalidParameterError
from elute.core.messages import format_names

# Selects the more probable interpretation and adds a note, instead of asking.
AUTO = "auto"
REPLICATES = "replicates"
PRODUCTS = "products"
SPREADS = "sd"
CURVES = "curves"

NUMBERED_CHOICES = (REPLICATES, PRODUCTS, AUTO)
UNLABELED_CHOICES = (SPREADS, CURVES, AUTO)


@dataclass(frozen=True, kw_only=True)
class LayoutChoices:
    """The options that select an interpretation. None means that an ambiguous table raises `AmbiguousInputError`.

    Attributes
    ----------
    numbered
        What numbered names such as "CS 1" and "CS 2" denote: one of `NUMBERED_CHOICES`.
    unlabeled
        What a column contains if it follows a curve and its header does not say: one of `UNLABELED_CHOICES`.
    blocks
        What unnamed blocks of rows that repeat the same times are: one of `NUMBERED_CHOICES`.
    header_times
        The sampling times of columns whose headers only count them, such as "X1", "X2" and "X3".
    """

    numbered: str | None = AUTO
    unlabeled: str | None = AUTO
    blocks: str | None = AUTO
    header_times: Sequence[float] | None = None

    def __post_init__(self) -> None:
        _validate_choice("numbered", self.numbered, NUMBERED_CHOICES)
        _validate_choice("unlabeled", self.unlabeled, UNLABELED_CHOICES)
        _validate_choice("blocks", self.blocks, NUMBERED_CHOICES)
        if self.header_times is not None and not _is_time_sequence(self.header_times):
            raise InvalidParameterError(
                parameter="header_times", value=self.header_times, requirement="increasing times, such as 10,20,30"
            )


def _validate_choice(parameter: str, value: str | None, choices: Sequence[str]) -> None:
    if value is not None and value not in choices:
        raise InvalidParameterError(parameter=parameter, value=value, requirement=f"one of {format_names(choices)}")


def _is_time_sequence(times: Sequence[float]) -> bool:
    """Return whether `times` has at least two finite, non-negative numbers, in increasing order."""
    values = np.atleast_1d(times)
    if values.dtype.kind not in "iuf" or values.ndim > 1 or len(values) < 2:
        return False
    return bool(np.isfinite(values).all() and values[0] >= 0 and (np.diff(values) > 0).all())
