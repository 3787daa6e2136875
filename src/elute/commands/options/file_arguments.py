"""Parsing of a file argument with options of its own, such as ``lots.xlsx::sheet=Lot 1::time-unit=h``."""

import os
import re
from collections.abc import Mapping
from functools import cache
from typing import Any

from elute.commands.options.conversion import parse_option_value
from elute.commands.options.declaration import OptionSpec
from elute.commands.options.introspection import extract_options
from elute.core.exceptions import EluteError
from elute.core.messages import suggest_choice
from elute.core.parameters import format_parameter
from elute.runtime.file_source import FILE_OPTION_NAMES, OPTION_SEPARATOR, FileSource

# Only a separator before "name=" starts an option, so that a path or a header may contain one.
_OPTION_START_PATTERN = re.compile(rf"{OPTION_SEPARATOR}(?=[A-Za-z_-]+=)")


def parse_file_arguments(specs: Mapping[str, OptionSpec], options: Mapping[str, object]) -> dict[str, object]:
    """Return `options` with a `FileSource` for each path that has options. `specs` describes the command's options."""
    parsed_options = dict(options)
    for name, value in options.items():
        if name not in specs or specs[name].kind != "file":
            continue
        if isinstance(value, str):
            parsed_options[name] = parse_file_argument(value)
        elif isinstance(value, list):
            parsed_options[name] = [parse_file_argument(item) if isinstance(item, str) else item for item in value]
    return parsed_options


def parse_file_argument(argument: str) -> str | FileSource:
    """Return `argument` as a `FileSource` if it has options, and otherwise unchanged.

    Raises
    ------
    EluteError
        If an option is unknown, has an invalid value, or takes one value and is repeated.
    """
    path, *assignments = _OPTION_START_PATTERN.split(argument)
    if not assignments or os.path.lexists(argument):
        return argument
    specs = get_file_option_specs()
    texts_by_name: dict[str, list[str]] = {}
    for assignment in assignments:
        name, _, text = assignment.partition("=")
        texts_by_name.setdefault(name.replace("_", "-"), []).append(text)
    options: dict[str, Any] = {}
    for name, texts in texts_by_name.items():
        if name not in specs:
            raise EluteError(f"'{name}' is not an option of the file {path}. {suggest_choice(name, list(specs))}")
        spec = specs[name]
        if len(texts) > 1 and not spec.is_repeatable:
            raise EluteError(f"{format_parameter(spec.name)} is given twice for {path}. Give it once.")
        options[spec.name] = parse_option_value(spec, texts)
    return FileSource(path, **options)


@cache
def get_file_option_specs() -> dict[str, OptionSpec]:
    """Return the options of a `FileSource`, by their name on the command line and in forms."""
    specs = extract_options(FileSource)
    return {specs[name].external_name: specs[name] for name in FILE_OPTION_NAMES}
