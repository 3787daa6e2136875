"""Classification of column headers by regular expression.

Unless stated otherwise, a pattern must match the whole result of `normalize_header`: lowercase words, separated by
single spaces, without punctuation or bracketed text.
"""

import re
from enum import Enum, auto
from functools import lru_cache

from elute.core.units import MG_PER_ML_PER_UNIT, TIME_UNIT_PATTERN, find_unit, normalize_micro_prefix

# The header that `elute.release` writes.
CUMULATIVE_AMOUNT_HEADER = "Cumulative amount (mg)"
# Each header is classified many times, and a table of spectra has thousands of headers.
HEADER_CACHE_SIZE = 10_000


class ColumnKind(Enum):
    """Meaning of a column, as far as its header shows it."""

    SPREAD = auto()  # Standard deviation, standard error or coefficient of variation.
    TIME = auto()
    CONDITION = auto()  # Condition of the release test, such as pH.
    CURVE_SUMMARY = auto()  # One number that summarizes a curve, such as t50.
    RELEASE = auto()
    ENCAPSULATION = auto()
    LOADING = auto()
    DISPERSITY = auto()
    SIZE = auto()
    CHARGE = auto()  # Zeta potential.
    PROPERTY = auto()  # Another measurement of the finished batch, such as hardness.
    STUDY = auto()
    FORMULATION = auto()
    SAMPLE = auto()
    REPLICATE = auto()
    IDENTIFIER = auto()
    REMARK = auto()
    OTHER = auto()


class AssayRole(Enum):
    """Role of a column in an assay calculation. Each value is the pattern of its headers; the first match wins."""

    BLANK = r"blank(?: (?:abs\w*|reading|od))?|abs\w* blank"
    # The instrument's response: "Mean absorbance", "A280", "Peak area", "RFU".
    READING = (
        r"(?:(?:mean|average|avg|sample|uv|raw|supernatant|filtrate) )*"
        r"(?:abs|absorbance|absorption|od|optical density|(?:a|od|abs) ?\d{3}"
        r"(?: ?nm)?|(?:peak )?area|fluorescence(?: intensity)?|intensity|signal|reading|response|rfu)"
    )
    CONCENTRATION = r"(?:(?:drug|sample|mean|standard|std|supernatant|filtrate) )*(?:conc|concn|concentration)"
    DILUTION = r"(?:(?:fold|sample|times|x) )?(?:dilution|diln|dil|diluted)(?: (?:factor|fold|x|times|ratio|f))?|df"
    # Volumes: taken at each time point, added in exchange, and in the vessel.
    WITHDRAWN = r"(?:sample|sampling|aliquot) vol\w*|(?:vol\w* )?(?:withdrawn|removed|sampled)(?: vol\w*)?|aliquot"
    REPLACED = r"(?:vol\w* )?(?:replaced|replacement)(?: vol\w*)?"
    VOLUME = r"(?:(?:medium|media|vessel|total|release|initial|supernatant) )*vol(?:ume)?"
    DOSE = r"dose|label claim"
    # Masses of drug, particles and carrier, from which encapsulation efficiency and loading are calculated.
    TOTAL = r"total|(?:total|initial|added)(?: (?:drug|amount))+|drug (?:added|total|fed|input)"
    FREE = (
        r"(?:free|(?:un|non ?)(?:entrapped|encapsulated)|unbound)(?: drug)?|supernatant"
        r"|drug in (?:the )?(?:supernatant|filtrate)"
    )
    ENTRAPPED = (
        r"(?:amount of )?(?:(?:entrapped|encapsulated|loaded) drug|drug (?:entrapped|encapsulated|loaded))"
        r"|amount (?:entrapped|encapsulated)"
        r"|drug in (?:the )?(?:pellet|(?:nano|micro)?(?:particles|spheres)|nps|liposomes)"
    )
    PARTICLES = (
        r"(?:(?:nano|micro)?(?:particles?|spheres?)|nps?)(?: (?:mass|weight))?|(?:total|recovered) (?:mass|weight)"
    )
    CARRIER = r"(?:total )?(?:carrier|polymer|lipids?|plga)(?: (?:mass|weight|amount))?"


# Within each set, one outcome largely determines another, so neither may be a feature for the other.
RELATED_OUTCOME_KINDS = (
    {ColumnKind.ENCAPSULATION, ColumnKind.LOADING},
    {ColumnKind.SIZE, ColumnKind.DISPERSITY},
    {ColumnKind.RELEASE, ColumnKind.CURVE_SUMMARY},
)
# Columns that name a curve, sample or formulation.
NAME_KINDS = (ColumnKind.SAMPLE, ColumnKind.FORMULATION, ColumnKind.IDENTIFIER)
# Columns whose values are known only after the batch has been made.
POST_MANUFACTURE_KINDS = {
    ColumnKind.SIZE,
    ColumnKind.DISPERSITY,
    ColumnKind.CHARGE,
    ColumnKind.ENCAPSULATION,
    ColumnKind.PROPERTY,
}

_CONDITION_PREFIX = r"(?:(?:release|dissolution|test|media|medium|buffer|bath|ivr|of|the) )*"
_SPREAD_WORD = r"(?:sd|std|stdev|std dev|standard (?:deviation|error)|sem|rsd|cv|error)"
_ID_WORD = r"(?:id|no|nr|number|code|name|index|label|order)"

# The first match wins, so "Release SD" is a spread and "Release time" is a time.
_KIND_PATTERNS = {
    # "Size SD", "SD of release". "Std" alone is the standard order of a design.
    ColumnKind.SPREAD: rf"(?!std$)(?:.* )?{_SPREAD_WORD}|{_SPREAD_WORD} (?:of .*|release.*|ee|lc|size)",
    # "Sampling time", "Days", "t/min", "Time in hours".
    ColumnKind.TIME: (
        r"(?:(?:release|sampling|sample|elapsed|dissolution|avg(?= time)) )?"
        r"(?:time ?(?:points?|elapsed)?|zeit|temps|tiempo|tempo|tijd|czas|elapsed|t|days?|hours?|hrs?|minutes?|weeks?)"
        rf"(?: (?:in )?(?:{TIME_UNIT_PATTERN}))?"
    ),
    # "Medium pH", "Temp °C", "pH of the release medium", "Dissolution method".
    ColumnKind.CONDITION: (
        rf"{_CONDITION_PREFIX}(?:ph|temp|temperature|medium|media|buffer|apparatus|rpm|paddle speed)"
        r"(?: (?:o?c|deg c|rpm|type|name|of (?:the )?(?:release )?medium))?"
        r"|(?:release|dissolution|test) (?:method|conditions?)"
    ),
    # "T50", "Q8h", "MDT", "Initial burst".
    ColumnKind.CURVE_SUMMARY: (
        r"[tq] ?[1-9]\d?h?|mdt|f2|auc|lag time|release (?:rate|constant|exponent)|(?:initial )?burst"
        r"|dissolution efficiency"
    ),
    # "% drug released", "CDR", "Mt/M∞", but not "Release rate" or "Release modifier".
    ColumnKind.RELEASE: (
        r"(?!.*\b(?:rate|time|method|modifier|agent|retardant|type|mechanism|constant|volume)\b)"
        r"(?:(?:.* )?(?:released?|dissolved|dissolution|cdr|cpr|cfr)(?: .*)?|q|cum(?:ulative)?|(?:drug )?remaining"
        r"|mt m(?: ?inf\w*)?)"
    ),
    ColumnKind.ENCAPSULATION: r"(?:.* )?(?:ee|dee|entrapment|encapsulation)(?: (?:eff\w*|percent|pct|mean|\d))*",
    # The measured loading. A theoretical loading is a setting of the formulation.
    ColumnKind.LOADING: (
        r"(?!.*\b(?:theoretical|initial|nominal|target)\b)(?:.* )?"
        r"(?:lc|le|dl|dlc|loading|drug content)(?: (?:capacity|content|eff\w*|percent|pct|mean))*"
    ),
    ColumnKind.DISPERSITY: r"(?:.* )?(?:pdi|polydispersity(?: index)?|populations?|d10|d90)",
    # Only these prefixes are accepted, since "Batch size" and "Needle diameter" are settings.
    ColumnKind.SIZE: (
        r"(?:(?:mean|average|particle|vesicle|droplet|globule|hydrodynamic|np) )*"
        r"(?:size|diameter|z ?av(?:erage|e|g)?|d50|ps)(?: (?:d )?(?:nm|[uµμ]m))?"
    ),
    ColumnKind.CHARGE: r"(?:zeta|ζ|zp|z potential)(?: potential)?(?: mv)?",
    ColumnKind.PROPERTY: (
        r"(?:(?:tablet|mean|average|process|product|production|percent|percentage|practical) )?"
        r"(?:yield|hardness|friability|thickness|disintegration(?: time)?|assay|moisture(?: content)?|swelling index)"
        r"|(?:mean|average) (?:tablet )?weight|weight variation"
    ),
    # "Study ID", "First author", "DOI", "Group", but not a polymer's "End group".
    ColumnKind.STUDY: (
        r"(?:(?:study|(?:first )?authors?(?: year)?|doi|reference|ref|paper|publication|article|citation"
        r"|pmid|lab|laboratory)"
        rf"(?: (?:{_ID_WORD}|doi))?"
        r"|source|(?!.*\b(?:end|head|functional|terminal|side|capping)\b)(?:\w+ )?group(?: id)?)"
    ),
    ColumnKind.FORMULATION: rf"(?:formulation|formula|batch|lot|product)(?: {_ID_WORD})?",
    # "Vessel no.", and the bookkeeping columns of design software: "Std", "PtType", "Blocks".
    ColumnKind.REPLICATE: (
        rf"(?:replicate|rep|repeat|vessel|unit|tablet|capsule|well|bowl|jar)(?: {_ID_WORD})?"
        r"|std|pt type|pttype|blocks?"
    ),
    # "Sr. no.", "Run", "ID", and a first column that has no header.
    ColumnKind.SAMPLE: (
        r"(?:sample|curve|profile|run|exp|experiment|experimental|trial|sr|s|sl|serial|std|standard)"
        rf" {_ID_WORD}|sample|curve|profile|run|exp|experiment|trial|{_ID_WORD}|unnamed \d+|column a"
    ),
    # "Polymer ID", and the columns that concatenation generates.
    ColumnKind.IDENTIFIER: r".* id|(?:file|sheet|section)(?: part)?",
    # Free text, dates, and columns that Elute adds to its outputs.
    ColumnKind.REMARK: (r"notes?|comments?|remarks?|observations?|flags?|(?:.* )?date|simulated|in domain|probability"),
}
# "Tablet strength", "Ethanol % v/v".
_FACTOR_PATTERN = re.compile(
    r"(?:(?:dose|dosage|tablet|capsule|label|ionic) )?strength(?: m?g)?"
    r"|(?:ethanol|etoh|alcohol)(?: (?:content|level|v))*"
)
# Trailing words that state a unit or wavelength without brackets: "Conc µg per mL", "Abs at 254 nm".
_UNIT_SUFFIX_PATTERN = re.compile(r"(?: (?:in|per|[mnuμ]?[gl]|mcg|ppm|au|\d+ ?nm|at))+$")

# The remaining patterns apply to the header as written.
_BRACKETED_PATTERN = re.compile(r"\(([^)]*)\)|\[([^\]]*)\]")
# The suffix that makes a repeated header unique: "Qty #2".
_DUPLICATE_SUFFIX_PATTERN = re.compile(r" #\d+$")
# A period between single letters: "E.E.".
_ABBREVIATION_PERIOD_PATTERN = re.compile(r"(?<=\b[A-Za-z])\.(?=[A-Za-z]\b)")
# Two lowercase letters are required, so that "pH" and "mL" stay whole.
_CAMEL_CASE_BOUNDARY_PATTERN = re.compile(r"(?<=[a-z]{2})(?=[A-Z])")
_TEMPERATURE_UNIT_PATTERN = re.compile(r"°|\b(?:o?C|K)\b")
# A prefixed mass or amount of substance, in lowercase text: "mg", "mcg", "µmol"; or "ppm".
_AMOUNT_UNIT_PATTERN = re.compile(r"(?<![a-z])(?:(?:[mnuµμ]|mc)(?:g|mol)|pp[mb])(?![a-z])")
# A molar concentration, grams or grams per volume, in brackets. Letter case is significant, since "µm" is a length.
_BRACKETED_AMOUNT_PATTERN = re.compile(r"[(\[](?:[mnuµμ]M|(?:g|m?IU)(?:/[dm]?[lL])?)[)\]]")
_INTERVAL_PATTERN = re.compile(
    r"(?i)\b(?:per|each|in the) (?:interval|period)|incremental|non.?cumulative|since (?:the )?(?:last|previous)"
    r"|(?<!once.)(?<!twice.)(?<!cumulative.)(?<![a-z])(?:daily|hourly|weekly)[ _]"
    r"(?:% ?)?(?:drug[ _])?(?:release|amount)"
)
_PREDICTION_SUFFIXES = ("_pred", "_lower", "_upper")


def normalize_header(header: str) -> str:
    """Return `header` as lowercase words, without punctuation or bracketed text."""
    text = _DUPLICATE_SUFFIX_PATTERN.sub("", header)
    text = _BRACKETED_PATTERN.sub(" ", text)
    text = _ABBREVIATION_PERIOD_PATTERN.sub("", text)
    text = _CAMEL_CASE_BOUNDARY_PATTERN.sub(" ", text)
    return " ".join(re.findall(r"[^\W_]+", text.casefold()))


def remove_unit(header: str) -> str:
    """Return `header` in lowercase without its bracketed text, keeping other punctuation."""
    return _BRACKETED_PATTERN.sub("", header).strip().casefold()


def find_bracketed_unit(header: str) -> str | None:
    """Return the last bracketed text of `header`, or None. Annotations such as "(n=3)" and "(± SD)" are skipped."""
    annotations = [(match[1] or match[2] or "").strip() for match in _BRACKETED_PATTERN.finditer(header)]
    return next((text for text in reversed(annotations) if text and not re.search("[=±]", text)), None)


@lru_cache(maxsize=HEADER_CACHE_SIZE)
def classify_header(header: str) -> ColumnKind:
    """Return the kind of column that `header` denotes, or `ColumnKind.OTHER`."""
    words = normalize_header(header)
    if words == "t" and _TEMPERATURE_UNIT_PATTERN.search(header):
        return ColumnKind.CONDITION
    has_plus_minus = re.search(r"±|\+/-", _BRACKETED_PATTERN.sub(" ", header)) is not None
    if has_plus_minus:
        # The cells under "Size ± SD" contain the mean too.
        words = words.removesuffix(" sd")
    if re.fullmatch(r"(?:percent )?(?:of )?label(?:l?ed)? (?:claim|amount)", words) and has_percent_unit(header):
        return ColumnKind.RELEASE
    if header == "#":
        return ColumnKind.SAMPLE
    if is_prediction_header(header):
        return ColumnKind.REMARK
    for kind, pattern in _KIND_PATTERNS.items():
        if re.fullmatch(pattern, words):
            return kind
    return ColumnKind.OTHER


@lru_cache(maxsize=HEADER_CACHE_SIZE)
def classify_assay_header(header: str) -> AssayRole | None:
    """Return the role of the column `header` in an assay calculation, or None.

    In training, most of these columns are ordinary descriptors.
    """
    words = _UNIT_SUFFIX_PATTERN.sub("", normalize_header(header))
    if words == "c" and find_unit(header, MG_PER_ML_PER_UNIT):
        return AssayRole.CONCENTRATION
    return next((role for role in AssayRole if re.fullmatch(role.value, words)), None)


def is_factor_header(header: str) -> bool:
    """Return whether `header` names a dosage strength or the alcohol content of the medium."""
    return _FACTOR_PATTERN.fullmatch(normalize_header(header)) is not None


def is_prediction_header(header: str) -> bool:
    """Return whether `header` names a prediction that Elute wrote, or a limit of its interval."""
    return header.endswith(_PREDICTION_SUFFIXES)


def is_smiles_header(header: str) -> bool:
    """Return whether `header` names a column of SMILES strings, which are case-sensitive."""
    return "smiles" in header.casefold()


def is_remaining_header(header: str) -> bool:
    """Return whether `header` names the drug that has not been released."""
    return re.search("(?i)remain|retained|undissolved", header) is not None


def is_interval_header(header: str) -> bool:
    """Return whether `header` names the amount that was released between two samples."""
    return _INTERVAL_PATTERN.search(header) is not None


def has_percent_unit(header: str) -> bool:
    """Return whether `header` states that its values are percentages."""
    return re.search(r"(?i)%|percent|pct", header) is not None


def has_fraction_unit(header: str) -> bool:
    """Return whether `header` states that its values are fractions, as "CFR" and "Mt/M∞" do."""
    return re.search(r"(?i)fraction|cfr|mt ?/ ?m", header) is not None


def has_amount_unit(header: str) -> bool:
    """Return whether `header` states a unit of mass or concentration, so that its values have no upper bound."""
    match = _AMOUNT_UNIT_PATTERN.search(normalize_micro_prefix(header.lower())) or _BRACKETED_AMOUNT_PATTERN.search(
        header
    )
    return match is not None and not has_percent_unit(header)
