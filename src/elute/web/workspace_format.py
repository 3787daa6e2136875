"""The format of an item's ``about.json``. Keys are string literals, so renaming an attribute changes no file."""

from typing import Any

from elute.commands.options import OptionValues
from elute.commands.options.conversion import parse_option_value
from elute.commands.registry import COMMANDS
from elute.core.exceptions import EluteError
from elute.web.items import UPLOADS_DIRECTORY, Item, Result, Upload

FORMAT_VERSION = 2

Record = dict[str, Any]


def serialize_item(item: Item) -> Record:
    """Return the JSON record of `item` in the current format."""
    record: Record = {
        "format": FORMAT_VERSION,
        "name": item.name,
        "created_at": item.created_at,
        "corrections": item.corrections,
    }
    if isinstance(item, Upload):
        return record | {
            "filename": item.filename,
            "inspection_number": item.inspection_number,
            "columns": item.columns,
            "example": item.example,
        }
    return record | {
        "task": item.task,
        "command": item.command,
        "options": item.options,
        "entries": item.entries,
        "state": item.state,
        "message": item.message,
        "summary": item.summary,
    }


def deserialize_item(record: Record, collection: str, number: int) -> Item:
    """Build the item `number` in the directory `collection` from `record`, which may have any released format."""
    is_upload = collection == UPLOADS_DIRECTORY
    if record["format"] == 1:
        record = _migrate_v1_upload(record) if is_upload else _migrate_v1_result(record)
    if is_upload:
        return Upload(
            number=number,
            name=record["name"],
            filename=record["filename"],
            created_at=record["created_at"],
            corrections=record["corrections"],
            inspection_number=record["inspection_number"],
            columns=record["columns"],
            example=record["example"],
        )
    return Result(
        number=number,
        task=record["task"],
        name=record["name"],
        command=record["command"],
        options=record["options"],
        entries=record["entries"],
        corrections=record["corrections"],
        created_at=record["created_at"],
        state=record["state"],
        message=record["message"],
        summary=record["summary"],
    )


def _migrate_v1_upload(record: Record) -> Record:
    return record | {
        "filename": record["stored"],
        "created_at": record["made"],
        "inspection_number": record["inspection"],
    }


def _migrate_v1_result(record: Record) -> Record:
    # Only an inspection that was refused before it started has no arguments.
    command_name, *arguments = record["arguments"] or ["inspect"]
    options = _parse_v1_arguments(command_name, arguments)
    return record | {"command": command_name, "options": options, "created_at": record["made"]}


def _parse_v1_arguments(command_name: str, arguments: list[str]) -> OptionValues:
    """Convert a format-1 command line, in which each flag is ``--name``, ``--name value`` or ``--name=value``."""
    specs = COMMANDS[command_name].options
    unfilled_positionals = [option for option in specs.values() if option.is_positional]
    texts_by_name: dict[str, list[str]] = {}
    remaining_arguments = iter(arguments)
    for argument in remaining_arguments:
        if argument.startswith("--"):
            flag, separator, text = argument.removeprefix("--").partition("=")
            option = specs[flag.replace("-", "_")]
            if not separator and option.kind != "switch":
                text = next(remaining_arguments, "")
        else:
            option = unfilled_positionals[0]
            text = argument
            if not option.is_repeatable:
                unfilled_positionals.pop(0)
        texts_by_name.setdefault(option.name, []).append(text)

    options: OptionValues = {}
    for name, texts in texts_by_name.items():
        try:
            options[name] = parse_option_value(specs[name], texts)
        except EluteError:
            options[name] = texts[0]  # The run failed on this value, and its record must still open.
    return options
