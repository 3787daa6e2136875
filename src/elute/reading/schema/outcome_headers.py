"""Recognition, by header, of the columns that are derived from a target or from which a target is calculated."""

import re
from collections.abc import Collection

from elute.data.header_patterns import AssayRole, ColumnKind, classify_assay_header, classify_header, normalize_header

# The patterns match the whole result of `normalize_header`.
_LAW = (
    r"(?:higuchi|korsmeyer|peppas|weibull|hixs?on|crowell|hopfenberg|gompertz|makoid|lonsdale|sahlin"
    r"|(?:zero|first|second|1st) order)"
)
_PARAMETER = r"(?:k ?(?:\d|h|hc|kp|p|m|d|r|rel|obs)?|n|m|a|b|alpha|beta|α|β|tau|τ|td|t lag|tlag|slope|intercept)"
_FIT_STATISTIC = r"(?:(?:adj(?:usted)? )?r ?(?:2|²|sq\w*)(?: adj\w*)?|rmse|sse|aicc?|bic|msc)"
# "Higuchi k", "KP_n", "k first", "R2 zero", "Diffusion exponent", "Best fit model".
_FITTED_CONSTANT_PATTERN = re.compile(
    rf"(?:.* )?{_LAW}(?: .*)?"
    rf"|(?:zero|first|kp|hc) (?:{_PARAMETER}|{_FIT_STATISTIC})|(?:{_PARAMETER}|{_FIT_STATISTIC}) (?:zero|first|kp|hc)"
    r"|(?:release |dissolution )?rate constant(?: k)?|(?:release|diffusion(?:al)?) exponent(?: n)?"
    r"|(?:best fit(?:ting)?|kinetic|release) (?:model|mechanism)|best fit"
    r"|mean dissolution time|dissolution efficiency|similarity factor(?: f2)?"
)
_PARAMETER_SYMBOL_PATTERN = re.compile(rf"{_PARAMETER}(?: value)?|{_FIT_STATISTIC}")
# "Polymer (%)", "HPMC K4M", "Stirring speed". A setting may equal a curve statistic by coincidence.
_SETTING_PATTERN = re.compile(
    r"\b(?:polymers?|lipids?|carrier|excipient|surfactant|binder|coating|hpmc|plga|pva|peg|chitosan|eudragit"
    r"|dose|ph|temperature|speed|force)\b"
)
_RATE_UNIT_PATTERN = re.compile(r"[(\[](?:[1%]? ?/ ?√?(?:min|hr?|d|day)|(?:min|hr?|d|day) ?(?:\^?-1|⁻¹))[)\]]")
# "Area" and "Intensity" are absent, since they may be settings, as of a patch or of ultrasound.
_INSTRUMENT_READING_PATTERN = re.compile(
    r"(?:(?:mean|average|avg|sample|supernatant|filtrate|uv|hplc|raw|corrected) )*"
    r"(?:abs|absorbance|optical density|peak area|rfu)(?: (?:at|of|the|supernatant|filtrate|sample|au|nm|\d+(?:nm)?))*"
    r"|(?:a|od|abs) ?\d{3}(?: ?nm)?|concentration in medium"
)
# "Free drug conc.", "Amount entrapped", "Drug in supernatant", "Assay".
_ASSAYED_DRUG_PATTERN = re.compile(
    r"(?:(?:amount|mass|conc\w*|of|drug) )*(?:free|(?:un|non ?)?(?:entrapped|encapsulated)|unbound|(?:in )?supernatant)"
    r"(?: (?:drug|api|amount|mass|conc\w*))*|(?:drug |api )?(?:assay|potency)"
)

# The row above the headers in an export of Design-Expert.
_DESIGN_ROLES_PATTERN = re.compile(r"(?:(?:Factor|Component) \d+ )+(?P<responses>(?:Response \d+ ?)+)")

# The columns that identify the table of `elute.fit`, and its other columns apart from the parameters.
_FIT_SIGNATURE_HEADERS = frozenset({"law", "aicc"})
_FIT_HEADERS = frozenset(
    {"law", "status", "rank", "weight", "n_points", "sse", "rmse", "r2", "adjusted_r2", "aicc", "bic", "msc"}
    | {"aic_ddsolver", "t25", "t50", "t75", "t80", "t90", "extrapolated", "mdt", "dissolution_efficiency", "time_unit"}
)
# The suffix that identifies the table of `elute.explain`, and its other columns.
_SHAPLEY_SUFFIX = "_shapley"
_EXPLANATION_HEADERS = frozenset({"target", "at_time", "base", "prediction"})


def is_fitted_constant_header(header: str) -> bool:
    """Return whether `header` names a result of fitting a release model, such as "Higuchi k"."""
    return _FITTED_CONSTANT_PATTERN.fullmatch(normalize_header(header)) is not None


def is_parameter_symbol(header: str) -> bool:
    """Return whether `header` is a symbol such as "k" or "n", which may denote a fitted constant or a setting."""
    return _PARAMETER_SYMBOL_PATTERN.fullmatch(normalize_header(header)) is not None


def has_rate_unit(header: str) -> bool:
    """Return whether `header` states the unit of a rate constant of release, such as "(1/h)" or "(min⁻¹)"."""
    return _RATE_UNIT_PATTERN.search(header) is not None


def is_setting_header(header: str) -> bool:
    """Return whether `header` names a common ingredient or process setting."""
    return _SETTING_PATTERN.search(normalize_header(header)) is not None


def is_release_outcome_header(header: str) -> bool:
    """Return whether `header` names release, or a number that is calculated from a release curve."""
    is_release = classify_header(header) in (ColumnKind.RELEASE, ColumnKind.CURVE_SUMMARY)
    return is_release or is_fitted_constant_header(header)


def is_assay_input_header(header: str, target_header: str) -> bool:
    """Return whether `header` names a measurement from which the target `target_header` is normally calculated."""
    words = normalize_header(header)
    is_reading = _INSTRUMENT_READING_PATTERN.fullmatch(words) is not None
    target_kind = classify_header(target_header)
    if target_kind not in (ColumnKind.ENCAPSULATION, ColumnKind.LOADING):
        return is_reading and target_kind is ColumnKind.RELEASE
    is_assayed_drug = classify_assay_header(header) in (AssayRole.FREE, AssayRole.ENTRAPPED)
    return is_reading or is_assayed_drug or _ASSAYED_DRUG_PATTERN.fullmatch(words) is not None


def count_labeled_responses(line: str) -> int:
    """Return the number of responses in a `line` such as "Factor 1 Factor 2 Response 1"; 0 for any other text."""
    match = _DESIGN_ROLES_PATTERN.fullmatch(line)
    return match["responses"].count("Response") if match else 0


def find_result_headers(headers: Collection[str]) -> list[str]:
    """Return those of `headers` that hold results of `elute.fit` or `elute.explain`.

    Headers such as "weight" and "base" are ordinary descriptors elsewhere, so they count only beside the columns that
    identify such a table.
    """
    header_set = set(headers)
    result_headers = {header for header in headers if header.endswith(_SHAPLEY_SUFFIX)}
    if result_headers:
        result_headers |= _EXPLANATION_HEADERS
    if header_set >= _FIT_SIGNATURE_HEADERS:
        result_headers |= _FIT_HEADERS
        result_headers |= {header for header in headers if f"{header}_lower" in header_set}
    return [header for header in headers if header in result_headers]
