"""Lookup of laws by name, such as ``weibull+lag+fmax``, and the laws that are fitted by default."""

import re
from collections.abc import Sequence

from elute.core.exceptions import EluteError
from elute.core.messages import format_names, suggest_choice
from elute.kinetics.equations import LAW_FAMILIES
from elute.kinetics.law import Law, LawFamily

# The solver finds at most this many linear parameters in closed form.
MAX_LINEAR_PARAMETERS = 2

# Other spellings of families and switches, after normalization.
_ALIASES = {"tlag": "lag", "f0": "burst", "plateau": "fmax", "peppas": "korsmeyerpeppas", "powerlaw": "korsmeyerpeppas"}


def parse_law(name: str) -> Law:
    """Return the law called `name`, ignoring case and punctuation.

    Parameters
    ----------
    name
        A family, followed by any switches after plus signs.

    Raises
    ------
    EluteError
        If the family is unknown or does not support one of the switches.
    """
    family_name, *switch_names = name.split("+")
    family = _FAMILY_BY_NORMALIZED_NAME.get(_normalize_name(family_name))
    if family is None:
        suggestion = suggest_choice(family_name, [family.name for family in LAW_FAMILIES])
        raise EluteError(f"There is no law '{family_name}'. {suggestion}")

    switches = {_normalize_name(switch_name) for switch_name in switch_names if switch_name}
    if family.has_intrinsic_plateau:
        switches.discard("fmax")
    supported_switches = _list_supported_switches(family)
    unsupported_switches = sorted(switches.difference(supported_switches))
    if unsupported_switches:
        raise EluteError(
            f"'{family.name}' has no switch {format_names(unsupported_switches)}. "
            f"Its switches are {format_names(supported_switches)}."
        )
    return Law(
        family=family,
        has_lag="lag" in switches,
        has_burst="burst" in switches,
        has_fmax_switch="fmax" in switches,
        is_early_only="to60" in switches,
    )


def parse_laws(names: str | Sequence[str] | None) -> list[Law]:
    """Return the distinct laws in `names`, in order.

    Parameters
    ----------
    names
        Names for `parse_law`; each string may hold several, separated by commas. None or ``"all"`` selects
        `DEFAULT_LAWS`.
    """
    if isinstance(names, str):
        names = [names]
    laws: list[Law] = []
    for part in ",".join(names or ()).split(","):
        name = part.strip()
        if _normalize_name(name) == "all":
            laws.extend(DEFAULT_LAWS)
        elif name:
            laws.append(parse_law(name))
    return list(dict.fromkeys(laws or DEFAULT_LAWS))


def _list_supported_switches(family: LawFamily) -> list[str]:
    switches = ["lag"]
    if len(family.amplitude_bounds) < MAX_LINEAR_PARAMETERS:
        switches.append("burst")
    if not family.amplitude_bounds and not family.has_intrinsic_plateau:
        switches.append("fmax")
    switches.append("to60")
    return switches


def _normalize_name(name: str) -> str:
    normalized_name = re.sub(r"[\W_]", "", name.casefold())
    return _ALIASES.get(normalized_name, normalized_name)


_FAMILY_BY_NORMALIZED_NAME = {_normalize_name(family.name): family for family in LAW_FAMILIES}

DEFAULT_LAWS = tuple(
    parse_law(f"{family.name}+{switches}") for family in LAW_FAMILIES for switches in family.default_switches
)
