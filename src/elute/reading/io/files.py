"""Reading of a file's bytes, and the choice between the workbook reader and the text reader."""

from pathlib import Path

from elute.core.exceptions import EluteError
from elute.reading.io.delimited import read_delimited_grid
from elute.reading.io.excel import is_workbook, read_workbook_grids
from elute.reading.io.grid import Grid
from elute.reading.io.limits import BYTES_PER_MEGABYTE, MAX_FILE_BYTES


def read_file_bytes(path: Path) -> bytes:
    """Return the content of `path`, or raise `EluteError` if it is unreadable or exceeds `MAX_FILE_BYTES`."""
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            max_megabytes = MAX_FILE_BYTES // BYTES_PER_MEGABYTE
            raise EluteError(f"{path.name} is larger than the limit of {max_megabytes} MB. Split it.")
        return path.read_bytes()
    except OSError as error:
        raise EluteError(f"Cannot read {path}: {error.strerror}. Check the file's name and directory.") from error


def read_grids(content: bytes, file_name: str, sheet_name: str | None = None) -> list[Grid]:
    """Parse `content` into one grid for each sheet, or a single grid for a text file.

    The format is detected from `content`, because files are often saved with the wrong extension.

    Parameters
    ----------
    content
        Bytes of the file.
    file_name
        Name of the file, for messages.
    sheet_name
        The only sheet to read; by default, every visible sheet.
    """
    if is_workbook(content):
        return read_workbook_grids(content, file_name, sheet_name)
    if sheet_name is not None:
        raise EluteError(f"{file_name} is a text file and has no sheets. Leave out `sheet`.")
    return [read_delimited_grid(content, file_name)]
