"""Checks of the parameters that several commands share."""

import inspect
from collections.abc import Callable, Collection, Iterable
from functools import wraps
from typing import ParamSpec, TypeVar

from elute.core.exceptions import EluteError, InvalidParameterError
from elute.core.messages import suggest_choice

Parameters = ParamSpec("Parameters")
ReturnT = TypeVar("ReturnT")

# scikit-learn and NumPy's legacy generator take unsigned 32-bit seeds.
MAX_SEED = 2**32 - 1
# The highest level that a user may request. It needs 199 groups, so it is nearly always extrapolated.
MAX_LEVEL = 0.995


class UnknownKeywordError(EluteError, TypeError):
    """A function has no such keyword. It is a `TypeError` too, as for any other Python function."""


def validate_seed(seed: int) -> None:
    """Raise `InvalidParameterError` unless 0 <= `seed` <= `MAX_SEED`."""
    if not 0 <= seed <= MAX_SEED:
        raise InvalidParameterError(parameter="seed", value=seed, requirement=f"an integer from 0 to {MAX_SEED}")


def validate_level(level: float) -> None:
    """Raise `InvalidParameterError` unless 0 < `level` <= `MAX_LEVEL`."""
    if not 0 < level <= MAX_LEVEL:
        raise InvalidParameterError(
            parameter="level", value=level, requirement=f"above 0 and at most {MAX_LEVEL}", remedy="For 90%, write 0.9."
        )


def validate_keyword_names(names: Iterable[str], known_names: Collection[str], function_name: str = "") -> None:
    """Raise `UnknownKeywordError`, with a suggestion, if one of `names` is not in `known_names` of `function_name`."""
    for name in names:
        if name not in known_names:
            function_clause = f" for {function_name}()" if function_name else ""
            raise UnknownKeywordError(
                f"Unexpected keyword '{name}'{function_clause}. {suggest_choice(name, known_names)}"
            )


def reject_unknown_keywords(function: Callable[Parameters, ReturnT]) -> Callable[Parameters, ReturnT]:
    """Decorate `function`, whose signature names every keyword, to call `validate_keyword_names`."""
    known_names = list(inspect.signature(function).parameters)

    @wraps(function)
    def call_function(*args: Parameters.args, **kwargs: Parameters.kwargs) -> ReturnT:
        validate_keyword_names(kwargs, known_names, function.__name__)
        return function(*args, **kwargs)

    return call_function
