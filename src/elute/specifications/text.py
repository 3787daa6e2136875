"""Text normalization, shared by the parsers of goals, factors and mixtures."""

import re
from collections.abc import Sequence

from elute.core.exceptions import EluteError
from elute.core.parameters import format_parameter

NUMBER_PATTERN = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?"
# Larger numbers are rejected, because a float holds only about 15 decimal digits.
MAX_MAGNITUDE = 1e15
# Bounds the time that the parsers' regular expressions spend backtracking.
MAX_EXPRESSION_LENGTH = 2_000
# An error message quotes at most this many characters of an expression that it cannot parse.
MAX_QUOTED_LENGTH = 80

_ASCII_OPERATORS = str.maketrans({"≥": ">=", "≤": "<=", "−": "-", "…": "..", "＞": ">", "＜": "<", "＝": "="})


def normalize_expressions(value: str | Sequence[str] | None, parameter: str) -> list[str]:
    """Return the entries in `value` of the repeatable `parameter`, with ASCII operators and single spaces."""
    expressions = [value] if isinstance(value, str) else list(value or ())
    if any(not isinstance(text, str) or len(text) > MAX_EXPRESSION_LENGTH for text in expressions):
        raise EluteError(
            f"Each {format_parameter(parameter)} must be text of at most {MAX_EXPRESSION_LENGTH:,} characters."
        )
    return [" ".join(text.translate(_ASCII_OPERATORS).split()) for text in expressions]


def is_number(text: str) -> bool:
    """Return whether all of `text` is a decimal number."""
    return re.fullmatch(NUMBER_PATTERN, text) is not None
