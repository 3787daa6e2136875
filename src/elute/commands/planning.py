"""Options and input files that ``design`` and ``suggest`` share."""

import re
from dataclasses import dataclass, replace
from itertools import pairwise
from os import PathLike
from pathlib import Path
from typing import Annotated

from elute.commands.options import Option
from elute.core.exceptions import DataError, EluteError, InvalidParameterError
from elute.core.notes import replace_note_text
from elute.core.parameters import find_references
from elute.data.dataset import Dataset
from elute.data.profiles import Profiles
from elute.planning.problem import PlanningProblem, RepeatedOption
from elute.reading.builders.profiles import CurveOptions, read_profiles
from elute.reading.builders.query import read_given
from elute.reading.io.excel import list_sheet_names
from elute.reading.io.grid import TableSource
from elute.runtime.file_source import AmbiguousFileError, attribute_questions
from elute.runtime.parallel import ProgressCallback
from elute.serialization.model_files import ModelSource, resolve_model

# Heuristic: more runs than a laboratory makes in one batch, beyond which the search only becomes slow.
MAX_RUN_COUNT = 200

# The options of `design` and `suggest` that apply to the reference curve.
_REFERENCE_OPTIONS = {"reference", "sheet", "time_unit", "dose"}
_REFERENCE_REMEDY = "Give `reference` a table of only that product, with columns like 'Time (h)' and 'Release (%)'."
# The space after a full stop, unless it is within quotes, as in the header 'Conc. (mg/mL)'.
_SENTENCE_BOUNDARY_PATTERN = re.compile(r"(?<!\w)'[^']*'|`[^`]*`|(?<=[.?])(?P<boundary> )(?=[A-Z`])")

_GOAL_GROUP = "Goals and factors"
RUN_COUNT = Option(label="Number of runs", aliases=("--n",))
Goals = Annotated[RepeatedOption, Option(label="Goals", group=_GOAL_GROUP, allows_leading_hyphen=True)]
Factors = Annotated[RepeatedOption, Option(label="Factors", group=_GOAL_GROUP, allows_leading_hyphen=True)]
Mixtures = Annotated[RepeatedOption, Option(group=_GOAL_GROUP, allows_leading_hyphen=True)]
MeasuredDescriptors = Annotated[
    RepeatedOption, Option(label="Measured after making", group=_GOAL_GROUP, suggestions="descriptors")
]
ReferenceCurve = Annotated[TableSource | Dataset | None, Option(label="Reference curve", group=_GOAL_GROUP)]
GivenRuns = Annotated[TableSource | Dataset | None, Option(label="Measurements so far", group=_GOAL_GROUP)]


@dataclass(frozen=True, kw_only=True)
class PlanningFiles:
    """The input tables of `design` and `suggest`, and the options for reading them."""

    reference: TableSource | Dataset | None
    given: TableSource | Dataset | None
    candidates: TableSource | Dataset | None = None
    pending: TableSource | Dataset | None = None
    spectra: TableSource | None = None
    sheet: str | None
    given_sheet: str | None
    time_unit: str | None
    dose: float | str | None

    def get_sheet(self, source: TableSource | Dataset) -> str | None:
        """Return `sheet`, unless `source` lacks it and another table has it.

        One option serves three tables, and must not make a CSV file beside a workbook unreadable. If no table has
        the sheet, it is returned so that the reader reports the error.
        """
        if self.sheet is None or _has_sheet(source, self.sheet):
            return self.sheet
        sources = (self.reference, self.candidates, self.pending)
        if any(_has_sheet(other_source, self.sheet) for other_source in sources):
            return None
        return self.sheet


def validate_run_count(run_count: int, max_count: int = MAX_RUN_COUNT) -> None:
    """Raise `InvalidParameterError` unless `run_count` is a whole number from 1 to `max_count`."""
    if not 1 <= run_count <= max_count or run_count % 1:
        requirement = f"a whole number from 1 to {max_count:,}"
        raise InvalidParameterError(parameter="n", value=run_count, requirement=requirement)


def build_problem(
    model: ModelSource,
    files: PlanningFiles,
    *,
    goal: RepeatedOption,
    factor: RepeatedOption,
    mixture: RepeatedOption,
    measured: RepeatedOption,
    progress: ProgressCallback | None,
) -> PlanningProblem:
    """Load `model`, read the reference curve and the given runs of `files`, and combine them with the goals."""
    fitted_model = resolve_model(model)
    reference_profiles = None if files.reference is None else _read_reference(files.reference, files)
    given_runs = None
    if files.given is not None:
        given_runs = read_given(
            files.given, fitted_model.roles, fitted_model.dataset, sheet=files.given_sheet, spectra=files.spectra
        )
    return PlanningProblem.from_options(
        fitted_model, goal, factor, mixture, measured, reference_profiles, given_runs, progress
    )


def _read_reference(source: TableSource | Dataset, files: PlanningFiles) -> Profiles:
    """Read the reference curve in `source` with the options of `files`.

    The reader is that of `fit` and `compare`, so advice on their other options is removed from its errors and notes.
    """
    reading = CurveOptions(sheet=files.get_sheet(source), time_unit=files.time_unit)
    try:
        with attribute_questions(source):
            profiles = read_profiles(source, reading, files.dose)
    except EluteError as error:
        if isinstance(error, AmbiguousFileError) or set(error.parameters) <= _REFERENCE_OPTIONS:
            raise
        message = _remove_inapplicable_advice(str(error))
        if "`sheet`" not in message:
            message = f"{message} {_REFERENCE_REMEDY}"
        if isinstance(error, DataError):
            raise DataError(message, location=error.location) from None
        raise EluteError(message) from None
    notes = (replace_note_text(note, _remove_inapplicable_advice(note)) for note in profiles.notes)
    return replace(profiles, notes=tuple(notes))


def _remove_inapplicable_advice(message: str) -> str:
    """Remove each sentence after the first of `message` that refers to an option that does not apply to a reference."""
    message = message.replace(" (or `given_sheet`)", "")
    starts = [0, *(match.end() for match in _SENTENCE_BOUNDARY_PATTERN.finditer(message) if match["boundary"])]
    problem, *remedies = (message[start:end] for start, end in pairwise([*starts, len(message)]))
    applicable_remedies = [
        sentence
        for sentence in remedies
        if all(reference.is_command or reference.name in _REFERENCE_OPTIONS for reference in find_references(sentence))
    ]
    return "".join([problem, *applicable_remedies]).rstrip()


def _has_sheet(source: TableSource | Dataset | None, sheet: str) -> bool:
    if not isinstance(source, str | PathLike):
        return False
    return sheet.casefold() in (name.casefold() for name in list_sheet_names(Path(source)))
