"""The fields of a task's form, derived from the options of its command, and their labels in messages."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, partial

from elute.commands.command_line import find_referenced_option
from elute.commands.options import OptionSpec
from elute.core.parameters import Reference, render_references
from elute.web.pages import INSPECT, TASKS, Task


@dataclass(frozen=True, kw_only=True)
class FieldSpec:
    """An option as the form of one task presents it. `choices` maps each value to its label."""

    option: OptionSpec
    label: str
    choices: Mapping[str, str]

    @property
    def name(self) -> str:
        """Name of the HTML input."""
        return self.option.external_name

    @property
    def help(self) -> str:
        """Text below the input. The label of a positional argument is sufficient."""
        return "" if self.option.is_positional else self.option.help

    @property
    def is_required(self) -> bool:
        """Whether the form needs a value. A page that works without a model hides that field."""
        return self.option.is_required or self.option.kind == "model"

    @property
    def extends_corrections(self) -> bool:
        """Whether entries are added to a file's corrections instead of replacing them.

        Leaving out one more column must not bring back another, but a selected target replaces the others.
        """
        return self.option.is_repeatable and self.name != "target"


@cache
def get_field_specs(task: Task) -> dict[str, FieldSpec]:
    """Return the fields of `task` by name, in the order of its command's options."""
    specs = {}
    for option in task.command.options.values():
        name = option.external_name
        if option.metadata.is_in_app and name not in task.hidden_fields:
            label = task.labels.get(name, option.label)
            specs[name] = FieldSpec(option=option, label=label, choices=task.choices.get(name, option.get_choices()))
    return specs


def render_labels(message: str, task: Task) -> str:
    """Return `message` with references to options as the labels of `task`, and to commands as titles of pages."""
    return render_references(message, partial(_format_reference, task=task))


def _format_reference(reference: Reference, task: Task) -> str:
    if reference.is_command:
        titles = [page.title for page in (*TASKS.values(), INSPECT) if page.key == reference.name]
        return f"“{titles[0]}”" if titles else reference.text
    option = find_referenced_option(reference, task.command)
    if option is None:
        return reference.text
    label = f"“{task.labels.get(option.external_name, option.label)}”"
    if reference.value is None or reference.value is True:
        return label
    values = reference.value if isinstance(reference.value, list) else [reference.value]
    return f"{label} {', '.join(map(str, values))}"
