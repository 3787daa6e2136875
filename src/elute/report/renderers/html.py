"""Reports as self-contained HTML pages."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from elute.core.notes import split_notes
from elute.core.result import Result
from elute.report.descriptions import describe_roles
from elute.report.document import MAX_PAGE_ROWS, Report
from elute.report.figures.charts import Figure, render_figure_files
from elute.report.formatting import (
    SIMULATED_DATA_WARNING,
    find_text_columns,
    format_cell,
    format_level,
    format_number,
    format_percent,
)
from elute.report.references import render_text
from elute.report.registry import build_report
from elute.report.renderers.markers import add_page_marker
from elute.report.renderers.names import preserve_names
from elute.runtime.paths import StrPath

if TYPE_CHECKING:
    from jinja2 import Environment


def create_template_environment(*packages: str) -> "Environment":
    """Return an autoescaping Jinja environment with the templates of `packages`, followed by those of the reports."""
    from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

    loader = ChoiceLoader([PackageLoader(package) for package in (*packages, "elute.report")])
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    environment.filters.update(
        number=format_number,
        percent=format_percent,
        level=format_level,
        cell=format_cell,
        render_text=render_text,
        find_text_columns=find_text_columns,
        split_notes=split_notes,
    )
    environment.globals["wording"] = {
        "SIMULATED_DATA_WARNING": SIMULATED_DATA_WARNING,
        "describe_roles": describe_roles,
    }
    return environment


def render_template(template_name: str, **variables: object) -> str:
    """Render the report template `template_name` with `variables`."""
    return _get_report_environment().get_template(template_name).render(variables)


def render_page(report: Report, figures_by_section: Sequence[Sequence[Figure]]) -> str:
    """Return the page of `report`, given the figures of each of its sections."""
    with preserve_names(report.result):
        return render_template(
            "report.html", report=report, figures_by_section=figures_by_section, max_rows=MAX_PAGE_ROWS
        )


def render_report_files(
    result: Result, page_path: StrPath | None, figure_directory: StrPath | None
) -> dict[Path, bytes]:
    """Return the contents of the page of `result` and of its figure files, by path. None skips an output."""
    report = build_report(result)
    # Built once for both outputs, since each figure caches its SVG.
    figures_by_section = [section.figures() for section in report.sections]
    contents = {}
    if page_path is not None:
        contents[Path(page_path)] = add_page_marker(render_page(report, figures_by_section).encode())
    if figure_directory is not None:
        for figures in figures_by_section:
            contents |= render_figure_files(figures, figure_directory)
    return contents


@cache
def _get_report_environment() -> "Environment":
    return create_template_environment()
