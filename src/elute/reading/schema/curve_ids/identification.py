"""Assignment of the rows of a long table to curves, and of the curves to profiles."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from elute.core.exceptions import AmbiguousInputError, DataError, Interpretation
from elute.core.grouping import factorize_rows, factorize_sorted, find_first_rows
from elute.core.typing import BoolArray, FloatArray, IntArray, StringArray
from elute.data.header_patterns import (
    NAME_KINDS,
    AssayRole,
    ColumnKind,
    classify_assay_header,
    classify_header,
    has_percent_unit,
)
from elute.data.profiles import CurveMetadata
from elute.data.spectra import SPECTRUM_COLUMN
from elute.reading.layout.choices import AUTO, PRODUCTS, REPLICATES
from elute.reading.layout.raw_table import RawTable
from elute.reading.layout.replicate_scatter import MAX_NAMED_REPLICATE_SCATTER
from elute.reading.parsing.columns import ColumnParser
from elute.reading.parsing.labels import parse_column_label
from elute.reading.schema.curve_ids.key_columns import KeyColumns
from elute.reading.schema.curve_ids.names import (
    build_profile_names,
    collect_remarks,
    join_name_parts,
    sort_name_columns,
)
from elute.reading.schema.curve_ids.numbered_names import Readings, find_serial_replicate_column
from elute.reading.schema.curve_ids.replicate_checks import find_excess_scatter
from elute.reading.schema.curve_ids.replicates import (
    SPLIT_PRODUCT_HEADER,
    find_replicate_columns,
    number_unlabeled_replicates,
    remove_unit_properties,
)
from elute.reading.schema.curve_ids.unit_groups import (
    find_distinct_groups,
    find_pooled_run_columns,
    list_remark_headers,
)
from elute.reading.schema.overrides import RoleOverrides
from elute.reading.schema.stages import describe_stages, find_stage_sequences, select_stage_columns
from elute.reading.schema.times import find_time_varying_columns

_LABEL_KINDS = (*NAME_KINDS, ColumnKind.STUDY, ColumnKind.REPLICATE)
# Columns that describe readings, and so cannot distinguish curves.
_READING_KINDS = (ColumnKind.REMARK, ColumnKind.SPREAD, ColumnKind.RELEASE, ColumnKind.CURVE_SUMMARY)
_READING_ROLES = (AssayRole.READING, AssayRole.BLANK, AssayRole.DILUTION, AssayRole.WITHDRAWN, AssayRole.REPLACED)
# The intermediate columns that `elute.release` writes.
_RELEASE_OUTPUT_PATTERN = re.compile(r"Concentration in medium|Cumulative amount")
_PLACEHOLDER_HEADER_PATTERN = re.compile(r"Column [A-Z]+")


class IdentifiedCurves(NamedTuple):
    """The identity of each curve, and the curve of each row."""

    curves: CurveMetadata
    curve_index: IntArray


class _KeyRoles(NamedTuple):
    """The columns that distinguish profiles, their units, their test conditions, and the runs that are pooled."""

    profile_headers: list[str]
    replicate_headers: list[str]
    condition_headers: list[str]
    run_headers: list[str]


def identify_curves(
    columns: ColumnParser,
    overrides: RoleOverrides,
    *,
    time_header: str,
    value_header: str,
    times: FloatArray,
    values: FloatArray,
    numbered: str | None,
    blocks: str | None,
    row_indices: IntArray,
    annotations: Mapping[int, str],
) -> IdentifiedCurves:
    """Assign each of `row_indices` to a curve, and name the curves.

    Parameters
    ----------
    columns
        A long table.
    overrides
        The column roles that the user set.
    time_header, value_header
        Headers of the times and the readings.
    times, values
        The time and the reading of each of `row_indices`.
    numbered, blocks
        The user's interpretation of numbered names, and of groups among the units of a product; or None.
    row_indices
        The rows of the table that have a time.
    annotations
        Text beside the readings, such as "air bubble", by table row.

    Raises
    ------
    DataError
        If some curves have a name and others do not.
    AmbiguousInputError
        If `numbered` is None, and numbered names may be either replicates or products, or replicates differ too much.
        If `blocks` is None, and the units of a product form groups that differ.
    """
    keys = KeyColumns(columns, _select_key_headers(columns, overrides, time_header, value_header), row_indices)
    time_codes = factorize_sorted(times)
    readings = Readings(values=values, time_codes=time_codes, choice=numbered, block_choice=blocks)
    roles = _assign_key_roles(keys, overrides, times, readings)

    profile_codes = keys.factorize_columns(roles.profile_headers)
    unit_codes = keys.factorize_columns([*roles.profile_headers, *roles.replicate_headers])
    repeat_indices = number_unlabeled_replicates(unit_codes, time_codes)
    curve_index = factorize_rows([unit_codes, repeat_indices], len(row_indices))
    group_names = find_distinct_groups(
        keys,
        readings,
        value_header=value_header,
        record_headers=[*roles.run_headers, *list_remark_headers(keys, overrides.ignore)],
        profile_codes=profile_codes,
        curve_codes=curve_index,
        # Without names, a repeat is one unit and not a group.
        repeat_indices=repeat_indices if roles.replicate_headers else np.zeros_like(repeat_indices),
    )
    if group_names is not None:
        _divide_profiles(keys, roles, overrides, curve_index, group_names[find_first_rows(curve_index)])
        profile_codes = keys.factorize_columns(roles.profile_headers)
        unit_codes = keys.factorize_columns([*roles.profile_headers, *roles.replicate_headers])
        repeat_indices = number_unlabeled_replicates(unit_codes, time_codes)
    if repeat_indices.any():
        columns.add_note("Rows with the same name and time were read as replicates, in the order in which they stand.")
    first_rows = find_first_rows(curve_index)

    has_repeats = np.bincount(unit_codes, repeat_indices)[unit_codes[first_rows]] > 0
    unit_name_parts = [keys.get_texts(header, first_rows) for header in roles.replicate_headers]
    unit_name_parts.append(np.where(has_repeats, (repeat_indices[first_rows] + 1).astype(str), ""))
    unit_names = join_name_parts(unit_name_parts, len(first_rows))

    if not overrides.replicate and numbered != REPLICATES:
        is_separate = _find_separate_curves(keys, roles, readings, curve_index, value_header)
        if is_separate.any():
            _divide_profiles(keys, roles, overrides, curve_index, np.where(is_separate, unit_names, ""))
            profile_codes = keys.factorize_columns(roles.profile_headers)
            unit_names = np.where(is_separate, "", unit_names)

    name_headers = sort_name_columns(columns, roles.profile_headers, overrides.id, roles.condition_headers)
    profile_index = profile_codes[first_rows]
    profile_names = build_profile_names(keys, name_headers, roles.condition_headers, profile_codes)[profile_index]
    is_unnamed = profile_names == ""
    if is_unnamed.any() and not is_unnamed.all() and name_headers[0] in columns.table.headers:
        row_index = int(row_indices[first_rows[is_unnamed.argmax()]])
        location = columns.table.format_cell_address(row_index, name_headers[0])
        raise DataError(f"{location} is empty. Write the name on the first row of its block.", location=location)

    ids = _get_assigned_ids(keys, overrides, curve_index)
    if ids is None:
        ids = join_name_parts([profile_names, unit_names], len(first_rows))
    default_name = parse_column_label(value_header).name or value_header
    curves = CurveMetadata(
        ids=np.where(ids == "", default_name, ids),
        profile_index=profile_index,
        profile_names=np.where(is_unnamed, "all units" if len(first_rows) > 1 else default_name, profile_names),
        unit_names=unit_names,
        remarks=collect_remarks(columns, annotations, row_indices, curve_index),
        labels={header: keys.get_texts(header, first_rows) for header in name_headers},
        condition_columns=tuple(header for header in name_headers if header in roles.condition_headers),
    )
    return IdentifiedCurves(curves=curves, curve_index=curve_index)


def _divide_profiles(
    keys: KeyColumns, roles: _KeyRoles, overrides: RoleOverrides, curve_index: IntArray, suffixes: StringArray
) -> None:
    """Add to `keys` and `roles` a column that joins each curve's profile name and its entry of `suffixes`."""
    header = keys.parser.table.get_unique_header("Curve")
    profile_codes = keys.factorize_columns(roles.profile_headers)
    headers = sort_name_columns(keys.parser, roles.profile_headers, overrides.id, roles.condition_headers)
    names = build_profile_names(keys, headers, roles.condition_headers, profile_codes)
    name_parts = [names[profile_codes[find_first_rows(curve_index)]], suffixes]
    keys.set_column(header, join_name_parts(name_parts, len(suffixes)).tolist(), curve_index)
    if header not in roles.profile_headers:
        roles.profile_headers.append(header)


def _find_separate_curves(
    keys: KeyColumns, roles: _KeyRoles, readings: Readings, curve_index: IntArray, value_header: str
) -> BoolArray:
    """Return a mask of the curves that differ too much to be replicates, if the choice of `readings` separates them.

    Raise `AmbiguousInputError` if there are such curves, but no choice.
    """
    table = keys.parser.table
    profile_codes = keys.factorize_columns(roles.profile_headers)
    scatters = {}
    # Readings at different dilutions are not comparable.
    if not any(classify_assay_header(header) is AssayRole.DILUTION for header in table.headers):
        scatters = find_excess_scatter(readings, profile_codes, curve_index, is_percent=has_percent_unit(value_header))
    # Units that the table calls replicates can form two groups, as when some tablets stick to the vessel.
    has_unit_column = any(classify_header(header) is ColumnKind.REPLICATE for header in roles.replicate_headers)
    is_plausible = has_unit_column and max(scatters.values(), default=0) <= MAX_NAMED_REPLICATE_SCATTER
    # Blocks that no column names were checked with the layout, where the option `blocks` decides.
    is_decided = profile_codes.max() == 0 and not roles.replicate_headers
    choice = AUTO if is_plausible or is_decided else readings.choice
    if scatters and choice is None and _has_headerless_pairs(table, value_header):
        keys.parser.add_note("Each column without a header differs too much from its neighbour for a replicate.")
        choice = PRODUCTS
    if scatters and choice != PRODUCTS:
        code, scatter = max(scatters.items(), key=lambda item: item[1])
        name = build_profile_names(keys, roles.profile_headers, [], profile_codes)[code] or value_header
        cause = (
            f"The curves of '{name}' differ too much for replicates, or form two distinct groups: their SD is "
            f"{scatter:.0%} of the highest release. A column for the condition that differs would separate them."
        )
        if choice is None:
            location = table.format_cell_address(int(keys.row_indices[np.argmax(profile_codes == code)]), value_header)
            # `numbered='replicates'` would also pool products such as F1 and F2.
            unit_headers = [header for header in roles.replicate_headers if header in table.headers]
            pooling_options = {"replicate": unit_headers[0]} if len(unit_headers) == 1 else {"numbered": AUTO}
            raise AmbiguousInputError(
                f"{location}: {cause}",
                location=location,
                interpretations=[
                    Interpretation(description="separate products", options={"numbered": PRODUCTS}),
                    Interpretation(description="replicates of one product", options=pooling_options),
                ],
            )
        keys.parser.add_note(cause)
        scatters = {}
    return np.isin(profile_codes[find_first_rows(curve_index)], list(scatters))


def _has_headerless_pairs(table: RawTable, value_header: str) -> bool:
    """Return whether every second source column of `value_header` has no header, so that `unlabeled` applies to it."""
    source_headers = table.factorize_source_headers(value_header)[1][1::2]
    return bool(source_headers) and all(map(_PLACEHOLDER_HEADER_PATTERN.fullmatch, source_headers))


def _select_key_headers(
    columns: ColumnParser, overrides: RoleOverrides, time_header: str, value_header: str
) -> list[str]:
    """Return the headers of `columns` that may distinguish curves: all that do not describe single readings."""
    assigned_headers = (*overrides.id, *overrides.product, *overrides.replicate, *overrides.condition)
    excluded_headers = (time_header, value_header, *overrides.ignore)
    return [
        header
        for header in columns.table.headers
        if header in assigned_headers or not (header in excluded_headers or _is_reading_column(columns, header))
    ]


def _is_reading_column(columns: ColumnParser, header: str) -> bool:
    """Return whether the column `header` describes readings, or is an intermediate result of the assay."""
    if classify_header(header) in _READING_KINDS:
        return True
    is_assay_header = _RELEASE_OUTPUT_PATTERN.match(header) or classify_assay_header(header) in _READING_ROLES
    return bool(is_assay_header) and columns.is_numeric(header)


def _assign_key_roles(keys: KeyColumns, overrides: RoleOverrides, times: FloatArray, readings: Readings) -> _KeyRoles:
    """Decide what each column of `keys` distinguishes. This fills empty cells and splits names in `keys`."""
    time_codes = readings.time_codes
    headers = [header for header, codes in keys.codes.items() if codes.max() >= 0]
    if SPECTRUM_COLUMN in headers:
        # Digests are unreadable as names, so the spectra are numbered.
        keys.texts[SPECTRUM_COLUMN] = [str(number) for number in range(1, len(keys.texts[SPECTRUM_COLUMN]) + 1)]
    assigned_labels = (*overrides.id, *overrides.product, *overrides.replicate)
    all_label_headers = [
        header for header in headers if header in assigned_labels or classify_header(header) in _LABEL_KINDS
    ]
    keys.forward_fill_columns(headers, all_label_headers, times)
    label_headers = [
        header
        for header in all_label_headers
        if header in overrides.id or not keys.is_reading_label(header, time_codes)
    ]
    condition_headers = [
        header
        for header in headers
        if header in overrides.condition
        or (classify_header(header) is ColumnKind.CONDITION and header not in label_headers)
    ]
    other_headers = [header for header in headers if header not in all_label_headers]
    staged_headers = _join_stages(keys, label_headers, other_headers, overrides.condition, times, readings)
    condition_headers = list(dict.fromkeys([*condition_headers, *staged_headers]))
    descriptor_headers = _remove_time_varying_columns(keys, label_headers, other_headers, times, time_codes)
    replicate_headers = list(overrides.replicate) or find_replicate_columns(
        keys, label_headers, descriptor_headers, overrides.product, readings
    )
    if not replicate_headers:
        fixed_headers = (*overrides.id, *overrides.condition, *overrides.product)
        unit_header = find_serial_replicate_column(keys, [*label_headers, *descriptor_headers], fixed_headers, readings)
        replicate_headers = [unit_header] if unit_header else []
        descriptor_headers = [header for header in descriptor_headers if header != unit_header]
    descriptor_headers = remove_unit_properties(
        keys,
        label_headers=label_headers,
        descriptor_headers=descriptor_headers,
        replicate_headers=replicate_headers,
        assigned_condition_headers=overrides.condition,
        readings=readings,
    )
    profile_headers = [
        header
        for header in headers
        if header in (*label_headers, *descriptor_headers) and header not in replicate_headers
    ]
    if SPLIT_PRODUCT_HEADER in keys.codes and SPLIT_PRODUCT_HEADER not in headers:
        profile_headers.append(SPLIT_PRODUCT_HEADER)
    run_headers = find_pooled_run_columns(
        keys, profile_headers, replicate_headers, (*assigned_labels, *overrides.condition), readings
    )
    return _KeyRoles(
        profile_headers=[header for header in profile_headers if header not in run_headers],
        replicate_headers=replicate_headers,
        condition_headers=condition_headers,
        run_headers=run_headers,
    )


def _join_stages(
    keys: KeyColumns,
    label_headers: list[str],
    headers: list[str],
    assigned_conditions: Sequence[str],
    times: FloatArray,
    readings: Readings,
) -> list[str]:
    """Give, in `keys`, each staged curve its sequence of media, and return those of `headers` that hold one."""
    stage_headers = select_stage_columns(headers, assigned_conditions)
    if not stage_headers:
        return []
    other_headers = [header for header in headers if header not in stage_headers]
    recipe_headers = _remove_time_varying_columns(keys, label_headers, other_headers, times, readings.time_codes)
    all_rows = np.arange(keys.row_count)
    media = pd.DataFrame({header: keys.get_texts(header, all_rows) for header in stage_headers}, dtype="str")
    key_codes = keys.factorize_columns([*label_headers, *recipe_headers])
    sequences = find_stage_sequences(media.where(media != ""), key_codes, times, readings.values)
    if not sequences.empty:
        keys.parser.add_note(describe_stages(sequences))
    for header in sequences.columns:
        codes, texts = pd.factorize(sequences[header])
        keys.set_column(header, texts.tolist(), codes)
    return list(sequences.columns)


def _remove_time_varying_columns(
    keys: KeyColumns, label_headers: list[str], headers: list[str], times: FloatArray, time_codes: IntArray
) -> list[str]:
    """Return `headers` without the columns that change along a curve, which `label_headers` may not fully identify."""
    label_codes = keys.factorize_columns(label_headers)
    varying_headers = [header for header in headers if not keys.is_constant_within(header, label_codes)]
    if not varying_headers:
        return headers
    has_products = any(classify_header(header) is not ColumnKind.REPLICATE for header in label_headers)
    if not (has_products and keys.has_unique_times(label_headers, time_codes)):
        frame = pd.DataFrame({header: keys.codes[header] for header in (*label_headers, *varying_headers)})
        varying_headers = find_time_varying_columns(frame, times, label_headers, varying_headers)
        # That test compares curves, so it misses the columns of a table's only curve.
        varying_headers += [
            header for header in headers if header not in varying_headers and keys.is_reading_label(header, time_codes)
        ]
    return [header for header in headers if header not in varying_headers]


def _get_assigned_ids(keys: KeyColumns, overrides: RoleOverrides, curve_index: IntArray) -> StringArray | None:
    """Return each curve's entry in the ID column of `overrides`, or None unless that identifies the curves."""
    if not overrides.id or not keys.is_constant_within(overrides.id[0], curve_index):
        return None
    ids = keys.get_texts(overrides.id[0], find_first_rows(curve_index))
    return ids if len(set(ids)) == len(ids) else None
