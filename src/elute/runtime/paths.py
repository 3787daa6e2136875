"""Validation of output paths, before a command does any work."""

import os
import stat
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from elute.core.exceptions import EluteError
from elute.core.parameters import format_parameter
from elute.runtime.file_source import reject_file_options

StrPath = str | os.PathLike[str]

TABLE_SUFFIXES = (".csv", ".xlsx")
REPORT_SUFFIXES = (".html", ".htm")
# The only output parameter that names a directory; all others name files.
DIRECTORY_PARAMETER = "figures"
FIGURE_SUFFIXES = (".svg", ".png")

_WRITE_BITS = stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH


def validate_output_paths(outputs: Mapping[str, StrPath | None], inputs: Iterable[object] = ()) -> None:
    """Check that every output path is writable, and conflicts with no input and no other output.

    Parameters
    ----------
    outputs
        Path of each output by the keyword of its parameter. None is skipped.
    inputs
        The command's input arguments, or lists of them. Those that are not paths are skipped.

    Raises
    ------
    EluteError
        For the first path that fails a check.
    """
    input_paths = _collect_paths(inputs)
    parameter_by_path: dict[Path, str] = {}
    for parameter, output in outputs.items():
        if output is None:
            continue
        reject_file_options(output, "an output")
        label = f"{format_parameter(parameter)} {output}"
        try:
            path = resolve_output_path(output)
            _validate_no_conflict(path, output, parameter, parameter_by_path)
            _validate_not_input(path, label, input_paths)
            if parameter == DIRECTORY_PARAMETER:
                _validate_figure_directory(path, label)
            else:
                validate_writable_file(path, label)
        except OSError as error:
            raise EluteError(f"{label} cannot be written: {error.strerror}. Choose another name.") from error
        parameter_by_path[path] = parameter


def resolve_output_path(path: StrPath) -> Path:
    """Return the absolute `path` without symbolic links. Raise `OSError` for a link loop or a name that is too long."""
    with suppress(FileNotFoundError, NotADirectoryError):
        Path(path).stat()
    return Path(path).resolve()


def validate_writable_file(path: Path, label: str) -> None:
    """Raise `EluteError` unless the resolved `path` can be created or replaced. `label` starts the message."""
    if path.exists():
        if not path.is_file():
            raise EluteError(f"{label} must be a file. Choose another name.")
        if not _is_writable(path):
            raise EluteError(f"{label} is read-only. Make it writable, or choose another name.")
    _validate_writable_directory(path.parent, label)


def validate_suffix(parameter: str, path: StrPath | None, suffixes: tuple[str, ...]) -> None:
    """Raise `EluteError` unless `path`, the value of `parameter`, is None or ends in one of `suffixes`.

    This prevents a mistyped argument from replacing, for example, a spreadsheet with an HTML report.
    """
    if path is not None and Path(path).suffix.lower() not in suffixes:
        raise EluteError(f"{format_parameter(parameter)} {path} must end in {' or '.join(suffixes)}.")


def _collect_paths(arguments: Iterable[object]) -> list[Path]:
    """Return the paths among `arguments` and among the items of those that are lists or tuples."""
    paths: list[Path] = []
    for argument in arguments:
        items = argument if isinstance(argument, list | tuple) else [argument]
        paths.extend(Path(item) for item in items if isinstance(item, str | os.PathLike))
    return paths


def _validate_no_conflict(path: Path, output: StrPath, parameter: str, parameter_by_path: Mapping[Path, str]) -> None:
    """Check `path`, the resolved `output` of `parameter`, against the earlier outputs in `parameter_by_path`."""
    if path in parameter_by_path:
        raise EluteError(
            f"{format_parameter(parameter_by_path[path])} and {format_parameter(parameter)} are both {output}. "
            "Give each its own file."
        )
    for other_path, other_parameter in parameter_by_path.items():
        is_below_file = other_path in path.parents and other_parameter != DIRECTORY_PARAMETER
        is_file_above = path in other_path.parents and parameter != DIRECTORY_PARAMETER
        if is_below_file or is_file_above:
            raise EluteError(
                f"{format_parameter(other_parameter)} and {format_parameter(parameter)} use one name for a file and "
                "a directory. Choose another."
            )


def _validate_not_input(path: Path, label: str, input_paths: Iterable[Path]) -> None:
    """Check that `path` is none of `input_paths`. `label` starts the message."""
    if path.exists() and any(input_path.exists() and path.samefile(input_path) for input_path in input_paths):
        raise EluteError(f"{label} would overwrite an input. Choose another name.")


def _validate_figure_directory(directory: Path, label: str) -> None:
    """Check that `directory` and the figures of an earlier run in it are writable. `label` starts the message."""
    if directory.exists() and not directory.is_dir():
        raise EluteError(f"{label} must be a directory. Choose another name.")
    _validate_writable_directory(directory, label)
    # The names of the figures depend on the result. Earlier figures are recognized by having a file of each format.
    for first_path in directory.glob(f"*{FIGURE_SUFFIXES[0]}"):
        figure_paths = [first_path.with_suffix(suffix) for suffix in FIGURE_SUFFIXES]
        if all(path.exists() for path in figure_paths):
            for path in figure_paths:
                validate_writable_file(path.resolve(), f"{path.name} in {label}")


def _validate_writable_directory(directory: Path, label: str) -> None:
    """Check that `directory`, or else its nearest existing ancestor, is writable. `label` starts the message."""
    ancestor = next(candidate for candidate in (directory, *directory.parents) if candidate.exists())
    if not ancestor.is_dir() or not _is_writable(ancestor):
        raise EluteError(f"{label} cannot be written, as {ancestor} is not a writable directory. Choose another.")


def _is_writable(path: Path) -> bool:
    # `os.access` is true for the superuser whatever the mode. On Windows, a directory's read-only flag has no effect.
    has_write_bit = bool(path.stat().st_mode & _WRITE_BITS) or (os.name == "nt" and path.is_dir())
    return has_write_bit and os.access(path, os.W_OK)
