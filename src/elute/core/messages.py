"""Lists of names and spelling suggestions for error messages and notes."""

from collections.abc import Iterable
from difflib import get_close_matches

# What messages call a table that has no file name, such as a DataFrame.
DEFAULT_TABLE_NAME = "The table"

# Valid choices are listed in full if they fit in a few lines of a terminal, and otherwise by example.
MAX_LISTED_CHOICES = 25
MAX_CHOICE_CHARACTERS = 600
EXAMPLE_CHOICE_COUNT = 3


def format_names(names: Iterable[object], max_count: int = 8) -> str:
    """Quote and join the first `max_count` of `names`, followed by the number that were omitted."""
    quoted_names = [f"'{name}'" for name in names]
    omitted_count = len(quoted_names) - max_count
    suffix = f" and {omitted_count} more" if omitted_count > 0 else ""
    return ", ".join(quoted_names[:max_count]) + suffix


def suggest_choice(name: str, choices: Iterable[str]) -> str:
    """Return a sentence that proposes the choice closest to `name`, or lists `choices` if none is close."""
    choice_by_key = {choice.casefold(): choice for choice in choices}
    choice_by_unitless_key = {key.partition(" (")[0]: choice for key, choice in choice_by_key.items()}
    candidates = choice_by_unitless_key | choice_by_key
    close_matches = get_close_matches(name.casefold(), candidates, n=1)
    if close_matches:
        return f"Did you mean '{candidates[close_matches[0]]}'?"
    character_count = sum(len(key) for key in list(choice_by_key)[:MAX_LISTED_CHOICES])
    max_count = MAX_LISTED_CHOICES if character_count < MAX_CHOICE_CHARACTERS else EXAMPLE_CHOICE_COUNT
    return f"Choose from {format_names(choice_by_key.values(), max_count)}."
