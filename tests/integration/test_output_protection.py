"""Replacement of existing outputs: the user's documents, permissions, links and failed renames."""

import errno
import io
import os
import stat
import zipfile
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

import elute
from elute.commands import demo as demo_module
from elute.commands.outputs import OutputFiles, TrainingOutputFiles
from elute.commands.registry import COMMANDS
from elute.report.renderers import markers, workbook
from elute.runtime.atomic_io import write_files_atomically
from tests.support.cli import run_cli

posix_only = pytest.mark.skipif(os.name != "posix", reason="Needs POSIX permissions and symbolic links.")
pytestmark = pytest.mark.usefixtures("working_directory")


@pytest.fixture
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_run_sheet(**outputs):
    return elute.suggest(factor="A=1..3", target="EE (%)", n=4, **outputs)


def read_directory():
    return {str(path): path.read_bytes() if path.is_file() else None for path in Path().rglob("*")}


def fill_in_with_openpyxl(path):
    document = openpyxl.load_workbook(path)
    document["Runs"]["C2"] = 81.5
    document.save(path)


def fill_in_with_pandas(path):
    sheets = pd.read_excel(path, sheet_name=None, engine="calamine")
    sheets["Runs"]["EE (%)"] = 81.5
    with pd.ExcelWriter(path, engine="xlsxwriter") as writer:
        for name, table in sheets.items():
            table.to_excel(writer, sheet_name=name, index=False)


def edit_part_and_keep_marker(path):
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content.replace(b"EE (%)", b"EE 81.5"))


@pytest.mark.parametrize("has_marker", [True, False])
@pytest.mark.parametrize("fill_in", [fill_in_with_openpyxl, fill_in_with_pandas])
def test_workbook_is_replaceable_until_it_is_edited(fill_in, has_marker, monkeypatch):
    with monkeypatch.context() as patch:
        if not has_marker:
            patch.setattr(workbook, "add_workbook_marker", lambda buffer: None)
            patch.setattr(workbook, "WORKBOOK_AUTHOR", "")
        write_run_sheet(out="runs.xlsx")
    OutputFiles(out="runs.xlsx").validate()
    fill_in("runs.xlsx")
    expected = read_directory()
    with pytest.raises(elute.EluteError, match=r"runs\.xlsx.*edited.*`force=True`"):
        write_run_sheet(out="runs.xlsx")
    assert read_directory() == expected
    write_run_sheet(out="runs.xlsx", force=True)
    assert pd.read_excel("runs.xlsx", engine="calamine")["EE (%)"].isna().all()


def test_edit_that_keeps_marker_is_detected():
    write_run_sheet(out="runs.xlsx")
    edit_part_and_keep_marker("runs.xlsx")
    assert not markers.is_unedited_workbook(Path("runs.xlsx"))


def test_filled_csv_run_sheet_needs_force():
    write_run_sheet().table.assign(**{"EE (%)": 80}).to_csv("runs.csv", index=False)
    with pytest.raises(elute.EluteError, match="would erase"):
        write_run_sheet(out="runs.csv")
    write_run_sheet(out="runs.csv", force=True)
    assert pd.read_csv("runs.csv")["EE (%)"].isna().all()


def test_page_is_replaceable_until_it_is_edited():
    path = Path("runs.html")
    write_run_sheet(report=path)
    page = path.read_bytes()
    OutputFiles(report=path).validate()
    path.write_bytes(b"".join(line for line in page.splitlines(keepends=True) if b'name="generator"' not in line))
    OutputFiles(report=path).validate()
    path.write_bytes(page.replace(b"</main>", b"<p>Approved</p></main>"))
    with pytest.raises(elute.EluteError, match="edited"):
        OutputFiles(report=path).validate()


@pytest.mark.parametrize(
    ("parameter", "filename"), [("scores", "lab.xlsx"), ("report", "lab.HTML"), ("out", "thesis.docx")]
)
def test_foreign_document_is_refused_before_input_is_read(parameter, filename):
    Path(filename).write_text("<html><title>About Elute</title></html>")
    with pytest.raises(elute.EluteError, match="not written by Elute"):
        elute.train("missing.csv", **{parameter: filename})
    Path(filename).write_text("")
    TrainingOutputFiles(**{parameter: filename}).validate()


def test_document_created_during_command_is_not_replaced():
    outputs = OutputFiles(out="runs.xlsx")
    outputs.validate()
    Path("runs.xlsx").write_text("data")
    with pytest.raises(elute.EluteError, match="not written by Elute"):
        outputs.write(write_run_sheet())


def test_every_command_with_outputs_has_force():
    names = [name for name, command in COMMANDS.items() if "out" in command.options and "force" not in command.options]
    assert names == []


def test_force_flag_replaces_document(capsys):
    Path("runs.xlsx").write_text("data")
    arguments = ("suggest", "--factor", "A=1..3", "--out", "runs.xlsx")
    assert run_cli(*arguments) == 2
    assert "give --force to" in capsys.readouterr().err
    assert run_cli(*arguments, "--force") == 0
    assert "Wrote runs.xlsx\n" in capsys.readouterr().out


@posix_only
@pytest.mark.parametrize("mode", [0o600, 0o640, 0o666])
def test_replacement_keeps_mode_and_symbolic_link(mode):
    target = Path("target.csv")
    target.write_bytes(b"old")
    target.chmod(mode)
    Path("link.csv").symlink_to(target)

    def generate_chunks():
        assert [stat.S_IMODE(path.stat().st_mode) for path in Path().glob(".elute-*")] == [mode]
        yield b"new"

    write_files_atomically({Path("link.csv"): generate_chunks()})
    assert Path("link.csv").is_symlink()
    assert (target.read_bytes(), stat.S_IMODE(target.stat().st_mode)) == (b"new", mode)


@posix_only
@pytest.mark.parametrize(
    ("target", "message"), [("lab.xlsx", "not written by Elute"), ("out.csv", "cannot be written")]
)
def test_link_to_document_or_to_itself_is_refused(target, message):
    Path("lab.xlsx").write_text("data")
    Path("out.csv").symlink_to(target)
    with pytest.raises(elute.EluteError, match=message):
        OutputFiles(out="out.csv").validate()


@posix_only
@pytest.mark.parametrize("protected_path", ["out.csv", "figures", "figures/release.png"])
def test_read_only_output_is_refused_despite_force(protected_path):
    write_files_atomically({Path(name): b"old" for name in ("out.csv", "figures/release.svg", "figures/release.png")})
    Path(protected_path).chmod(0o555)
    with pytest.raises(elute.EluteError, match=r"read-only|not a writable directory"):
        elute.fit("missing.csv", out="out.csv", figures="figures", force=True)


@pytest.mark.parametrize("has_hard_links", [True, False])
@pytest.mark.parametrize("error", [PermissionError(errno.EACCES, "In use"), KeyboardInterrupt()], ids=repr)
def test_failed_rename_restores_earlier_files(error, has_hard_links, monkeypatch):
    write_files_atomically({Path("first"): b"old", Path("last"): b"old"})
    expected = read_directory()
    assert expected == {"first": b"old", "last": b"old"}
    replace_path = Path.replace

    def fail_on_last_file(source, target):
        if target.name == "last":
            raise error
        return replace_path(source, target)

    def fail_to_link(source, target):
        raise OSError(errno.EPERM, "Not supported")

    monkeypatch.setattr(Path, "replace", fail_on_last_file)
    if not has_hard_links:
        monkeypatch.setattr(os, "link", fail_to_link)
    with pytest.raises((elute.EluteError, KeyboardInterrupt)):
        write_files_atomically({Path(name): b"new" for name in ("first", "new/directory/file", "last")})
    assert read_directory() == expected


def test_demo_writes_nothing_if_page_is_foreign_or_training_fails(monkeypatch):
    def fail_to_train(*args, **kwargs):
        raise elute.EluteError("Training failed.")

    monkeypatch.setattr(demo_module, "train", fail_to_train)
    monkeypatch.setattr(demo_module, "EXAMPLE_GENERATORS", {"depots": demo_module.EXAMPLE_GENERATORS["depots"]})
    Path("forecast.html").write_bytes(b"mine")
    with pytest.raises(elute.EluteError, match=r"forecast\.html was not written"):
        elute.demo(".")
    with pytest.raises(elute.EluteError, match="Training failed"):
        elute.demo(".", force=True)
    assert read_directory() == {"forecast.html": b"mine"}


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (pd.DataFrame({"ID": ["a", "x" * 32_768]}), "Cell A3 .* 32,768 characters"),
        (pd.DataFrame({"ID": ["🧪" * 16_384]}), "Cell A2 .* 32,768 characters"),
        (pd.DataFrame({"x" * 32_768: [1]}), "Cell A1"),
        (pd.DataFrame([range(16_385)]), "16,385 columns"),
    ],
)
def test_table_beyond_excel_limits_is_refused(table, message):
    with pytest.raises(elute.EluteError, match=message):
        workbook.render_table(table, "table.xlsx")


def test_cell_at_excel_limit_is_complete():
    content = workbook.render_table(pd.DataFrame({"ID": ["x" * 32_767]}), "table.xlsx")
    assert len(pd.read_excel(io.BytesIO(content), engine="calamine")["ID"][0]) == 32_767


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"mean": "False"}, "`mean` must be True or False; got 'False'"),
        ({"force": "no"}, "`force` must be True or False"),
        ({"wieghts": "none"}, "Did you mean 'weights'"),
        ({"timeunit": "h"}, "Did you mean 'time_unit'"),
    ],
)
def test_invalid_keyword_is_refused(options, message):
    with pytest.raises(elute.EluteError, match=message):
        elute.fit("missing.csv", **options)
