"""Reports as text on a terminal."""

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table

from elute.core.notes import split_notes
from elute.report.document import Report, Section
from elute.report.formatting import (
    SIMULATED_DATA_WARNING,
    find_text_columns,
    format_cell,
    format_count,
    replace_control_characters,
)
from elute.report.references import render_text

# About one screen. The output files have every row and summary.
MAX_TERMINAL_ROWS = 20


def print_report(report: Report, console: Console, *, is_verbose: bool = False) -> None:
    """Print the summaries, main tables and warnings of `report` to `console`, and its minor notes if `is_verbose`."""
    if report.result.is_simulated:
        console.print(SIMULATED_DATA_WARNING, style="bold yellow", end="\n\n")
    for summary in report.summaries[:MAX_TERMINAL_ROWS]:
        _print_text(console, summary.headline, style="bold")
        for line in summary.lines:
            _print_text(console, f"- {line}")
    omitted_count = len(report.summaries) - MAX_TERMINAL_ROWS
    if omitted_count > 0:
        _print_text(console, f"… and {format_count(omitted_count, 'more conclusion')}; `report` has all.", style="dim")
    for section in report.sections:
        if section.show_in_terminal:
            _print_section(console, section)
    notes = split_notes(report.result.notes)
    for note in notes.warnings:
        _print_text(console, f"Note: {note}", style="yellow")
    if is_verbose:
        for note in notes.minor:
            _print_text(console, f"Minor note: {note}", style="dim")
    elif notes.minor:
        _print_text(console, f"--verbose shows {format_count(len(notes.minor), 'minor note')}.", style="dim")


def _print_section(console: Console, section: Section) -> None:
    _print_text(console, f"\n{section.title}", style="bold")
    for table in section.tables():
        console.print(_build_rich_table(table.head(MAX_TERMINAL_ROWS)))
        if len(table) > MAX_TERMINAL_ROWS:
            console.print(f"… and {len(table) - MAX_TERMINAL_ROWS:,} more rows", style="dim")
    if section.interpretation:
        _print_text(console, section.interpretation, style="dim")


def _print_text(console: Console, text: str, style: str | None = None) -> None:
    console.print(replace_control_characters(render_text(text)), style=style, soft_wrap=True)


def _build_rich_table(table: pd.DataFrame) -> Table:
    rich_table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for header, is_text in zip(table.columns, find_text_columns(table), strict=True):
        label = replace_control_characters(str(header))
        rich_table.add_column(label, justify="left" if is_text else "right", overflow="fold")
    for row in table.itertuples(index=False):
        rich_table.add_row(*(replace_control_characters(format_cell(value)) for value in row))
    return rich_table
