"""Pairing of each test profile with the reference profiles of its stratum.

A stratum is a combination of labels that two profiles must share to be compared, such as medium and strength.
"""

import re
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from elute.core.exceptions import EluteError
from elute.core.grouping import factorize_rows, find_first_rows
from elute.core.messages import format_names
from elute.core.typing import BoolArray
from elute.data.profiles import LABEL_SEPARATOR, STAGE_SEPARATOR, CurveMetadata, Profiles
from elute.similarity.product_profile import ProductProfile, ProfilePair
from elute.similarity.reference import ReferenceMatch, find_reference

# Limits the run time, since every comparison has a bootstrap.
MAX_COMPARISON_COUNT = 5_000


class Pairing(NamedTuple):
    """The pairs to compare, the conditions under which the reference was tested, and notes on unpaired profiles."""

    pairs: list[ProfilePair]
    reference_conditions: set[str]
    notes: list[str]


class _IndexPair(NamedTuple):
    reference: int
    test: int


def pair_profiles(data: Profiles, reference: str | None, product: str | None) -> Pairing:
    """Pair the test products in `data` with the reference, within each stratum.

    Parameters
    ----------
    data
        The dissolution curves of all products.
    reference, product
        The name of the reference and the column of products, as for `find_reference`.

    Raises
    ------
    EluteError
        If the reference cannot be identified, or the number of pairs is zero or above `MAX_COMPARISON_COUNT`.
    """
    readings = data.observed_profiles
    readings = readings.select_curves(np.bincount(readings.curve_index, minlength=len(readings.curves)) > 0)
    profiles = readings.curves[find_first_rows(readings.curves.profile_index)]
    if len(profiles) < 2:
        raise EluteError(
            f"{data.source} holds one product, '{profiles.profile_names[0]}', so there is nothing to compare. Give "
            f"a second "
            "file, or name the column of products with `product`."
        )
    match = find_reference(profiles, reference, product)
    stratum_columns = [
        column
        for column in profiles.labels
        if column != match.column and _is_stratum_column(profiles, column, match.is_reference)
    ]
    index_pairs = _match_strata(profiles, stratum_columns, match.is_reference)
    if not index_pairs:
        raise EluteError(
            f"No product shares its {format_names(stratum_columns) or 'conditions'} with the reference. "
            "If that column is what differs between products, name it with `product`."
        )

    names = _build_product_names(profiles, match, stratum_columns, is_column_explicit=product is not None)
    conditions = _format_conditions(profiles, stratum_columns)
    profile_by_row = readings.curves.profile_index[readings.curve_index]
    products = {
        index: ProductProfile.from_rows(readings, np.flatnonzero(profile_by_row == index), names[index])
        for index in set().union(*index_pairs)
    }
    pairs = [
        ProfilePair(reference=products[pair.reference], test=products[pair.test], condition=conditions[pair.test])
        for pair in index_pairs
    ]

    notes = []
    unpaired_names = [
        LABEL_SEPARATOR.join([names[index], conditions[index]])
        for index in range(len(profiles))
        if index not in products
    ]
    if unpaired_names:
        notes.append(f"Not compared, as no counterpart has the same test conditions: {format_names(unpaired_names)}.")
    reference_conditions = {conditions[index] for index in np.flatnonzero(match.is_reference)} - {""}
    return Pairing(pairs, reference_conditions, notes)


def _is_stratum_column(profiles: CurveMetadata, column: str, is_reference: BoolArray) -> bool:
    """Return whether `column` is a test condition, or has levels that reference and test share, such as strengths."""
    if column in profiles.condition_columns:
        return True
    reference_levels = set(profiles.labels[column][is_reference])
    test_levels = set(profiles.labels[column][~is_reference])
    has_shared_levels = len(reference_levels & test_levels) > 1 or test_levels <= reference_levels
    # Lot 1 of the reference is unrelated to lot 1 of a test product.
    return len(reference_levels) > 1 and has_shared_levels and not re.search("(?i)lot|batch", column)


def _match_strata(profiles: CurveMetadata, stratum_columns: list[str], is_reference: BoolArray) -> list[_IndexPair]:
    """Pair the profiles that agree in `stratum_columns`. An empty label of a reference matches any label."""
    strata = [tuple(profiles.labels[column][index] for column in stratum_columns) for index in range(len(profiles))]
    references_by_stratum = defaultdict(list)
    for reference_index in np.flatnonzero(is_reference).tolist():
        references_by_stratum[strata[reference_index]].append(reference_index)
    wildcard_strata = [stratum for stratum in references_by_stratum if "" in stratum]

    index_pairs: list[_IndexPair] = []
    for test_index in np.flatnonzero(~is_reference).tolist():
        test_stratum = strata[test_index]
        matching_strata = [stratum for stratum in wildcard_strata if _is_wildcard_match(stratum, test_stratum)]
        for stratum in dict.fromkeys([test_stratum, *matching_strata]):
            index_pairs.extend(_IndexPair(index, test_index) for index in references_by_stratum.get(stratum, ()))
        if len(index_pairs) > MAX_COMPARISON_COUNT:
            raise EluteError(f"The table needs more than the limit of {MAX_COMPARISON_COUNT:,} comparisons. Split it.")
    return index_pairs


def _is_wildcard_match(reference_stratum: tuple[str, ...], test_stratum: tuple[str, ...]) -> bool:
    label_pairs = zip(reference_stratum, test_stratum, strict=True)
    return all(reference_label in ("", test_label) for reference_label, test_label in label_pairs)


def _build_product_names(
    profiles: CurveMetadata, match: ReferenceMatch, stratum_columns: list[str], *, is_column_explicit: bool
) -> list[str]:
    """Name the product of each profile. If `is_column_explicit`, every name includes the label in `match.column`."""
    other_columns = [column for column in profiles.labels if column not in (match.column, *stratum_columns)]
    names = np.empty(len(profiles), object)
    for profile_mask in (match.is_reference, ~match.is_reference):
        name_columns = _choose_name_columns(profiles, [match.column, *other_columns], profile_mask)
        if is_column_explicit and match.column not in name_columns:
            name_columns.insert(0, match.column)
        label_rows = zip(*(profiles.labels[column][profile_mask] for column in name_columns), strict=True)
        names[profile_mask] = [LABEL_SEPARATOR.join(filter(None, labels)) for labels in label_rows]
    return names.tolist()


def _choose_name_columns(profiles: CurveMetadata, columns: list[str], profile_mask: BoolArray) -> list[str]:
    """Return the first of `columns` that alone identifies the products in `profile_mask`, or else all that vary."""
    labels_by_column = {column: profiles.labels[column][profile_mask] for column in columns}
    product_count = factorize_rows(list(labels_by_column.values()), profile_mask.sum()).max() + 1
    for column, labels in labels_by_column.items():
        if len(set(labels)) == product_count and all(labels):
            return [column]
    varying_columns = [column for column, labels in labels_by_column.items() if len(set(labels)) > 1]
    return varying_columns or columns[:1]


def _format_conditions(profiles: CurveMetadata, stratum_columns: list[str]) -> list[str]:
    """Describe the stratum of each profile by those of `stratum_columns` that are test conditions or that vary."""
    parts_by_profile: list[list[str]] = [[] for _ in range(len(profiles))]
    for column in stratum_columns:
        labels = profiles.labels[column]
        if column not in profiles.condition_columns and len(set(labels)) == 1:
            continue
        for parts, label in zip(parts_by_profile, labels, strict=True):
            is_number = re.fullmatch(r"[\d.,]+", label.partition(STAGE_SEPARATOR)[0])
            parts.append(f"{column} {label}" if is_number else label)
    return [LABEL_SEPARATOR.join(filter(None, parts)) for parts in parts_by_profile]
