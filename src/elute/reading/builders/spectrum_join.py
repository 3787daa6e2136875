"""Joining of spectra from other files to the rows of a table, by name."""

import re
from collections import defaultdict
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from elute.core.exceptions import DataError, EluteError
from elute.core.messages import format_names
from elute.core.notes import MinorNote
from elute.data.header_patterns import NAME_KINDS, ColumnKind, classify_header
from elute.data.spectra import Spectrum, average_spectra
from elute.reading.builders.spectrum_checks import validate_scans
from elute.reading.builders.spectrum_sources import (
    MAX_LISTED_NAMES,
    SPECTRUM_FILE_EXTENSIONS,
    NamedSpectra,
    read_spectra,
)
from elute.reading.io.grid import TableSource
from elute.reading.layout.blocks import build_dataframe_table
from elute.reading.layout.raw_table import RawTable
from elute.reading.layout.spectral_columns import attach_spectra
from elute.reading.parsing.cells import normalize_cell
from elute.reading.parsing.columns import ColumnParser

# A large directory can cause one note for each file, so notes and their lists of scans are truncated.
MAX_SPECTRUM_NOTES = 5
MAX_LISTED_SCANS = 3

# The values of such columns can equal the names of numbered spectra by coincidence.
_NON_NAME_KINDS = (
    ColumnKind.TIME,
    ColumnKind.CONDITION,
    ColumnKind.RELEASE,
    ColumnKind.ENCAPSULATION,
    ColumnKind.LOADING,
    ColumnKind.SIZE,
    ColumnKind.REPLICATE,
)
# The number of a repeated scan at the end of a name.
_REPEAT_SUFFIX_PATTERN = re.compile(
    r"(?:[ _-]+(?:scan|rep|run)?[ _]?\d{1,3}"  # "_2" or "-scan 2"
    r"| ?\(\d{1,2}\)"  # " (2)"
    r"|\.\d{1,2})$"  # ".2"
)
# A header such as "Spectrum" or "File name".
_SPECTRUM_NAME_HEADER_PATTERN = re.compile(r"spectr|file", re.IGNORECASE)
_WORD_SEPARATOR_PATTERN = re.compile(r"[ _]+")


class _NameKeys(NamedTuple):
    """The normalized name of a spectrum, with and without the number of a repeated scan."""

    full: str
    stem: str


class _NameColumnRank(NamedTuple):
    """The evidence that a column names the spectra, in order of precedence."""

    has_explicit_header: bool
    is_id: bool
    match_score: float


def join_spectra(
    table: RawTable, source: TableSource | None, id_column: str | None = None, *, is_optional: bool = False
) -> RawTable:
    """Give each row of `table` the spectrum from `source` that one of its columns names.

    Parameters
    ----------
    table
        The table of results.
    source
        A file, a directory of files or a DataFrame of spectra. If None, `table` is returned unchanged.
    id_column
        Name of the ID column, which is preferred as the column of names.
    is_optional
        Whether to return `table` unchanged, and not raise an error, if it has spectra already or names none.

    Raises
    ------
    EluteError
        If no single column names the spectra, or a name has no spectrum.
    """
    if source is None or (is_optional and table.spectra):
        return table
    if table.spectra:
        raise EluteError(f"{table.name} has spectra in its own columns. Remove those, or leave out `spectra`.")

    named_spectra = read_spectra(source)
    parser = ColumnParser(table)
    id_header = table.find_header(id_column) if id_column else None
    name_header = _find_name_column(parser, named_spectra.spectra, id_header)
    if name_header is None and isinstance(source, str | PathLike) and Path(source).is_dir():
        # An instrument may name each scan, whereas the user has named the files.
        file_spectra = read_spectra(source, name_by_file=True)
        name_header = _find_name_column(parser, file_spectra.spectra, id_header)
        if name_header is not None:
            named_spectra = file_spectra
    if name_header is not None:
        return _join_by_column(parser, name_header, named_spectra)
    if is_optional:
        return table
    raise EluteError(
        f"No column of {table.name} names the spectra, which are called {_list_names(named_spectra.spectra)}. "
        "Add a column 'Spectrum' that gives each row one of those names."
    )


def read_spectra_as_table(path: Path) -> RawTable:
    """Read the spectra in the file or directory `path` as a table with one row each, and their names in "Sample"."""
    spectra, notes = read_spectra(path)
    table = build_dataframe_table(pd.DataFrame({"Sample": [spectrum.name for spectrum in spectra]}), path.name)
    return attach_spectra(table, spectra, table.addresses["Sample"]).with_notes(*notes)


def _join_by_column(parser: ColumnParser, name_header: str, named_spectra: NamedSpectra) -> RawTable:
    """Attach to each row the spectrum that the column `name_header` names, or the mean of its repeated scans."""
    table = parser.table
    codes, sample_names = parser.factorize_column(name_header)
    scans_by_key = _group_scans(named_spectra.spectra, sample_names)
    notes = list(named_spectra.notes)
    sample_spectra = []
    for code, sample_name in enumerate(sample_names):
        scans = scans_by_key.get(_normalize_name(sample_name))
        if not scans:
            location = table.format_cell_address(int(np.argmax(codes == code)), name_header)
            raise DataError(
                f"{location}: '{sample_name}' has no spectrum among {_list_names(named_spectra.spectra)}. "
                "Add its spectrum, correct the name, or remove its rows.",
                location=location,
            )
        if len(scans) == 1:
            sample_spectra.append(replace(scans[0], name=sample_name))
            continue
        validate_scans(sample_name, scans)
        notes.append(f"Averaged {_list_names(scans, MAX_LISTED_SCANS)} as the spectrum of '{sample_name}'.")
        sample_spectra.append(average_spectra(sample_name, scans))

    omitted_note_count = len(notes) - MAX_SPECTRUM_NOTES
    if omitted_note_count > 0:
        notes = [*notes[:MAX_SPECTRUM_NOTES], f"There were {omitted_note_count} more such notes on the spectra."]
    row_spectra = [sample_spectra[code] if code >= 0 else None for code in codes]
    table = attach_spectra(table, row_spectra, table.addresses[name_header])
    return replace(table, spectrum_name_header=name_header).with_notes(
        MinorNote(f"Matched the spectra to the rows by '{name_header}'."), *notes
    )


def _group_scans(spectra: list[Spectrum], sample_names: list[str]) -> dict[str, list[Spectrum]]:
    """Group `spectra` by normalized name. A trailing number marks a repeat, unless the name is in `sample_names`."""
    sample_keys = set(map(_normalize_name, sample_names))
    scans_by_key = defaultdict(list)
    for spectrum in spectra:
        keys = _make_name_keys(spectrum)
        scans_by_key[keys.full if keys.full in sample_keys else keys.stem].append(spectrum)
    return scans_by_key


def _find_name_column(parser: ColumnParser, spectra: list[Spectrum], id_header: str | None) -> str | None:
    """Return the header of the column that names `spectra`, or None.

    A header such as "Spectrum" takes precedence, then `id_header`, and then the column that matches the most names.
    """
    spectrum_keys = {key for spectrum in spectra for key in _make_name_keys(spectrum)}
    rank_by_header = {}
    for header in parser.table.headers:
        rank = _rank_name_column(parser, header, spectrum_keys, is_id=header == id_header)
        if rank is not None:
            rank_by_header[header] = rank
    if not rank_by_header:
        return None

    best_rank = max(rank_by_header.values())
    best_headers = [header for header, rank in rank_by_header.items() if rank == best_rank]
    distinct_joins = {
        tuple(parser.parse_categories(header).map(_normalize_name, na_action="ignore").fillna(""))
        for header in best_headers
    }
    if len(distinct_joins) > 1:
        raise EluteError(
            f"Each of {format_names(best_headers)} could name the spectra. Choose with `id`, or call one 'Spectrum'."
        )
    return min(best_headers)


def _rank_name_column(
    parser: ColumnParser, header: str, spectrum_keys: set[str], *, is_id: bool
) -> _NameColumnRank | None:
    """Rank the column `header` by its matches with `spectrum_keys`; return None if it cannot name the spectra."""
    kind = classify_header(header)
    if kind in _NON_NAME_KINDS and not is_id:
        return None
    _, names = parser.factorize_column(header)
    match_count = sum(_normalize_name(name) in spectrum_keys for name in names)
    if match_count == 0:
        return None
    has_explicit_header = _SPECTRUM_NAME_HEADER_PATTERN.search(header) is not None
    has_name_header = has_explicit_header or is_id or kind in NAME_KINDS
    if not has_name_header and parser.is_numeric(header):
        return None
    # The number of matching names, weighted by their fraction of the column's names.
    match_score = match_count**2 / len(names)
    return _NameColumnRank(has_explicit_header=has_explicit_header, is_id=is_id, match_score=match_score)


def _make_name_keys(spectrum: Spectrum) -> _NameKeys:
    full_key = _normalize_name(spectrum.name)
    return _NameKeys(full=full_key, stem=_REPEAT_SUFFIX_PATTERN.sub("", full_key))


def _normalize_name(name: str) -> str:
    """Return `name` in lower case, without a file extension, and with single spaces for spaces and underscores."""
    key = normalize_cell(name).casefold()
    # ".0" ends the first OPUS file of a sample, and an integer that was stored as a float.
    if key.endswith((*SPECTRUM_FILE_EXTENSIONS, ".0")):
        key = key.rpartition(".")[0]
    return _WORD_SEPARATOR_PATTERN.sub(" ", key)


def _list_names(spectra: list[Spectrum], max_count: int = MAX_LISTED_NAMES) -> str:
    return format_names((spectrum.name for spectrum in spectra), max_count)
