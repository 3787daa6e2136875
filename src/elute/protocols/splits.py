"""Parsing of the `split` parameter, which all studies share."""

from collections.abc import Collection, Mapping, Sequence

from elute.core.exceptions import EluteError
from elute.core.messages import suggest_choice


def parse_split_names(
    values: Sequence[str], valid_names: Collection[str], aliases: Mapping[str, str] | None = None
) -> set[str]:
    """Return the splits that `values` request; an empty set if there are no values.

    Each value is a comma-separated list, in any letter case, of `valid_names` or keys of `aliases`.
    Any other name raises `EluteError`.
    """
    aliases = aliases or {}
    names = [aliases.get(name, name) for value in values for name in value.casefold().split(",")]
    unknown_names = [name for name in names if name not in valid_names]
    if unknown_names:
        suggestion = suggest_choice(unknown_names[0], valid_names)
        raise EluteError(f"There is no split '{unknown_names[0]}' in this study. {suggestion}")
    return set(names)
