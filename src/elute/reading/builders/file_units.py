"""Application of one file's scale, dose and numbered names to its long table, so that it can be stacked on others."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from elute.core.exceptions import AmbiguousInputError, EluteError, Interpretation
from elute.core.typing import IntArray
from elute.data.header_patterns import (
    NAME_KINDS,
    ColumnKind,
    classify_assay_header,
    classify_header,
    has_amount_unit,
    has_percent_unit,
    is_remaining_header,
)
from elute.data.profiles import CurveMetadata
from elute.data.schema import FRACTION_SCALE, PERCENT_SCALE, Target, TargetQuantity
from elute.data.target_bounds import MAX_FRACTION_VALUE
from elute.reading.layout.choices import AUTO
from elute.reading.layout.concatenation import find_time_header, find_value_header
from elute.reading.layout.raw_table import RawTable
from elute.reading.parsing.columns import ColumnParser
from elute.reading.parsing.scaling import multiply_column, multiply_readings
from elute.reading.schema.curve_ids import identify_curves
from elute.reading.schema.overrides import RoleOverrides
from elute.reading.schema.scales import (
    FULL_SCALE_BY_NAME,
    MIXED_SCALE,
    convert_mixed_scales,
    parse_dose,
    validate_single_scale,
)
from elute.reading.schema.times import read_times
from elute.reading.source import LayoutHints
from elute.reading.source.cache import CachedFile
from elute.reading.source.file_roles import declare_roles


def convert_amounts_to_percent(
    table: RawTable, overrides: RoleOverrides, source: object, dose: float | str, hints: LayoutHints
) -> RawTable:
    """Convert the cumulative amounts in `table`, which was read from `source` with `hints`, to percent of `dose`."""
    overrides = overrides.resolve_columns(table)
    header = _find_release_header(table, overrides)
    is_assay = isinstance(source, CachedFile) and source.prefers_readings
    if header is None or is_assay or classify_assay_header(header):
        raise EluteError(
            f"A file's own dose is for cumulative amounts, and none are read from {table.name}. For the readings of "
            "an assay, give `dose` for all files, or add a column 'Dose (mg)'."
        )
    full_scale = parse_dose(header, dose)
    assert full_scale is not None
    table = multiply_readings(table, header, PERCENT_SCALE / full_scale)
    table = table.with_notes(f"Converted '{header}' in {table.name} to percent of the dose, {dose}.")
    new_header = "Remaining (%)" if is_remaining_header(header) else "Release (%)"
    if hints.is_for_model and hints.value and is_remaining_header(hints.value) == is_remaining_header(header):
        new_header = hints.value
    if new_header != header:
        if new_header in table.headers:
            table = table.with_notes(f"In {table.name}, '{header}' was read in place of '{new_header}'.")
        table = table.drop_columns([new_header]).rename_columns({header: new_header})
    return replace(table, declared_scale="percent")


def convert_scale_to_percent(table: RawTable, overrides: RoleOverrides, hints: LayoutHints) -> RawTable:
    """Convert release, EE and loading in `table`, which was read with `hints`, from its declared scale to percent.

    A table without a declared scale is returned unchanged, unless it may mix scales, which raises a question.
    """
    overrides = overrides.resolve_columns(table)
    parser = ColumnParser(table)
    scale = table.declared_scale
    header = _find_release_header(table, overrides)
    if header is not None and scale in (None, MIXED_SCALE) and not has_amount_unit(header):
        values = parser.parse_numbers(header, allow_annotations=True)
        curve_index = _identify_row_curves(parser, overrides, header, AUTO)[1]
        if scale is None and not table.is_unambiguous_percent(header):
            target = Target(
                name=header, quantity=TargetQuantity.RELEASE, is_curve=True, lower_bound=0, upper_bound=PERCENT_SCALE
            )
            validate_single_scale(parser, target, values, curve_index)
        is_fraction = convert_mixed_scales(parser, header, values, curve_index) != values
        if scale is not None:
            table = multiply_readings(table, header, np.where(is_fraction, PERCENT_SCALE, 1.0))
    elif header is not None and scale is not None and FULL_SCALE_BY_NAME[scale] == FRACTION_SCALE:
        table = multiply_readings(table, header, PERCENT_SCALE)

    if hints.is_for_model:
        other_headers = list(filter(None, map(table.find_header, hints.scaled_targets)))
    else:
        other_headers = [name for name in parser.table.headers if not is_percent_loading(name)]
    for other_header in other_headers:
        if other_header == header or classify_header(other_header) not in (
            ColumnKind.ENCAPSULATION,
            ColumnKind.LOADING,
        ):
            continue
        maximum = float(np.nanmax(parser.coerce_to_numeric(other_header), initial=0))
        if scale == "percent" or not 0 < maximum <= MAX_FRACTION_VALUE:
            continue
        if scale is None:
            raise _build_scale_question(table, other_header, maximum)
        table = multiply_column(table, other_header, PERCENT_SCALE)
        table = table.with_notes(f"Read '{other_header}' in {table.name} as fractions.")
    return table if scale is None else replace(table, declared_scale="percent")


def is_percent_loading(header: str) -> bool:
    """Return whether `header` names a loading in percent. Values below 1% are ordinary, so `scale` does not apply."""
    return classify_header(header) is ColumnKind.LOADING and has_percent_unit(header)


def split_unit_names(table: RawTable, overrides: RoleOverrides, numbered: str | None) -> RawTable:
    """Return `table` with columns for the product and the replicate of each curve, as the option `numbered` selects."""
    overrides = overrides.resolve_columns(table)
    header = _find_release_header(table, overrides)
    if header is None:
        return table
    parser = ColumnParser(table)
    curves, curve_index = _identify_row_curves(parser, overrides, header, numbered)
    if curves is None or not curves.has_replicates:
        return table
    name_headers = [name for name in table.headers if classify_header(name) in NAME_KINDS and name not in curves.labels]
    replicate_headers = [name for name in table.headers if classify_header(name) is ColumnKind.REPLICATE]
    table = table.drop_columns([*name_headers[1:], *replicate_headers])
    if name_headers:
        # The products replace the names of the units, since the other files may need that column. If the names state
        # no product, the file does.
        split_labels = (labels for name, labels in curves.labels.items() if name not in parser.table.headers)
        products = next(split_labels, None)
        table = table.with_column(name_headers[0], Path(table.name).stem if products is None else products[curve_index])
    table = table.with_column("Replicate", curves.unit_names[curve_index]).with_notes(*parser.notes)
    return declare_roles(table, {"replicate": ["Replicate"]})


def _build_scale_question(table: RawTable, header: str, maximum: float) -> AmbiguousInputError:
    return AmbiguousInputError(
        f"'{header}' in {table.name} goes up to {maximum:g}, and the other files are read as percentages.",
        location=f"{table.name}, column '{header}'",
        interpretations=[
            Interpretation(description=f"{PERCENT_SCALE * maximum:g}%", options={"scale": MIXED_SCALE}),
            Interpretation(description=f"{maximum:g}%", options={"scale": "percent"}),
        ],
    )


def _find_release_header(table: RawTable, overrides: RoleOverrides) -> str | None:
    """Return the target of `overrides` if `table` has times, or else the column of release or readings; or None."""
    has_times = bool(overrides.time) or find_time_header(table) is not None
    return overrides.target[0] if overrides.target and has_times else find_value_header(table)


def _identify_row_curves(
    parser: ColumnParser, overrides: RoleOverrides, value_header: str, numbered: str | None
) -> tuple[CurveMetadata | None, IntArray]:
    """Return the curves under `value_header` and each row's index among them. Without times, each row is a curve."""
    values = parser.parse_numbers(value_header, allow_annotations=True)
    time_header = overrides.time[0] if overrides.time else find_time_header(parser.table)
    if time_header is None:
        return None, np.arange(len(values))
    times = read_times(parser, time_header, ~np.isnan(values))
    row_indices = np.flatnonzero(times >= 0)
    curves, timed_curve_index = identify_curves(
        parser,
        overrides,
        time_header=time_header,
        value_header=value_header,
        times=times[row_indices],
        values=values[row_indices],
        numbered=numbered,
        blocks=AUTO,
        row_indices=row_indices,
        annotations={},
    )
    curve_index = np.zeros(len(values), int)
    curve_index[row_indices] = timed_curve_index
    return curves, curve_index
