"""Conversion of a submitted form, and of the corrections of its files, to the options of a command."""

from collections.abc import Collection

from elute.commands.command_line import format_arguments, quote_command_line
from elute.commands.options import OptionValues
from elute.commands.options.conversion import parse_option_value
from elute.commands.options.file_arguments import get_file_option_specs
from elute.commands.registry import COMMANDS
from elute.core.exceptions import EluteError
from elute.core.parameters import format_parameter
from elute.reading.schema.overrides import TableOptions
from elute.runtime.file_source import OPTION_SEPARATOR, format_file_argument
from elute.web.entries import format_table_values, get_field_values
from elute.web.fields import FieldSpec, get_field_specs
from elute.web.items import Entries, Item, Result, Upload
from elute.web.pages import INSPECT, TASKS, Task
from elute.web.workspace import MODEL_FILENAME, REPORT_FILENAME, WORKBOOK_FILENAME, Workspace

# These describe how one file is laid out, so every command needs them.
_READING_CORRECTIONS = ("dose", *(name.replace("_", "-") for name in TableOptions.__annotations__))


def get_input_items(task: Task, entries: Entries, workspace: Workspace) -> dict[str, list[Item]]:
    """Return, by field name, the files and results that `entries` select and `workspace` still has."""
    return {
        name: list(filter(None, map(workspace.find_item, get_field_values(entries, name))))
        for name, spec in get_field_specs(task).items()
        if spec.option.is_path
    }


def collect_corrections(task: Task, input_items: dict[str, list[Item]]) -> Entries:
    """Return the corrections of the uploads among `input_items` that affect `task`.

    One that all tables of the command share has the name of its field. Any other is attached to its file, and has a
    key from `format_correction_key`.

    Raises
    ------
    EluteError
        If a correction is no option of a file, and as an option of the command would affect other files.
    """
    field_names = get_field_specs(task).keys()
    entries = Entries()
    uploads = [(name, item) for name, items in input_items.items() for item in items if isinstance(item, Upload)]
    for input_field, upload in uploads:
        for correction, values in upload.corrections.items():
            if not _is_relevant(correction, input_field, field_names):
                continue
            is_shared = correction in field_names and all(
                isinstance(item, Upload) and item.corrections.get(correction) == values
                for item in input_items[input_field]
            )
            # Beside a model, an option of the command would apply to the given measurements too.
            is_only_table = input_field == "FILE" and "MODEL" not in field_names
            if correction in get_file_option_specs() and not (is_shared and is_only_table):
                entries[format_correction_key(input_field, upload.key, correction)] = values
            elif is_shared:
                entries[correction] = list(dict.fromkeys([*entries.get(correction, []), *values]))
            else:
                raise EluteError(
                    f"{upload.name} has a correction of “{get_correction_label(correction)}”, which cannot apply to "
                    "that file alone here. On the file's own page, undo the correction."
                )
    return entries


def format_correction_key(input_field: str, upload_key: str, correction: str) -> str:
    """Return the key of `correction` when it is attached to the upload `upload_key` in the field `input_field`."""
    return OPTION_SEPARATOR.join([input_field, upload_key, correction])


def get_correction_label(name: str) -> str:
    """Return the label of the field `name`, on the page of a file or else on that of any task."""
    all_specs = map(get_field_specs, (INSPECT, *TASKS.values()))
    return next((specs[name].label for specs in all_specs if name in specs), name)


def build_options(task: Task, entries: Entries, corrections: Entries, workspace: Workspace) -> OptionValues:
    """Return the options of the command of `task`, from the form's `entries` and the files' `corrections`.

    An entry selects a file by its key in `workspace`, so that nothing typed or uploaded chooses a path.

    Raises
    ------
    EluteError
        If a required entry is missing, or an entry is invalid.
    """
    options: OptionValues = dict(task.fixed_options)
    for spec in get_field_specs(task).values():
        option = spec.option
        texts = _merge_field_values(spec, entries, corrections)
        if spec.is_required and not texts:
            raise EluteError(f"Choose the {spec.label.lower()} first.")
        if len(texts) > 1 and not option.is_repeatable:
            raise EluteError(
                f"{format_parameter(option.name)} is given as both '{texts[0]}' and '{texts[1]}'. Choose one."
            )
        if option.is_path:
            texts = [_format_input(spec.name, key, entries, corrections, workspace) for key in texts]
        if texts and texts != [option.default_text]:
            options[option.name] = parse_option_value(option, texts)
    return options


def format_command_line(result: Result) -> str:
    """Return the shell command that reproduces `result` when it is run in the workspace directory."""
    command = COMMANDS[result.command]
    output_filename = MODEL_FILENAME if command.saves_model else WORKBOOK_FILENAME
    arguments = format_arguments(command, result.options)
    return quote_command_line([*arguments, "--out", output_filename, "--report", REPORT_FILENAME])


def _format_input(input_field: str, key: str, entries: Entries, corrections: Entries, workspace: Workspace) -> str:
    """Return the path of the item `key` in `input_field`, with the `corrections` that are attached to it."""
    prefix = format_correction_key(input_field, key, "")
    options = {name.removeprefix(prefix): texts for name, texts in corrections.items() if name.startswith(prefix)}
    if input_field == "FILE" and get_field_values(entries, "target"):
        options.pop("target", None)  # A target that is selected in the form replaces the others.
    return format_file_argument(workspace.get_input_path(workspace[key]), options)


def _merge_field_values(spec: FieldSpec, entries: Entries, corrections: Entries) -> list[str]:
    entered_values = [*format_table_values(entries, spec.name), *get_field_values(entries, spec.name)]
    corrected_values = corrections.get(spec.name, [])
    if spec.extends_corrections:
        return list(dict.fromkeys([*corrected_values, *entered_values]))
    return entered_values or corrected_values


def _is_relevant(correction: str, input_field: str, field_names: Collection[str]) -> bool:
    """Return whether `correction` affects a file in `input_field` of a form with `field_names`."""
    if correction in _READING_CORRECTIONS:
        return True
    if correction != "spectra" and "MODEL" in field_names and input_field != "reference":
        return False  # The model determines the roles and the preprocessing.
    # A command that has no groups, for example, is unaffected by a corrected group.
    return correction in (field_names if input_field == "FILE" or correction == "spectra" else get_file_option_specs())
