"""Check, against the readings, of whether the numbered names in a column of a long table denote replicates."""

import re
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd

from elute.core.grouping import factorize_rows
from elute.core.messages import format_names
from elute.core.typing import FloatArray, IntArray, StringArray
from elute.data.header_patterns import ColumnKind, classify_header, is_factor_header
from elute.reading.layout.choices import AUTO, PRODUCTS, REPLICATES
from elute.reading.layout.replicate_scatter import (
    MAX_LISTED_NAMES,
    MAX_REPLICATE_SCATTER,
    MAX_SAMPLING_TIME_COUNT,
    MAX_UNIT_SERIES_SCATTER,
    build_numbered_error,
    compute_scatter,
    describe_excess_scatter,
    get_scatter_limit,
)
from elute.reading.parsing.labels import (
    MIN_PHARMACOPOEIAL_UNIT_COUNT,
    is_comparison_name,
    is_replicate_word,
    split_replicate_labels,
)
from elute.reading.schema.curve_ids.key_columns import SOURCE_HEADERS, KeyColumns

# Heuristic: two similar curves are no evidence of replication.
MIN_SERIES_LENGTH = 3
# Heuristic: pooling "A1" to "A6" with "B1" to "B6" raises the scatter by at most this factor if they are one product.
MAX_POOLED_SCATTER_RATIO = 1.5
# Heuristic: graded formulations such as "A1" to "A6" can be within the usual limit, so such names need less scatter.
MAX_SERIAL_NAME_SCATTER = 0.04
# Heuristic: from this rank correlation between number and release on, the numbers may be levels of a factor.
MIN_GRADED_CORRELATION = 0.9

_SERIAL_NAME_PATTERN = re.compile(r"(?P<stem>.*?)[ _.#-]*(?P<number>\d{1,3})")
_FORMULATION_STEM_PATTERN = re.compile(r"(?i)f|form\w*")
_TRIAL_STEM_PATTERN = re.compile(r"(?i)(?P<run>r|run)|trial|sample")
_BATCH_PATTERN = re.compile(r"(?i)batch|\blot")


@dataclass(frozen=True, kw_only=True)
class Readings:
    """The readings of the encoded rows, and the user's option for their names.

    Attributes
    ----------
    values, time_codes
        The reading and the code of the time in each row.
    choice
        The option `numbered`. If it is None, ambiguous names raise `AmbiguousInputError`.
    block_choice
        The option `blocks`. If it is None, groups of units that differ raise `AmbiguousInputError`.
    """

    values: FloatArray
    time_codes: IntArray
    choice: str | None
    block_choice: str | None = AUTO


def confirm_numbered_replicates(keys: KeyColumns, header: str, other_headers: list[str], readings: Readings) -> bool:
    """Return whether names such as "CS 1" under `header` are replicates within each combination of `other_headers`."""
    labels = split_replicate_labels(keys.texts[header])
    if readings.choice == REPLICATES or not all(label.replicate.isdigit() for label in labels):
        return True
    if readings.choice == PRODUCTS:
        return False
    products = np.array([*(label.product for label in labels), ""], object)[keys.codes[header]]
    group_codes = _factorize_groups(keys, other_headers, products)
    scatters = compute_scatter(readings.values, readings.time_codes, group_codes)
    for group_code in np.flatnonzero(scatters > MAX_REPLICATE_SCATTER):
        row_indices = np.flatnonzero(group_codes == group_code)
        names = list(dict.fromkeys(keys.get_texts(header, row_indices)))
        if len(names) > 1 and scatters[group_code] > get_scatter_limit(products[row_indices[0]], len(names)):
            cause = describe_excess_scatter(names, scatters[group_code])
            if readings.choice != AUTO:
                raise build_numbered_error(cause, _format_location(keys, header))
            keys.parser.add_note(f"{cause} Read them as separate products.")
            return False
    return True


def find_serial_replicate_column(
    keys: KeyColumns, headers: list[str], assigned_headers: Collection[str], readings: Readings
) -> str | None:
    """Return the one of `headers` whose serial names, such as "R1" or 1 to 12, the `readings` show to be replicates.

    If the stems of the names are products, the column is split in `keys`, and the new column of units is returned.
    The `assigned_headers` have another role from the user.
    """
    if readings.choice == PRODUCTS:
        return None
    candidates = [header for header in headers if header not in assigned_headers and _has_serial_names(keys, header)]
    # The units of a product are the finest division of the rows.
    for header in sorted(candidates, key=lambda name: -len(keys.texts[name])):
        other_headers = [name for name in headers if name != header]
        unit_header = _pool_serial_names(keys, header, other_headers, readings)
        if unit_header is not None:
            return unit_header
    return None


def _has_serial_names(keys: KeyColumns, header: str) -> bool:
    """Return whether every entry under `header` ends in a number, and the header does not name a setting."""
    if header in SOURCE_HEADERS or is_factor_header(header) or classify_header(header) is ColumnKind.CONDITION:
        return False
    return keys.codes[header].min() >= 0 and all(map(_SERIAL_NAME_PATTERN.fullmatch, keys.texts[header]))


def _pool_serial_names(keys: KeyColumns, header: str, other_headers: list[str], readings: Readings) -> str | None:
    """Return the header of the units if the names under `header` are replicates within `other_headers`, else None."""
    matches = [match for text in keys.texts[header] if (match := _SERIAL_NAME_PATTERN.fullmatch(text))]
    stems = [match["stem"] for match in matches]
    numbers = [match["number"] for match in matches]
    row_stems = np.array(stems, object)[keys.codes[header]]
    series_codes = _factorize_groups(keys, other_headers, row_stems)
    row_numbers = np.array(numbers, int)[keys.codes[header]]
    series_length = _get_series_length(row_numbers, series_codes)
    is_forced = readings.choice == REPLICATES
    if series_length < (2 if is_forced else MIN_SERIES_LENGTH):
        return None

    scatters = compute_scatter(readings.values, readings.time_codes, series_codes)
    product_headers = [name for name in other_headers if classify_header(name) is not ColumnKind.CONDITION]
    has_products = keys.factorize_columns(product_headers).max() > 0
    is_unit_column = is_replicate_word(header) and not any(stems)
    has_several_series = has_products or len(set(stems)) > 1
    is_recording = readings.time_codes.max() >= MAX_SAMPLING_TIME_COUNT
    trial_match = _TRIAL_STEM_PATTERN.fullmatch(stems[0])
    if trial_match and not (is_forced or has_several_series or is_recording):
        # A few trials or samples can be similar batches.
        is_unit_series = bool(trial_match["run"]) or series_length >= MIN_PHARMACOPOEIAL_UNIT_COUNT
        if not (is_unit_series and (scatters <= MAX_UNIT_SERIES_SCATTER).all()):
            if (scatters <= MAX_REPLICATE_SCATTER).all():
                _reject_ambiguous_series(keys, header, stems, series_length, readings.choice)
            return None
    elif not is_forced and not is_unit_column:
        if not has_several_series or any(map(_FORMULATION_STEM_PATTERN.fullmatch, stems)):
            return None
        product_names = [*set(stems), *(text for name in product_headers for text in keys.texts[name])]
        comparison_name = next(filter(is_comparison_name, product_names), None)
        limit = get_scatter_limit(comparison_name, series_length) if comparison_name else MAX_SERIAL_NAME_SCATTER
        if not (scatters <= limit).all():
            return None
        is_unit_series = (
            series_length >= MIN_PHARMACOPOEIAL_UNIT_COUNT
            and not _BATCH_PATTERN.search(" ".join([header, *stems]))
            and (
                any(map(is_comparison_name, stems))
                or (scatters.max() <= MAX_REPLICATE_SCATTER and not _is_graded(readings, row_numbers, series_codes))
            )
        )
        if not is_unit_series:
            _reject_ambiguous_series(keys, header, stems, series_length, readings.choice)
            return None

    keys.parser.add_note(
        f"Read {format_names(keys.texts[header], MAX_LISTED_NAMES)} under '{header}' as replicates. "
        "`numbered='products'` keeps them apart."
    )
    pooled_scatters = compute_scatter(readings.values, readings.time_codes, keys.factorize_columns(other_headers))
    are_stems_products = len(pooled_scatters) < len(scatters) and (
        not has_products
        or any(map(is_comparison_name, stems))
        or pooled_scatters.max() > MAX_POOLED_SCATTER_RATIO * scatters.max()
    )
    if not are_stems_products:
        return header
    unit_header = f"{header} unit"
    codes = keys.codes[header]
    keys.set_column(header, stems, codes)
    keys.set_column(unit_header, numbers, codes)
    return unit_header


def _is_graded(readings: Readings, numbers: IntArray, series_codes: IntArray) -> bool:
    """Return whether the mean of the `readings` follows the `numbers` of the curves in each of `series_codes`."""
    means = pd.Series(readings.values).groupby([series_codes, numbers]).mean()
    for _, series_means in means.groupby(level=0):
        ranks = series_means.dropna().rank().to_numpy()
        if len(set(ranks)) < 2 or abs(np.corrcoef(ranks, np.arange(len(ranks)))[0, 1]) < MIN_GRADED_CORRELATION:
            return False
    return True


def _reject_ambiguous_series(
    keys: KeyColumns, header: str, stems: list[str], series_length: int, choice: str | None
) -> None:
    """Raise `AmbiguousInputError` for similar curves under `header`, unless `choice` is set or they are a factor."""
    # A few plain numbers under an unrecognized header are the levels of a factor.
    is_numeric_factor = not any(stems) and classify_header(header) is ColumnKind.OTHER
    if choice == AUTO or (is_numeric_factor and series_length < MIN_PHARMACOPOEIAL_UNIT_COUNT):
        return
    names = format_names(keys.texts[header], MAX_LISTED_NAMES)
    raise build_numbered_error(
        f"{names} are named like products, but differ as little as replicates do.", _format_location(keys, header)
    )


def _get_series_length(numbers: IntArray, series_codes: IntArray) -> int:
    """Return the length of the shortest series, or 0 unless the `numbers` in each of `series_codes` count its units.

    They must be consecutive, and start at 1 or continue from another series.
    """
    series = pd.Series(numbers).groupby(series_codes).agg(["min", "max", "nunique"])
    is_consecutive = series["max"] - series["min"] + 1 == series["nunique"]
    has_valid_start = series["min"].isin([1, *(series["max"] + 1)])
    return int(series["nunique"].min()) if (is_consecutive & has_valid_start).all() else 0


def _factorize_groups(keys: KeyColumns, headers: list[str], row_names: StringArray) -> IntArray:
    """Return a code for each row's combination of its values under `headers` and its entry of `row_names`."""
    name_codes, _ = pd.factorize(row_names)
    return factorize_rows([keys.factorize_columns(headers), name_codes], keys.row_count)


def _format_location(keys: KeyColumns, header: str) -> str:
    table = keys.parser.table
    return table.name if header in table.generated_headers else f"{table.name}, column '{header}'"
