"""The severity of notes in each output format, and ambiguous input as JSON."""

import io
import json
import re
from dataclasses import replace

import pandas as pd
import pytest

import elute
from elute.commands.registry import CommandSpec
from elute.core.exceptions import AmbiguousInputError, Interpretation
from elute.core.notes import MinorNote
from elute.report.registry import build_report
from elute.report.renderers.html import render_report_files
from elute.report.renderers.workbook import render_workbook
from tests.support.cli import run_cli

NOTES = (MinorNote("Skipped a title; see `sheet`."), "Two times are equal.")


@pytest.fixture
def result(monkeypatch):
    """Return a result with `NOTES`, which every command then returns."""
    suggestion = replace(elute.suggest(factor="A=1..3", n=4), notes=NOTES)
    monkeypatch.setattr(CommandSpec, "run", lambda *arguments: suggestion)
    return suggestion


def test_terminal_shows_minor_notes_only_if_verbose(result, capsys):
    assert run_cli("suggest") == 0
    default_output = capsys.readouterr().out
    assert "Note: Two times are equal.\n--verbose shows 1 minor note.\n" in default_output
    assert "Skipped" not in default_output
    assert run_cli("suggest", "--verbose") == 0
    verbose_output = capsys.readouterr().out
    assert "Note: Two times are equal.\nMinor note: Skipped a title; see --sheet.\n" in verbose_output
    assert "--verbose" not in verbose_output


def test_json_has_every_note_with_its_severity(result, capsys):
    assert run_cli("suggest", "--json") == 0
    document = json.loads(capsys.readouterr().out)
    assert document["notes"] == ["Skipped a title; see --sheet.", "Two times are equal."]
    assert document["note_severities"] == result.to_dict()["note_severities"] == ["minor", "warning"]


def test_page_and_notebook_fold_only_minor_notes(result):
    (page,) = render_report_files(result, "report.html", None).values()
    for html in (page.decode(), result._repr_html_()):
        (folded_html,) = re.findall(r'<details class="notes">.*?</details>', html, re.DOTALL)
        assert (html.count("Skipped"), folded_html.count("Skipped")) == (1, 1)
        assert (html.count("Two times"), folded_html.count("Two times")) == (1, 0)


def test_workbook_has_every_note_in_full(result):
    long_note = "§" * 40_000
    content = render_workbook(build_report(replace(result, notes=(*NOTES, long_note))))
    text = "".join(pd.read_excel(io.BytesIO(content), "Notes", engine="calamine")["Notes"])
    assert f"Two times are equal.{long_note}Skipped a title; see sheet." in text


@pytest.mark.parametrize("as_json", [True, False])
def test_ambiguous_input_is_structured_only_with_json(as_json, monkeypatch, capsys):
    def raise_ambiguity(*arguments):
        interpretation = Interpretation(description="hours", options={"time_unit": "h"})
        raise AmbiguousInputError("A2 has no unit.", location="cell A2", interpretations=[interpretation])

    monkeypatch.setattr(CommandSpec, "run", raise_ambiguity)
    assert run_cli("fit", "data.csv", *["--json"] * as_json) == 2
    output = capsys.readouterr()
    assert output.err == "Error: A2 has no unit. Give --time-unit h for hours.\n"
    expected = {
        "error": "ambiguous_input",
        "cause": "A2 has no unit.",
        "location": "cell A2",
        "file": None,
        "interpretations": [{"description": "hours", "options": {"time_unit": "h"}, "flags": "--time-unit h"}],
    }
    assert output.out == (f"{json.dumps(expected)}\n" if as_json else "")


def test_names_in_backticks_are_not_rendered_as_flags(tmp_path, capsys):
    path = tmp_path / "release.csv"
    path.write_text("Time (h),`seed` A,`out`\n1,10,12\n2,25,27\n4,45,49\n6,60,66\n8,75,80\n12,90,93\n")
    assert run_cli("compare", path) == 2
    assert "with --reference. Choose from '`seed` A', '`out`'." in capsys.readouterr().err
    assert run_cli("compare", path, "--reference", "`out`") == 0
    assert "`seed` A against `out`:" in capsys.readouterr().out
    assert run_cli("fit", tmp_path / "`seed`.csv") == 2
    assert "`seed`.csv" in capsys.readouterr().err


def test_json_question_names_its_file(tmp_path, capsys):
    paths = [tmp_path / "a.csv", tmp_path / "b.csv"]
    paths[0].write_text("Time (h),Release (%)\n1,10\n2,30\n4,60\n")
    paths[1].write_text("Time,Release (%)\n15,10\n30,30\n45,60\n")
    assert run_cli("fit", *paths, "--json") == 2
    document = json.loads(capsys.readouterr().out)
    assert document["file"] == str(paths[1])
    assert document["interpretations"][0]["argument"] == f"{paths[1]}::time-unit=h"
