"""Separation of the columns that distinguish replicates from those that distinguish products."""

import re
from collections.abc import Sequence
from string import ascii_uppercase

import numpy as np
import pandas as pd

from elute.core.grouping import count_previous_occurrences, factorize_sorted
from elute.core.messages import format_names
from elute.core.parameters import format_parameter
from elute.core.typing import IntArray
from elute.core.units import MG_PER_ML_PER_UNIT, find_unit
from elute.data.header_patterns import ColumnKind, classify_header, is_factor_header, normalize_header
from elute.reading.layout.choices import PRODUCTS, REPLICATES
from elute.reading.parsing.labels import ROMAN_NUMERALS, split_replicate_labels
from elute.reading.schema.curve_ids.key_columns import SOURCE_HEADERS, KeyColumns
from elute.reading.schema.curve_ids.numbered_names import Readings, confirm_numbered_replicates
from elute.reading.schema.curve_ids.replicate_checks import explains_differences

# Header of the products that are split from a replicate column with entries such as "Ref 1".
SPLIT_PRODUCT_HEADER = "Product"

# Heuristic: the levels of a factor are replicated, whereas a measurement differs between most units.
MIN_UNITS_PER_LEVEL = 2
# A compendial dissolution test has at least six units. A shorter series may be formulations.
MIN_UNIT_SERIES_LENGTH = 6
# Heuristic: if more than this fraction of a unit's rows repeat a time, they are replicates, and not entry errors.
MIN_REPEATED_ROW_FRACTION = 0.7
# Keeps a note to about one line.
MAX_LISTED_NAMES = 3

_SERIAL_NAME_PATTERN = re.compile(r"(?i)(?:s|sample|run|r|exp|trial)?[ _.#-]*\d+|[a-f]")
# "Sample 1", but not "F1", "Batch 1" or "Lot 1", which are formulations.
_FIRST_UNIT_NAME_PATTERN = re.compile(r"(?i)(?!f|batch|lot)(?P<prefix>\D*)1")
_CONCENTRATION_PATTERN = re.compile(r"(?<![A-Za-z])[pnuµμm]M(?![A-Za-z])|(?i:conc)")
# Measurements of one dosage unit, and records of where and when it was tested. Replicates may share their values.
_UNIT_PROPERTY_PATTERN = re.compile(
    r"(?:(?:tablet|tab|capsule|unit|sample|net|fill|initial|actual|drug) )*"
    r"(?:weight|wt|mass|content|potency|diameter|height)(?: (?:of|in) \w+| m?g)*"
    r"|(?:(?:dissolution|test|hplc) )?(?:bath|tester|instrument|position|station|channel|analyst|operator|day|set|stage"
    r"|sequence|injection|plate|row|column)(?: (?:no|nr|number))?"
)


def find_replicate_columns(
    keys: KeyColumns,
    label_headers: list[str],
    descriptor_headers: list[str],
    assigned_product_headers: Sequence[str],
    readings: Readings,
) -> list[str]:
    """Return the columns of `keys` that distinguish the units of one product.

    They are among `label_headers` and `descriptor_headers`, but not among `assigned_product_headers`. A column with
    entries such as "Ref 1" and "Test 2" is split, in `keys`, into a product and a unit, if `readings` confirm it.
    """
    replicate_headers = [
        header
        for header in label_headers
        if classify_header(header) is ColumnKind.REPLICATE and header not in assigned_product_headers
    ]
    text_headers = [
        header
        for header in descriptor_headers
        if not keys.parser.is_numeric(header) and classify_header(header) is not ColumnKind.CONDITION
    ]
    product_headers = [
        header
        for header in (*label_headers, *text_headers)
        if header not in replicate_headers and classify_header(header) is not ColumnKind.STUDY
    ]
    for header in replicate_headers[:1] or [header for header in product_headers if header not in SOURCE_HEADERS]:
        is_replicate = header in replicate_headers
        has_other_product = any(other_header != header for other_header in product_headers)
        products, numbers = zip(*split_replicate_labels(keys.texts[header]), strict=True)
        if len(set(products)) > 1 and all(numbers) and not (is_replicate and has_other_product):
            other_headers = [name for name in (*label_headers, *descriptor_headers) if name != header]
            if not is_replicate and not confirm_numbered_replicates(keys, header, other_headers, readings):
                continue
            # A product column keeps its header, so that the `product` parameter finds it.
            unit_header = header if is_replicate else f"{header} unit"
            codes = keys.codes[header]
            keys.set_column(SPLIT_PRODUCT_HEADER if is_replicate else header, products, codes)
            keys.set_column(unit_header, numbers, codes)
            return [unit_header, *replicate_headers[1:]]
        if is_replicate or header in assigned_product_headers or readings.choice == PRODUCTS:
            continue
        is_numbered = all(numbers) and not all(text.isdigit() for text in keys.texts[header])
        if not is_numbered and not (has_other_product and _has_serial_names(header, keys.texts[header])):
            continue
        profile_codes = keys.factorize_columns(
            [
                name
                for name in (*label_headers, *descriptor_headers)
                if name != header and (name in product_headers or classify_header(name) is ColumnKind.CONDITION)
            ]
        )
        if all(keys.is_constant_within(name, profile_codes) for name in descriptor_headers if name != header):
            names = format_names(keys.texts[header], MAX_LISTED_NAMES)
            keys.parser.add_note(f"Read {names} as replicates. `product` keeps them apart.")
            return [header]
    return replicate_headers


def remove_unit_properties(
    keys: KeyColumns,
    *,
    label_headers: list[str],
    descriptor_headers: list[str],
    replicate_headers: list[str],
    assigned_condition_headers: Sequence[str],
    readings: Readings,
) -> list[str]:
    """Return `descriptor_headers` without the numbers that belong to single units, such as a tablet's weight.

    They are removed only if `label_headers`, `replicate_headers`, the conditions and the remaining descriptors
    identify each of `readings`. A number that explains large differences between the units is a condition, and stays.
    """
    numeric_headers = [
        header
        for header in descriptor_headers
        if keys.parser.is_numeric(header)
        and classify_header(header) is not ColumnKind.CONDITION
        and header not in assigned_condition_headers
    ]
    if not replicate_headers or not numeric_headers:
        return descriptor_headers
    identifying_headers = [header for header in (*label_headers, *descriptor_headers) if header not in numeric_headers]
    if not keys.has_unique_times([*identifying_headers, *replicate_headers], readings.time_codes):
        # Some number, such as a strength, distinguishes products, so only the known properties of units are candidates.
        numeric_headers = list(filter(_is_unit_property_header, numeric_headers))
    product_headers = [
        header
        for header in (*label_headers, *descriptor_headers)
        if header not in replicate_headers and header not in numeric_headers
    ]
    if not keys.has_unique_times([*product_headers, *replicate_headers], readings.time_codes):
        return descriptor_headers
    product_codes = keys.factorize_columns(product_headers)
    property_headers = [
        header
        for header in numeric_headers
        if not keys.is_constant_within(header, product_codes)
        and not _is_concentration_header(header)
        and not _is_factor(keys, header, product_headers, replicate_headers)
    ]
    unit_codes = keys.factorize_columns([*product_headers, *replicate_headers])
    for header in list(property_headers):
        column = (
            pd.Series(keys.parser.coerce_to_numeric(header)[keys.row_indices]).groupby(unit_codes).transform("first")
        )
        if readings.choice != REPLICATES and explains_differences(
            column.to_numpy(), readings, product_codes, unit_codes
        ):
            property_headers.remove(header)
            keys.parser.add_note(
                f"'{header}' explains the differences between the units, so they were not read as replicates. "
                f"{format_parameter('ignore', header)} pools them."
            )
    if property_headers:
        keys.parser.add_note(
            f"Replicates differ in {format_names(property_headers, MAX_LISTED_NAMES)}. "
            f"{format_parameter('product', property_headers[0])} keeps them apart."
        )
    return [header for header in descriptor_headers if header not in property_headers]


def number_unlabeled_replicates(unit_codes: IntArray, time_codes: IntArray) -> IntArray:
    """Return each row's zero-based replicate among the rows with its `unit_codes` and `time_codes`.

    It is 0 for all rows of a unit in which only a few times recur.
    """
    point_codes = factorize_sorted(unit_codes * (time_codes.max() + 1) + time_codes)
    if point_codes.max() + 1 == len(point_codes):
        return np.zeros(len(point_codes), int)
    is_repeated = np.bincount(point_codes)[point_codes] > 1
    has_replicates = np.bincount(unit_codes, is_repeated) > MIN_REPEATED_ROW_FRACTION * np.bincount(unit_codes)
    return np.where(has_replicates[unit_codes], count_previous_occurrences(point_codes), 0)


def _has_serial_names(header: str, texts: list[str]) -> bool:
    """Return whether `texts` under `header` count units, as "Sample 1" to "Sample 6", A to F and I to VI do."""
    if classify_header(header) is ColumnKind.SAMPLE and all(map(_SERIAL_NAME_PATTERN.fullmatch, texts)):
        return True
    if len(texts) < MIN_UNIT_SERIES_LENGTH:
        return False
    match = _FIRST_UNIT_NAME_PATTERN.fullmatch(texts[0])
    numbered_names = [f"{match['prefix']}{number}" for number in range(1, len(texts) + 1)] if match else []
    return any(texts == series[: len(texts)] for series in (numbered_names, list(ascii_uppercase), ROMAN_NUMERALS))


def _is_factor(keys: KeyColumns, header: str, product_headers: list[str], replicate_headers: list[str]) -> bool:
    """Return whether the numeric column `header` is a factor of the experiment, not a property of single units."""
    if is_factor_header(header):
        return True
    if _is_unit_property_header(header):
        return False
    level_count = keys.factorize_columns([*product_headers, header]).max() + 1
    unit_count = keys.factorize_columns([*product_headers, *replicate_headers]).max() + 1
    return bool(unit_count >= MIN_UNITS_PER_LEVEL * level_count)


def _is_unit_property_header(header: str) -> bool:
    is_property = classify_header(header) is ColumnKind.PROPERTY
    return is_property or _UNIT_PROPERTY_PATTERN.fullmatch(normalize_header(header)) is not None


def _is_concentration_header(header: str) -> bool:
    """Return whether `header` names a concentration. Wells that differ in one are not replicates."""
    return bool(_CONCENTRATION_PATTERN.search(header) or find_unit(header, MG_PER_ML_PER_UNIT))
