"""The command-line spelling of a command's options, and of the references in its messages."""

import os
import re
import shlex
from functools import partial

from elute.commands.options import OptionSpec, OptionValues
from elute.commands.options.conversion import format_option_value
from elute.commands.registry import COMMANDS, CommandSpec
from elute.core.parameters import Reference, format_as_flag, render_references


def format_arguments(command: CommandSpec, options: OptionValues) -> list[str]:
    """Return the arguments, starting with the name of `command`, that the command line parses to `options`."""
    arguments = [command.name]
    for name, option in command.options.items():
        if name not in options or options[name] == option.default:
            continue
        for text in format_option_value(option, options[name]):
            arguments += _format_occurrence(option, text)
    return arguments


def quote_command_line(arguments: list[str]) -> str:
    """Return the ``elute`` command with `arguments`, quoted for the shell of this operating system."""
    words = ["elute", *arguments]
    if os.name == "nt":
        return " ".join(_quote_for_windows(word) for word in words)
    return shlex.join(words)


def render_flags(message: str, command: CommandSpec) -> str:
    """Return `message` from `command` with its references to options and commands in command-line spelling."""
    return render_references(message, partial(_format_reference, command=command))


def find_referenced_option(reference: Reference, command: CommandSpec) -> OptionSpec | None:
    """Return the option that `reference` names, preferring that of `command`, or None if no command has it."""
    for candidate in (command, *COMMANDS.values()):
        option = candidate.options.get(reference.name)
        # With a value, "model" is the flag of train and not the positional model file.
        if option is not None and not (option.is_positional and reference.value is not None):
            return option
    return None


def _format_reference(reference: Reference, command: CommandSpec) -> str:
    if reference.is_command:
        return format_as_flag(reference) if reference.name in COMMANDS else reference.text
    option = find_referenced_option(reference, command)
    if option is None:
        return reference.text
    if option.is_positional or option.kind == "switch":
        return option.flag
    if option.kind == "times" and isinstance(reference.value, list):
        return f"{option.flag} {shlex.quote(format_option_value(option, reference.value)[0])}"
    return format_as_flag(reference)


def _format_occurrence(option: OptionSpec, text: str) -> list[str]:
    if option.is_positional:
        return [text]
    if option.kind == "switch":
        return [option.flag]
    if text.startswith("-"):
        # Attached to its flag, the value cannot be parsed as another flag.
        return [f"--{option.external_name}={text}"]
    return [option.flag, text]


def _quote_for_windows(word: str) -> str:
    if re.fullmatch(r"[\w./=-]+", word):
        return word
    return '"' + word.replace('"', '""') + '"'
