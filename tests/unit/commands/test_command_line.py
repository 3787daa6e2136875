"""References in messages, and their spelling on the command line."""

import ast
import inspect
from pathlib import Path

import pytest

import elute
from elute.commands.command_line import render_flags
from elute.commands.registry import COMMANDS
from elute.core.parameters import find_references


def iterate_message_literals(path):
    """Yield the string literals of the module at `path` that are not docstrings."""
    nodes = list(ast.walk(ast.parse(path.read_text(encoding="utf-8"))))
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    for node in nodes:
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in docstrings:
            yield node


@pytest.mark.parametrize(
    ("command_name", "message", "expected"),
    [
        ("fit", "Give `time_unit='h'`.", "Give --time-unit h."),
        ("fit", "Check `data`, or use `elute.release`.", "Check FILE, or use elute release."),
        ("predict", "Train with `model='pulsed'` and `group`.", "Train with --model pulsed and --group."),
        ("predict", "Give `times=[1, 7]`.", "Give --times 1,7."),
        ("design", "Reduce `n`.", "Reduce -n."),
        ("fit", "Pass `unknown` to `elute.read`.", "Pass `unknown` to `elute.read`."),
    ],
)
def test_render_flags_replaces_only_options_and_commands(command_name, message, expected):
    assert render_flags(message, COMMANDS[command_name]) == expected


@pytest.mark.slow
def test_every_reference_in_source_names_option_or_public_function():
    parameter_names = {name for command in COMMANDS.values() for name in command.options}
    for function in (elute.read, elute.load, elute.save, elute.Model.sample, elute.EluteRegressor.fit):
        parameter_names.update(inspect.signature(function).parameters)
    unknown_references = [
        f"{path}:{literal.lineno}: {reference.text}"
        for path in Path(elute.__file__).parent.rglob("*.py")
        for literal in iterate_message_literals(path)
        for reference in find_references(literal.value)
        if reference.name not in (elute.__all__ if reference.is_command else parameter_names)
    ]
    assert unknown_references == []
