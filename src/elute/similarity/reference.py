"""Identification of the reference product among the labels of the profiles."""

import re
from typing import NamedTuple

import numpy as np

from elute.core.exceptions import EluteError
from elute.core.messages import MAX_LISTED_CHOICES, format_names, suggest_choice
from elute.core.typing import BoolArray
from elute.data.profiles import CurveMetadata

# Words that identify a reference when the user names none. A whole label "R" does too, but not an R within a label.
_REFERENCE_WORDS = r"ref|reference|rld|innovator|originator|marketed|brand|comparator|initial|pre ?change"
_REFERENCE_ABBREVIATIONS = "r|ref|reference"
# An error message takes its suggestions from this many label columns, to stay short.
MAX_SUGGESTED_COLUMNS = 3


class ReferenceMatch(NamedTuple):
    """The label column that names the reference, and whether each profile belongs to the reference."""

    column: str
    is_reference: BoolArray


def find_reference(profiles: CurveMetadata, reference: str | None, product: str | None) -> ReferenceMatch:
    """Find the profiles of the reference product, ignoring case and punctuation.

    Parameters
    ----------
    profiles
        One entry for each profile.
    reference
        The reference's label, or some words of it. If None, conventional names such as "Ref" are sought.
    product
        The only label column to search, or None to search all.

    Raises
    ------
    EluteError
        If `product` is not a label column, or not exactly one product matches.
    """
    columns = list(profiles.labels)
    if product is not None:
        columns = [column for column in columns if _normalize_label(column) == _normalize_label(product)]
    if not columns:
        suggestion = suggest_choice(str(product), profiles.labels)
        raise EluteError(f"No column '{product}' names products, for `product`. {suggestion}")
    columns.sort(key=lambda column: column in profiles.condition_columns)

    match = _match_label(profiles, columns, reference)
    if match is None and reference:
        match = _match_label_with_condition(profiles, columns, reference)
    if match is not None:
        return match

    suggested_columns = columns[:MAX_SUGGESTED_COLUMNS]
    choices = dict.fromkeys(label for column in suggested_columns for label in profiles.labels[column] if label)
    if reference is None:
        raise EluteError(
            f"Name the reference with `reference`. Choose from {format_names(choices, MAX_LISTED_CHOICES)}."
        )
    raise EluteError(f"There is no reference '{reference}' beside other products. {suggest_choice(reference, choices)}")


def _match_label(profiles: CurveMetadata, columns: list[str], reference: str | None) -> ReferenceMatch | None:
    """Return the first of `columns` in which the strictest possible pattern matches some but not all profiles."""
    for pattern_index, pattern in enumerate(_build_patterns(reference)):
        # Labels that equal the given name are spellings of one product. Other matches may be different products.
        is_exact_pattern = reference is not None and pattern_index == 0
        for column in columns:
            labels = profiles.labels[column]
            matches = {label for label in set(labels) if re.fullmatch(pattern, _normalize_label(label))}
            is_reference = np.array([label in matches for label in labels])
            if not matches or is_reference.all():
                continue
            if len(matches) > 1 and not is_exact_pattern:
                raise EluteError(
                    f"Each of {format_names(sorted(matches))} could be the reference. Choose one with `reference`."
                )
            return ReferenceMatch(column, is_reference)
    return None


def _build_patterns(reference: str | None) -> list[str]:
    """Return regular expressions for the normalized label of `reference`, from the strictest to the loosest."""
    if reference is None:
        return [f"r|{_REFERENCE_WORDS}", _allow_surrounding_words(_REFERENCE_WORDS)]
    name = _normalize_label(reference)
    patterns = [re.escape(name), _allow_surrounding_words(re.escape(name))]
    if re.fullmatch(f"{_REFERENCE_ABBREVIATIONS}|rld", name):
        patterns.append(_REFERENCE_ABBREVIATIONS)
    return patterns


def _allow_surrounding_words(pattern: str) -> str:
    return rf"(?:.* )?(?:{pattern})(?: .*)?"


def _match_label_with_condition(profiles: CurveMetadata, columns: list[str], reference: str) -> ReferenceMatch | None:
    """Match a `reference` that joins a product and a condition, such as the sheet name "Ref pH 1.2"."""
    compact_reference = _normalize_label(reference).replace(" ", "")
    for column in columns:
        if column in profiles.condition_columns:
            continue
        labels = profiles.labels[column]
        for condition_column in profiles.condition_columns:
            for label, condition in zip(labels, profiles.labels[condition_column], strict=True):
                if _normalize_label(f"{label} {condition}").replace(" ", "") == compact_reference:
                    return ReferenceMatch(column, labels == label)
    return None


def _normalize_label(label: str) -> str:
    """Return the words and numbers of `label` in lower case, separated by single spaces."""
    return " ".join(re.findall(r"[^\W_]+", label.casefold()))
