"""The content of a report, independent of its output format."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

import elute
from elute.core.result import Result
from elute.report.figures.charts import Figure

# The name of the sheet in a workbook that has one table.
DEFAULT_SHEET_NAME = "Elute"
# Keeps the page of a long table small. The workbook has every row.
MAX_PAGE_ROWS = 300


@dataclass(frozen=True, kw_only=True)
class Summary:
    """One conclusion of a report.

    Attributes
    ----------
    headline
        The conclusion, in one sentence.
    lines
        Supporting statements, most important first. ``repr(result)`` shows only the first few.
    is_favorable
        False if the conclusion is negative or uncertain, which a page marks by color.
    """

    headline: str
    lines: Sequence[str] = ()
    is_favorable: bool = True


@dataclass(frozen=True, kw_only=True)
class Section:
    """A titled group of tables and figures.

    Attributes
    ----------
    title
        The heading.
    tables, figures
        Functions that build the content. A renderer calls them only if it shows that content.
    footnote
        Definitions and explanations below the content. The terminal omits them.
    show_in_terminal
        Whether the tables are also shown on a terminal and in a notebook. A page shows every section.
    interpretation
        Text that must accompany the tables in every format, such as a limit of their validity.
    """

    title: str
    tables: Callable[[], list[pd.DataFrame]] = list
    figures: Callable[[], list[Figure]] = list
    footnote: str = ""
    show_in_terminal: bool = False
    interpretation: str = ""


@dataclass(frozen=True, kw_only=True)
class Report:
    """Everything that is shown of one result. Its text may hold parameter references, which the renderers spell out.

    Attributes
    ----------
    result
        The result, whose notes and label of simulated data every renderer shows.
    title
        The title of the page.
    summaries
        The conclusions, most important first.
    sections
        The tables and figures.
    sheets
        Function that builds the workbook's tables by sheet name, the main table first. Empty tables are skipped.
    methods
        A methods paragraph to adapt for a publication.
    provenance
        What is needed to reproduce the result, besides Elute's version.
    """

    result: Result
    title: str
    summaries: Sequence[Summary]
    sections: Sequence[Section]
    sheets: Callable[[], Mapping[str, pd.DataFrame]]
    methods: str = ""
    provenance: str = ""

    @property
    def footer(self) -> str:
        """The title, Elute's version and `provenance`."""
        return f"{self.title}. Elute {elute.__version__}. {self.provenance}".rstrip()

    def build_figures(self) -> list[Figure]:
        """Return the figures of all sections, in order."""
        return [figure for section in self.sections for figure in section.figures()]
