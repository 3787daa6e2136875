"""The regulatory guidelines, as data. To add one, add a `Guideline` to `GUIDELINES`."""

import re
from dataclasses import dataclass, replace
from typing import Literal

from elute.core.exceptions import InvalidParameterError
from elute.core.messages import format_names

# The requirements that all the guidelines share.
MIN_F2 = 50.0
MIN_UNIT_COUNT = 12
MIN_TIME_COUNT = 3
# Dissolution above this ends the comparison. If both products reach it within VERY_RAPID_MINUTES, f2 is not needed.
CUTOFF_PERCENT = 85.0
VERY_RAPID_MINUTES = 15
# A product that reaches CUTOFF_PERCENT after VERY_RAPID_MINUTES, but within this time, dissolves rapidly.
RAPID_MINUTES = 30
# Limits of the coefficient of variation, in percent, up to and after `Guideline.early_minutes`.
MAX_EARLY_CV = 20.0
MAX_LATE_CV = 10.0

CutoffRule = Literal["both", "either", "reference", "either or plateau"]


@dataclass(frozen=True, kw_only=True)
class SecondReading:
    """Another published interpretation of a guideline's text.

    Attributes
    ----------
    description
        Completes the sentence "It would be similar if …".
    cutoff_rule, is_first_point_early
        The values that replace those of the `Guideline`.
    """

    description: str
    cutoff_rule: CutoffRule
    is_first_point_early: bool = False


@dataclass(frozen=True, kw_only=True)
class Guideline:
    """The rules by which one guideline decides similarity.

    Attributes
    ----------
    title
        Short name for reports.
    source
        Citation of the guideline.
    cutoff_rule
        Which products must exceed `CUTOFF_PERCENT` at the last time point used.
    fallback
        The method that decides if the units are too variable for f2, or None.
    early_minutes
        Time up to which `MAX_EARLY_CV` applies.
    is_first_point_early
        Whether `MAX_EARLY_CV` applies to the first time point instead, whenever it is sampled.
    requires_rapid_sampling
        Whether a rapidly dissolving product must be sampled before and at `VERY_RAPID_MINUTES`.
    second_reading
        Another interpretation, which is reported if it changes the verdict, or None.
    max_sd
        Limit of the standard deviation, in percentage points. If given, it replaces the limits of the CV.
    statistic, min_lower_limit
        The bootstrap fallback passes if the lower confidence limit of `statistic` is at least `min_lower_limit`.
    max_difference
        Limit of the difference between the means at any time point, in percentage points, or None.
    unverified_items
        What was not checked against a source, as the report states it.
    """

    title: str
    source: str
    cutoff_rule: CutoffRule
    fallback: Literal["bootstrap", "MSD"] | None
    early_minutes: float = 10
    is_first_point_early: bool = False
    requires_rapid_sampling: bool = False
    second_reading: SecondReading | None = None
    max_sd: float | None = None
    statistic: Literal["f2", "expected_f2"] = "expected_f2"
    min_lower_limit: float = MIN_F2
    max_difference: float | None = None
    unverified_items: str = "the number of resamples"


_FDA_GUIDELINE = Guideline(
    title="FDA",
    source="FDA guidance on dissolution testing of immediate release solid oral dosage forms, 1997",
    cutoff_rule="both",
    fallback="MSD",
    early_minutes=15,
    # The reading of the R package bootf2.
    second_reading=SecondReading(
        description='FDA\'s "85% dissolution of both the products" is read as either product', cutoff_rule="either"
    ),
    unverified_items="",
)
# The keys are the values of the parameter `rules`.
GUIDELINES = {
    "ema": Guideline(
        title="EMA",
        source="EMA guideline on the investigation of bioequivalence, 2010",
        cutoff_rule="either",
        fallback="bootstrap",
        requires_rapid_sampling=True,
        # The text of 2010. The limit of 10 min follows bootf2 and a summary of EMA's questions and answers.
        second_reading=SecondReading(
            description="EMA's CV limit of 20% is applied to the first time point, whenever it is sampled",
            cutoff_rule="either",
            is_first_point_early=True,
        ),
    ),
    "fda": _FDA_GUIDELINE,
    "supac-mr": replace(_FDA_GUIDELINE, title="SUPAC-MR", source="FDA SUPAC-MR guidance, 1997", max_difference=15),
    "ich-m9": Guideline(
        title="ICH M9",
        source="ICH M9 on BCS-based biowaivers, 2019",
        cutoff_rule="either",
        fallback=None,
        unverified_items="every entry",
    ),
    "ich-m13b": Guideline(
        title="ICH M13B draft",
        source="ICH M13B on biowaivers for additional strengths, draft of 2025",
        cutoff_rule="either or plateau",
        fallback="bootstrap",
        max_sd=8,
        statistic="f2",
        min_lower_limit=46,
        unverified_items="every entry; a final text is reported for September 2026",
    ),
    "who": Guideline(
        title="WHO",
        source="WHO guidelines on multisource products, 2017",
        cutoff_rule="reference",
        fallback="bootstrap",
        unverified_items="the bootstrap as its fallback",
    ),
}


def parse_guideline_name(name: str) -> str:
    """Return the key of `GUIDELINES` that `name` spells, such as ``M13B``, or raise `InvalidParameterError`."""
    for key in GUIDELINES:
        if _normalize_name(key) == _normalize_name(name):
            return key
    raise InvalidParameterError(parameter="rules", value=name, requirement=f"one of {format_names(GUIDELINES)}")


def _normalize_name(name: str) -> str:
    return re.sub(r"ich|draft|[\W_]", "", name.casefold())
