"""Reading of a table as each command would read it, with the errors collected as problems."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from elute.core.exceptions import AmbiguousInputError, EluteError
from elute.data.dataset import Dataset
from elute.data.header_patterns import ColumnKind, classify_assay_header, classify_header
from elute.data.profiles import Profiles
from elute.data.spectra import SPECTRUM_COLUMN, Spectra
from elute.data.traces import Traces
from elute.inspection.column_statistics import describe_role, summarize_columns
from elute.inspection.result import Inspection
from elute.inspection.sheet_account import LEFT_OUT
from elute.reading.builders.assay import find_signal_column
from elute.reading.builders.dataset import build_dataset, parse_spectral_steps
from elute.reading.builders.profiles import (
    CurveOptions,
    arrange_curves,
    build_release_profiles,
    find_release_column,
    find_time_column,
)
from elute.reading.builders.spectra import build_spectra
from elute.reading.parsing.columns import ColumnParser
from elute.reading.schema.overrides import ColumnNames, RoleOverrides
from elute.reading.schema.targets import format_scale_note_prefix
from elute.reading.schema.value_columns import NoTargetError

# A table of only times and readings is not meant for training.
SINGLE_CURVE_COLUMN_COUNT = 2
# Messages that agree in this many leading characters, which include the cell address, report the same problem.
PROBLEM_PREFIX_LENGTH = 60


class _Curves(NamedTuple):
    """The curves of a table, and the column that they came from if it is cumulative release."""

    profiles: Profiles | None = None
    release_header: str | None = None


def inspect_table(
    columns: ColumnParser,
    overrides: RoleOverrides,
    options: CurveOptions,
    preprocess: ColumnNames = None,
    dose: float | str | None = None,
) -> Inspection:
    """Describe the long table of `columns`, read with `overrides` and `options`.

    `preprocess` and `dose` are the parameters of `elute.inspect`. An open question raises `AmbiguousInputError`.
    """
    table = columns.table
    spectral_steps = parse_spectral_steps(table, preprocess)
    # An unknown column name is an error in the options, and not one of the problems of the table.
    overrides.resolve_columns(table)
    headers = [header for header in table.headers if header != SPECTRUM_COLUMN]
    problems: list[str] = []
    profiles, release_header = _read_curves(columns, overrides, options, dose, problems)

    has_raw_readings = profiles is not None and not find_release_column(columns, overrides)
    has_only_spectra = bool(table.spectra) and len(headers) == 1
    dataset = None
    if not has_raw_readings and not has_only_spectra:
        is_single_curve = profiles is not None and len(headers) <= SINGLE_CURVE_COLUMN_COUNT
        dataset = _read_dataset(columns, overrides, spectral_steps, [] if is_single_curve else problems)
    spectra = dataset.spectra if dataset else None
    if table.spectra and spectra is None:
        spectra = _read_spectra(columns, headers[0], spectral_steps, problems)

    value_header = None if profiles is None else profiles.value_name
    parsed_table = pd.DataFrame(
        {header: _parse_column(columns, header, problems, is_reading=header == value_header) for header in headers}
    )
    role_by_header = {
        header: LEFT_OUT
        if header in overrides.ignore
        else describe_role(header, profiles, dataset, is_quantity=_is_quantity(columns, header))
        for header in headers
    }
    notes = tuple(dict.fromkeys((*table.notes, *columns.notes, *(dataset.notes if dataset else ()))))
    if dose is not None and profiles is not None:
        # Such a note on the scale comes from reading for training, which takes no dose.
        prefix = format_scale_note_prefix(columns, profiles.value_name)
        notes = tuple(note for note in notes if not note.startswith(prefix))
    return Inspection(
        table=_append_intensities(parsed_table, columns),
        columns=summarize_columns(parsed_table, role_by_header),
        profiles=profiles,
        dataset=dataset,
        spectra=spectra,
        release_column=release_header,
        source=table.name,
        is_simulated=columns.has_simulated_rows(),
        problems=tuple(problems),
        notes=notes,
    )


def list_column_units(inspection: Inspection) -> dict[str, str]:
    """Return the units that `inspection` inferred for its times and targets, by header."""
    targets = inspection.dataset.roles.targets if inspection.dataset else ()
    unit_by_header = {target.name: target.unit or "" for target in targets}
    profiles = inspection.profiles
    if profiles is not None:
        unit_by_header[profiles.time_name.removesuffix(f" ({profiles.time_unit})")] = profiles.time_unit or ""
        unit_by_header[profiles.time_name] = profiles.time_unit or ""
        if inspection.release_column is not None:
            unit_by_header[inspection.release_column] = {1.0: "fraction", 100.0: "%"}.get(profiles.dose, "")
    return unit_by_header


def inspect_traces(traces: Traces) -> Inspection:
    """Describe `traces`, as a table with one row for each point."""
    table = traces.run_labels.iloc[traces.run_index].reset_index(drop=True)
    table = table.assign(**{traces.time_name: traces.time, traces.value_name: traces.value})
    role_by_header = dict.fromkeys(table.columns, "id") | {traces.time_name: "time", traces.value_name: "reading"}
    if traces.power_column is not None:
        role_by_header[traces.power_column] = "power"
    return Inspection(
        table=table,
        columns=summarize_columns(table, role_by_header),
        traces=traces,
        source=traces.source,
        is_simulated=traces.is_simulated,
        notes=traces.notes,
    )


def _read_curves(
    columns: ColumnParser,
    overrides: RoleOverrides,
    options: CurveOptions,
    dose: float | str | None,
    problems: list[str],
) -> _Curves:
    """Read the curves of `columns`, if it has any. An invalid cell on a curve raises `EluteError`.

    Values that are readable but not cumulative release are returned as they are, and the reason is added to `problems`.
    """
    if not overrides.time and not any(classify_header(header) is ColumnKind.TIME for header in columns.table.headers):
        return _Curves()
    time_header = find_time_column(columns, overrides)
    try:
        header = find_release_column(columns, overrides) or find_signal_column(
            columns, overrides, time_header, has_calibration=True
        )
    except EluteError:
        return _Curves()
    curves = _Curves()
    problem = None
    if classify_assay_header(header) is None:
        try:
            curves = _Curves(profiles=build_release_profiles(columns, overrides, options, dose), release_header=header)
        except AmbiguousInputError:
            raise
        except EluteError as error:
            problem = f"Fitting and comparing would stop: {error}"
    profiles = curves.profiles or arrange_curves(columns, overrides, options, time_header, header).profiles
    if np.bincount(profiles.curve_index).max() < 2:
        return _Curves()
    if problem is not None:
        problems.append(problem)
    return curves._replace(profiles=profiles)


def _read_dataset(
    columns: ColumnParser, overrides: RoleOverrides, spectral_steps: Sequence[str], problems: list[str]
) -> Dataset | None:
    """Return the dataset of `columns`; or add the reason to `problems` or to their notes, and return None."""
    try:
        return build_dataset(columns.table, overrides, spectral_steps)
    except NoTargetError:
        columns.add_note("No column looks like a result. To train on this table, name one with `target`.")
    except AmbiguousInputError:
        raise
    except EluteError as error:
        problems.append(f"Training would stop: {error}")
    return None


def _append_intensities(parsed_table: pd.DataFrame, columns: ColumnParser) -> pd.DataFrame:
    """Return `parsed_table`, followed by the spectral columns that the table of `columns` had in its source."""
    spectral_headers = list(columns.table.spectral_headers)
    if not spectral_headers:
        return parsed_table
    intensities = columns.to_output_frame()[spectral_headers]
    return pd.concat([parsed_table, intensities.set_axis(parsed_table.index)], axis=1)


def _read_spectra(
    columns: ColumnParser, name_header: str, spectral_steps: Sequence[str], problems: list[str]
) -> Spectra | None:
    """Return the spectra of `columns`, named by `name_header`; or add the reason to `problems`, and return None."""
    try:
        frame = pd.DataFrame({header: columns.parse_categories(header) for header in (name_header, SPECTRUM_COLUMN)})
        return build_spectra(columns.table, frame, [name_header], spectral_steps)
    except EluteError as error:
        if not any("spectrum" in problem for problem in problems):
            problems.append(str(error))
        return None


def _is_quantity(columns: ColumnParser, header: str) -> bool:
    """Return whether the column `header` is numeric, and not a numbering 1, 2, 3, … of subjects or units."""
    values = columns.coerce_to_numeric(header)
    levels = np.unique(values[~np.isnan(values)])
    return columns.is_numeric(header) and not np.array_equal(levels, np.arange(1, len(levels) + 1))


def _parse_column(columns: ColumnParser, header: str, problems: list[str], *, is_reading: bool) -> pd.Series:
    """Parse the column `header` as numbers if possible, or else as text. An invalid number is added to `problems`."""
    if is_reading or (
        columns.is_numeric(header)
        and classify_header(header) is not ColumnKind.SAMPLE
        and not columns.has_dates(header)
    ):
        try:
            return pd.Series(columns.parse_numbers(header, is_descriptor=not is_reading, allow_annotations=is_reading))
        except EluteError as error:
            if not any(str(error)[:PROBLEM_PREFIX_LENGTH] in problem for problem in problems):
                problems.append(str(error))
    return columns.parse_categories(header)
