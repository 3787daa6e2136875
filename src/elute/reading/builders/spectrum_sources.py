"""Reading of named spectra from a file, a directory of files or a DataFrame."""

import re
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from elute.core.exceptions import EluteError
from elute.core.messages import format_names
from elute.data.spectra import MIN_SPECTRUM_POINTS, Spectrum, average_spectra
from elute.reading.io.files import read_file_bytes, read_grids
from elute.reading.io.grid import Grid, TableSource
from elute.reading.io.instruments import INSTRUMENT_FORMATS, detect_instrument_format, read_instrument_file
from elute.reading.io.limits import check_table_size
from elute.reading.layout.spectral_exports import extract_spectra
from elute.runtime.file_source import reject_file_options

# Bounds the time that reading one directory can take.
MAX_SPECTRUM_FILES = 20_000
# For the size limits, the points of a directory's spectra count as a table with this many columns.
POINTS_PER_NOMINAL_ROW = 1_000
# A message lists this many names as examples.
MAX_LISTED_NAMES = 5

TABLE_EXTENSIONS = (
    ".txt",
    ".csv",
    ".tsv",
    ".dat",
    ".dpt",
    ".asc",
    ".prn",
    ".xy",
    ".xlsx",
    ".xlsm",
    ".xlsb",
    ".xls",
    ".ods",
)
SPECTRUM_FILE_EXTENSIONS = (
    *TABLE_EXTENSIONS,
    *(extension for file_format in INSTRUMENT_FORMATS for extension in file_format.extensions),
)
# Hidden files, and the lock files of Microsoft Office.
IGNORED_FILE_PREFIXES = (".", "~$")

# A word in the name of a scan that is not of the sample.
_REFERENCE_SCAN_PATTERN = re.compile(
    r"blank|background|\bbg\b|dark|baseline|reference|\bref\b|solvent|buffer", re.IGNORECASE
)


class NamedSpectra(NamedTuple):
    """Spectra that each have a name, and messages for the user on what was averaged or skipped."""

    spectra: list[Spectrum]
    notes: list[str]


def read_spectra(source: TableSource, *, name_by_file: bool = False) -> NamedSpectra:
    """Read the spectra in `source`.

    Parameters
    ----------
    source
        A file, a directory of files or a DataFrame.
    name_by_file
        Whether each file of a directory gives one spectrum with the file's name: the mean of its sample scans.

    Raises
    ------
    EluteError
        If `source` is unreadable or holds no spectrum.
    """
    if isinstance(source, pd.DataFrame):
        return _read_dataframe(source)
    if not isinstance(source, str | PathLike):
        raise EluteError(f"Spectra must be a file, a directory or a pandas DataFrame, not a {type(source).__name__}.")
    reject_file_options(source, "spectra")
    path = Path(source)
    if path.is_dir():
        return _read_directory(path, name_by_file=name_by_file)
    return _name_spectra(_read_file(path), default_name=path.stem, source_name=path.name)


def _read_dataframe(frame: pd.DataFrame) -> NamedSpectra:
    source_name = "The table of spectra"
    check_table_size(source_name, *frame.shape)
    if not isinstance(frame.index, pd.RangeIndex):
        frame = frame.reset_index()
    rows = [list(frame.columns), *frame.astype(object).to_numpy().tolist()]
    spectra = extract_spectra(Grid(name=source_name, rows=rows))
    return _name_spectra(spectra, default_name="spectrum", source_name=source_name)


def _read_directory(directory: Path, *, name_by_file: bool) -> NamedSpectra:
    """Read the files directly in `directory`, in order of name. See `read_spectra` for `name_by_file`."""
    paths = sorted(
        path for path in directory.iterdir() if path.is_file() and not path.name.startswith(IGNORED_FILE_PREFIXES)
    )
    if len(paths) > MAX_SPECTRUM_FILES:
        raise EluteError(f"{directory.name} has {len(paths):,} files; the limit is {MAX_SPECTRUM_FILES:,}. Split it.")

    source_name = f"The directory {directory.name}"
    spectra: list[Spectrum] = []
    notes: list[str] = []
    point_count = 0
    for path in paths:
        file_spectra = _read_file(path) if _has_spectrum_extension(path) else []
        if name_by_file:
            reference_names = [scan.name for scan in file_spectra if _REFERENCE_SCAN_PATTERN.search(scan.name)]
            if reference_names:
                notes.append(f"Left out {format_names(reference_names)} in {path.name}.")
            file_spectra = [replace(scan, name="") for scan in file_spectra if scan.name not in reference_names]
        point_count += sum(len(spectrum.axis) for spectrum in file_spectra)
        check_table_size(source_name, point_count // POINTS_PER_NOMINAL_ROW, POINTS_PER_NOMINAL_ROW)
        if not file_spectra:
            notes.append(f"Skipped {path.name} in {directory.name}: it holds no spectrum that Elute can read.")
            continue
        named_spectra = _name_spectra(file_spectra, default_name=path.stem, source_name=path.name)
        spectra += named_spectra.spectra
        notes += named_spectra.notes

    if spectra:
        return NamedSpectra(spectra=spectra, notes=notes)
    subdirectory_names = sorted(path.name for path in directory.iterdir() if path.is_dir())
    if subdirectory_names:
        raise EluteError(
            f"{source_name} holds no spectrum outside its subdirectories. "
            f"Give one of {format_names(subdirectory_names, MAX_LISTED_NAMES)}."
        )
    raise _make_no_spectrum_error(source_name)


def _has_spectrum_extension(path: Path) -> bool:
    # The extension of an OPUS file is a running number.
    return path.suffix.lower() in SPECTRUM_FILE_EXTENSIONS or path.suffix[1:].isdigit()


def _read_file(path: Path) -> list[Spectrum]:
    """Return the spectra in `path`. If several sheets have spectra, an unnamed one takes the name of its sheet."""
    file_format = detect_instrument_format(path)
    if file_format is not None:
        return read_instrument_file(path, file_format)

    spectra_by_sheet = {}
    for grid in read_grids(read_file_bytes(path), path.name):
        sheet_spectra = extract_spectra(grid)
        if sheet_spectra:
            spectra_by_sheet[grid.sheet_name or ""] = sheet_spectra
    if len(spectra_by_sheet) < 2:
        return next(iter(spectra_by_sheet.values()), [])

    spectra = [
        replace(spectrum, name=spectrum.name or sheet_name)
        for sheet_name, sheet_spectra in spectra_by_sheet.items()
        for spectrum in sheet_spectra
    ]
    if sum(map(_count_distinct_names, spectra_by_sheet.values())) > _count_distinct_names(spectra):
        raise EluteError(
            f"{path.name} has spectra of one name on several of the sheets {format_names(spectra_by_sheet)}. "
            "Keep one of each."
        )
    return spectra


def _count_distinct_names(spectra: list[Spectrum]) -> int:
    return len({spectrum.name for spectrum in spectra})


def _name_spectra(spectra: list[Spectrum], *, default_name: str, source_name: str) -> NamedSpectra:
    """Return `spectra` if there are several and all have names, and otherwise their mean under `default_name`.

    Unnamed spectra in one file are scans of one sample, as in a map. Messages refer to `source_name`.
    """
    if not spectra:
        raise _make_no_spectrum_error(source_name)
    if len(spectra) == 1:
        return NamedSpectra(spectra=[average_spectra(default_name, spectra)], notes=[])
    if all(spectrum.name for spectrum in spectra):
        return NamedSpectra(spectra=spectra, notes=[])
    note = f"Averaged the {len(spectra)} scans in {source_name}."
    return NamedSpectra(spectra=[average_spectra(default_name, spectra)], notes=[note])


def _make_no_spectrum_error(source_name: str) -> EluteError:
    format_list = ", ".join(file_format.name for file_format in INSTRUMENT_FORMATS)
    return EluteError(
        f"{source_name} holds no spectrum. Elute reads {format_list}, and text or tables with an axis of "
        f"{MIN_SPECTRUM_POINTS} or more points down one column or along the top row. Sort a long table by sample."
    )
