"""Reading of a dilution factor that a title, footnote or header states, or a remark for one sample."""

import re

import numpy as np

from elute.core.exceptions import AmbiguousInputError, DataError, Interpretation
from elute.core.typing import FloatArray, IntArray
from elute.core.units import MG_PER_ML_PER_UNIT, MILLILITERS_PER_UNIT, find_unit
from elute.data.header_patterns import AssayRole, ColumnKind, classify_assay_header, classify_header
from elute.reading.parsing.columns import ColumnParser

# A factor that is calculated from volumes is rounded, so that equal factors compare as equal.
FACTOR_DECIMAL_COUNT = 4

_DILUTION_WORD = r"\b(?:dilut(?:ion|ed)|diln?\b\.?|d\.?f\b\.?|verdünn\w+|dilu(?:[cz]i[oó]ne?|ição|é\w*))"
_NUMBER = r"\d{1,9}(?:[.,]\d{1,2})?"
# "1:10", "1 in 10", "x10", "10x", "10-fold", "10 times".
_MARKED_FACTOR = rf"(?:1 ?(?::|/|in) ?{_NUMBER}|[x×] ?{_NUMBER}|{_NUMBER}[ -]?(?:[x×]|fold|times))"
_FACTOR_PATTERNS = (
    # "Dilution factor: 10", "diluted 1:10", but not "diluted 1 mL to 10 mL".
    re.compile(
        rf"(?i){_DILUTION_WORD}(?: factor| ratio)?(?: \(\w+\))?(?: of| by| was| is)?[ :=]*"
        rf"(?P<factor>{_MARKED_FACTOR}|{_NUMBER})(?![\w:/+]|[.,]\d| ?(?:[mµu]l\b|to\b|in \d|[+%]|-\d))"
    ),
    # "10-fold dilution".
    re.compile(rf"(?i)(?<![\w.])(?P<factor>{_MARKED_FACTOR}) {_DILUTION_WORD}"),
)
_VOLUME = r"(?<![\d.,])(\d+(?:[.,]\d+)?) ?([mµμu])l\b"
# "1 mL made up to 10 mL", "100 µL sample + 900 µL buffer", "1 mL diluted with 9 mL". Such text may also describe the
# medium or its replacement, so its factor is only offered.
_VOLUME_PAIR_PATTERN = re.compile(
    rf"(?i){_VOLUME}[^\d;]*?(?:(\b(?:up|diluted) to\b)|\+|\b(?:diluted|mixed) with\b)[^\d;]*?{_VOLUME}"
)
_NO_DILUTION_PATTERN = re.compile(rf"(?i)\b(?:no|not|without)(?: further| any)? {_DILUTION_WORD}")
# "1:1" means equal volumes to some analysts, and no dilution to others.
_EQUAL_VOLUMES_PATTERN = re.compile(r"(?<![\d.])1 ?: ?1(?![\d]|[.,]\d)")
_BRACKETED_MULTIPLIER_PATTERN = re.compile(rf"(?i)[(\[]{_MARKED_FACTOR}[)\]]")
_QUANTITY_PATTERN = re.compile(r"(?i)\d|fold\b|\btimes\b|\btwice\b")
_MENTION_PATTERN = re.compile(rf"(?i){_DILUTION_WORD}")
# The factor may apply to only some samples, or to the standards, or be included in the values.
_QUALIFIER_PATTERN = re.compile(
    r"(?i)\b(?:after|from|only|except|last|later|onwards?|above|over|if|when|where|corrected|includ\w+|applied"
    r"|standards?|stock)\b|[*†]|\d ?(?:h|hours?|min|days?)\b"
)
# What may precede "diluted" or "dilution" in a sentence about the samples. Any other word may name the medium or the
# formulation, whose dilution does not apply to the readings.
_SAMPLE_SUBJECT_PATTERN = re.compile(
    r"(?i)(?:\W|\b(?:notes?|nb|all|each|every|the|an?|samples?|aliquots?|supernatants?|filtrates?|withdrawn|collected"
    r"|filtered|and|then|were|was|are|is|at|with|abs|absorbances?|readings?|read|measured|proben|échantillons|muestras"
    r"|amostras)\b)*"
)
# "Dilution factor" is also certain as one of several settings in a line, where a separator or a value precedes it.
_FACTOR_LABEL_PATTERN = re.compile(r"(?i)dilution factor|d\.?f\b")
_PREVIOUS_SETTING_PATTERN = re.compile(r"(?:[,|]|\d ?[^\W\d]{0,3})\s*$")
_OTHER_OBJECT_PATTERN = re.compile(
    r"(?i)^\W*of (?!(?:the |each |all )?(?:sample|aliquot))|\bas (?:\w+ ){0,2}medi|before (?:dialysis|loading|the test)"
)
_SENTENCE_SEPARATOR_PATTERN = re.compile(r";|(?<=\w\w)\. ")
_NUMBER_BY_WORD = {
    **dict(zip(("two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"), range(2, 11), strict=True)),
    "twenty": 20,
    "fifty": 50,
    "hundred": 100,
}
_SPELLED_FACTOR_PATTERN = re.compile(rf"\b(?<!-)((?ai:{'|'.join(_NUMBER_BY_WORD)}))(?=[ -]?(?i:fold|times)\b)")


def read_stated_dilutions(
    columns: ColumnParser, header: str, row_indices: IntArray, curve_indices: IntArray
) -> FloatArray | None:
    """Return the dilution factor that the text in and around the table states for each of `row_indices`, or None.

    `header` is the column of readings, whose headers in the source override the text around the table.
    `curve_indices` has the curve of each row, in order of time.

    Raises
    ------
    DataError
        If a dilution is mentioned, but its factor or the samples to which it applies are uncertain.
    """
    table = columns.table
    location = table.source_sheets[0].label
    factors = [_find_factor(list(sheet.annotations), sheet.label) for sheet in table.source_sheets]
    column_indices, source_headers = table.factorize_source_headers(header)
    column_factors = [_find_header_factor(source_header, location) for source_header in source_headers]
    stated_factors = sorted(set(filter(None, [*factors, *column_factors])))
    is_remark_sufficient = not stated_factors and len(source_headers) == 1 and not find_unit(header, MG_PER_ML_PER_UNIT)
    remark_factors = _read_remark_factors(columns, row_indices, curve_indices, is_sufficient=is_remark_sufficient)
    if not stated_factors:
        return remark_factors
    if find_unit(header, MG_PER_ML_PER_UNIT) and stated_factors[-1] > 1:
        # Whoever calculated the concentrations may have applied the factor.
        cause = f"{location} states a dilution, which '{header}' may or may not include."
        raise _build_question(cause, location, stated_factors)
    labels_with_factor = {sheet.label for sheet, factor in zip(table.source_sheets, factors, strict=True) if factor}
    for sheet, factor in zip(table.source_sheets, factors, strict=True):
        if factor is None and sheet.label in labels_with_factor:
            raise DataError(
                f"{sheet.label} states a dilution for only some of its tables. State one above each table, or give "
                "`dilution` for all.",
                location=sheet.label,
            )
    factor_text = " and ".join(f"{factor:g}" for factor in stated_factors)
    columns.add_note(f"Took the dilution factor {factor_text} from the table's text. `dilution` gives another.")
    row_sheet_factors = np.array([factor or 1.0 for factor in factors])[table.get_sheet_indices(header)]
    row_column_factors = np.array([factor or 0.0 for factor in column_factors])[column_indices]
    return np.where(row_column_factors > 0, row_column_factors, row_sheet_factors)[row_indices]


def _read_remark_factors(
    columns: ColumnParser, row_indices: IntArray, curve_indices: IntArray, *, is_sufficient: bool
) -> FloatArray | None:
    """Return the dilution factor in the remark on each of `row_indices`; None if no remark mentions a dilution.

    Raises `DataError` if a remark is uncertain, if it may also apply to the next sample of its curve in
    `curve_indices`, or unless a remark `is_sufficient` to say which readings lack its factor.
    """
    factors = np.full(len(row_indices), np.nan)
    for header in columns.table.headers:
        if classify_header(header) is not ColumnKind.REMARK:
            continue
        remarks = columns.parse_categories(header).iloc[row_indices].fillna("")
        factor_by_remark = {
            remark: _find_certain_factor([remark]) or 0.0 for remark in remarks.unique() if _is_mention(remark)
        }
        if not factor_by_remark:
            continue
        column_factors = remarks.map(factor_by_remark).to_numpy(float)
        is_stated = ~np.isnan(column_factors)
        may_continue = np.r_[~is_stated[1:] & (np.diff(curve_indices) == 0), False]
        is_uncertain = is_stated & ((column_factors == 0) | may_continue | ~np.isnan(factors) | (not is_sufficient))
        if is_uncertain.any():
            index = int(is_uncertain.argmax())
            location = columns.table.format_cell_address(int(row_indices[index]), header)
            raise DataError(
                f"{location} says '{remarks.iloc[index]}', which leaves the dilution of some readings uncertain. "
                "Add a column 'Dilution', or give `dilution=1` if the values need no correction.",
                location=location,
            )
        factors[is_stated] = column_factors[is_stated]
        columns.add_note(f"Took the dilution of {is_stated.sum()} of {len(is_stated)} samples from '{header}'.")
    return None if np.isnan(factors).all() else np.nan_to_num(factors, nan=1.0)


def _find_header_factor(header: str, location: str) -> float | None:
    """Return the dilution factor that `header` states, or None. `location` names its sheet in an error message."""
    match = _BRACKETED_MULTIPLIER_PATTERN.search(header)
    if match is not None and classify_assay_header(header) is AssayRole.READING:
        factor = float(re.findall(_NUMBER, match[0])[-1].replace(",", "."))
        raise _build_question(f"In {location}, '{header}' may state a dilution.", location, [factor])
    # The text before a bracket names the curve.
    name, *bracketed_texts = re.split(r"[(\[]", header)
    return _find_factor([header] if _is_mention(name) else [text.rstrip(")] ") for text in bracketed_texts], location)


def _find_factor(lines: list[str], location: str) -> float | None:
    """Return the one dilution factor in `lines`, or None. `location` names their sheet in an error message."""
    mentions = list(filter(_is_mention, lines))
    factor = _find_certain_factor(lines)
    if not mentions or factor is not None:
        return factor
    factors = sorted(set().union(*map(_parse_factors, mentions), *map(_parse_volume_factors, mentions)))
    if any(map(_EQUAL_VOLUMES_PATTERN.search, mentions)) and 2 not in factors:
        factors.append(2.0)
    cause = f"{location} says '{mentions[0]}', which may not be the dilution factor of all samples."
    if not factors:
        raise DataError(f"{cause} Give the factor, or a column of them, with `dilution`.", location=location)
    raise _build_question(f"{cause} If it differs between samples, add a column 'Dilution'.", location, factors)


def _is_mention(line: str) -> bool:
    """Return whether `line` mentions a dilution with a quantity."""
    has_word = _MENTION_PATTERN.search(_NO_DILUTION_PATTERN.sub("", line)) is not None
    return (has_word and _QUANTITY_PATTERN.search(line) is not None) or bool(_parse_volume_factors(line))


def _find_certain_factor(lines: list[str]) -> float | None:
    """Return the dilution factor of the samples if `lines` state exactly one, without qualification; else None."""
    mentions = list(filter(_is_mention, lines))
    if any(map(_NO_DILUTION_PATTERN.search, lines)):
        return None
    for line in mentions:
        matches = [match for sentence in _SENTENCE_SEPARATOR_PATTERN.split(line) for match in _match_factors(sentence)]
        is_qualified = _QUALIFIER_PATTERN.search(line) or _EQUAL_VOLUMES_PATTERN.search(line)
        if is_qualified or not matches or not all(map(_is_about_samples, matches)):
            return None
    factors = set().union(*map(_parse_factors, mentions))
    return factors.pop() if len(factors) == 1 else None


def _is_about_samples(match: re.Match[str]) -> bool:
    """Return whether the samples are the subject of the dilution that `match` found in a sentence."""
    text_before, text_after = match.string[: match.start()], match.string[match.end() :]
    is_setting = _FACTOR_LABEL_PATTERN.match(match[0]) and _PREVIOUS_SETTING_PATTERN.search(text_before)
    has_subject = is_setting or _SAMPLE_SUBJECT_PATTERN.fullmatch(text_before)
    return bool(has_subject) and _OTHER_OBJECT_PATTERN.search(text_after) is None


def _match_factors(text: str) -> list[re.Match[str]]:
    """Return the match of each dilution factor in `text`, in which "two-fold" is replaced by "2-fold"."""
    text = _SPELLED_FACTOR_PATTERN.sub(lambda match: str(_NUMBER_BY_WORD[match[1].lower()]), text)
    return [match for pattern in _FACTOR_PATTERNS for match in pattern.finditer(text)]


def _build_question(cause: str, location: str, factors: list[float]) -> AmbiguousInputError:
    """Return the error with `cause` and `location` that offers each of `factors`, and no correction."""
    interpretations = [
        Interpretation(description=f"a {factor:g}-fold dilution of every sample", options={"dilution": f"{factor:g}"})
        for factor in factors
        if factor != 1
    ]
    interpretations.append(Interpretation(description="values that need no correction", options={"dilution": "1"}))
    return AmbiguousInputError(cause, location=location, interpretations=interpretations)


def _parse_factors(line: str) -> set[float]:
    """Return every dilution factor that `line` states."""
    factor_texts = [match["factor"] for match in _match_factors(line)]
    return {float(re.findall(_NUMBER, text)[-1].replace(",", ".")) for text in factor_texts}


def _parse_volume_factors(line: str) -> set[float]:
    """Return the dilution factors that follow from each volume in `line` that is added to, or made up to, a larger."""
    factors = set()
    for first_number, first_prefix, is_final_volume, second_number, second_prefix in _VOLUME_PAIR_PATTERN.findall(line):
        sample_volume, other_volume = (
            float(number.replace(",", ".")) * MILLILITERS_PER_UNIT["mL" if prefix.lower() == "m" else "µL"]
            for number, prefix in ((first_number, first_prefix), (second_number, second_prefix))
        )
        if 0 < sample_volume <= other_volume:
            factors.add(round(other_volume / sample_volume + (not is_final_volume), FACTOR_DECIMAL_COUNT))
    return factors
