"""The report of `inspect`."""

from collections.abc import Sequence
from dataclasses import astuple
from functools import partial

import numpy as np
import pandas as pd

from elute.core.exceptions import AmbiguousInputError
from elute.core.parameters import format_parameter
from elute.data.dataset import Dataset
from elute.data.profiles import Profiles
from elute.inspection.result import Inspection
from elute.inspection.sheet_account import SheetAccount
from elute.report.descriptions import describe_spectra
from elute.report.document import Report, Section, Summary
from elute.report.figures.charts import Figure
from elute.report.figures.distributions import make_histograms
from elute.report.figures.inspection import make_missing_value_figures, make_spectra_figures, make_trace_figure
from elute.report.figures.profiles import make_mean_profile_figure
from elute.report.formatting import format_count, format_source, with_display_headers
from elute.report.glossary import define_statistics
from elute.report.registry import build_report

# Keeps the page of a wide table small. The workbook has every column.
MAX_DISPLAYED_COLUMNS = 24
# Sheets of one workbook usually share a layout, so the first few show it. The workbook and the JSON have all.
MAX_TERMINAL_SHEETS = 3
MAX_PAGE_SHEETS = 30
# Keeps a heading to one line.
MAX_LISTED_RANGES = 4
_CURVE_HEADERS = {
    "id": "Name",
    "n_units": "Units",
    "n_times": "Times",
    "first_time": "First",
    "last_time": "Last",
    "last_value": "Last value",
}


@build_report.register
def build_inspection_report(result: Inspection) -> Report:
    """Return the report of `result`: what was read, the statistics of each column, and any problems."""
    return Report(
        result=result,
        title=f"How {format_source(result.source)} was read",
        summaries=[*map(_summarize_question, result.questions), _summarize_inspection(result)],
        sections=_build_sections(result),
        sheets=lambda: {
            "Data": result.table,
            "Columns": result.columns,
            "Summary": result.curves,
            "Source cells": _build_source_table(result.sheets),
            "Spectra": result.spectra.table if result.spectra else pd.DataFrame(),
        },
    )


def _summarize_question(question: AmbiguousInputError) -> Summary:
    lines = [question.cause]
    for interpretation in question.interpretations:
        references = " ".join(format_parameter(name, value) for name, value in interpretation.options.items())
        lines.append(f"{references} for {interpretation.description}.")
    lines.append("Until one is chosen, the results below assume the first.")
    return Summary(headline=f"Open question on {question.location}", lines=lines, is_favorable=False)


def _summarize_inspection(result: Inspection) -> Summary:
    lines = list(result.problems)
    if result.profiles is not None:
        lines += _describe_profiles(result.profiles)
    traces = result.traces
    if traces is not None:
        lines.append(f"{format_count(len(traces), 'trace')} of '{traces.value_name}' over '{traces.time_name}'.")
    if result.spectra is not None:
        lines.append(f"Spectra: {describe_spectra(result.spectra)}.")
    if result.dataset is not None and (result.dataset.roles.features or result.spectra):
        lines.append(_describe_modeling_task(result.dataset, has_spectra=bool(result.spectra)))
    headline = f"Read {format_count(len(result.table), 'row')} and {format_count(len(result.columns), 'column')}."
    return Summary(headline=headline, lines=lines, is_favorable=not result.problems)


def _describe_profiles(profiles: Profiles) -> list[str]:
    text = f"{format_count(len(profiles.curves), 'curve')} of '{profiles.value_name}' over '{profiles.time_name}'"
    if profiles.curves.has_replicates:
        profile_count = int(profiles.curves.profile_index.max()) + 1
        text += f", in {format_count(profile_count, 'set')} of replicates"
    lines = [f"{text}."]
    is_amount = profiles.dose not in (1, 100)
    if is_amount:
        lines.append(f"100% is {profiles.dose:g}, so release reaches {np.nanmax(profiles.value) / profiles.dose:.0%}.")
    return lines


def _describe_modeling_task(dataset: Dataset, *, has_spectra: bool) -> str:
    targets = ", ".join(repr(target.name) for target in dataset.roles.targets)
    inputs = format_count(len(dataset.roles.features), "descriptor")
    if has_spectra:
        inputs = f"the spectra and {inputs}"
    return f"A model would predict {targets} from {inputs}, validating on {format_count(dataset.group_count, 'group')}."


def _build_sections(result: Inspection) -> list[Section]:
    profiles = result.profiles
    traces = result.traces
    spectra = result.spectra
    sections = []
    if profiles is not None:
        sections.append(
            Section(
                title="Curves",
                tables=lambda: [result.curves.rename(columns=_CURVE_HEADERS)],
                figures=lambda: [make_mean_profile_figure(profiles)],
                show_in_terminal=True,
            )
        )
    if traces is not None:
        sections.append(Section(title="Traces", figures=lambda: [make_trace_figure(traces)]))
    if spectra is not None:
        sections.append(Section(title="Spectra", figures=lambda: make_spectra_figures(spectra, result.is_simulated)))
    column_count = result.table.shape[1]
    truncation_note = f"The first {MAX_DISPLAYED_COLUMNS} of {column_count:,} columns. The Excel or CSV output has all."
    return [
        *sections,
        *_build_sheet_sections(result.sheets),
        Section(
            title="Columns",
            tables=lambda: [with_display_headers(result.columns.dropna(axis=1, how="all"))],
            footnote=define_statistics("SD"),
            show_in_terminal=True,
        ),
        Section(title="Distributions and missing values", figures=lambda: _make_distribution_figures(result)),
        Section(
            title="The table as read",
            tables=lambda: [result.table.iloc[:, :MAX_DISPLAYED_COLUMNS]],
            footnote=truncation_note if column_count > MAX_DISPLAYED_COLUMNS else "",
        ),
    ]


def _build_sheet_sections(accounts: Sequence[SheetAccount]) -> list[Section]:
    """Return a section for each of the first of `accounts` that was read, and one for the skipped sheets."""
    read_accounts = [account for account in accounts if account.ranges]
    sections = [
        Section(
            title=f"{_format_sheet(account)}: data in {_format_ranges(account.ranges)}",
            tables=partial(_build_sheet_tables, account),
            show_in_terminal=index < MAX_TERMINAL_SHEETS,
            interpretation=_describe_omitted_sheets(index, len(read_accounts)),
        )
        for index, account in enumerate(read_accounts[:MAX_PAGE_SHEETS])
    ]
    skipped_rows = [(_format_sheet(account), account.skipped[0].reason) for account in accounts if not account.ranges]
    if skipped_rows:
        table = pd.DataFrame(skipped_rows, columns=["Sheet", "Reason"])
        sections.append(Section(title="Skipped sheets", tables=lambda: [table], show_in_terminal=True))
    return sections


def _describe_omitted_sheets(index: int, sheet_count: int) -> str:
    """Return where to find the remaining sheets, if `index` is the last that a terminal or a page shows."""
    remaining_count = sheet_count - index - 1
    if not remaining_count or index + 1 not in (MAX_TERMINAL_SHEETS, MAX_PAGE_SHEETS):
        return ""
    return f"Data were read from {format_count(remaining_count, 'more sheet')}. A workbook from `out` lists them all."


def _build_sheet_tables(account: SheetAccount) -> list[pd.DataFrame]:
    """Return the table of the columns of `account`, and that of its skipped cells if it has any."""
    columns = pd.DataFrame(
        [
            (column.cells, column.header, ": ".join(filter(None, (column.role, column.reason))), column.unit)
            for column in account.columns
        ],
        columns=["Cells", "Header", "Role", "Unit"],
    )
    skipped = pd.DataFrame(map(astuple, account.skipped), columns=["Not data", "Content", "Reason"])
    return [columns, skipped] if account.skipped else [columns]


def _build_source_table(accounts: Sequence[SheetAccount]) -> pd.DataFrame:
    """Return one row for each column and each skipped range of `accounts`."""
    return pd.DataFrame(
        {"file": account.file, "sheet": account.sheet, **vars(entry)}
        for account in accounts
        for entry in (*account.columns, *account.skipped)
    )


def _format_ranges(ranges: Sequence[str]) -> str:
    return ", ".join(ranges) if len(ranges) <= MAX_LISTED_RANGES else format_count(len(ranges), "range")


def _format_sheet(account: SheetAccount) -> str:
    return f"{account.file}, sheet '{account.sheet}'" if account.sheet else account.file


def _make_distribution_figures(result: Inspection) -> list[Figure]:
    columns = result.columns
    is_quantity = columns["mean"].notna() & ~columns["role"].isin(["id", "replicate"])
    quantities = result.table[list(columns["column"][is_quantity])]
    return [*make_histograms(quantities, result.is_simulated), *make_missing_value_figures(result)]
