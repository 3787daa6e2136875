"""The command ``elute inspect``."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from os import PathLike, fspath
from pathlib import Path
from typing import Annotated, Any, Unpack, cast

from elute.commands.options.keywords import validate_keywords
from elute.commands.options.shared import DATA_ARGUMENT, Dose, Force, OutputPath
from elute.commands.outputs import InspectionOutputFiles
from elute.core.exceptions import AmbiguousInputError, EluteError
from elute.data.traces import Traces
from elute.inspection.accounting import (
    BlockUsage,
    TableUsage,
    account_for_file,
    describe_long_columns,
    find_trace_usage,
)
from elute.inspection.questions import build_assumption_question
from elute.inspection.result import Inspection
from elute.inspection.summary import inspect_table, inspect_traces
from elute.reading.builders.file_units import convert_scale_to_percent
from elute.reading.builders.long_table import has_file_dose, read_long_table
from elute.reading.builders.profiles import CurveOptions, get_stacked_options
from elute.reading.builders.spectrum_join import join_spectra, read_spectra_as_table
from elute.reading.builders.traces import is_fluorescence, is_possible_trace_table, is_pulsed_table, read_traces
from elute.reading.io.grid import TableSource
from elute.reading.io.instruments import is_instrument_source
from elute.reading.layout.raw_table import RawTable
from elute.reading.layout.spectral_columns import is_possibly_spectra_only
from elute.reading.parsing.columns import ColumnParser
from elute.reading.schema.overrides import ReadOptions, RoleOverrides, TableOptions
from elute.reading.schema.scales import MIXED_SCALE
from elute.reading.source import list_inputs, open_all_cached, read_named_tables
from elute.reading.source.cache import CachedFile
from elute.reading.source.file_roles import convert_to_list
from elute.runtime.file_source import (
    MULTIPLE_COLUMN_ROLES,
    SINGLE_COLUMN_ROLES,
    AmbiguousFileError,
    get_file_options,
    reject_file_options,
)

Sources = TableSource | Sequence[TableSource]


@validate_keywords
def inspect(
    data: Annotated[TableSource | Sequence[TableSource], DATA_ARGUMENT],
    *,
    dose: Dose = None,
    out: OutputPath = None,
    report: OutputPath = None,
    figures: OutputPath = None,
    force: Force = False,
    **reading: Unpack[ReadOptions],
) -> Inspection:
    """Show how a file is understood, with statistics for each column.

    Parameters
    ----------
    data
        CSV or Excel files, or a file or directory of spectra.

        Also a DataFrame, or a list of files or DataFrames.
    dose
        The amount that is 100%, if the table holds amounts.
    out
        A .csv file for the main table, or an .xlsx file for all tables.
    report
        An HTML report to write.
    figures
        A directory for the figures, as SVG and PNG.
    force
        Replace a workbook or page that Elute did not write, or that was edited since.
    **reading
        The reading options, the column roles and the spectra, as for `read`.

    Returns
    -------
    Inspection
        The table in long layout, the role of each column in it and in the sheets, and any open questions.

    Raises
    ------
    AmbiguousInputError
        If `out` is given while a question on the values is open, since the file would hold a guess.
    EluteError
        If an input file or an option is invalid, or an output cannot be written.
    """
    scale_options = [{**reading, "dose": dose}, *map(get_file_options, list_inputs(data))]
    has_scale = any(options.get(name) is not None for options in scale_options for name in ("scale", "dose"))
    outputs = InspectionOutputFiles(out=out, report=report, figures=figures, force=force, as_percent=has_scale)
    outputs.validate(data, reading.get("spectra"))
    sources: Sources = open_all_cached(data, reading)
    questions: list[AmbiguousInputError] = []
    while True:
        try:
            inspection = _inspect_sources(sources, reading, dose)
            break
        except AmbiguousInputError as question:
            is_repeated = any(str(question) == str(earlier_question) for earlier_question in questions)
            option_names = question.interpretations[0].options.keys()
            is_answerable = option_names <= ReadOptions.__annotations__.keys()
            would_write_guess = out is not None and bool(option_names & TableOptions.__annotations__.keys())
            if would_write_guess or is_repeated or not is_answerable:
                raise
            questions.append(question)
            sources, reading = _assume_first_interpretation(question, sources, reading)
        except EluteError:
            if questions:
                raise questions[-1] from None  # The error may be due to the assumed answer.
            raise
    assumption_question = inspection.profiles and build_assumption_question(inspection.profiles)
    if assumption_question:
        if out is not None:
            raise assumption_question
        questions.append(assumption_question)
    return outputs.write(replace(inspection, questions=tuple(questions)))


def _assume_first_interpretation(
    question: AmbiguousInputError, sources: Sources, reading: ReadOptions
) -> tuple[Sources, ReadOptions]:
    """Return `sources` and `reading` with the options of the first interpretation of `question`."""
    answer = question.interpretations[0].options
    if not isinstance(question, AmbiguousFileError):
        return sources, cast("ReadOptions", _merge_answer(reading, answer))
    answered_sources = [
        replace(item, **_merge_answer(get_file_options(item), answer))
        if isinstance(item, CachedFile) and fspath(item) == question.path
        else item
        for item in list_inputs(sources)
    ]
    return answered_sources, reading


def _merge_answer(options: Mapping[str, Any], answer: Mapping[str, Any]) -> dict[str, Any]:
    """Return `options` with those of `answer`, which extend a list of columns or tokens and replace any other value."""
    merged_options = {**options, **answer}
    for name in answer.keys() & {"missing", *MULTIPLE_COLUMN_ROLES}:
        merged_options[name] = [*convert_to_list(options.get(name)), *convert_to_list(answer[name])]
    return merged_options


def _inspect_sources(sources: Sources, reading: ReadOptions, dose: float | str | None) -> Inspection:
    """Read `sources` as traces or else as a table, with the options `reading` and `dose`."""
    options: dict[str, Any] = dict(reading)
    overrides = RoleOverrides.from_options(
        **{role: options.get(role) for role in (*SINGLE_COLUMN_ROLES, *MULTIPLE_COLUMN_ROLES)}
    )
    sheet = reading.get("sheet")
    spectra = reading.get("spectra")
    traces = _detect_traces(sources, sheet, overrides) if spectra is None and dose is None else None
    if traces is not None:
        find_usage = partial(find_trace_usage, traces=traces, overrides=overrides)
        return _add_sheet_accounts(inspect_traces(traces), sources, sheet, find_usage)

    table, is_spectra_only = _read_table_or_spectra(sources, reading, overrides, dose)
    table = join_spectra(table, spectra, table.get_declared_header("id") or reading.get("id"))
    if table.declared_scale == MIXED_SCALE:
        table = convert_scale_to_percent(table, overrides, overrides.to_layout_hints())
    overrides = overrides.resolve_columns(table)
    curve_options = CurveOptions(time_unit=reading.get("time_unit"), numbered=reading.get("numbered"))
    inspection = inspect_table(
        ColumnParser(table),
        overrides,
        get_stacked_options(sources, curve_options),
        reading.get("preprocess"),
        None if has_file_dose(sources) else dose,
    )
    if is_spectra_only:
        return inspection
    usage = TableUsage.from_table(table, describe_long_columns(inspection, overrides.ignore))
    return _add_sheet_accounts(inspection, sources, sheet, usage.find_block_usage)


def _add_sheet_accounts(
    inspection: Inspection, sources: Sources, sheet: str | None, find_usage: Callable[[RawTable], BlockUsage | None]
) -> Inspection:
    files = [item for item in list_inputs(sources) if isinstance(item, CachedFile)]
    accounts = [account for file in files for account in account_for_file(file, sheet, find_usage)]
    # A workbook that is given several times has sheets that one selection skips and another reads.
    read_sheets = {(account.file, account.sheet) for account in accounts if account.ranges}
    accounts = [account for account in accounts if account.ranges or (account.file, account.sheet) not in read_sheets]
    return replace(inspection, sheets=tuple(dict.fromkeys(accounts)))


def _detect_traces(
    data: TableSource | Sequence[TableSource], sheet: str | None, overrides: RoleOverrides
) -> Traces | None:
    """Return the traces in `data` if it holds fluorescence or pulsed release, and otherwise None."""
    with suppress(EluteError):
        labeled_tables = read_named_tables(data, sheet, time_header=next(iter(overrides.time), None))
        if not all(is_possible_trace_table(table, overrides) for _, table in labeled_tables):
            return None
        traces = read_traces(labeled_tables, overrides)
        _, first_table = labeled_tables[0]
        if is_pulsed_table(first_table, overrides) or is_fluorescence(traces):
            return traces
    return None


def _read_table_or_spectra(
    data: Sources, reading: ReadOptions, overrides: RoleOverrides, dose: float | str | None
) -> tuple[RawTable, bool]:
    """Read `data` as a table or, if it holds only spectra, as a table of their names. Also return whether it does."""
    source = data[0] if isinstance(data, list | tuple) and len(data) == 1 else data
    path = Path(source) if isinstance(source, str | PathLike) else None
    if path is not None and is_instrument_source(path):
        reject_file_options(source, "spectra")
        return read_spectra_as_table(path), True
    read_as_table = partial(
        read_long_table, data, reading, overrides.to_layout_hints(), overrides, dose=dose, is_for_curves=True
    )
    if path is None or reading.get("sheet") is not None or get_file_options(source):
        return read_as_table(), False
    try:
        table = read_as_table()
    except EluteError:
        with suppress(EluteError):
            return read_spectra_as_table(path), True
        raise
    if is_possibly_spectra_only(table):
        with suppress(EluteError):
            return read_spectra_as_table(path), True
    return table, False
