"""A new result type, defined with its builder in this one file, works in every output format."""

import io
from dataclasses import dataclass
from functools import partial

import pandas as pd
import pytest
from rich.console import Console

from elute.commands.command_line import render_flags
from elute.commands.outputs import OutputFiles
from elute.commands.registry import COMMANDS
from elute.core.result import Result
from elute.report.document import Report, Summary
from elute.report.references import use_text_renderer
from elute.report.registry import build_report
from elute.report.renderers.terminal import print_report


@dataclass(frozen=True, kw_only=True, repr=False)
class Stability(Result):
    table: pd.DataFrame
    notes: tuple[str, ...] = ("Set `time_unit='h'` for hours.",)
    is_simulated: bool = False

    def to_dict(self):
        return {"notes": self.notes}


class ShelfLife(Stability):
    pass


@build_report.register
def build_shelf_life_report(result: ShelfLife) -> Report:
    summaries = [Summary(headline="The shelf life is 18 months.")]
    return Report(result=result, title="Shelf life", summaries=summaries, sections=[], sheets=dict)


TABLE = pd.DataFrame({"Month": [0, 6], "Assay (%)": [100.0, 98.5]})


def render_all_formats(result, output_directory):
    """Return the text of `result` on a terminal, in a notebook, on a page and in the workbook's notes."""
    OutputFiles(out=output_directory / "out.xlsx", report=output_directory / "report.html").write(result)
    terminal_output = io.StringIO()
    print_report(build_report(result), Console(file=terminal_output, markup=False))
    return [
        terminal_output.getvalue(),
        result._repr_html_(),
        (output_directory / "report.html").read_text(encoding="utf-8"),
        "\n".join(pd.read_excel(output_directory / "out.xlsx", "Notes", engine="openpyxl")["Notes"]),
    ]


def test_result_without_builder_gets_generic_report(tmp_path):
    result = Stability(table=TABLE)
    *displays, _ = render_all_formats(result, tmp_path)
    for text in displays:
        assert "98.5" in text
    pd.testing.assert_frame_equal(pd.read_excel(tmp_path / "out.xlsx", engine="openpyxl"), TABLE)
    assert result["Month"].tolist() == [0, 6]
    assert len(result.plot()) == 0


def test_builder_registered_beside_result_is_used(tmp_path):
    result = ShelfLife(table=TABLE)
    for text in [repr(result), *render_all_formats(result, tmp_path)]:
        assert "The shelf life is 18 months." in text


@pytest.mark.parametrize(
    ("renderer", "expected"),
    [(str, "Set time_unit="), (partial(render_flags, command=COMMANDS["fit"]), "Set --time-unit h for")],
    ids=["python", "command line"],
)
def test_references_are_spelled_for_interface(renderer, expected, tmp_path):
    with use_text_renderer(renderer):
        texts = render_all_formats(Stability(table=TABLE), tmp_path)
    for text in texts:
        assert expected in text
        assert "`time_unit" not in text
