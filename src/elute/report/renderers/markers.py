"""Markers that identify a workbook or page as an unedited output of Elute, which is safe to replace.

A marker holds a digest of the rest of the file. It guards against accidents, and is not a signature.
"""

import io
import re
import zlib
from hashlib import sha256
from pathlib import Path
from zipfile import BadZipFile, ZipFile, ZipInfo

WORKBOOK_AUTHOR = "Elute"
NOTES_SHEET_NAME = "Notes"
# No relationship refers to this part of the package, so spreadsheet programs ignore it.
WORKBOOK_MARKER_PART = "docProps/elute.xml"
# The tag as the template of a page spells it, before `add_page_marker` adds the digest.
GENERATOR_TAG = b'<meta name="generator" content="Elute">'
# The elements that identify a file are within this many bytes from the start of a page, or of a workbook's part.
HEAD_BYTE_COUNT = 65_536

_PAGE_MARKER_PATTERN = re.compile(rb'<meta name="generator" content="Elute sha256:[0-9a-f]{64}">')
_FOOTER_PATTERN = re.compile(r"\. Elute \d+\.\d+")


def add_workbook_marker(buffer: io.BytesIO) -> None:
    """Append the marker to the complete workbook in `buffer`."""
    with ZipFile(buffer, "a") as archive:
        archive.writestr(ZipInfo(WORKBOOK_MARKER_PART), _compute_workbook_marker(archive))


def add_page_marker(page: bytes) -> bytes:
    """Return `page` with its digest in the generator tag."""
    marker = GENERATOR_TAG.replace(b'Elute"', f'Elute sha256:{sha256(page).hexdigest()}"'.encode())
    return page.replace(GENERATOR_TAG, marker, 1)


def is_unedited_workbook(path: Path) -> bool:
    """Return whether Elute wrote the workbook at `path`, and no other program has saved it since."""
    try:
        with ZipFile(path) as archive:
            if WORKBOOK_MARKER_PART in archive.namelist():
                return _read_part_head(archive, WORKBOOK_MARKER_PART) == _compute_workbook_marker(archive)
            return _has_unmarked_workbook_structure(archive) and _has_report_footer(path)
    # RuntimeError is raised for an encrypted part or an unsupported compression.
    except (BadZipFile, EOFError, KeyError, RuntimeError, zlib.error):
        return False


def is_unedited_page(path: Path) -> bool:
    """Return whether Elute wrote the page at `path`. If the page has a marker, it must also be unchanged."""
    with path.open("rb") as stream:
        head = stream.read(HEAD_BYTE_COUNT)
    if _PAGE_MARKER_PATTERN.search(head):
        page = path.read_bytes()
        return add_page_marker(_PAGE_MARKER_PATTERN.sub(GENERATOR_TAG, page, count=1)) == page
    # Reports from releases without a marker.
    return " · Elute</title>".encode() in head and b'<p class="brand">Elute</p>' in head


def _compute_workbook_marker(archive: ZipFile) -> bytes:
    """Return the marker of `archive`, from the checksums of its other parts."""
    checksums = sorted(
        (part.filename, part.CRC) for part in archive.infolist() if part.filename != WORKBOOK_MARKER_PART
    )
    return f'<elute sha256="{sha256(repr(checksums).encode()).hexdigest()}"/>'.encode()


def _read_part_head(archive: ZipFile, part_name: str) -> bytes:
    with archive.open(part_name) as stream:
        return stream.read(HEAD_BYTE_COUNT)


def _has_unmarked_workbook_structure(archive: ZipFile) -> bool:
    """Return whether `archive` is as releases without a marker left it.

    They wrote it with XlsxWriter, without an author and with a frozen header. A program that saves a workbook again
    records its own version or a time of modification.
    """
    properties = _read_part_head(archive, "docProps/core.xml")
    timestamps = set(re.findall(rb"<dcterms:(?:created|modified)[^>]*>([^<]*)", properties))
    return (
        len(timestamps) == 1
        and b"<dc:creator></dc:creator>" in properties
        and b"<AppVersion>12.0000</AppVersion>" in _read_part_head(archive, "docProps/app.xml")
        and b'state="frozen"' in _read_part_head(archive, "xl/worksheets/sheet1.xml")
    )


def _has_report_footer(path: Path) -> bool:
    """Return whether the notes of the workbook at `path` start with Elute's version, or have it after one label."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with path.open("rb") as stream:
            workbook = CalamineWorkbook.from_filelike(stream)
            rows = workbook.get_sheet_by_name(NOTES_SHEET_NAME, load_merged_cells=False).to_python(nrows=3)
    except CalamineError:
        return False
    return any(_FOOTER_PATTERN.search(str(cell)) for row in rows for cell in row)
