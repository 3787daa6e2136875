"""Display of results and their figures in a Python session or a notebook."""

from base64 import b64encode
from collections.abc import Iterable, Sequence
from html import escape
from pathlib import Path
from typing import overload

from elute.core.messages import suggest_choice
from elute.core.result import Result
from elute.report.figures.charts import Figure, render_figure_files
from elute.report.formatting import format_count
from elute.report.references import render_text
from elute.report.registry import build_report
from elute.report.renderers.names import preserve_names
from elute.runtime.atomic_io import write_files_atomically
from elute.runtime.paths import StrPath, validate_output_paths

# Keep the output of a cell to about one screen.
MAX_SUMMARIES = 6
MAX_NOTEBOOK_ROWS = 12
# The number of supporting lines that the summaries in a text share. Each summary keeps at least one.
MAX_TEXT_LINES = 4


class FigureCollection(Sequence[Figure]):
    """The figures of a result, as `Result.plot` returns them. A notebook displays all of them.

    ``figures[0]`` and ``figures[name]`` return one `Figure`; a slice returns a collection.

    Attributes
    ----------
    names : list of str
        The name of each figure, which is also its file name without the suffix.
    """

    def __init__(self, figures: Iterable[Figure]) -> None:
        self._figures = tuple(figures)

    @property
    def names(self) -> list[str]:
        return [figure.name for figure in self._figures]

    def save(self, directory: StrPath) -> list[Path]:
        """Write each figure as an SVG and a PNG file.

        Parameters
        ----------
        directory
            The output directory. It is created if necessary, and files of the same names are replaced.

        Returns
        -------
        list of Path
            The files that were written.

        Raises
        ------
        EluteError
            If `directory` is a file or is not writable.
        """
        validate_output_paths({"figures": directory})
        contents = render_figure_files(self._figures, directory)
        write_files_atomically(contents)
        return list(contents)

    def __len__(self) -> int:
        return len(self._figures)

    @overload
    def __getitem__(self, key: int | str) -> Figure: ...

    @overload
    def __getitem__(self, key: slice) -> "FigureCollection": ...

    def __getitem__(self, key: int | str | slice) -> "Figure | FigureCollection":
        if isinstance(key, slice):
            return FigureCollection(self._figures[key])
        if not isinstance(key, str):
            return self._figures[key]
        if key not in self.names:
            suggestion = suggest_choice(key, self.names) if self._figures else "This result has no figures."
            raise KeyError(f"There is no figure named '{key}'. {suggestion}")
        return self._figures[self.names.index(key)]

    def __contains__(self, item: object) -> bool:
        return item in self.names or item in self._figures

    def __repr__(self) -> str:
        return f"FigureCollection({self.names})"

    def _repr_html_(self) -> str:
        return "".join(map(_render_figure_html, self._figures)) or "<p>This result has no figures.</p>"


def collect_figures(result: Result) -> FigureCollection:
    """Return the figures of the report of `result`. They are not drawn until they are displayed or saved."""
    return FigureCollection(build_report(result).build_figures())


def render_text_summary(result: Result) -> str:
    """Return the conclusions of `result` in a few lines of plain text, followed by where to find more."""
    summaries = build_report(result).summaries
    lines_per_summary = max(MAX_TEXT_LINES // max(len(summaries), 1), 1)
    lines = []
    for summary in summaries[:MAX_SUMMARIES]:
        lines.append(summary.headline)
        lines += [f"  {line}" for line in summary.lines[:lines_per_summary]]
        if len(summary.lines) > lines_per_summary:
            lines[-1] += " […]"
    if len(summaries) > MAX_SUMMARIES:
        lines.append("[…]")
    notes_hint = f", and {format_count(len(result.notes), 'note')} in .notes" if result.notes else ""
    lines.append(f"<{type(result).__name__}: see .table and .plot(){notes_hint}>")
    label = "[Simulated data] " if result.is_simulated else ""
    with preserve_names(result):
        return label + render_text("\n".join(lines))


def render_notebook_html(result: Result) -> str:
    """Return the summaries, notes and main tables of `result` as an HTML fragment with scoped styles."""
    from elute.report.renderers.html import render_template

    report = build_report(result)
    with preserve_names(result):
        return render_template("notebook.html", report=report, max_rows=MAX_NOTEBOOK_ROWS, max_summaries=MAX_SUMMARIES)


def _render_figure_html(figure: Figure) -> str:
    # As an image, the SVG is isolated from the notebook's styles and from the element IDs of other figures.
    source = f"data:image/svg+xml;base64,{b64encode(figure.svg.encode()).decode()}"
    name = escape(figure.name)
    return (
        f'<figure style="margin: 0 0 1.5em"><img src="{source}" alt="{name}" style="max-width: 100%">'
        f"<figcaption><code>{name}</code> {escape(render_text(figure.caption))}</figcaption></figure>"
    )
