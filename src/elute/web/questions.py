"""The open question of a result, and the corrections that answer it."""

from collections.abc import Mapping
from typing import Any

from elute.commands.options.conversion import format_option_value
from elute.commands.options.file_arguments import get_file_option_specs
from elute.core.parameters import find_references
from elute.web.items import Entries, Result, Upload
from elute.web.pages import TASKS, Task
from elute.web.submission import get_input_items
from elute.web.workspace import Workspace

# The result of `serialize_question`.
Question = Mapping[str, Any]


def find_question(result: Result) -> Question | None:
    """Return the question that `result` leaves open, or None."""
    return result.summary.get("question")


def list_alternative_tasks(question: Question) -> list[Task]:
    """Return the pages that `question` proposes in place of its interpretations."""
    references = find_references(question["cause"])
    return [TASKS[reference.name] for reference in references if reference.is_command and reference.name in TASKS]


def build_answer(task: Task, interpretation: Mapping[str, Any]) -> Entries:
    """Return the entries of `task`, or of a file, that select `interpretation`."""
    specs = {spec.name: spec for spec in (*get_file_option_specs().values(), *task.command.options.values())}
    return {
        specs[name].external_name: format_option_value(specs[name], value)
        for name, value in interpretation["options"].items()
    }


def merge_answer(entries: Entries, answer: Entries) -> Entries:
    """Return `entries` with those of `answer`, which extend a repeatable option of a file and replace any other."""
    specs = get_file_option_specs()
    return entries | {
        name: list(dict.fromkeys([*entries.get(name, []), *texts]))
        if name in specs and specs[name].is_repeatable
        else texts
        for name, texts in answer.items()
    }


def find_questioned_uploads(task: Task, result: Result, answer: Entries, workspace: Workspace) -> list[Upload]:
    """Return the inputs of `result`, a run of `task`, that can store `answer` to its question.

    The list is empty if the answer must be an entry of the form: its input is an earlier result, or it is an option
    that would apply to other files too.
    """
    question = result.summary["question"]
    items_by_field = get_input_items(task, result.entries, workspace)
    items = [item for name, field_items in items_by_field.items() if name != "MODEL" for item in field_items]
    if question["file"] is not None:
        questioned_items = [item for item in items if workspace.get_input_path(item) == question["file"]]
    else:
        named_items = [item for item in items if isinstance(item, Upload) and _is_located_in(question, item)]
        questioned_items = [*named_items] or items_by_field.get("FILE", [])
    is_file_option = answer.keys() <= get_file_option_specs().keys()
    uploads = [item for item in questioned_items if isinstance(item, Upload)]
    can_store = len(uploads) == len(questioned_items) and (is_file_option or len(items_by_field.get("FILE", [])) == 1)
    return uploads if can_store else []


def _is_located_in(question: Question, upload: Upload) -> bool:
    """Return whether the location of `question`, such as "a.csv, b.csv, column 'Lot'", names `upload`."""
    return f", {upload.filename}, " in f", {question['location']}, "
