"""Validation of the keywords that Python callers pass to a command."""

import inspect
from collections.abc import Callable
from functools import cache, wraps

import numpy as np

from elute.commands.options.introspection import PROGRESS_PARAMETER, extract_options
from elute.core.exceptions import InvalidParameterError
from elute.core.validation import Parameters, ReturnT, validate_keyword_names

_extract_cached_options = cache(extract_options)


def validate_keywords(command: Callable[Parameters, ReturnT]) -> Callable[Parameters, ReturnT]:
    """Decorate `command` to reject an unknown keyword, and a switch whose value is not a boolean."""
    declared_names = inspect.signature(command).parameters.keys()

    @wraps(command)
    def call_command(*args: Parameters.args, **kwargs: Parameters.kwargs) -> ReturnT:
        options = _extract_cached_options(command)
        for name, value in kwargs.items():
            if name in options:
                if options[name].kind == "switch" and not _is_switch_value(value, options[name].default):
                    raise InvalidParameterError(parameter=name, value=value, requirement="True or False")
            elif name != PROGRESS_PARAMETER or name not in declared_names:
                validate_keyword_names([name], options, command.__name__)
        return command(*args, **kwargs)

    return call_command


def _is_switch_value(value: object, default: object) -> bool:
    """Return whether `value` is a boolean, 0 or 1, or None for a switch whose `default` is not True."""
    if value is None:
        return default is not True
    return isinstance(value, int | np.integer | np.bool_) and value in (0, 1)
