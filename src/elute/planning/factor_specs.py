"""Parser of factors such as ``PVA=0.5..3 step 0.25``, ``Lipid=DPPC,DSPC`` or ``Temp=25``."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from elute.core.exceptions import EluteError
from elute.core.messages import suggest_choice
from elute.data.column_names import match_column
from elute.specifications.text import (
    MAX_MAGNITUDE,
    MAX_QUOTED_LENGTH,
    NUMBER_PATTERN,
    is_number,
    normalize_expressions,
)

# Bounds the memory and the duration of a search.
MAX_FACTOR_COUNT = 100
# Values of factors are rounded to 12 decimals, which would erase a smaller step.
MIN_STEP = 1e-12
FACTOR_EXAMPLES = "'PVA=0.5..3', 'PVA=0.5..3 step 0.25', 'Lipid=DPPC,DSPC' or 'Temp=25'"

_STEP_PATTERN = re.compile(rf"(?i)(?P<assignment>.*?)[ ,;=]*\b(?:step|by|in steps of)[ =]*(?P<step>{NUMBER_PATTERN})")
_RANGE_PATTERN = re.compile(rf"(?i)(?P<lower>{NUMBER_PATTERN}) *(?: to |–|-) *(?P<upper>{NUMBER_PATTERN})")


@dataclass(frozen=True, kw_only=True)
class FactorSpec:
    """The values that the user allows for one factor.

    Attributes
    ----------
    name
        Header of the factor's column.
    entries
        The distinct comma-separated entries after the equals sign. Unless they are a range, one entry fixes the
        factor and several are its levels. Empty if only a step was given.
    bounds
        Lower and upper end of the range, if one was given.
    step
        Spacing of the allowed values, if given.
    """

    name: str
    entries: tuple[str, ...] = ()
    bounds: tuple[float, float] | None = None
    step: float | None = None

    @property
    def numbers(self) -> list[float] | None:
        """`entries` as numbers, or None if any of them is not a number."""
        if not all(is_number(entry.lower()) for entry in self.entries):
            return None
        return [float(entry) for entry in self.entries]


def parse_factors(expressions: str | Sequence[str] | None, columns: Collection[str] | None) -> dict[str, FactorSpec]:
    """Parse the values of the `factor` parameter.

    Parameters
    ----------
    expressions
        One expression for each factor.
    columns
        Headers that a factor may name, or None to accept any name.

    Returns
    -------
    dict
        The specification of each factor, by header.

    Raises
    ------
    EluteError
        If an expression has invalid syntax, names no column or repeats a factor.
    """
    texts = normalize_expressions(expressions, "factor")
    if len(texts) > MAX_FACTOR_COUNT:
        raise EluteError(f"There are {len(texts)} factors; the limit is {MAX_FACTOR_COUNT}.")
    specs: dict[str, FactorSpec] = {}
    for text in texts:
        spec = _parse_factor(text)
        name = spec.name
        if columns is not None:
            name = resolve_setting_name(name, columns, f"The factor '{text[:MAX_QUOTED_LENGTH]}'")
        if name.casefold() in map(str.casefold, specs):
            raise EluteError(f"'{name}' has two `factor` options. Join them, as in 'PVA=0.5..3 step 0.25'.")
        specs[name] = replace(spec, name=name)
    return specs


def resolve_setting_name(name: str, columns: Collection[str], subject: str) -> str:
    """Return the header among `columns` that `name` refers to, or raise an error that starts with `subject`."""
    column = match_column(name, columns)
    if column is None:
        raise EluteError(f"{subject} names '{name}', which is no setting of the model. {suggest_choice(name, columns)}")
    return column


def _parse_factor(text: str) -> FactorSpec:
    """Parse the single factor `text`, without resolving its name."""
    step_match = _STEP_PATTERN.fullmatch(text)
    assignment = step_match["assignment"] if step_match else text
    name, _, values_text = (part.strip() for part in assignment.partition("="))
    spec = FactorSpec(
        name=name,
        entries=_split_entries(values_text),
        bounds=_match_range(values_text),
        step=float(step_match["step"]) if step_match else None,
    )
    quoted_text = text[:MAX_QUOTED_LENGTH]
    if not _is_well_formed(spec):
        raise EluteError(
            f"Could not read the factor '{quoted_text}'. Write it like {FACTOR_EXAMPLES}, with decimal points."
        )
    if spec.bounds and not -MAX_MAGNITUDE < spec.bounds[0] <= spec.bounds[1] < MAX_MAGNITUDE:
        raise EluteError(f"In the factor '{text}', write the lower end of the range first.")
    if any(abs(number) >= MAX_MAGNITUDE for number in spec.numbers or ()):
        raise EluteError(f"The factor '{quoted_text}' has a number that is too large. Use a larger unit.")
    return spec


def _split_entries(values_text: str) -> tuple[str, ...]:
    """Return the distinct entries of `values_text`, separated by vertical bars or, if it has none, by commas."""
    if not values_text:
        return ()
    separator = "|" if "|" in values_text else ","
    return tuple(dict.fromkeys(entry.strip() for entry in values_text.split(separator)))


def _match_range(values_text: str) -> tuple[float, float] | None:
    # The dots are replaced first, so that "1..5" is not read as "1." and ".5".
    match = _RANGE_PATTERN.fullmatch(re.sub(r"\.{2,}", " to ", values_text))
    return (float(match["lower"]), float(match["upper"])) if match else None


def _is_well_formed(spec: FactorSpec) -> bool:
    """Return whether `spec` has a name, and either a range, a step, both, or a list of nonempty entries."""
    if not spec.name:
        return False
    if spec.step is not None:
        return MIN_STEP <= spec.step < MAX_MAGNITUDE and (spec.bounds is not None or not spec.entries)
    if spec.bounds is not None:
        return True
    return bool(spec.entries) and all(entry and ".." not in entry for entry in spec.entries)
