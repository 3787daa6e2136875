"""Check of the columns of a wide table whose names, such as "CS 1" and "CS 2", suggest replicates."""

import re
from collections import defaultdict
from dataclasses import replace
from string import ascii_uppercase

import numpy as np

from elute.core.typing import FloatArray
from elute.data.header_patterns import NAME_KINDS, ColumnKind, classify_header
from elute.reading.layout.choices import AUTO, PRODUCTS, REPLICATES
from elute.reading.layout.replicate_scatter import (
    MAX_REPLICATE_SCATTER,
    MAX_SAMPLING_TIME_COUNT,
    MAX_UNIT_SERIES_SCATTER,
    build_numbered_error,
    compute_scatter,
    describe_excess_scatter,
    describe_low_scatter,
    get_scatter_limit,
)
from elute.reading.layout.wide_columns import ReadingColumn, get_distinct_texts, has_shared_times, split_column_names
from elute.reading.parsing.columns import ColumnParser
from elute.reading.parsing.labels import (
    MIN_PHARMACOPOEIAL_UNIT_COUNT,
    ROMAN_NUMERALS,
    is_comparison_name,
    parse_column_label,
    split_medium_label,
)

# "Lot A", "Batch: 2301" or "F3".
_LOT_NAME_PATTERN = re.compile(r"(?i)(?:lot|batch)\b|f[ -]?\d")
# "F1a", "F1-b" or "Gel II".
_LETTERED_NAME_PATTERN = re.compile(r"(?i)(?P<product>.+?)[ _(-]*(?<![a-z])(?P<suffix>[a-l]|[ivx]{1,4})\)?")
# "Lot A 2", "Trial 2" or "Lot A run 2".
_SERIES_NAME_PATTERN = re.compile(
    r"(?i)(?P<product>.*?)[ _(-]*(?P<word>(?<![a-z])(?:trial|run|sample|r|exp(?:eriment|t)?))?"
    r"[ _.#-]*(?<!\d)(?P<number>\d{1,2})\)?"
)


def mark_numbered_products(
    columns: ColumnParser, reading_columns: list[ReadingColumn], choice: str | None
) -> list[ReadingColumn]:
    """Mark the numbered names among `reading_columns` as products, if `choice` or their scatter says that they are.

    A name with a word such as "vessel" is always a replicate. If `choice` is None, excess scatter raises
    `AmbiguousInputError`.
    """
    reading_columns = _mark_replicate_series(columns, _mark_lettered_series(columns, reading_columns, choice), choice)
    curves = [column for column in reading_columns if column.is_curve]
    curves_by_product = defaultdict(list)
    for curve, label in zip(curves, split_column_names(curves), strict=True):
        if label.replicate.isdigit() and (label.product or curve.label.name.isdigit()):
            curves_by_product[label.product].append(curve)
    if not curves_by_product or choice == REPLICATES:
        return reading_columns
    if choice != PRODUCTS and not _has_excess_scatter(columns, curves_by_product, choice):
        return reading_columns
    product_headers = {curve.header for product_curves in curves_by_product.values() for curve in product_curves}
    return [
        replace(column, is_product=True) if column.header in product_headers else column for column in reading_columns
    ]


def _mark_replicate_series(
    columns: ColumnParser, reading_columns: list[ReadingColumn], choice: str | None
) -> list[ReadingColumn]:
    """Rename as replicates the numbers below the heading of a product, and those trials that are replicates."""
    series_by_key = defaultdict(list)
    for column in reading_columns:
        match = _SERIES_NAME_PATTERN.fullmatch(column.label.name)
        upper, lower = columns.table.header_parts[column.header]
        is_below_product = (
            classify_header(upper) not in NAME_KINDS and parse_column_label(lower).name.lstrip("#").isdigit()
        )
        if match and not column.label.statistic and (match["word"] or (match["product"] and is_below_product)):
            series_by_key[match["product"], match["word"]].append((column, int(match["number"])))
    if any(re.fullmatch(r"(?i)t[ _-]?\d+", column.label.name) for column in reading_columns):
        # Beside "T1", "R1" is a unit of the reference.
        series_by_key.pop(("", "R"), None)
    has_mean = any(column.label.statistic == "mean" for column in reading_columns)
    has_evidence = has_mean or _names_product(columns)
    name_by_header: dict[str, str] = {}
    for (product, word), series in series_by_key.items():
        curves = [column for column, _ in series]
        if len(series) < 2 or [number for _, number in series] != list(range(1, len(series) + 1)):
            continue
        if not word or _are_trials_replicates(
            columns, curves, word, choice, has_evidence=has_evidence or bool(product)
        ):
            name_by_header |= {column.header: f"{product} rep {number}".strip() for column, number in series}
    return _rename_columns(reading_columns, name_by_header)


def _mark_lettered_series(
    columns: ColumnParser, reading_columns: list[ReadingColumn], choice: str | None
) -> list[ReadingColumn]:
    """Rename as replicates the series such as "F1a", "F1b", or "I", "II" below a product, if `choice` says so.

    Raise `AmbiguousInputError` if `choice` is None, and every series scatters as little as replicates do.
    """
    curves_by_product = defaultdict(list)
    suffixes_by_product = defaultdict(list)
    for column in reading_columns:
        upper, lower = columns.table.header_parts[column.header]
        match = _LETTERED_NAME_PATTERN.fullmatch(column.label.name)
        if match is None or column.label.statistic:
            continue
        is_below_product = bool(upper) and classify_header(upper) not in NAME_KINDS and lower == match["suffix"]
        if is_below_product or (match["product"][-1].isdigit() and not split_medium_label(match["product"]).medium):
            curves_by_product[match["product"]].append(column)
            suffixes_by_product[match["product"]].append(match["suffix"].upper())
    all_series = {
        product: curves
        for product, curves in curves_by_product.items()
        if len(curves) > 1
        and suffixes_by_product[product] in (ROMAN_NUMERALS[: len(curves)], list(ascii_uppercase[: len(curves)]))
        and has_shared_times(columns, curves)
    }
    if not all_series or choice in (PRODUCTS, AUTO):
        return reading_columns
    if choice is None:
        if not (_compute_scatters(columns, list(all_series.values())) <= MAX_REPLICATE_SCATTER).all():
            return reading_columns
        curves = next(iter(all_series.values()))
        cause = describe_low_scatter([curve.label.name for curve in curves])
        raise build_numbered_error(cause, columns.table.format_cell_address(0, curves[0].header))
    name_by_header = {
        curve.header: f"{product} rep {number}"
        for product, curves in all_series.items()
        for number, curve in enumerate(curves, 1)
    }
    return _rename_columns(reading_columns, name_by_header)


def _rename_columns(reading_columns: list[ReadingColumn], name_by_header: dict[str, str]) -> list[ReadingColumn]:
    return [
        replace(column, label=replace(column.label, name=name_by_header.get(column.header, column.label.name)))
        for column in reading_columns
    ]


def _names_product(columns: ColumnParser) -> bool:
    """Return whether a column, the caption or the sheet of a table names the product to which its columns belong."""
    table = columns.table
    _, _, sheet_name = table.source_sheets[0].label.partition(", sheet '")
    names = (sheet_name, *table.title.splitlines()[-1:])
    if any(is_comparison_name(name.replace("_", " ")) or _LOT_NAME_PATTERN.match(name) for name in names):
        return True
    return any(
        classify_header(header) in (ColumnKind.FORMULATION, ColumnKind.SAMPLE) and not columns.is_numeric(header)
        for header in table.headers
    )


def _are_trials_replicates(
    columns: ColumnParser, curves: list[ReadingColumn], word: str, choice: str | None, *, has_evidence: bool
) -> bool:
    """Return whether `curves`, which are numbered after `word` as in "Trial 1" and can be formulations, are replicates.

    `has_evidence` says whether they have a mean or belong to a named product. Raise `AmbiguousInputError` if `choice`
    is None, and only one of that and their scatter suggests replicates.
    """
    if choice in (PRODUCTS, REPLICATES):
        return choice == REPLICATES
    is_recording = len(get_distinct_texts(columns, str(curves[0].time))) > MAX_SAMPLING_TIME_COUNT
    if is_recording or not has_shared_times(columns, curves):
        return False
    (scatter,) = _compute_scatters(columns, [curves])
    is_close = bool(scatter <= MAX_REPLICATE_SCATTER)
    # A few trials or samples can be similar batches, whereas "R" and "Run" otherwise number the rows of a design.
    is_unit_series = len(curves) >= MIN_PHARMACOPOEIAL_UNIT_COUNT or word.casefold() in ("r", "run")
    has_evidence |= is_unit_series and bool(scatter <= MAX_UNIT_SERIES_SCATTER)
    if is_close == has_evidence or choice == AUTO:
        return is_close and has_evidence
    names = [curve.label.name for curve in curves]
    cause = describe_low_scatter(names) if is_close else describe_excess_scatter(names, scatter)
    raise build_numbered_error(cause, columns.table.format_cell_address(0, curves[0].header))


def _compute_scatters(columns: ColumnParser, curve_groups: list[list[ReadingColumn]]) -> FloatArray:
    """Return the scatter of each of `curve_groups`, whose curves have the same time in each row."""
    curve_counts = [len(curves) for curves in curve_groups]
    row_count = len(columns.table.frame)
    values = [columns.coerce_to_numeric(curve.header) for curves in curve_groups for curve in curves]
    return compute_scatter(
        np.concatenate(values),
        time_codes=np.tile(np.arange(row_count), len(values)),
        group_codes=np.repeat(np.arange(len(curve_counts)), np.multiply(curve_counts, row_count)),
    )


def _has_excess_scatter(
    columns: ColumnParser, curves_by_product: dict[str, list[ReadingColumn]], choice: str | None
) -> bool:
    """Return whether the curves of a product differ too much for replicates. Raise instead if `choice` is None."""
    curves_by_product = {
        product: curves
        for product, curves in curves_by_product.items()
        if len({curve.quantity for curve in curves}) == 1 and has_shared_times(columns, curves)
    }
    if not curves_by_product:
        return False
    scatters = _compute_scatters(columns, list(curves_by_product.values()))
    for (product, curves), scatter in zip(curves_by_product.items(), scatters, strict=True):
        if scatter > get_scatter_limit(product, len(curves)):
            cause = describe_excess_scatter([curve.label.name for curve in curves], scatter)
            if choice != AUTO:
                raise build_numbered_error(cause, columns.table.format_cell_address(0, curves[0].header))
            columns.add_note(f"{cause} Read them as separate products.")
            return True
    return False
