"""Matching of a column name in an option to the headers of a table or model. Every command uses these rules."""

import re
from collections.abc import Callable, Collection
from typing import NamedTuple

from elute.core.exceptions import EluteError
from elute.core.messages import format_names
from elute.core.units import TIME_UNIT_PATTERN
from elute.data.header_patterns import ColumnKind, classify_header, normalize_header


class _StandardName(NamedTuple):
    """The standard names of a response. Both patterns apply to the result of `normalize_header`.

    Attributes
    ----------
    kind
        The kind of the headers that the names denote.
    name_pattern
        The names. They have no qualifier, since "Burst release" or "Drug B EE" denotes one particular column.
    excluded_pattern
        Words in a header of that kind that make it a different quantity.
    """

    kind: ColumnKind
    name_pattern: str
    excluded_pattern: str | None = None


_STANDARD_NAMES = (
    _StandardName(
        kind=ColumnKind.RELEASE,
        name_pattern=r"(?:cumulative )?(?:drug )?(?:released?|dissolved)|dissolution|cdr|cpr|q",
        excluded_pattern=r"remaining|burst",
    ),
    _StandardName(
        kind=ColumnKind.ENCAPSULATION, name_pattern=r"d?ee|(?:drug )?(?:entrapment|encapsulation)(?: eff\w*)?"
    ),
    _StandardName(kind=ColumnKind.LOADING, name_pattern=r"dl|(?:drug )?loading", excluded_pattern=r"drug content"),
    _StandardName(
        kind=ColumnKind.LOADING,
        name_pattern=r"d?lc|(?:drug )?loading (?:capacity|content)",
        excluded_pattern=r"drug content|le|eff\w*",
    ),
    _StandardName(
        kind=ColumnKind.LOADING,
        name_pattern=r"le|(?:drug )?loading eff\w*",
        excluded_pattern=r"d?lc|capacity|content",
    ),
    _StandardName(kind=ColumnKind.SIZE, name_pattern=r"(?:mean )?(?:particle )?(?:size|diameter)|z ?average|ps"),
    _StandardName(
        kind=ColumnKind.DISPERSITY,
        name_pattern=r"pdi|polydispersity(?: index)?",
        excluded_pattern=r"populations?|d10|d90",
    ),
    _StandardName(kind=ColumnKind.CHARGE, name_pattern=r"(?:zeta|ζ)(?: potential)?|zp"),
)

_BRACKETED_PATTERN = re.compile(r"\(([^)]*)\)|\[([^\]]*)\]")
# A unit without brackets, in lowercase text: "ee %", "size_nm".
_UNBRACKETED_UNIT_PATTERN = re.compile(r"%|(?<=[ _/])(?:[nuμ]m|[mnuμ]g|mv)$")
# The units that a name may state although the header has none.
_UNIT_PATTERN = re.compile(rf"%|[nμmc]m|[mnμk]?[gl](?:/[mμ]?l)?|mv|rpm|k?da|k?n|°c|{TIME_UNIT_PATTERN}")
# The suffix that makes a repeated header unique: "Qty #2".
_DUPLICATE_SUFFIX_PATTERN = re.compile(r"#(\d+)$")
# Signs that distinguish columns, as in "Level +1" and "Level -1", or "Fines <10" and "Fines >10".
_SIGN_PATTERN = re.compile(r"[+<>≤≥]|(?<!\w)[-−](?=\d)|[-−]$")


def match_column(name: str, headers: Collection[str]) -> str | None:
    """Return the one of `headers` that `name` denotes, or None.

    The first rule that matches decides: the exact header; the header in any letter case and spacing; the header
    without its unit; its words without punctuation; and, for a response, a standard name of that response, such as EE
    for "Encapsulation efficiency (%)". A name that states a unit never matches a header that states another.

    Raises
    ------
    EluteError
        If the deciding rule matches several headers.
    """
    if name in headers:
        return name
    name = name.strip(" '\"")
    candidates = [header for header in dict.fromkeys(headers) if _has_compatible_qualifiers(name, header)]
    rules: list[Callable[[str], bool]] = [
        lambda header: header == name,
        lambda header: _fold_text(header) == _fold_text(name),
        lambda header: _fold_text(_BRACKETED_PATTERN.sub("", header)) == _fold_text(name) != "",
        lambda header: normalize_header(header) == normalize_header(name) != "",
        lambda header: _is_standard_name(name, header),
    ]
    for rule in rules:
        matches = list(filter(rule, candidates))
        if len(matches) > 1:
            raise EluteError(f"'{name}' could be any of {format_names(matches)}. Write the whole header.")
        if matches:
            return matches[0]
    return None


def _has_compatible_qualifiers(name: str, header: str) -> bool:
    """Return whether `name` and `header` agree in what `normalize_header` discards: number, signs and unit."""
    if _fold_text(name) == _fold_text(header):
        return True
    name_suffix = _DUPLICATE_SUFFIX_PATTERN.search(name)
    if name_suffix and not header.endswith(name_suffix[0]):
        return False
    if _find_signs(name) != _find_signs(header):
        return False
    name_annotation = _extract_annotation(name)
    header_annotation = _extract_annotation(header)
    if name_annotation in ("", header_annotation):
        return True
    # "Size (nm)" may denote the header "Size", but "Size (SD)" may not.
    return not header_annotation and _UNIT_PATTERN.fullmatch(name_annotation) is not None


def _is_standard_name(name: str, header: str) -> bool:
    """Return whether `name` is a standard name of the response that `header` denotes."""
    name_words = normalize_header(_UNBRACKETED_UNIT_PATTERN.sub("", name))
    for kind, name_pattern, excluded_pattern in _STANDARD_NAMES:
        if re.fullmatch(name_pattern, name_words):
            is_excluded = excluded_pattern and re.search(rf"\b(?:{excluded_pattern})\b", normalize_header(header))
            return classify_header(header) is kind and not is_excluded
    return False


def _extract_annotation(text: str) -> str:
    """Return the bracketed parts of `text`, or else its unit without brackets, in a canonical spelling."""
    parts = [match[1] or match[2] or "" for match in _BRACKETED_PATTERN.finditer(text)]
    annotation = _fold_text("".join(parts or _UNBRACKETED_UNIT_PATTERN.findall(text.casefold())))
    return re.sub(r"^u(?=[mgl])", "μ", annotation)


def _find_signs(text: str) -> list[str]:
    return _SIGN_PATTERN.findall(_BRACKETED_PATTERN.sub("", text).replace("−", "-").strip())


def _fold_text(text: str) -> str:
    """Return `text` in lower case, without whitespace and underscores."""
    return "".join(text.casefold().replace("_", " ").split())
