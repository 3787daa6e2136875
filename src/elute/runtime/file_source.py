"""A path with reading options that apply to that file only, and its spelling as one argument of a command line."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass, fields
from functools import partial
from pathlib import Path
from typing import Any

from elute.core.exceptions import AmbiguousInputError, EluteError, Interpretation, InvalidParameterError
from elute.core.units import parse_time_unit

# On the command line, this precedes each option of a file: "lots.xlsx::sheet=Lot 1::time-unit=h".
OPTION_SEPARATOR = "::"

SINGLE_COLUMN_ROLES = ("time", "id", "group", "replicate", "ratio")
MULTIPLE_COLUMN_ROLES = ("target", "ignore", "condition", "measured", "descriptor")
_TEXT_OPTIONS = ("sheet", "cells", "time_unit", "scale", "numbered", "unlabeled", "blocks", *SINGLE_COLUMN_ROLES)


@dataclass(frozen=True)
class FileSource:
    """A file with its own reading options, accepted wherever the path of a table is.

    An option that is set overrides the command's option of the same name, for this file. An option that cannot
    apply, such as `time_unit` for a table without times, raises `EluteError` when the file is read.

    Parameters
    ----------
    path
        A CSV or Excel file. It may be given several times, with different sheets or with ranges that do not overlap.
    sheet
        The only sheet of the workbook to read.
    cells
        The only cells to read: a range such as ``"B3:F20"``, ``"B:F"`` or ``"3:20"``.
    header_row
        The number of the row with the headers, as a spreadsheet displays it.
    time_unit
        The unit of the file's times, if it states none: s, min, h, days, weeks or months. The times are converted
        to the unit of the other files, or to that of the model.
    scale
        Whether release is in ``"percent"``, a ``"fraction"``, or ``"mixed"``.
    dose
        The amount that is 100%, if the file holds cumulative amounts. They are converted to percent.
    missing
        Cell contents that denote a missing value, such as ``"-999"``, in addition to those of the command.
    numbered, unlabeled, blocks, header_times
        The meaning of numbered names, unlabeled columns, unnamed blocks and numbered columns, as for `read`.
    time, target, id, group, replicate, ratio
        The column of this file that has the role. It is stacked on the column with that role in the other files.
    ignore
        Columns of this file to leave out.
    condition, measured, descriptor
        Columns that have the role, in addition to those that the command names. A column that several files share
        has one role in all of them.

    Raises
    ------
    InvalidParameterError
        If an argument has the wrong type, or `time_unit` is not a unit of time.

    Examples
    --------
    >>> sources = [FileSource("a.xlsx", sheet="Lot 1", cells="B3:H12"), FileSource("b.csv", time_unit="h")]
    >>> similarity = elute.compare(sources, reference="a")  # doctest: +SKIP
    """

    path: str | os.PathLike[str]
    _: KW_ONLY
    sheet: str | None = None
    cells: str | None = None
    header_row: int | None = None
    time_unit: str | None = None
    scale: str | None = None
    dose: float | str | None = None
    missing: str | Sequence[str] | None = None
    numbered: str | None = None
    unlabeled: str | None = None
    blocks: str | None = None
    header_times: Sequence[float] | None = None
    time: str | None = None
    target: str | Sequence[str] | None = None
    id: str | None = None
    group: str | None = None
    replicate: str | None = None
    ratio: str | None = None
    ignore: str | Sequence[str] | None = None
    condition: str | Sequence[str] | None = None
    measured: str | Sequence[str] | None = None
    descriptor: str | Sequence[str] | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.path, str | os.PathLike) or isinstance(self.path, FileSource):
            raise InvalidParameterError(parameter="path", value=type(self.path), requirement="the path of a file")
        for parameter, value in get_file_options(self).items():
            if parameter in _TEXT_OPTIONS and not isinstance(value, str):
                raise InvalidParameterError(parameter=parameter, value=value, requirement="a name, as a string")
            if parameter in MULTIPLE_COLUMN_ROLES and not isinstance(value, str | list | tuple):
                raise InvalidParameterError(parameter=parameter, value=value, requirement="a name or a list of names")
        parse_time_unit(self.time_unit)

    def __fspath__(self) -> str:
        return os.fspath(self.path)

    def __repr__(self) -> str:
        keywords = "".join(f", {name}={value!r}" for name, value in get_file_options(self).items())
        return f"FileSource({self.path!r}{keywords})"


FILE_OPTION_NAMES = tuple(field.name for field in fields(FileSource) if field.kw_only)


class AmbiguousFileError(AmbiguousInputError):
    """A question about the file `path`, which is one of several inputs. The other arguments are those of its base."""

    def __init__(self, cause: str, *, path: str, location: str, interpretations: Sequence[Interpretation]) -> None:
        super().__init__(cause, location=location, interpretations=interpretations)
        self.path = path
        options = self.interpretations[0].options
        keywords = ", ".join(f"{name}={value!r}" for name, value in options.items())
        argument = self.format_argument(options)
        self.args = (
            f"{self} To answer for this file alone, attach the option to it: {argument} on the command line, or "
            f"FileSource({path!r}, {keywords}) in Python.",
        )

    def format_argument(self, options: Mapping[str, object]) -> str:
        """Return the command-line argument that gives `options` to this file alone."""
        texts_by_option = {name: value if isinstance(value, list) else [str(value)] for name, value in options.items()}
        return format_file_argument(self.path, texts_by_option)

    def __reduce__(self) -> tuple[Any, ...]:
        constructor = partial(type(self), path=self.path, location=self.location, interpretations=self.interpretations)
        return constructor, (self.cause,)


@contextmanager
def attribute_questions(source: object) -> Iterator[None]:
    """Turn a question that the block raises into an `AmbiguousFileError`, if `source` is a file that can answer it."""
    try:
        yield
    except AmbiguousInputError as error:
        is_answerable = all(name in FILE_OPTION_NAMES for item in error.interpretations for name in item.options)
        if isinstance(error, AmbiguousFileError) or not is_answerable or not isinstance(source, str | os.PathLike):
            raise
        path = os.fspath(source)
        file_name = Path(path).name
        cause = error.cause if file_name in error.cause else f"In {file_name}: {error.cause}"
        raise AmbiguousFileError(
            cause, path=path, location=error.location, interpretations=error.interpretations
        ) from None


def format_file_argument(path: str, texts_by_option: Mapping[str, Sequence[str]]) -> str:
    """Return the command-line argument for `path` with `texts_by_option`, which has one text for each occurrence."""
    assignments = [f"{name.replace('_', '-')}={text}" for name, texts in texts_by_option.items() for text in texts]
    return OPTION_SEPARATOR.join([path, *assignments])


def get_file_options(source: object) -> dict[str, Any]:
    """Return the options that are set on `source`, by keyword. Only a `FileSource` has any."""
    if not isinstance(source, FileSource):
        return {}
    return {name: getattr(source, name) for name in FILE_OPTION_NAMES if getattr(source, name) is not None}


def reject_file_options(source: object, content: str) -> None:
    """Raise `EluteError` if `source` has reading options, which do not apply to `content`, such as "spectra"."""
    if isinstance(source, FileSource) and get_file_options(source):
        raise EluteError(
            f"The options of a FileSource do not apply to {content}. Pass {os.fspath(source)} as a plain path."
        )
