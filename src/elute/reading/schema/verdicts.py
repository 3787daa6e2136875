"""Recognition of the columns that grade a result, such as "pass" for an EE above a limit."""

import re

import numpy as np
import pandas as pd

from elute.data.header_patterns import normalize_header

# All thresholds are heuristics.
# With fewer rows, or fewer in one grade, the levels of a factor separate the results by chance.
MIN_ROW_COUNT = 10
MIN_GRADE_ROW_COUNT = 2
MAX_GRADE_COUNT = 5
# A limit cuts through the results, whereas a dominant factor leaves a gap between its levels. The gap at a limit is
# below this multiple of the median gap between consecutive results.
MAX_RELATIVE_GAP = 4

_VERDICT_PATTERN = re.compile(
    r"pass(?:ed|es)?|fail(?:ed|s|ure)?|success(?:ful)?|(?:not )?ok|(?:not |un)?accept(?:ed|able)?|reject(?:ed)?|oos"
    r"|(?:in|out of) spec\w*|(?:does not )?(?:compl(?:y|ies)|conforms?)|good|bad|poor|excellent"
)
# Levels that may be grades. Names of materials or methods, such as "acid" and "ester", are not.
_RANK_PATTERN = re.compile(
    r"(?:very )?(?:high|medium|mid|moderate|low|large|small|fast|slow)|yes|no|true|false|(?:(?:grade|class|tier) )?"
    r"(?:[a-z]|i+|iv|\d)|(?:above|below|over|under) .*"
)
_GRADE_HEADER_PATTERN = re.compile(
    r"(?:.* )?(?:result|outcome|verdict|status|rating|score|class|category|success|pass|pass fail|hit|label)"
)


def has_verdict_levels(values: pd.Series) -> bool:
    """Return whether the categories `values` vary, and are all words such as "pass" and "fail"."""
    levels = values.dropna().unique()
    return len(levels) > 1 and all(_VERDICT_PATTERN.fullmatch(normalize_header(level)) for level in levels)


def is_grade_header(header: str) -> bool:
    """Return whether `header` is a usual name of a column that grades a result."""
    return _GRADE_HEADER_PATTERN.fullmatch(normalize_header(header)) is not None


def is_target_grade(header: str, values: pd.Series, target: pd.Series) -> bool:
    """Return whether the levels of `values`, under `header`, may be assigned by comparing `target` with limits."""
    is_complete = (values.notna() & target.notna()).to_numpy()
    codes = pd.factorize(values[is_complete])[0]
    counts = np.bincount(codes)
    if len(codes) < MIN_ROW_COUNT or not 1 < len(counts) <= MAX_GRADE_COUNT or counts.min() < MIN_GRADE_ROW_COUNT:
        return False
    results = target.to_numpy()[is_complete]
    order = np.argsort(results)
    gaps = np.diff(results[order])
    boundary_gaps = gaps[np.diff(codes[order]) != 0]
    if len(boundary_gaps) >= len(counts) or not boundary_gaps.all():
        return False
    if is_grade_header(header):
        return True
    words = [normalize_header(str(level)) for level in values.dropna().unique()]
    has_ranks = all(
        _RANK_PATTERN.fullmatch(text) or _VERDICT_PATTERN.fullmatch(text) or text.isdigit() for text in words
    )
    # The levels of a designed factor are equally frequent.
    return has_ranks and bool(np.ptp(counts) > 1 and boundary_gaps.max() < MAX_RELATIVE_GAP * np.median(gaps))
