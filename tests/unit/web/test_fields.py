"""Fields of the forms, and their labels in messages."""

import pytest

from elute.commands.registry import COMMANDS
from elute.web.fields import get_field_specs, render_labels
from elute.web.pages import INSPECT, TASKS, WHAT_IF
from elute.web.submission import build_options
from elute.web.workspace import Workspace

FORM_TASKS = [task for task in (*TASKS.values(), INSPECT) if task is not WHAT_IF]


def test_every_command_has_form():
    assert {task.command_name for task in FORM_TASKS} == set(COMMANDS) - {"app", "demo"}


@pytest.mark.parametrize("task", FORM_TASKS, ids=lambda task: task.key)
def test_every_field_becomes_option(task, tmp_path):
    workspace = Workspace(tmp_path)
    upload = workspace.add_upload("a.csv", b"")
    specs = get_field_specs(task)
    entries = {name: [upload.key if spec.option.is_path else "7"] for name, spec in specs.items()}
    options = build_options(task, entries, {}, workspace)
    assert set(options) == {spec.option.name for spec in specs.values()} | set(task.fixed_options)
    assert not set(options) & {"out", "report", "figures", "scores", "scheduler"}


@pytest.mark.parametrize(
    ("task_key", "message", "expected"),
    [
        ("compare", "Name the `reference`.", "Name the “Reference product”."),
        ("design", "Name the `reference`.", "Name the “Reference curve”."),
        ("release", "Give `target='A'`.", "Give “Column of readings” A."),
        ("fit", "Use `elute.release`.", "Use “Readings to release”."),
        ("fit", "Give `unknown`.", "Give `unknown`."),
    ],
)
def test_render_labels_uses_labels_of_task(task_key, message, expected):
    assert render_labels(message, TASKS[task_key]) == expected
