"""A task's form, with the values and the suggestions that the selected files and model provide."""

import contextlib
from collections.abc import Mapping
from dataclasses import dataclass

from elute.core.exceptions import EluteError
from elute.web.entries import FACTOR_COLUMNS, GOAL_COLUMNS, TableRow, get_field_values, get_table_rows
from elute.web.fields import FieldSpec, get_field_specs
from elute.web.items import Entries, Item, Result, Upload
from elute.web.model_summary import ModelSummary, load_model_summary
from elute.web.pages import TASKS, Task
from elute.web.questions import find_question
from elute.web.submission import collect_corrections, get_input_items
from elute.web.workspace import Workspace

# Heuristic: more checkboxes than this are harder to scan than a text area is to fill in.
MAX_CHECKBOXES = 60
# Dissolution specifications commonly have an early, a middle and a late time point.
GOAL_ROWS_PER_CURVE = 3
# Heuristic: enough for a typical first batch. The page can add rows.
MIN_FACTOR_ROWS = 4


@dataclass(frozen=True, kw_only=True)
class Field:
    """One field of a form.

    Attributes
    ----------
    values
        The current entries.
    choices
        The label of each value that the field offers.
    inherited_values
        What applies if the field is left empty, from corrections or inferred roles.
    rows
        The rows of the table of goals or factors.
    """

    spec: FieldSpec
    values: list[str]
    choices: Mapping[str, str]
    inherited_values: list[str]
    rows: list[TableRow]

    @property
    def help(self) -> str:
        """The option's help text, followed by the inherited values if an entry would replace them."""
        if not self.inherited_values or self.spec.option.is_path or self.spec.extends_corrections:
            return self.spec.help
        return f"{self.spec.help} If left empty: {', '.join(self.inherited_values)}."

    @property
    def checkboxes(self) -> Mapping[str, str]:
        """The choices, if they are few enough to show as checkboxes."""
        return self.choices if len(self.choices) <= MAX_CHECKBOXES else {}

    @property
    def other_values(self) -> list[str]:
        """The values that have no checkbox."""
        return [value for value in self.values if value not in self.checkboxes]


@dataclass(frozen=True, kw_only=True)
class Form:
    """The form of a task.

    Attributes
    ----------
    model_summary
        The selected model, if it could be loaded.
    corrections, correction_error
        The entries that stand for the selected files' corrections, or why they cannot be applied.
    is_pending
        Whether a selected file is still being inspected.
    """

    task: Task
    fields: dict[str, Field]
    model_summary: ModelSummary | None
    corrections: Entries
    correction_error: str
    is_pending: bool

    @property
    def main_fields(self) -> list[Field]:
        """The task's main fields, and those that the selected model needs for predicting."""
        names = list(self.task.main_fields)
        if self.task.key == "predict" and self.model_summary is not None:
            if self.model_summary.model.roles.spectral_preprocessing:
                names.append("spectra")
            if self.model_summary.model.supports_pulses:
                names.append("pulse")
        return [self.fields[name] for name in names]

    @property
    def additional_fields(self) -> list[Field]:
        """The fields under "More options"."""
        main_names = {field.spec.name for field in self.main_fields}
        return [field for name, field in self.fields.items() if name not in main_names]

    @property
    def has_additional_values(self) -> bool:
        """Whether an additional field differs from its default."""
        return any(field.values not in ([], [field.spec.option.default_text]) for field in self.additional_fields)


def build_form(task: Task, entries: Entries, workspace: Workspace) -> Form:
    """Build the form of `task` filled with `entries`. A required file defaults to the newest in `workspace`."""
    specs = get_field_specs(task)
    inputs_by_kind = {kind: list_inputs(kind, workspace) for kind in ("file", "model")}
    entries = _get_default_inputs(specs, inputs_by_kind, workspace) | entries
    input_items = get_input_items(task, entries, workspace)
    inspections = list(filter(None, map(workspace.find_inspection, input_items.get("FILE", []))))
    model_summary = None
    for item in input_items.get("MODEL", []):
        with contextlib.suppress(EluteError):  # Running the command reports why the model cannot be loaded.
            model_summary = load_model_summary(item, workspace)

    corrections = Entries()
    correction_error = ""
    try:
        corrections = collect_corrections(task, input_items)
    except EluteError as error:
        correction_error = str(error)
    inherited_entries = corrections
    if task.key == "train":
        inherited_entries = _get_inferred_roles(inspections) | corrections
    rows_by_field = {
        "goal": _build_goal_rows(model_summary, entries),
        "factor": _build_factor_rows(task, model_summary, entries),
    }

    fields = {}
    for name, spec in specs.items():
        if spec.option.is_path:
            choices: Mapping[str, str] = inputs_by_kind[spec.option.kind]
        else:
            choices = spec.choices or {value: value for value in _list_suggestions(spec, inspections, model_summary)}
        fields[name] = Field(
            spec=spec,
            values=get_field_values(entries, name),
            choices=choices,
            inherited_values=[inputs_by_kind["file"].get(value, value) for value in inherited_entries.get(name, [])],
            rows=rows_by_field.get(name, []),
        )
    return Form(
        task=task,
        fields=fields,
        model_summary=model_summary,
        corrections=corrections,
        correction_error=correction_error,
        is_pending=any(inspection.is_pending for inspection in inspections),
    )


def list_inputs(kind: str, workspace: Workspace) -> dict[str, str]:
    """Return the label, by key, of each item that a command can read as `kind`: "model" or "file"."""
    items = [item for item in workspace.items if _is_usable_as_input(item) and item.is_model == (kind == "model")]
    names = [item.name for item in items]
    return {item.key: f"{item.name} (no. {item.number})" if names.count(item.name) > 1 else item.name for item in items}


def is_simulated(item: Item, workspace: Workspace) -> bool:
    """Return whether `item` holds, or was computed from, simulated data."""
    if isinstance(item, Upload) and item.example:
        return True
    result = workspace.find_inspection(item) if isinstance(item, Upload) else item
    return result is not None and bool(result.summary.get("is_simulated"))


def _is_usable_as_input(item: Item) -> bool:
    if isinstance(item, Upload):
        return True
    return item.is_ready and item.task in TASKS and bool(TASKS[item.task].next_tasks)


def _get_default_inputs(
    specs: dict[str, FieldSpec], inputs_by_kind: dict[str, dict[str, str]], workspace: Workspace
) -> Entries:
    """Return, for each required field, the newest input whose inspection did not fail, other than by a question."""
    failed_keys = set()
    for item in workspace.items:
        inspection = workspace.find_inspection(item)
        if inspection is not None and inspection.state == "failed" and find_question(inspection) is None:
            failed_keys.add(item.key)
    return {
        name: [key for key in inputs_by_kind[spec.option.kind] if key not in failed_keys][:1]
        for name, spec in specs.items()
        if spec.is_required
    }


def _get_column_roles(inspections: list[Result]) -> dict[str, str]:
    return {header: role for result in inspections for header, role in result.summary.get("roles", {}).items()}


def _get_inferred_roles(inspections: list[Result]) -> Entries:
    column_roles = _get_column_roles(inspections)
    return {name: [header for header, role in column_roles.items() if role == name] for name in ("target", "group")}


def _list_suggestions(spec: FieldSpec, inspections: list[Result], model_summary: ModelSummary | None) -> list[str]:
    """Return the names that the inspected files or `model_summary` provide for the field `spec`."""
    match spec.option.metadata.suggestions:
        case "columns":
            return list(_get_column_roles(inspections))
        case "products":
            return [name for result in inspections for name in result.summary.get("products", ())]
        case "marked_curves":
            return [name for result in inspections for name in result.summary.get("marked", ())]
        case "targets" if model_summary is not None:
            return [target.name for target in model_summary.model.roles.targets]
        case "descriptors" if model_summary is not None:
            return [descriptor.name for descriptor in model_summary.descriptors]
    return []


def _build_goal_rows(model_summary: ModelSummary | None, entries: Entries) -> list[TableRow]:
    if model_summary is None:
        return []
    rows = []
    for target in model_summary.model.roles.targets:
        if target.is_curve:
            rows += [{"name": target.name, "kind": "curve"} for _ in range(GOAL_ROWS_PER_CURVE)]
        else:
            rows.append({"name": target.name, "kind": ""})
    for descriptor in model_summary.descriptors:
        if descriptor.is_measured and descriptor.levels is None:
            rows.append({"name": descriptor.name, "kind": ""})
    return _merge_entered_rows(rows, get_table_rows(entries, "goal", GOAL_COLUMNS), GOAL_COLUMNS)


def _build_factor_rows(task: Task, model_summary: ModelSummary | None, entries: Entries) -> list[TableRow]:
    entered_rows = get_table_rows(entries, "factor", FACTOR_COLUMNS)
    if "MODEL" in task.hidden_fields:
        return entered_rows + [dict.fromkeys(FACTOR_COLUMNS, "") for _ in range(MIN_FACTOR_ROWS - len(entered_rows))]
    if model_summary is None:
        return []
    rows = [
        {"name": descriptor.name, "low": f"{descriptor.minimum:.12g}", "high": f"{descriptor.maximum:.12g}"}
        for descriptor in model_summary.descriptors
        if descriptor.levels is None and not descriptor.is_measured
    ]
    return _merge_entered_rows(rows, entered_rows, FACTOR_COLUMNS)


def _merge_entered_rows(rows: list[TableRow], entered_rows: list[TableRow], columns: tuple[str, ...]) -> list[TableRow]:
    """Fill each of `rows` from the first unused one of `entered_rows` that has the same name."""
    unused_rows = list(entered_rows)
    merged_rows = []
    for row in rows:
        entered_row = next((candidate for candidate in unused_rows if candidate["name"] == row["name"]), None)
        if entered_row is None:
            entered_row = dict.fromkeys(columns, "")
        else:
            unused_rows.remove(entered_row)
        merged_rows.append(entered_row | row)
    return merged_rows
