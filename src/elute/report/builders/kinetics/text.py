"""The conclusions and the methods paragraph of the report of `fit`."""

import pandas as pd

from elute.core.messages import format_names
from elute.kinetics.result import Kinetics
from elute.kinetics.table_builder import CONFIDENCE_LEVEL
from elute.report.document import Summary
from elute.report.formatting import format_count, format_level, format_number

# Heuristic: with a lower Akaike weight, the best law is not clearly better than the others together.
MIN_DECISIVE_WEIGHT = 0.7
# Heuristic: a fitted plateau above this multiple of the dose is beyond assay error, and so not physical.
MAX_PLAUSIBLE_PLATEAU = 1.15
# The summary names at most this many profiles in one statement.
MAX_NAMED_PROFILES = 4
MAX_LISTED_CLOSER_FITS = 3


def summarize_fits(result: Kinetics) -> Summary:
    """Return which law fits the profiles of `result` best, and the reasons to doubt that ranking."""
    best_fits = result.best
    ranked_fits = best_fits[best_fits["rank"] == 1] if "rank" in best_fits else best_fits[:0]
    if len(result.laws) == 1:
        headline = f"Fitted {result.laws[0].name} to {format_count(len(result.profiles.curves), 'curve')}."
        lines = _list_best_fits(best_fits, len(best_fits))
    elif len(ranked_fits):
        headline = _format_ranking_headline(ranked_fits, len(best_fits))
        lines = _list_best_fits(ranked_fits, len(best_fits)) + _describe_close_rankings(ranked_fits, len(best_fits))
    else:
        headline = "There are too few points to rank the models."
        lines = []
    for fit in result.closer_fits.head(MAX_LISTED_CLOSER_FITS).to_dict("records"):
        lines.append(
            f"{fit['law']} fits '{fit['id']}' far more closely (RMSE {format_number(fit['rmse'])}), "
            "but has too many parameters for so few points to rank first."
        )
    if result.profiles.assumption:
        headline = f"{result.profiles.assumption} {headline}"
    lines += _describe_high_plateaus(result)
    lines += _describe_statuses(result["status"])
    return Summary(headline=headline, lines=lines, is_favorable=len(ranked_fits) > 0 and not len(result.closer_fits))


def describe_methods(result: Kinetics) -> str:
    """Return a methods paragraph on `result`, to adapt for a publication."""
    models = f"{len(result.laws)} kinetic models were"
    if len(result.laws) == 1:
        models = f"The {result.laws[0].name} model was"
    curves = "the mean of each product's units" if result.is_fitted_to_means else "each curve"
    weighting = "unweighted" if result.weights == "none" else f"weighted ({result.weights.replace('2', '²')})"
    aggregation = ", summed over the units of a product" if result.profiles.curves.has_replicates else ""
    shape = f"a {result.shape}" if result.shape else "films, cylinders and spheres alike"
    return (
        f"{models} fitted to {curves} by {weighting} non-linear least squares within bounds, from several starting "
        "points and without the reading at time zero. Models were ranked by the corrected Akaike criterion, "
        f"AICc = N ln(SSE/N) + 2pN/(N − p − 1){aggregation}. The {format_level(CONFIDENCE_LEVEL)} confidence intervals "
        "of parameters come from the linearised fit and Student's t, on a log scale for rates, times and exponents; "
        "they assume independent errors, which cumulative readings seldom have, so they tend to be too narrow. "
        "A mechanism was assigned only where the interval of the Korsmeyer-Peppas exponent, fitted up to 60% released, "
        f"lay within one class for {shape}."
    )


def _format_ranking_headline(ranked_fits: pd.DataFrame, profile_count: int) -> str:
    win_counts = ranked_fits["law"].value_counts()
    top_count = win_counts.iloc[0]
    if profile_count == 1:
        profiles = f"'{ranked_fits['id'].iloc[0]}'"
    elif top_count == profile_count:
        profiles = f"all {profile_count:,} profiles"
    elif len(win_counts) > 1 and win_counts.iloc[1] == top_count:
        return f"The best model by AICc differs between the {profile_count:,} profiles."
    else:
        profiles = f"{top_count:,} of {profile_count:,} profiles"
    return f"The best model by AICc is {win_counts.index[0]} for {profiles}."


def _list_best_fits(fits: pd.DataFrame, profile_count: int) -> list[str]:
    """Return a line with the law and R² of each of `fits` or, for many profiles, the most frequent laws."""
    if profile_count > MAX_NAMED_PROFILES:
        win_counts = fits["law"].value_counts()
        if len(win_counts) == 1:
            return []
        counts = ", ".join(f"{law} ({count:,})" for law, count in win_counts.head(MAX_NAMED_PROFILES).items())
        return [f"Most frequent best models, with the number of profiles: {counts}."]
    descriptions = [
        f"'{fit['id']}': {fit['law']} (R² {fit['r2']:.4f})"
        for fit in fits.to_dict("records")
        if pd.notna(fit.get("r2"))
    ]
    return ["; ".join(descriptions) + "."] if descriptions else []


def _describe_close_rankings(ranked_fits: pd.DataFrame, profile_count: int) -> list[str]:
    close_count = int((ranked_fits["weight"] < MIN_DECISIVE_WEIGHT).sum())
    if not close_count:
        return []
    subject = f"For {close_count:,} of {profile_count:,} profiles, other" if profile_count > 1 else "Other"
    return [f"{subject} models fit nearly as well, so the ranking says little about the mechanism."]


def _describe_high_plateaus(result: Kinetics) -> list[str]:
    best_fits = result.best
    if "fmax" not in best_fits:
        return []
    profile_ids = best_fits["id"][best_fits["fmax"] > MAX_PLAUSIBLE_PLATEAU * result.profiles.dose]
    if not len(profile_ids):
        return []
    names = format_names(profile_ids, MAX_NAMED_PROFILES)
    return [f"The fitted plateau of {names} is well above the dose: do not extrapolate with it."]


def _describe_statuses(statuses: pd.Series) -> list[str]:
    problem_counts = statuses[statuses != "ok"].value_counts()
    if not len(problem_counts):
        return []
    counts = ", ".join(f"{count:,} {status}" for status, count in problem_counts.items())
    return [
        f"Fits with a warning: {problem_counts.sum():,} of {len(statuses):,} ({counts}). "
        "The full table gives the reason for each."
    ]
