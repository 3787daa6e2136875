"""Parsing of the label of a column, row or sheet into product, replicate, medium, time, quantity and statistic."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from elute.core.durations import split_duration
from elute.core.units import MG_PER_ML_PER_UNIT, MILLIGRAMS_PER_UNIT, TIME_UNIT_PATTERN, find_time_unit, find_unit
from elute.data.header_patterns import has_percent_unit, is_remaining_header
from elute.reading.parsing.cells import ANNOTATED_VALUE_PATTERN

# Heuristic: text of this length or more is a sentence, not the name of a statistic.
STATISTIC_LENGTH_LIMIT = 40
# Heuristic: text of this length or more that mentions a dilution is a title, not the header of dilution factors.
DILUTION_LENGTH_LIMIT = 30
# A pharmacopoeial dissolution test has at least six units, so "Ref 1" to "Ref 6" are replicates.
MIN_PHARMACOPOEIAL_UNIT_COUNT = 6
# Heuristic: the first factor in a label such as "Test lot A 10 mg" has at most this many words.
MAX_FIRST_FACTOR_WORDS = 3

ROMAN_NUMERALS = ["I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX", "X", "XI", "XII"]

# The empty string marks individual readings.
Statistic = Literal["", "mean", "sd", "other"]

# Names of statistics, with their usual German, French and Spanish equivalents.
_MEAN = r"(?:(?:arithmetic|overall|grand) )?(?:mean|average|avg|ave|mittelwert|moyenne|promedio)\.?"
_SPREAD = (
    r"s\.?d\.?|st(?:(?:an)?d(?:ard)?)?[._]? ?(?:dev\w*|err(?:or)?)(?:\.[sp]|\.)?|stde?v\w*|std|s\.?e\.?m?\.?|σ"
    r"|stabw(?:\.[sn])?|standardabweichung|[ée]cart[ -]type|desviaci[óo]n est[áa]ndar"
)
# An uncertainty that is not a standard deviation, or is of an unstated kind: "95% CI", "err".
_UNCERTAINTY = (
    r"(?:± ?)?(?:(?:(?:lower|upper) )?(?:9\d ?% ?)?(?:c\.?i\.?|conf(?:idence|\.)? int(?:erval|\.)?)"
    r"(?: ?9\d ?%?)?(?: (?:lower|upper|low|high))?(?![ -]?\d)|err(?:ors?)?(?: bars?)?|uncertainty|variance|iqr)"
)
_RELATIVE_SPREAD = r"r\.?s\.?d\.?|c\.?v\.?|rel(?:ative)?\.? st\w+\.? dev\w*\.?|coef\w*\.? (?:of )?var\w*\.?|vk"
_OTHER_STATISTIC = r"median|min|minimum|max|maximum|range|variance|(?:grand )?totals?|sum|count|n"
# A whole cell: "Mean ± SD", "Average % dissolved", "%RSD", "SD (n = 6):".
_STATISTIC_PATTERN = re.compile(
    rf"\s*[%±]? ?(?:{_MEAN}(?: ?± ?\w+| ?%? ?(?:dissolved|released?))?"
    rf"|{_SPREAD}|{_RELATIVE_SPREAD}|{_OTHER_STATISTIC})"
    r" ?(?:%|\(.*\))?:?\s*",
    re.IGNORECASE,
)
# Words within a header. All are removed from the name, in this order; the first non-empty statistic applies.
_STATISTIC_WORDS: tuple[tuple[Statistic, str], ...] = (
    ("mean", rf"(?:{_MEAN})(?: ?(?:±|\+/-) ?\w+)?"),
    # "F1 ± SD": the cells contain the readings, each with its spread.
    ("", r"(?<=\w )(?:±|\+/-) ?s[de]m?"),
    ("other", rf"{_RELATIVE_SPREAD}|median|minimum|maximum"),
    # "min" after a number is minutes.
    ("other", r"(?:(?:^|(?<=\D )|(?<=\D_))min|max)(?=(?: \([^\d)]*\))?$)"),
    # "SD1" and "SD-2" are solid dispersions.
    ("sd", rf"(?:(?:±|\+/-) ?)?(?:{_SPREAD})(?![ -]?\d)|(?:±|\+/?-)(?=\)?$)"),
    ("other", _UNCERTAINTY),
)

# Names of quantities.
_DILUTION = r"(?<![a-z])(?:df|diln?|dilution)(?![a-z])\.?(?: factor)?"
# "Cum. % drug released from", but not a dosage form such as "Sustained release".
_RELEASE = (
    r"(?<!sustained )(?<!immediate )(?<!extended )(?<!controlled )(?<!modified )(?<!delayed )(?<!slow )(?<!fast )"
    r"(?<![a-z])(?:(?:cum\w*\.?|percent\w*|fraction|amount|in vitro|of|(?<!free )(?<!pure )drug|%"
    r"|(?<![\d] )(?<!\d)(?-i:[mnuµμ]g)(?= )|(?-i:[mnuµμ]g)(?= (?:released|dissolved))) ?)*"
    r"(?:released?|dissolved|dissolution|cdr|cpr|remaining|retained|undissolved|disuelto|liberado|freigesetzt|dissous|libéré"
    r"|mt ?/ ?m(?:∞|inf\w*))(?![a-z])(?: (?:of|from|for)\b)?"
)
# "Abs. at 254 nm", "Peak area".
_READING = (
    r"(?<![a-z])(?:abs|absorbance|absorption|od|peak area|^area$|fluorescence)(?![a-z])\.?(?: (?:at )?\d{3} ?nm)?"
)
# The units of detectors: "mAU*s", "RFU", "cpm".
_SIGNAL_UNIT = r"(?:m?a\.?u\.?|[µμum]v)(?: ?[*·×.x]? ?(?:s|sec|min))|m?a\.?u\.?|r[fl]u|[cd]pm|cps|counts"
_CONCENTRATION = r"(?<![a-z])conc(?:entration)?(?![a-z])\.?"
# The parts of a header that describe the quantity rather than the product.
_QUANTITY_WORDS_PATTERN = re.compile(
    rf"{_RELEASE}|{_READING}|{_CONCENTRATION}|{_DILUTION}"
    # A sample size, and a percent sign that is not part of a name: "F1 %", but not "PVA 5%".
    r"|\bn ?= ?\d+|(?<![\d ] )(?<![\d)])%|(?<=[a-z]\d) %$"
    # The pharmacopoeias' symbol for the amount dissolved.
    r"|\bq(?= ?[(\[]%)"
    # A unit that fills a pair of brackets.
    rf"|(?<=[(\[])(?:%|{_SIGNAL_UNIT}|fraction|[mnuµμ]?g(?:/(?:\d+ ?)?[mµμ]?l)?)(?=[)\]])",
    re.IGNORECASE,
)
# Bracketed text without digits, so that the strength in "F1 (10 mg)" is not a unit.
_BRACKETED_UNIT_PATTERN = re.compile(r"[(\[]([^\d)\]]*)[)\]]")
# "(%)" or "(mg)".
_RELEASE_UNIT_PATTERN = re.compile(r"[(\[] ?(%|[mnuµμ]?g) ?[)\]]")
# Trailing footnote marks, or trailing text in parentheses.
_REMARK_PATTERN = re.compile(r"[*†‡]+$|\(([^()]*)\)$")

_REPLICATE_WORD = (
    r"(?:v|ves|vessel|u|unit|tab|tablet|cap|capsule|rep|replicate|n|no|bowl|jar|well|cell|pos|position|flask|probe"
    r"|basket|station|tube|vial|beaker)\.?"
)
# Words of under three letters, such as "V" and "n", have other meanings in a header.
_REPLICATE_HEADER_PATTERN = re.compile(rf"(?i)(?=\w{{3}}){_REPLICATE_WORD}(?:[ _.]*(?:no|nr|number|id|#)\.?)?")
# A stem, an optional replicate word and a number of up to three digits: "Ref V3", "F1_2", "Test (4)".
_NUMBERED_LABEL_PATTERN = re.compile(
    rf"(?P<stem>.*?)[ _.(-]*(?P<replicate>(?<![a-z])(?P<word>{_REPLICATE_WORD})?[ _.#-]*(?<!\d)\d{{1,3}})\)?",
    re.IGNORECASE,
)
# Stems whose numbers denote different products or conditions: "Batch 2", and any single letter but R and T.
_PRODUCT_STEM_PATTERN = re.compile(
    r"(?i)[a-qsu-z]|.*(?:form\w*|batch|lot|sample|exp\w*|trial|run|product|ph|ph ?\d|day|week|month|sd|np)"
)
# The usual lowercase names of the two sides of a comparison.
_COMPARISON_STEM_PATTERN = re.compile(r"(?:r|t|ref\w*|test|rld)\b")

_BUFFER = r"(?:(?:acetate|phosphate|citrate|borate|hcl|pbs)(?: buffer)?|buffer)"
_MEDIUM_PATTERN = re.compile(
    # "Acetate buffer pH 4.5", "pH6_8 phosphate".
    rf"(?<![a-z])(?:(?:{_BUFFER}[ _,]*)?ph[ _=-]*(?P<ph>\d+(?:[._,]\d)?\d?)(?:[ _]*{_BUFFER})?"
    # Media with names: "0.1 N HCl", "FaSSIF", "SGF".
    r"|0[.,]0?1 ?[nm][ _]?hcl|water|f[ae]ss[ig]f|s[gic]f|pbs"
    # The compendial pH values, without "pH".
    r"|(?<![\d.])(?P<compendial_ph>1[.,]2|4[.,]5|6[.,]8|7[.,]4)(?! ?[\d%]))(?![a-z])",
    re.IGNORECASE,
)
# With three fields, a clock time has only one meaning.
_FULL_CLOCK_TIME_PATTERN = re.compile(r"(?:(\d+) days?,? )?(\d+):([0-5]\d):([0-5]\d)")
# What precedes the number in "t.30", "Q2h", "X5" (as R writes numeric headers) and "after 2 h".
_TIME_PREFIX_PATTERN = re.compile(
    r"(?i)^(?:(?P<letter>[qtx])|time|rel|diss|at|after)(?=[\d .(=-]|$)(?:[ =-]+|\.(?=\d))?"
)


@dataclass(frozen=True, kw_only=True)
class ColumnLabel:
    """The parts of the header of a column of readings.

    Attributes
    ----------
    name
        Name of the product or replicate; empty if the header has none.
    statistic
        The statistic that the column contains; empty for individual readings.
    remark
        A footnote mark or a description of an incident, such as "air bubble"; otherwise empty.
    """

    name: str
    statistic: Statistic = ""
    remark: str = ""


class TimeLabel(NamedTuple):
    """A time in a header, its unit if stated, and its lowercase letter prefix with any separator, such as "t."."""

    value: float
    unit: str | None
    prefix: str


class ReplicateLabel(NamedTuple):
    """A label split into product and replicate. Either may be empty."""

    product: str
    replicate: str


class MediumLabel(NamedTuple):
    """A label split into product and release medium. Either may be empty."""

    product: str
    medium: str


class CrossedLabels(NamedTuple):
    """The levels of two crossed factors, with one entry for each label."""

    first_levels: list[str]
    second_levels: list[str]


def is_statistic(text: str) -> bool:
    """Return whether the whole of `text` names a statistic, such as "Mean" or "%RSD"."""
    return len(text) < STATISTIC_LENGTH_LIMIT and _STATISTIC_PATTERN.fullmatch(text) is not None


def is_mean(text: str) -> bool:
    """Return whether `text` starts with a word for the mean."""
    return re.match(rf"\s*%? ?{_MEAN}(?![a-z])", text, re.IGNORECASE) is not None


def is_time_unit(text: str) -> bool:
    """Return whether the whole of `text` is a unit of time."""
    return re.fullmatch(rf"(?:{TIME_UNIT_PATTERN})\.?", text, re.IGNORECASE) is not None


def is_replicate_word(text: str) -> bool:
    """Return whether the whole of `text` is a word for a dosage unit or its vessel, such as "cap" or "Flask no."."""
    return _REPLICATE_HEADER_PATTERN.fullmatch(text) is not None


def is_comparison_name(name: str) -> bool:
    """Return whether `name` starts with a usual name for one side of a comparison, such as "R" or "Test"."""
    return _COMPARISON_STEM_PATTERN.match(name.casefold()) is not None


def has_signal_unit(text: str) -> bool:
    """Return whether `text` states the unit of a detector's signal, as "F1 (RFU)" does."""
    return (
        re.search(rf"(?i)[(\[](?!(?-i:Au))(?:{_SIGNAL_UNIT})[)\]]|(?<![a-z])(?-i:RFU|RLU|mAU)(?![a-z])", text)
        is not None
    )


def infer_quantity_header(text: str) -> str | None:
    """Return a standard header, such as "Release (%)", for the quantity that `text` mentions, or None."""
    spaced_text = text.replace("_", " ")
    if re.search(_DILUTION, spaced_text, re.IGNORECASE) and len(text) < DILUTION_LENGTH_LIMIT:
        return "Dilution"
    bracketed_text = " ".join(_BRACKETED_UNIT_PATTERN.findall(text))
    if release_match := re.search(_RELEASE, spaced_text, re.IGNORECASE):
        quantity = "Remaining" if is_remaining_header(text) else "Release"
        unit = "%" if has_percent_unit(text) else find_unit(f"{bracketed_text} {release_match[0]}", MILLIGRAMS_PER_UNIT)
        return f"{quantity} ({unit})" if unit else quantity
    if reading_match := re.search(_READING, spaced_text, re.IGNORECASE):
        return "Absorbance" if reading_match[0].casefold().startswith(("abs", "od")) else "Reading"
    if has_signal_unit(text):
        return "Reading"
    if unit := find_unit(bracketed_text, MG_PER_ML_PER_UNIT):
        return f"Concentration ({unit})"
    if re.search(_CONCENTRATION, text, re.IGNORECASE):
        return "Concentration"
    unit_match = _RELEASE_UNIT_PATTERN.search(text)
    return f"Release ({unit_match[1]})" if unit_match else None


def parse_column_label(header: str) -> ColumnLabel:
    """Split `header` into its parts: "F1 % released (mean)" has the name "F1" and the statistic "mean"."""
    text, remark = _split_remark(header)
    statistic: Statistic = ""
    for candidate, pattern in _STATISTIC_WORDS:
        text, match_count = re.subn(rf"(?<![^\W_])(?:{pattern})(?![^\W_])", " ", text, flags=re.IGNORECASE)
        if match_count and not statistic:
            statistic = candidate
    # A name such as "G1_4AP" keeps its underscores, so they become spaces only for the search.
    for match in reversed(list(_QUANTITY_WORDS_PATTERN.finditer(text.replace("_", " ")))):
        text = f"{text[: match.start()]} {text[match.end() :]}"
    return ColumnLabel(name=_clean_label(text), statistic=statistic, remark=remark)


def parse_time_label(header: str) -> TimeLabel | None:
    """Return the time in a `header` such as "5 min", "t.30" or "Release at 2 h (%)", or None."""
    is_percentage = re.fullmatch(r"[\d.,]+ ?%", header) is not None
    if is_percentage or not re.search(r"\d", header):
        return None
    if clock_match := _FULL_CLOCK_TIME_PATTERN.fullmatch(header):
        days, hours, minutes, seconds = (int(part or 0) for part in clock_match.groups())
        return TimeLabel(value=60 * (24 * days + hours) + minutes + seconds / 60, unit="min", prefix="")
    text = re.sub(r"(?i)^(cdr|release)(?=\d)", "", header.replace("_", " "))
    text = _clean_label(_QUANTITY_WORDS_PATTERN.sub(" ", text))
    prefix = ""
    while text and (prefix_match := _TIME_PREFIX_PATTERN.match(text)):
        text = text[prefix_match.end() :]
        if prefix_match["letter"]:
            prefix = prefix_match[0].casefold()
    number, unit = split_duration(text) or (text, "")
    if not re.fullmatch(r"\d+(?:[.,]\d+)?", number):
        return None
    return TimeLabel(value=float(number.replace(",", ".")), unit=find_time_unit(unit), prefix=prefix)


def split_replicate_labels(labels: Sequence[str]) -> list[ReplicateLabel]:
    """Split each of `labels` into product and replicate: "Ref V3" and "F1_2" are replicates, but "F1" is a product.

    Whether a number without a word such as "vessel" denotes a replicate depends on the other labels.
    """
    matches = [_NUMBERED_LABEL_PATTERN.fullmatch(label) for label in labels]
    replicated_stems = _find_replicated_stems([match for match in matches if match])
    split_labels = []
    for label, match in zip(labels, matches, strict=True):
        if match and (match["word"] or not match["stem"] or match["stem"].casefold() in replicated_stems):
            replicate = match["replicate"].strip(" _.-")
            split_labels.append(ReplicateLabel(product=_clean_label(match["stem"]), replicate=replicate))
        else:
            split_labels.append(ReplicateLabel(product=label, replicate=""))
    return split_labels


def split_medium_label(label: str) -> MediumLabel:
    """Split `label` into product and medium: "Lot A pH 6.8" is "Lot A" in "pH 6.8"."""
    matches = list(_MEDIUM_PATTERN.finditer(label))
    if not matches:
        return MediumLabel(product=label, medium="")
    match = next((match for match in matches if match["ph"] or match["compendial_ph"]), matches[0])
    ph = match["ph"] or match["compendial_ph"]
    medium = f"pH {re.sub('[_,]', '.', ph)}" if ph else match[0]
    # The preposition in "Lot A in water" belongs to the medium.
    prefix_length = len(re.sub(r"(?i)\b(?:in|at) *$", "", label[: match.start()].replace("_", " ")))
    prefix = label[:prefix_length].rstrip(" _,-")
    suffix = label[match.end() :].lstrip(" _,-")
    return MediumLabel(product=_clean_label(f"{prefix} {suffix}"), medium=medium)


def split_crossed_labels(labels: Sequence[str]) -> CrossedLabels | None:
    """Split `labels` such as "Ref 10 mg", "Test 10 mg", "Ref 40 mg" and "Test 40 mg" into two factors.

    Returns None unless each factor has several levels and every level occurs more than once.
    """
    for word_count in range(1, MAX_FIRST_FACTOR_WORDS + 1):
        matches = [re.fullmatch(rf"((?:[^ _-]+[ _-]+){{{word_count}}})(.+)", label) for label in labels]
        first_levels = [_clean_label(match[1]) for match in matches if match]
        second_levels = [_clean_label(match[2]) for match in matches if match]
        if all(matches) and _has_repeated_levels(first_levels) and _has_repeated_levels(second_levels):
            return CrossedLabels(first_levels=first_levels, second_levels=second_levels)
    return None


def remove_medium_words(labels: Sequence[str], media: Sequence[str]) -> list[str]:
    """Remove from `labels` the words, such as "PB", that all labels in one medium have and some other label lacks.

    `media` has the medium of each label. A label that would become empty is unchanged.
    """
    word_lists = [re.split(r"[ _]+", label) for label in labels]
    universal_words = set.intersection(*map(set, word_lists))
    word_sets_by_medium = defaultdict(list)
    for words, medium in zip(word_lists, media, strict=True):
        word_sets_by_medium[medium].append(set(words))
    shortened_labels = []
    for label, words, medium in zip(labels, word_lists, media, strict=True):
        medium_words = set.intersection(*word_sets_by_medium[medium]) - universal_words
        kept_words = [word for word in words if word not in medium_words]
        shortened_labels.append(" ".join(kept_words) if kept_words and kept_words != words else label)
    return shortened_labels


def _split_remark(header: str) -> tuple[str, str]:
    """Return `header` without a trailing footnote mark or incident, and that remark or an empty string."""
    match = _REMARK_PATTERN.search(header)
    if match is None or not ANNOTATED_VALUE_PATTERN.fullmatch(match[0]) or re.match(r"\(\d", match[0]):
        return header, ""
    return header[: match.start()], match[1] or match[0]


def _clean_label(text: str) -> str:
    """Remove empty brackets, surplus spaces, outer punctuation and enclosing parentheses from `text`."""
    text = re.sub(r"[(\[][\s,;%]*[)\]]", " ", text)
    text = " ".join(text.split()).strip(" _,;:-–·.")
    return text[1:-1].strip() if re.fullmatch(r"\([^()]*\)", text) else text


def _find_replicated_stems(matches: Sequence[re.Match[str]]) -> set[str]:
    """Return the lowercase stems, among `matches` of `_NUMBERED_LABEL_PATTERN`, whose numbers denote replicates.

    "Test 1" to "Test 3" beside "Reference" are three products. Twelve of them, or three of each, are replicates.
    """
    numbers_by_stem = defaultdict(set)
    for match in matches:
        numbers_by_stem[match["stem"].casefold()].add(int(re.sub(r"\D", "", match["replicate"])))
    candidates = {
        stem: numbers for stem, numbers in numbers_by_stem.items() if not _PRODUCT_STEM_PATTERN.fullmatch(stem)
    }
    sequence_lengths = [
        len(numbers)
        for numbers in candidates.values()
        if len(numbers) > 1 and numbers == set(range(1, len(numbers) + 1))
    ]
    is_balanced = len(sequence_lengths) == len(numbers_by_stem) > 1 and len(set(sequence_lengths)) == 1
    if is_balanced:
        return set(candidates)
    return {
        stem
        for stem, numbers in candidates.items()
        if len(numbers) >= MIN_PHARMACOPOEIAL_UNIT_COUNT and is_comparison_name(stem)
    }


def _has_repeated_levels(levels: Sequence[str]) -> bool:
    """Return whether `levels` has several distinct values, each of which occurs more than once."""
    level_counts = Counter(level.casefold() for level in levels)
    return len(level_counts) > 1 and min(level_counts.values()) > 1
