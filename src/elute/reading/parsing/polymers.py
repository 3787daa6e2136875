"""Numeric descriptors of a carrier, from the names of its polymers and surface modifications."""

import re

# Lower-case text that states an absence: "none", "without PEG", "uncoated", "non-targeted" or "0".
_ABSENCE_PATTERN = re.compile(
    r"none|no|nil|without.*|absent|bare|plain|naked|un(?:modified|coated)|no(?:t|n)?[ -].*|false|0"
)
_POLYMER_SEPARATOR_PATTERN = re.compile(
    r"[+;&@]"
    r"|/(?!\d)"  # A slash, except in a ratio such as 50/50.
    r"|,(?![dl]\b|\d)"  # A comma, except in "D,L-lactide" or a number.
    r"|\band\b"
    r"|-(?:b|g|block|graft)-",  # The link of a block or graft copolymer.
    re.IGNORECASE,
)
# The start of a polymer's name, or an abbreviation such as PLGA, PCL, CS or HA.
_POLYMER_NAME = r"poly\b|poly[a-z(]|m?peg|p[a-z]{2,3}\d*\b|cs\b|ha\b|chitosan|alginate|dextran|gelatin|albumin|hyaluron"
# Hyphens also occur within names, so one separates polymers only if a known name follows it.
_POLYMER_HYPHEN_PATTERN = re.compile(rf"(?<!poly)-(?={_POLYMER_NAME})", re.IGNORECASE)


def count_polymers(text: str) -> float:
    """Count the distinct polymers that `text` names, such as 2 for "PLGA-PEG" and 0 for "none"."""
    text = text.casefold()
    if _ABSENCE_PATTERN.fullmatch(text):
        return 0.0
    parts = _POLYMER_SEPARATOR_PATTERN.split(text)
    names = {name.strip() for part in parts for name in _POLYMER_HYPHEN_PATTERN.split(part)}
    return float(len(names - {""}))


def encode_functionalization(text: str) -> float:
    """Return 1 if `text` names a surface modification or ligand, and 0 if it states that there is none."""
    return float(not _ABSENCE_PATTERN.fullmatch(text.casefold()))
