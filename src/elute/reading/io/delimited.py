"""Reader of delimited text files, with detection of the encoding and the separator."""

import csv
import io
import itertools
import re
from typing import NamedTuple

from elute.core.exceptions import DataError, EluteError, LimitError
from elute.core.notes import MinorNote
from elute.reading.io.grid import Grid
from elute.reading.io.limits import MAX_CELLS, MAX_FILE_BYTES, check_table_size

# If it may choose from all encodings, chardet decodes the µ of a Windows-1252 file as another letter. The
# Western and Central European code pages agree on µ, ° and ±.
CANDIDATE_ENCODINGS = (
    "utf-8",
    "utf-8-sig",
    "utf-16",
    "utf-16-le",
    "utf-16-be",
    "utf-32",
    "cp1252",
    "cp1250",
    "cp1251",
    "cp1254",
    "gb18030",
    "cp932",
)
CANDIDATE_SEPARATORS = (",", ";", "\t", "|")
DEFAULT_SEPARATOR = ","
# Detection of the dialect is slow, so it sees only the start of the first lines.
DIALECT_SAMPLE_LINE_COUNT = 60
DIALECT_SAMPLE_LINE_LENGTH = 2_000
# DOS programs end a text file with Ctrl-Z, which may be repeated or followed by padding.
END_OF_FILE_MARKER = "\x1a"

# Some software saves a web page or an XML document under the extension .xls.
_MARKUP_PATTERN = re.compile(r"\s*<(?:\?xml|!doctype|html|table)\b", re.IGNORECASE)
_NUMBERS_LINE_PATTERN = re.compile(r"[-+\d.:eE ]+")


class DecodedText(NamedTuple):
    """The text of a file, and the name of its encoding."""

    text: str
    encoding: str


def read_delimited_grid(content: bytes, file_name: str) -> Grid:
    """Parse the bytes `content` as delimited text, and pad short rows with empty cells.

    Messages refer to the file as `file_name`.
    """
    _check_size_before_parsing(content, file_name)
    text, encoding = decode_text(content, file_name)
    if _MARKUP_PATTERN.match(text):
        raise EluteError(f"{file_name} holds HTML or XML, which is unsupported. Open it in Excel and save it as .xlsx.")
    separator = _detect_separator(text)
    rows = _split_rows(text, separator, file_name)

    column_count = max(map(len, rows), default=0)
    check_table_size(file_name, len(rows), column_count)
    for row in rows:
        if len(row) < column_count:
            row += [""] * (column_count - len(row))

    is_encoding_certain = encoding.lower().startswith(("utf", "ascii")) or content.isascii()
    encoding_note = f"Read the text as {encoding}. If letters look wrong, save it as CSV UTF-8."
    notes = () if is_encoding_certain else (MinorNote(encoding_note),)
    return Grid(name=file_name, rows=rows, separator=separator, notes=notes)


def _check_size_before_parsing(content: bytes, file_name: str) -> None:
    """Raise `LimitError` if `content` has too many line breaks or separators, before any cell is allocated."""
    check_table_size(file_name, content.count(b"\n"), 1)
    separator_count = max(content.count(separator.encode()) for separator in CANDIDATE_SEPARATORS)
    if separator_count > MAX_CELLS:
        raise LimitError(f"{file_name} has over {MAX_CELLS:,} cells, which is the limit. Remove what is not needed.")


def decode_text(content: bytes, file_name: str) -> DecodedText:
    """Decode `content`, and convert every line ending to a line feed. Messages refer to `file_name`."""
    import chardet

    encoding = chardet.detect(content, include_encodings=CANDIDATE_ENCODINGS, max_bytes=MAX_FILE_BYTES)["encoding"]
    encoding = encoding or "utf-8"
    try:
        text = io.StringIO(content.decode(encoding), newline=None).read()
    except UnicodeDecodeError as error:
        raise EluteError(
            f"{file_name} is neither a workbook nor readable text. Save it as .xlsx or CSV UTF-8."
        ) from error
    before_marker, marker, padding = text.partition(END_OF_FILE_MARKER)
    if marker and not padding.strip(f"{END_OF_FILE_MARKER}\0\n "):
        text = before_marker
    if "\0" in text:
        line_number = text.count("\n", 0, text.index("\0")) + 1
        location = f"{file_name}, line {line_number}"
        raise DataError(
            f"{location}, holds a NUL character. Save the table again as .xlsx or CSV UTF-8.", location=location
        )
    return DecodedText(text=text, encoding=encoding)


def _detect_separator(text: str) -> str:
    """Return the field separator of the first lines of `text`, or a comma if they have none."""
    import clevercsv

    first_lines = text.split("\n", DIALECT_SAMPLE_LINE_COUNT)[:DIALECT_SAMPLE_LINE_COUNT]
    sample = "\n".join(line[:DIALECT_SAMPLE_LINE_LENGTH] for line in first_lines if line.strip())
    if not sample:
        return DEFAULT_SEPARATOR
    if _is_space_separated(sample.split("\n")):
        return " "
    dialect = clevercsv.Detector().detect(sample, delimiters=list(CANDIDATE_SEPARATORS))
    if dialect is None or not dialect.delimiter:
        return DEFAULT_SEPARATOR
    return dialect.delimiter


def _is_space_separated(lines: list[str]) -> bool:
    """Return whether `lines` are a header and rows of numbers, which spaces divide into equally many fields."""
    field_counts = {len(line.split()) for line in lines}
    has_other_separator = any(separator in lines[0] for separator in CANDIDATE_SEPARATORS)
    if len(field_counts) > 1 or field_counts == {1} or has_other_separator:
        return False
    return len(lines) > 1 and all(map(_NUMBERS_LINE_PATTERN.fullmatch, lines[1:]))


def _split_rows(text: str, separator: str, file_name: str) -> list[list[str]]:
    # The appended line gives an empty row, unless an unclosed quote absorbs it along with the rest of `text`.
    reader = csv.reader(itertools.chain(io.StringIO(text), ["\n"]), delimiter=separator, skipinitialspace=True)
    try:
        rows = list(reader)
    except csv.Error as error:
        location = f"{file_name}, line {reader.line_num}"
        raise DataError(f"{location}, is not a table row ({error}). Check its quotes.", location=location) from error
    last_row = rows.pop()
    if last_row:
        absorbed_line_count = last_row[-1].count("\n") - 1
        line_number = text.count("\n") + 1 - absorbed_line_count
        location = f"{file_name}, line {line_number}"
        raise DataError(f"{location}, opens a quote that is never closed. Remove or close it.", location=location)
    return rows
