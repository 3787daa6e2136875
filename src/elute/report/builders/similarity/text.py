"""The conclusions and the methods paragraph of the report of `compare`."""

import math

from elute.core.messages import format_names
from elute.report.builders.similarity.tables import format_statistic
from elute.report.document import Summary
from elute.similarity.comparison import Comparison
from elute.similarity.evaluation import SIMILAR
from elute.similarity.f2 import ROUNDING_TOLERANCE, STATISTIC_LABELS
from elute.similarity.guidelines import CUTOFF_PERCENT, GUIDELINES, MIN_F2, MIN_UNIT_COUNT
from elute.similarity.result import Similarity

# Completes "up to the first time at which ... passed 85%", for each cutoff rule.
_CUTOFF_SUBJECTS = {
    "both": "both products had",
    "either": "either product had",
    "reference": "the reference had",
    "either or plateau": "both had levelled off or either had",
}


def summarize_comparison(comparison: Comparison) -> Summary:
    """Return the verdict and f2 of `comparison`, with the reason and what would change the verdict."""
    evaluation = comparison.evaluation
    headline = f"{comparison.title}: {evaluation.verdict} under {GUIDELINES[comparison.rules].title}"
    if evaluation.is_exploratory:
        headline += " (exploratory)"
    if not math.isnan(evaluation.f2):
        headline += f"; f2 = {format_statistic(evaluation.f2)}"
    if comparison.second_reading_verdict:
        headline += f" ({comparison.second_reading_verdict} under another published reading of these rules)"
    return Summary(
        headline=f"{headline}.",
        lines=[evaluation.reason, *comparison.caveats],
        is_favorable=evaluation.verdict == SIMILAR,
    )


def summarize_screening(result: Similarity) -> Summary:
    """Return how many products of the screening `result` reach the limit of f2, the closest one, and one caveat."""
    # A product is as close to the reference as it is under its worst condition.
    lowest_f2 = result.table.groupby("test", sort=False)["f2"].min()
    passing_count = int((lowest_f2 >= MIN_F2 - ROUNDING_TOLERANCE).sum())
    scope = " in every comparison" if len(lowest_f2) < len(result.comparisons) else ""
    references = format_names(dict.fromkeys(result.table["reference"]))
    return Summary(
        headline=(
            f"Screening against {references}: f2 is at least {MIN_F2:g}{scope} for {passing_count} of "
            f"{len(lowest_f2)} products. The closest is {lowest_f2.idxmax()} "
            f"(f2 {'≥' if scope else '='} {format_statistic(lowest_f2.max())})."
        ),
        lines=[
            f"This is exploratory: {GUIDELINES[result.rules].title} requires {MIN_UNIT_COUNT} units of each product "
            "to show similarity. Use f2 to choose the products for a full test."
        ],
        is_favorable=False,
    )


def summarize_overall_verdicts(result: Similarity, max_product_count: int) -> Summary:
    """Return the verdict over all test conditions for the first `max_product_count` products of `result`."""
    return Summary(
        headline=f"Over all conditions, under {GUIDELINES[result.rules].title}:",
        lines=[f"{name}: {verdict}." for name, verdict in list(result.overall.items())[:max_product_count]],
        is_favorable=set(result.overall.values()) == {SIMILAR},
    )


def describe_methods(result: Similarity) -> str:
    """Return a methods paragraph on `result`, to adapt for a publication."""
    guideline = GUIDELINES[result.rules]
    if result.has_explicit_times:
        time_points = "at the times chosen by the analyst"
    else:
        subject = _CUTOFF_SUBJECTS[guideline.cutoff_rule]
        time_points = f"up to the first time at which {subject} passed {CUTOFF_PERCENT:g}%"
    text = (
        f"Profiles were compared following the {guideline.source}. The similarity factor f2 was calculated from the "
        f"means, without time zero and {time_points}; f2 ≥ 50 shows similarity if the conditions listed are met. "
        f"Where the variability between units exceeded the limits, {_describe_fallback(result)}. The bootstrap drew "
        f"{result.resamples:,} resamples of whole units from each product (seed {result.seed}), chose the points again "
        "in each, and took two-sided 90% intervals from quantiles of type 7. The Monte Carlo error is the standard "
        "error of the lower limit."
    )
    if guideline.unverified_items:
        text += f" Elute's summary of these rules is not checked against their text for {guideline.unverified_items}."
    return text


def _describe_fallback(result: Similarity) -> str:
    """Return what the guideline of `result` requires if the units vary too much for f2."""
    guideline = GUIDELINES[result.rules]
    if guideline.fallback == "bootstrap":
        return (
            f"the lower limit of the {result.interval.replace('bca', 'BCa')} interval of "
            f"{STATISTIC_LABELS[guideline.statistic]} had to be at least {guideline.min_lower_limit:g}, "
            "and f2 at least 50"
        )
    if guideline.fallback == "MSD":
        return (
            "the 90% upper bound of the Mahalanobis distance had to be within that of a difference of 10 percentage "
            "points at every time (Tsong et al. 1996)"
        )
    return "the comparison was inconclusive"
