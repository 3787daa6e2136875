"""Names of profiles and curves, and the remarks that a table makes on them."""

from collections.abc import Mapping, Sequence
from enum import IntEnum

import numpy as np

from elute.core.grouping import factorize_rows, find_first_rows
from elute.core.typing import IntArray, StringArray
from elute.data.header_patterns import NAME_KINDS, ColumnKind, classify_header
from elute.data.profiles import LABEL_SEPARATOR
from elute.data.spectra import SPECTRUM_COLUMN
from elute.reading.parsing.columns import ColumnParser
from elute.reading.schema.curve_ids.key_columns import SOURCE_HEADERS, KeyColumns


class _NamePriority(IntEnum):
    """How well a column's values serve as names. The lowest is the best."""

    NAME = 0
    TEXT = 1
    NUMBER = 2


def sort_name_columns(
    parser: ColumnParser, headers: list[str], id_headers: Sequence[str], condition_headers: list[str]
) -> list[str]:
    """Sort `headers` by how well they name a profile: `id_headers` first, and `condition_headers` and spectra last."""
    return sorted(
        headers,
        key=lambda header: (
            header not in id_headers,
            header == SPECTRUM_COLUMN,
            header in condition_headers,
            header in SOURCE_HEADERS,
            _get_name_priority(parser, header),
        ),
    )


def build_profile_names(
    keys: KeyColumns, name_headers: list[str], condition_headers: list[str], profile_codes: IntArray
) -> StringArray:
    """Return the shortest name that distinguishes each profile of `profile_codes`.

    A name joins values under the sorted `name_headers`. Those among `condition_headers` are used only if needed.
    """
    first_rows = find_first_rows(profile_codes)
    profile_count = len(first_rows)

    def count_distinct_profiles(headers: list[str]) -> int:
        return int(factorize_rows([keys.codes[header][first_rows] for header in headers], profile_count).max()) + 1

    text_headers = [
        header
        for header in name_headers
        if _get_name_priority(keys.parser, header) < _NamePriority.NUMBER and header not in condition_headers
    ]
    selected_headers = sorted(text_headers, key=lambda header: -len(np.unique(keys.codes[header][first_rows])))[:1]
    if profile_count == 1 and selected_headers and selected_headers[0] in SOURCE_HEADERS:
        selected_headers = []
    for header in name_headers:
        if count_distinct_profiles([*selected_headers, header]) > count_distinct_profiles(selected_headers):
            selected_headers.append(header)

    name_parts = []
    for header in selected_headers:
        texts = keys.get_texts(header, first_rows)
        if _get_name_priority(keys.parser, header) is _NamePriority.NUMBER:
            texts = np.array([f"{header} {text}" if text else "" for text in texts], object)
        name_parts.append(texts)
    names = join_name_parts(name_parts, profile_count)
    # A generated column, such as "Section", is empty for a table that did not need it: use its sheet or file name.
    if all(header in SOURCE_HEADERS or header in keys.parser.table.generated_headers for header in selected_headers):
        for header in text_headers:
            names = np.where(names == "", keys.get_texts(header, first_rows), names)
    return names


def join_name_parts(parts: Sequence[StringArray], name_count: int) -> StringArray:
    """Join the non-empty texts at each position of `parts`, which all have the length `name_count`."""
    if not parts:
        return np.full(name_count, "", object)
    rows = zip(*(part.tolist() for part in parts), strict=True)
    return np.array([LABEL_SEPARATOR.join(filter(None, row)) for row in rows], object)


def collect_remarks(
    parser: ColumnParser, annotations: Mapping[int, str], row_indices: IntArray, curve_index: IntArray
) -> StringArray:
    """Return for each curve a remark on a problem, or an empty string.

    The remarks are the `annotations` of readings, by table row, and the entries of remark columns. `curve_index` is
    the curve of each of `row_indices`.
    """
    remark_by_row = dict(annotations)
    for header in parser.table.headers:
        if classify_header(header) is ColumnKind.REMARK:
            remark_by_row |= parser.find_annotations(header)
    curve_by_row = np.full(len(parser.table.frame), -1)
    curve_by_row[row_indices] = curve_index
    remarks = np.full(curve_index.max() + 1, "", object)
    for row_index, remark in remark_by_row.items():
        if curve_by_row[row_index] >= 0:
            remarks[curve_by_row[row_index]] = remark
    return remarks


def _get_name_priority(parser: ColumnParser, header: str) -> _NamePriority:
    # A header that the table lacks belongs to names that were split from another column.
    if header not in parser.table.headers or classify_header(header) in NAME_KINDS:
        return _NamePriority.NAME
    if header == SPECTRUM_COLUMN or parser.is_numeric(header):
        return _NamePriority.NUMBER
    return _NamePriority.TEXT
