"""The workspace: its file names, its format and the migration of format 1."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import elute
from elute.commands.registry import COMMANDS
from elute.web.submission import format_command_line
from elute.web.workspace import Workspace
from elute.web.workspace_format import deserialize_item

SAVED_WORKSPACES = Path(__file__).parents[2] / "saved_workspaces"
UNSAFE_NAMES = ["..", "../../a.csv", "/a", "C:\\a", "CON.csv", "about.json", "é" * 300]


def open_saved_workspace(version, tmp_path):
    return Workspace(shutil.copytree(SAVED_WORKSPACES / version, tmp_path / "workspace"))


@pytest.mark.slow
@given(st.text(max_size=300) | st.sampled_from(UNSAFE_NAMES))
def test_upload_name_never_chooses_path(tmp_path_factory, name):
    directory = tmp_path_factory.mktemp("names")
    workspace = Workspace(directory)
    workspace.add_upload(name, b"one")
    workspace.add_upload(name, {name: b"two"})
    paths = [path for path in directory.rglob("*") if path.is_file()]
    parts_by_content = {path.read_bytes(): path.relative_to(directory).parts for path in paths}
    assert parts_by_content[b"one"][:-1] == ("files", "1", "data")
    assert parts_by_content[b"two"][:-2] == ("files", "2", "data")
    assert [item.name for item in Workspace(directory).items] == [name, name]


@pytest.mark.parametrize("version", sorted(path.name for path in SAVED_WORKSPACES.glob("v*")))
def test_workspace_of_every_released_format_opens(version, tmp_path, monkeypatch):
    workspace = open_saved_workspace(version, tmp_path)
    assert not workspace.unreadable_directories
    upload = workspace["files/1"]
    result = workspace["results/3"]
    assert (upload.name, upload.corrections) == ("simulated: lab.csv", {"time-unit": ["h"]})
    assert (result.task, result.state, result.entries["law"]) == ("fit", "done", ["zero-order"])
    assert workspace.find_inspection(upload).summary["has_curves"]

    monkeypatch.chdir(workspace.directory)
    expected_rate = pd.read_csv(workspace.get_input_path(result))["k"][0]
    assert elute.fit(workspace.get_input_path(upload), law="zero-order")["k"][0] == pytest.approx(expected_rate)
    assert COMMANDS[result.command].run(result.options)["k"][0] == pytest.approx(expected_rate)
    assert "--law zero-order --time-unit h --out results.xlsx" in format_command_line(result)


def test_migrated_items_survive_saving_in_current_format(tmp_path):
    workspace = open_saved_workspace("v1", tmp_path)
    for item in workspace.items:
        workspace.update_item(item.key)
    assert Workspace(workspace.directory).items == workspace.items
    upload_record = json.loads((workspace.directory / "files/1/about.json").read_text())
    result_record = json.loads((workspace.directory / "results/3/about.json").read_text())
    shared_keys = {"format", "name", "created_at", "corrections"}
    assert upload_record["format"] == 2
    assert set(upload_record) == shared_keys | {"filename", "inspection_number", "columns", "example"}
    assert set(result_record) == shared_keys | {"task", "command", "options", "entries", "state", "message", "summary"}


@pytest.mark.parametrize(
    ("command_line", "expected"),
    [
        ("", {}),
        ("fit a b --mean --law x --law y", {"data": ["a", "b"], "mean": True, "law": ["x", "y"]}),
        ("protocol coating a --bands 5", {"name": "coating", "data": ["a"], "bands": 5}),
        ("design m --goal=-3<=Z --n 2", {"model": "m", "goal": ["-3<=Z"], "n": 2}),
        ("predict m a --times 1,7 --level x", {"model": "m", "data": "a", "times": [1, 7], "level": "x"}),
    ],
)
def test_format_1_arguments_migrate_to_options(command_line, expected):
    record = json.loads((SAVED_WORKSPACES / "v1/results/3/about.json").read_text())
    result = deserialize_item(record | {"arguments": command_line.split()}, "results", 3)
    assert result.options == expected


def test_damaged_record_is_skipped_and_keeps_its_number(tmp_path):
    workspace = Workspace(tmp_path)
    workspace.add_upload("a.csv", b"1")
    damaged_directory = tmp_path / workspace.add_upload("a.csv", b"1").key
    (damaged_directory / "about.json").write_text("{")
    workspace = Workspace(tmp_path)
    assert [item.number for item in workspace.items] == [1]
    assert workspace.unreadable_directories == [damaged_directory]
    assert workspace.add_upload("b.csv", b"2").number == 3


def test_newer_format_is_refused(tmp_path):
    upload = Workspace(tmp_path).add_upload("a.csv", b"1")
    (tmp_path / upload.key / "about.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(elute.EluteError, match="newer Elute"):
        Workspace(tmp_path)
