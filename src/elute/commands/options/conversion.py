"""Conversion between the text that a user types and the values of options."""

import re
from collections.abc import Sequence

from elute.commands.options.declaration import OptionSpec, OptionValue
from elute.core.exceptions import EluteError, InvalidParameterError

ALL_TIMES = "all"


def parse_option_value(option: OptionSpec, texts: Sequence[str]) -> OptionValue:
    """Convert `texts`, one for each occurrence of `option`, to its value.

    Raises
    ------
    EluteError
        If a text is not of the option's kind.
    """
    if option.is_repeatable:
        return list(texts)
    text = texts[0]
    if option.kind == "switch":
        return not option.default
    if option.kind == "times":
        is_all = option.metadata.accepts_all and text.casefold() == ALL_TIMES
        return ALL_TIMES if is_all else parse_times(text)
    if option.kind not in ("integer", "number"):
        return text
    try:
        return int(text) if option.kind == "integer" else float(text)
    except ValueError:
        requirement = "an integer" if option.kind == "integer" else "a number"
        raise InvalidParameterError(parameter=option.name, value=text, requirement=requirement) from None


def format_option_value(option: OptionSpec, value: OptionValue) -> list[str]:
    """Return the texts that `parse_option_value` converts to `value`."""
    if not isinstance(value, list):
        return [_format_scalar(value)]
    texts = [_format_scalar(element) for element in value]
    if option.kind != "times":
        return texts
    comma_separated = ",".join(texts)
    return [" ".join(texts) if _may_contain_decimal_comma(comma_separated) else comma_separated]


def parse_times(text: str) -> list[float]:
    """Parse the numbers in `text`, which commas or spaces separate.

    Raises
    ------
    EluteError
        If an element is not a number, or a comma may be a decimal mark.
    """
    if _may_contain_decimal_comma(text):
        raise EluteError(f"In `times` '{text}', a comma may be a decimal mark. Write them like 0.5,1,7.")
    try:
        return [float(element) for element in text.replace(",", " ").split()]
    except ValueError:
        requirement = "numbers separated by commas, such as 0.5,1,7"
        raise InvalidParameterError(parameter="times", value=text, requirement=requirement) from None


def _may_contain_decimal_comma(text: str) -> bool:
    has_mixed_separators = re.search(r"\d,\d", text) and re.search(r"\d\s+\d", text)
    starts_with_fraction = re.match(r"\s*0,\d+(?:$|,\s)", text)
    return bool(has_mixed_separators or starts_with_fraction)


def _format_scalar(value: str | float) -> str:
    return repr(value).removesuffix(".0") if isinstance(value, float) else str(value)
