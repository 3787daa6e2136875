"""The quantities and units that the headers in a model of format 1 denote.

Format 1 did not store them. These patterns are a copy of those of Elute 0.1.0. They describe files that exist, and must
not follow changes to `elute.data.header_patterns` or `elute.core.units`.
"""

import re

_PATTERN_BY_TIME_UNIT = {
    "s": "s|secs?|seconds?",
    "min": "mins?|minutes?|minuten",
    "h": "h|hrs?|hours?",
    "days": "d|days?",
    "weeks": "w|wks?|weeks?",
    "months": "mo|months?",
}
_SPREAD_WORD = r"(?:sd|std|stdev|std dev|standard (?:deviation|error)|sem|rsd|cv|error)"
# Spreads, times, test conditions and curve summaries, which took precedence over the quantities.
_EXCLUDED_PATTERNS = (
    rf"(?!std$)(?:.* )?{_SPREAD_WORD}|{_SPREAD_WORD} (?:of .*|release.*|ee|lc|size)",
    r"(?:(?:release|sampling|sample|elapsed|dissolution) )?(?:time ?(?:points?)?|t|days?|hours?|hrs?|minutes?|weeks?)"
    rf"(?: (?:in )?(?:{'|'.join(_PATTERN_BY_TIME_UNIT.values())}))?",
    r"(?:(?:release|dissolution|test|media|medium|buffer|bath|ivr|of|the) )*"
    r"(?:ph|temp|temperature|medium|media|buffer|apparatus|rpm|paddle speed)"
    r"(?: (?:o?c|deg c|rpm|type|name|of (?:the )?(?:release )?medium))?"
    r"|(?:release|dissolution|test) (?:method|conditions?)",
    r"release (?:rate|constant|exponent)",
)
# The first match wins.
_PATTERN_BY_QUANTITY = {
    "release": (
        r"(?!.*\b(?:rate|time|method|modifier|agent|retardant|type|mechanism|constant|volume)\b)"
        r"(?:(?:.* )?(?:released?|dissolved|dissolution|cdr|cpr|cfr)(?: .*)?|q|cum(?:ulative)?|(?:drug )?remaining"
        r"|mt m(?: ?inf\w*)?)"
    ),
    "encapsulation_efficiency": r"(?:.* )?(?:ee|dee|entrapment|encapsulation)(?: (?:eff\w*|percent|pct|mean|\d))*",
    "loading": (
        r"(?!.*\b(?:theoretical|initial|nominal|target)\b)(?:.* )?"
        r"(?:lc|le|dl|dlc|loading|drug content)(?: (?:capacity|content|eff\w*|percent|pct|mean))*"
    ),
    "dispersity": r"(?:.* )?(?:pdi|polydispersity(?: index)?|populations?|d10|d90)",
    "size": (
        r"(?:(?:mean|average|particle|vesicle|droplet|globule|hydrodynamic|np) )*"
        r"(?:size|diameter|z ?av(?:erage|e|g)?|d50|ps)(?: (?:d )?(?:nm|[uµμ]m))?"
    ),
    "zeta_potential": r"(?:zeta|ζ|zp|z potential)(?: potential)?(?: mv)?",
}
_BRACKETED_PATTERN = r"\(([^)]*)\)|\[([^\]]*)\]"
_CAMEL_CASE_BOUNDARY_PATTERN = r"(?<=[a-z]{2})(?=[A-Z])"


def classify_target_header(header: str) -> str:
    """Return the quantity of the target `header`, as format 2 stores it."""
    words = _normalize_header(header)
    if re.search(r"±|\+/-", re.sub(_BRACKETED_PATTERN, " ", header)):
        words = words.removesuffix(" sd")
    is_prediction = header.endswith(("_pred", "_lower", "_upper"))
    if is_prediction or any(re.fullmatch(pattern, words) for pattern in _EXCLUDED_PATTERNS):
        return "other"
    return next(
        (quantity for quantity, pattern in _PATTERN_BY_QUANTITY.items() if re.fullmatch(pattern, words)), "other"
    )


def find_target_unit(header: str, upper_bound: float | None) -> str | None:
    """Return the unit of the target with the given `header` and `upper_bound`, or None if it is unknown."""
    if upper_bound is not None:
        return "%" if upper_bound == 100 else "fraction"
    annotations = [(match[1] or match[2] or "").strip() for match in re.finditer(_BRACKETED_PATTERN, header)]
    return next((text for text in reversed(annotations) if text and not re.search("[=±]", text)), None)


def find_time_unit(header: str) -> str | None:
    """Return the last time unit that `header` names, or None."""
    text = re.sub(r"(?i)\b(h|min):(?:min|s)\b", r"\1", header)
    words = re.findall(r"[^\W\d_]+", re.sub(_CAMEL_CASE_BOUNDARY_PATTERN, " ", text).casefold())
    for word in reversed(words):
        for unit, pattern in _PATTERN_BY_TIME_UNIT.items():
            if re.fullmatch(pattern, word):
                return unit
    return None


def _normalize_header(header: str) -> str:
    text = re.sub(r" #\d+$", "", header)
    text = re.sub(_BRACKETED_PATTERN, " ", text)
    text = re.sub(r"(?<=\b[A-Za-z])\.(?=[A-Za-z]\b)", "", text)
    text = re.sub(_CAMEL_CASE_BOUNDARY_PATTERN, " ", text)
    return " ".join(re.findall(r"[^\W_]+", text.casefold()))
