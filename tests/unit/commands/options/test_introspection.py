"""Derivation of options from a function."""

from collections.abc import Sequence
from typing import Annotated

import pytest

from elute.commands.options import Option
from elute.commands.options.introspection import extract_options
from elute.commands.registry import COMMANDS


def example_command(
    *, max_count: int = 3, column: Annotated[str | Sequence[str] | None, Option(label="Columns")] = None
):
    """Do nothing.

    Parameters
    ----------
    max_count : int
        The number of rows,
        such as ``3``.

        Only for Python.
    column
        A column.

    Returns
    -------
    column
        Not a parameter.
    """


def test_plain_keyword_is_complete_declaration():
    option = extract_options(example_command)["max_count"]
    assert (option.flag, option.label, option.kind, option.default) == ("--max-count", "Max count", "integer", 3)
    assert option.help == "The number of rows, such as 3."


def test_annotation_gives_label_and_repeatability():
    option = extract_options(example_command)["column"]
    assert (option.label, option.kind, option.is_repeatable, option.help) == ("Columns", "text", True, "A column.")


@pytest.mark.parametrize("command", COMMANDS.values(), ids=COMMANDS)
def test_every_option_has_help(command):
    assert [name for name, option in command.options.items() if not option.help] == []
