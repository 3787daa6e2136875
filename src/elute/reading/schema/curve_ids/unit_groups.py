"""Groups of units within one product: runs that make up one test, and lots that only a remark distinguishes."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from elute.core.grouping import factorize_rows, find_first_rows
from elute.core.messages import format_names
from elute.core.notes import MinorNote
from elute.core.typing import BoolArray, IntArray, StringArray
from elute.data.header_patterns import ColumnKind, classify_header, normalize_header
from elute.reading.layout.choices import AUTO, PRODUCTS, REPLICATES
from elute.reading.layout.replicate_scatter import MAX_LISTED_NAMES, build_numbered_error, compute_scatter
from elute.reading.parsing.cells import ANNOTATED_VALUE_PATTERN
from elute.reading.schema.curve_ids.key_columns import SOURCE_HEADERS, KeyColumns
from elute.reading.schema.curve_ids.numbered_names import Readings

# Heuristic: two runs of one product agree within about 3% of the highest mean, which is an SD of 2%.
MAX_RUN_SCATTER = 0.02
# A remark on a single unit marks an incident, and not a lot.
MIN_GROUP_SIZE = 2

_RUN_WORD = r"(?:(?:dissolution|test) )?(?:bath|tester|instrument|analyst|operator|run|set|series)"
_RUN_HEADER_PATTERN = re.compile(rf"{_RUN_WORD}(?: (?:no|nr|number|id|name))?")
# "Run 1", "Bath B", "Analyst: AB", or the name of a table without a caption.
_RUN_CAPTION_PATTERN = re.compile(rf"(?i)(?:{_RUN_WORD}|(?P<default>table))[ :#_.-]*(?:\d+|(?<=\W)\w{{1,3}})")


class _Grouping(NamedTuple):
    """A division of the readings: its description, each reading's group name, and whether unit names recur in it."""

    description: str
    names: StringArray
    has_repeated_units: bool = False


def find_pooled_run_columns(
    keys: KeyColumns,
    profile_headers: list[str],
    replicate_headers: list[str],
    assigned_headers: Collection[str],
    readings: Readings,
) -> list[str]:
    """Return those of `profile_headers`, such as "Analyst", that only divide the units of a product into runs.

    That is certain if the names under `replicate_headers` continue from run to run, as in 1 to 6 and 7 to 12. If they
    restart within several named products, raise `AmbiguousInputError` unless `readings` has a choice for blocks.
    """
    run_headers = [header for header in profile_headers if header not in assigned_headers and _names_runs(keys, header)]
    if not run_headers or not replicate_headers or readings.block_choice == PRODUCTS:
        return []
    product_headers = [header for header in profile_headers if header not in run_headers]
    product_codes = keys.factorize_columns(product_headers)
    dividing_headers = [header for header in run_headers if not keys.is_constant_within(header, product_codes)]
    if not dividing_headers:
        return []
    names = format_names(keys.texts[dividing_headers[0]], MAX_LISTED_NAMES)
    is_continued = keys.has_unique_times([*product_headers, *replicate_headers], readings.time_codes)
    if is_continued or readings.block_choice == REPLICATES:
        keys.parser.add_note(MinorNote(f"Pooled the units of {names}. `blocks='products'` keeps them apart."))
        return dividing_headers
    if readings.block_choice is None and product_codes.max() > 0 and not _has_default_captions(keys, dividing_headers):
        cause = f"{names} repeat the unit names of one product, so they may be runs of one test."
        raise build_numbered_error(cause, keys.parser.table.name, parameter="blocks")
    return []


def find_distinct_groups(
    keys: KeyColumns,
    readings: Readings,
    *,
    value_header: str,
    record_headers: list[str],
    profile_codes: IntArray,
    curve_codes: IntArray,
    repeat_indices: IntArray,
) -> StringArray | None:
    """Return each reading's group name if the units of a profile form groups that are products, and otherwise None.

    Groups are marked by a column of `record_headers`, by `repeat_indices` of a named unit, or by the table that holds
    the cells of `value_header`. The name is empty in an undivided profile. Raise `AmbiguousInputError` if groups differ
    and `readings` has no choice for blocks.
    """
    if readings.block_choice == REPLICATES or curve_codes.max() == profile_codes.max():
        return None
    for grouping in _list_groupings(keys, value_header, record_headers, repeat_indices):
        is_distinct = _find_distinct_profiles(grouping, readings, profile_codes, curve_codes)[profile_codes]
        if not is_distinct.any():
            continue
        if readings.block_choice == PRODUCTS:
            return np.where(is_distinct, grouping.names, "")
        first_index = is_distinct.argmax()
        is_other_group = (profile_codes == profile_codes[first_index]) & (grouping.names != grouping.names[first_index])
        location = keys.parser.table.format_cell_address(int(keys.row_indices[is_other_group.argmax()]), value_header)
        cause = f"The units of one product {grouping.description}, and the groups differ more than repeated runs do."
        if readings.block_choice != AUTO:
            raise build_numbered_error(cause, location, parameter="blocks")
        keys.parser.add_note(f"{location}: {cause} They were pooled; `blocks='products'` keeps them apart.")
        break
    return None


def list_remark_headers(keys: KeyColumns, ignored_headers: Collection[str]) -> list[str]:
    """Return the columns of free text or dates in the table of `keys`, apart from `ignored_headers`."""
    headers = keys.parser.table.headers
    return [name for name in headers if classify_header(name) is ColumnKind.REMARK and name not in ignored_headers]


def _names_runs(keys: KeyColumns, header: str) -> bool:
    if header in SOURCE_HEADERS:
        return all(map(_RUN_CAPTION_PATTERN.fullmatch, keys.texts[header]))
    return _RUN_HEADER_PATTERN.fullmatch(normalize_header(header)) is not None


def _has_default_captions(keys: KeyColumns, headers: list[str]) -> bool:
    matches = (_RUN_CAPTION_PATTERN.fullmatch(text) for header in headers for text in keys.texts[header])
    return any(match and match["default"] for match in matches)


def _list_groupings(
    keys: KeyColumns, value_header: str, record_headers: list[str], repeat_indices: IntArray
) -> Iterator[_Grouping]:
    """Yield the divisions of the readings, starting with those that give the most informative names."""
    for header in record_headers:
        codes, texts = keys.parser.factorize_column(header)
        # An incident such as "air bubble" marks its curve instead.
        names = ["" if ANNOTATED_VALUE_PATTERN.fullmatch(text) else text for text in texts]
        yield _Grouping(f"differ in '{header}'", np.array([*names, ""], object)[codes[keys.row_indices]])
    if repeat_indices.any():
        yield _Grouping("repeat their names", _name_blocks(repeat_indices), has_repeated_units=True)
    table_indices = keys.parser.table.get_sheet_indices(value_header)[keys.row_indices]
    if table_indices.any():
        yield _Grouping("are in several tables", _name_blocks(table_indices))


def _name_blocks(block_indices: IntArray) -> StringArray:
    return np.array([f"Table {index + 1}" for index in range(block_indices.max() + 1)], object)[block_indices]


def _find_distinct_profiles(
    grouping: _Grouping, readings: Readings, profile_codes: IntArray, curve_codes: IntArray
) -> BoolArray:
    """Return a mask of the profiles whose groups under `grouping` differ, by more than their units do."""
    group_codes = factorize_rows([profile_codes, pd.factorize(grouping.names)[0]], len(profile_codes))
    curve_groups = group_codes[find_first_rows(curve_codes)]
    if group_codes.max() == profile_codes.max() or (curve_groups[curve_codes] != group_codes).any():
        return np.zeros(profile_codes.max() + 1, bool)
    point_codes = factorize_rows([group_codes, readings.time_codes], len(group_codes))
    point_rows = find_first_rows(point_codes)
    means = pd.Series(readings.values).groupby(point_codes).mean().to_numpy()
    mean_scatters = compute_scatter(means, readings.time_codes[point_rows], profile_codes[point_rows])
    if grouping.has_repeated_units:
        return mean_scatters > (0 if readings.block_choice == PRODUCTS else MAX_RUN_SCATTER)
    groups = pd.DataFrame(
        {
            "scatter": compute_scatter(readings.values, readings.time_codes, group_codes),
            "size": np.bincount(curve_groups),
        }
    ).groupby(profile_codes[find_first_rows(group_codes)])
    has_replicates = groups["size"].min().to_numpy() >= MIN_GROUP_SIZE
    is_distinct: BoolArray = has_replicates & (mean_scatters > np.fmax(groups["scatter"].mean(), MAX_RUN_SCATTER))
    return np.asarray(is_distinct)
