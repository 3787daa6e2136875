"""The output files of a command: validated before its work, and written together after it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar, cast

from elute.commands.replacement import validate_replaceable
from elute.core.exceptions import EluteError
from elute.core.result import Result
from elute.runtime.atomic_io import write_files_atomically
from elute.runtime.paths import REPORT_SUFFIXES, TABLE_SUFFIXES, StrPath, validate_output_paths, validate_suffix

if TYPE_CHECKING:
    from elute.inspection.result import Inspection
    from elute.models.training.result import Training

ResultT = TypeVar("ResultT", bound=Result)
FileContents = dict[Path, bytes | Iterable[bytes]]


@dataclass(frozen=True, kw_only=True)
class OutputFiles:
    """The paths of a result's table (`out`), HTML report and directory of figures. None skips an output."""

    out: StrPath | None = None
    report: StrPath | None = None
    figures: StrPath | None = None
    force: bool = False

    def validate(self, *inputs: object) -> None:
        """Raise `EluteError` if a path is not writable or has the wrong suffix, or its file must not be replaced.

        None of `inputs` is ever replaced. A document of the user's is replaced only if `force` is true.
        """
        paths = self._get_paths()
        validate_output_paths(paths, inputs)
        self._validate_data_suffixes()
        validate_suffix("report", self.report, REPORT_SUFFIXES)
        if not self.force:
            for parameter, path in paths.items():
                if path is not None:
                    validate_replaceable(parameter, path)

    def write(self, result: ResultT) -> ResultT:
        """Write all requested files of `result`, or none if one fails, and return `result`."""
        contents: FileContents = {}
        if self.report is not None or self.figures is not None:
            from elute.report.renderers.html import render_report_files

            contents.update(render_report_files(result, self.report, self.figures))
        contents.update(self._serialize_data(result))
        self.validate()  # The user may have edited or protected a file while the command ran.
        write_files_atomically(contents)
        return result

    def _get_paths(self) -> dict[str, StrPath | None]:
        return {"out": self.out, "report": self.report, "figures": self.figures}

    def _validate_data_suffixes(self) -> None:
        validate_suffix("out", self.out, TABLE_SUFFIXES)

    def _serialize_data(self, result: Result) -> FileContents:
        if self.out is None:
            return {}
        from elute.report.renderers.workbook import render_result_table

        return {Path(self.out): render_result_table(result, self.out)}


@dataclass(frozen=True, kw_only=True)
class InspectionOutputFiles(OutputFiles):
    """The outputs of `inspect`, whose table states its units. `as_percent` is that of `Inspection.convert_table`."""

    as_percent: bool

    def _serialize_data(self, result: Result) -> FileContents:
        if self.out is None:
            return {}
        inspection = cast("Inspection", result)
        return super()._serialize_data(replace(inspection, table=inspection.convert_table(as_percent=self.as_percent)))


@dataclass(frozen=True, kw_only=True)
class TrainingOutputFiles(OutputFiles):
    """The outputs of `train`, whose `out` is the model file and whose table is `scores`."""

    scores: StrPath | None = None

    def _get_paths(self) -> dict[str, StrPath | None]:
        return super()._get_paths() | {"scores": self.scores}

    def _validate_data_suffixes(self) -> None:
        if self.out is not None and Path(self.out).suffix.lower() in TABLE_SUFFIXES:
            raise EluteError(
                f"`out` is the model file, so name it like {Path(self.out).stem}.elute. `scores` writes a table."
            )
        validate_suffix("scores", self.scores, TABLE_SUFFIXES)

    def _serialize_data(self, result: Result) -> FileContents:
        from elute.report.renderers.workbook import render_result_table
        from elute.serialization.model_files import serialize_model

        contents: FileContents = {}
        if self.out is not None:
            contents[Path(self.out)] = serialize_model(cast("Training", result).model)
        if self.scores is not None:
            contents[Path(self.scores)] = render_result_table(result, self.scores)
        return contents
