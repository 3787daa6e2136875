"""Conversion of one table to the long layout, with its times as numbers in one unit."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, fields, replace

from elute.core.exceptions import DataError, EluteError
from elute.core.parameters import format_parameter
from elute.core.units import find_time_unit, parse_time_unit
from elute.data.header_patterns import ColumnKind, classify_assay_header, classify_header, has_amount_unit
from elute.data.spectra import SPECTRUM_COLUMN
from elute.reading.layout.choices import LayoutChoices
from elute.reading.layout.concatenation import find_time_header, find_value_header, is_time_header
from elute.reading.layout.raw_table import RawTable
from elute.reading.layout.spectral_columns import collapse_spectral_columns
from elute.reading.layout.wide_to_long import convert_to_long
from elute.reading.parsing.clock_times import TimeUnitOption
from elute.reading.parsing.columns import ColumnParser
from elute.reading.parsing.durations import forward_fill_times, normalize_time_column, validate_declared_time_unit
from elute.reading.parsing.missing_values import mask_missing_tokens
from elute.reading.parsing.time_columns import prepare_time_columns
from elute.reading.parsing.value_units import apply_value_unit
from elute.reading.source.file_roles import convert_to_list, get_file_roles
from elute.runtime.file_source import get_file_options

# In `Time point(s)` or `Hour(s)`, the suffix is a plural. In `Time(s)` and `Time point (s)` it is the unit.
_PLURAL_MARKER_PATTERN = re.compile(
    r"(?i)(point|interval|period|sampling time|(?<![a-z])(?:minute|min|hour|hr|day|week|wk|month))\(s\)"
)
# The header that reshaping gives to the names of the curves.
_GENERATED_ID_HEADER = "Formulation"


@dataclass(frozen=True, kw_only=True)
class LayoutHints:
    """What the caller knows about a table: the columns that the user named, or those that a model expects.

    Attributes
    ----------
    named
        The columns that have a role. Reshaping keeps them as columns.
    time, value
        Names of the time column and of the column of readings, or None if unknown.
    several_targets
        Whether several release columns of a long table are separate targets, and not curves.
    is_for_model
        Whether the names are those of a trained model. Generated columns then receive these names.
    id
        Name of the model's ID column, or None.
    scaled_targets
        The model's targets to which `scale` applies. Its descriptors are read as in training, without conversion.
    missing_tokens, scale, time_unit
        Values of the parameters `missing`, `scale` and `time_unit`.
    choices
        The user's interpretation of numbered names and unlabeled columns.
    """

    named: Collection[str] = ()
    time: str | None = None
    value: str | None = None
    several_targets: bool = False
    is_for_model: bool = False
    id: str | None = None
    scaled_targets: Collection[str] = ()
    choices: LayoutChoices = field(default_factory=LayoutChoices)
    missing_tokens: Sequence[str] = ()
    scale: str | None = None
    time_unit: TimeUnitOption | None = None

    def with_time_unit(self, time_unit: str | None) -> "LayoutHints":
        """Return a copy for a command that has the parameter `time_unit`, with that value."""
        return replace(self, time_unit=TimeUnitOption(value=parse_time_unit(time_unit), is_available=True))

    def with_file_options(self, source: object) -> "LayoutHints":
        """Return a copy in which the options of `source`, if it is a `FileSource`, replace those of the command."""
        options = get_file_options(source)
        if not options:
            return self
        names_by_role = get_file_roles(source)
        rejected_roles = [role for role in names_by_role if role != "ignore"]
        if self.is_for_model and rejected_roles:
            raise EluteError(
                f"The model determines the column roles, so a file cannot have {format_parameter(rejected_roles[0])}. "
                "Give the column its header from the training table."
            )
        choices = {field.name: options[field.name] for field in fields(LayoutChoices) if field.name in options}
        return replace(
            self,
            named=[*self.named, *(name for names in names_by_role.values() for name in names)],
            time=options.get("time", self.time),
            value=names_by_role["target"][0] if "target" in names_by_role else self.value,
            choices=replace(self.choices, **choices),
            missing_tokens=[*self.missing_tokens, *convert_to_list(options.get("missing"))],
            scale=options["scale"].casefold() if "scale" in options else self.scale,
        )

    def has_value_column(self, table: RawTable) -> bool:
        """Return whether `table` has the column that `value` names."""
        return self.value is not None and table.find_header(self.value) is not None

    def find_named_time_header(self, table: RawTable) -> str | None:
        """Return the header of `table` that `time` names, or None."""
        return table.find_header(self.time) if self.time else None

    def find_time_header(self, table: RawTable) -> str | None:
        """Return the header of `table` that `time` names, or else that of its only time column, or None."""
        return self.find_named_time_header(table) or find_time_header(table)


def normalize_layout(table: RawTable, hints: LayoutHints) -> RawTable:
    """Return `table` with one row for each reading, and with numeric times in the unit that `hints` expects."""
    table = _remove_plural_markers(collapse_spectral_columns(table))
    table = replace(mask_missing_tokens(table, hints.missing_tokens), declared_scale=hints.scale)
    table = prepare_time_columns(table, hints.find_named_time_header(table))
    source_headers = table.headers
    assigned_headers = [*filter(None, map(table.find_header, hints.named)), SPECTRUM_COLUMN]
    time_header = hints.find_time_header(table)
    if time_header is not None:
        table = forward_fill_times(table, time_header)
    if not hints.has_value_column(table):
        table = convert_to_long(
            table, assigned_headers, hints.find_named_time_header(table), hints.several_targets, hints.choices
        )
    value_header = _find_release_header(table, hints)
    if value_header is not None:
        table = apply_value_unit(table, value_header, source_headers)
    table = _apply_declared_time_unit(table, hints)
    time_header = hints.find_time_header(table)
    if time_header is not None:
        table = normalize_time_column(table, time_header, _get_expected_time_header(table, hints), hints.time_unit)
    return _rename_generated_columns(table, hints) if hints.is_for_model else table


def _find_release_header(table: RawTable, hints: LayoutHints) -> str | None:
    """Return the header of the only column of release over time in the long `table`, unless a model fixes its unit."""
    time_header = hints.find_time_header(table)
    if time_header is None or (hints.is_for_model and hints.has_value_column(table)):
        return None
    headers = [header for header in table.headers if classify_header(header) is ColumnKind.RELEASE]
    if not headers and find_value_header(table) is None:
        headers = [header for header in table.headers if classify_header(header) is ColumnKind.OTHER]
        headers = [header for header in headers if header != time_header and not classify_assay_header(header)]
    parser = ColumnParser(table)
    if len(headers) > 1:
        headers = list(filter(parser.has_measurements, headers))
    return headers[0] if len(headers) == 1 else None


def _apply_declared_time_unit(table: RawTable, hints: LayoutHints) -> RawTable:
    """Write the declared time unit of `table` into its time header, and mark that column as convertible."""
    time_unit = table.declared_time_unit
    header = hints.find_time_header(table)
    if time_unit is None or header is None:
        return table
    validate_declared_time_unit(table, header)
    if hints.is_for_model and hints.time and find_time_unit(hints.time) is None:
        raise DataError(
            f"The times in {table.name} are in {time_unit}, but the model's column '{hints.time}' states no unit to "
            "convert them to. Give plain numbers in the unit of the training data, without a unit.",
            location=table.name,
        )
    table = replace(table, generated_headers=table.generated_headers | {header})
    if find_time_unit(header):
        return table
    # Stacking converts units only in a column that it recognizes as time. The old header remains as an alias.
    stem = header if is_time_header(header) else "Time"
    return table.rename_columns({header: table.get_unique_header(f"{stem} ({time_unit})")})


def _get_expected_time_header(table: RawTable, hints: LayoutHints) -> str | None:
    """Return the header that `hints` expects for the times, unless it would discard their unit in `table`."""
    if not hints.time:
        return None
    header = _remove_plural_marker(hints.time)
    if find_time_unit(header):
        return header
    # Renaming the times to a misspelled `time` would both hide the mistake and discard their unit.
    is_unknown_name = not hints.is_for_model and table.find_header(header) is None
    return None if table.declared_time_unit or is_unknown_name else header


def _rename_generated_columns(table: RawTable, hints: LayoutHints) -> RawTable:
    """Give the generated ID and value columns of `table` the model's names in `hints`, if it lacks those."""
    if hints.id and _GENERATED_ID_HEADER in table.generated_headers and table.find_header(hints.id) is None:
        table = table.rename_columns({_GENERATED_ID_HEADER: hints.id})
    value_header = find_value_header(table)
    if not hints.value or not value_header or value_header not in table.generated_headers:
        return table
    if hints.has_value_column(table) or has_amount_unit(value_header) != has_amount_unit(hints.value):
        return table
    return table.rename_columns({value_header: hints.value})


def _remove_plural_marker(text: str) -> str:
    return _PLURAL_MARKER_PATTERN.sub(r"\1", text)


def _remove_plural_markers(table: RawTable) -> RawTable:
    """Remove "(s)" from the headers and title of `table` where it would be misread as seconds."""
    texts = [table.title, *table.headers, *(upper for upper, _ in table.header_parts.values())]
    if not any(map(_PLURAL_MARKER_PATTERN.search, texts)):
        return table
    new_headers = {
        header: table.get_unique_header(_remove_plural_marker(header))
        for header in table.headers
        if _PLURAL_MARKER_PATTERN.search(header)
    }
    header_parts = {
        new_headers.get(header, header): (_remove_plural_marker(upper), _remove_plural_marker(lower))
        for header, (upper, lower) in table.header_parts.items()
    }
    table = table.rename_columns(new_headers)
    return replace(table, header_parts=header_parts, title=_remove_plural_marker(table.title))
