"""Exceptions for invalid input. Their messages follow the conventions of `elute.core.parameters`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from elute.core.parameters import find_references, format_parameter

# A longer value is abbreviated, so that the requirement stays visible beside it.
MAX_VALUE_LENGTH = 200


class EluteError(ValueError):
    """Invalid input. The message states the cause and the remedy."""

    @property
    def parameters(self) -> tuple[str, ...]:
        """Keywords of the parameters that the message refers to, in order of first occurrence."""
        references = find_references(str(self))
        return tuple(dict.fromkeys(reference.name for reference in references if not reference.is_command))


class InvalidParameterError(EluteError):
    """The value of one parameter does not meet a requirement.

    Parameters
    ----------
    parameter
        Keyword of the parameter in the public function, such as ``"level"``.
    value
        The value that was received.
    requirement
        Completes the sentence "`parameter` must be …", such as ``"between 0 and 1"``.
    remedy
        Further sentences that say what to change.
    """

    def __init__(self, *, parameter: str, value: object, requirement: str, remedy: str = "") -> None:
        self.parameter = parameter
        self.value = value
        self.requirement = requirement
        self.remedy = remedy
        message = f"{format_parameter(parameter)} must be {requirement}; got {_format_value(value)}. {remedy}"
        super().__init__(message.rstrip())

    def __reduce__(self) -> tuple[Any, ...]:
        # Worker processes return exceptions by pickle, whose default passes only the message to the constructor.
        return partial(type(self), **vars(self)), ()


class DataError(EluteError):
    """The contents of a table or file are invalid at a known location.

    Parameters
    ----------
    message
        The complete message, including the location.
    location
        Address of the cell, row, column or file, such as ``"cell B3 of lab.xlsx"``.
    """

    def __init__(self, message: str, *, location: str) -> None:
        self.location = location
        super().__init__(message)

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(type(self), location=self.location), self.args


@dataclass(frozen=True, kw_only=True)
class Interpretation:
    """One way to read an ambiguous input.

    Attributes
    ----------
    description
        What the input would mean, such as "minutes and seconds".
    options
        The keywords and values that select this interpretation.
    """

    description: str
    options: Mapping[str, object]


class AmbiguousInputError(DataError):
    """The input has several interpretations that give different results, so the user must choose one.

    Parameters
    ----------
    cause
        Sentences that state what is ambiguous, including the location.
    location
        Address of the cell, row, column or file.
    interpretations
        The possible readings. The message lists each with its options.
    """

    def __init__(self, cause: str, *, location: str, interpretations: Sequence[Interpretation]) -> None:
        self.cause = cause
        self.interpretations = tuple(interpretations)
        choices = []
        for interpretation in self.interpretations:
            references = " ".join(format_parameter(name, value) for name, value in interpretation.options.items())
            choices.append(f"{references} for {interpretation.description}")
        super().__init__(f"{cause} Give {'; or '.join(choices)}.", location=location)

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(type(self), location=self.location, interpretations=self.interpretations), (self.cause,)


class LimitError(EluteError):
    """The input exceeds a documented size limit, so a reader must not retry it with another layout."""


def _format_value(value: object) -> str:
    text = f"'{value}'" if isinstance(value, str) else str(value)
    return text if len(text) <= MAX_VALUE_LENGTH else f"{text[:MAX_VALUE_LENGTH]}…"
