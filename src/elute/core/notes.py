"""The severity of the notes of a result.

A note is a string. By default it is a warning, which every interface shows. Wrap it in `MinorNote` if it only records
a decision that cannot change a number or a conclusion, such as a skipped title row.
"""

from collections.abc import Iterable
from typing import NamedTuple


class MinorNote(str):
    """A note that interfaces show only on request. String operations on it return a warning."""

    __slots__ = ()


class NotesBySeverity(NamedTuple):
    """The notes of a result, in their original order within each severity."""

    warnings: tuple[str, ...]
    minor: tuple[str, ...]


def split_notes(notes: Iterable[str]) -> NotesBySeverity:
    """Partition `notes` by severity."""
    all_notes = tuple(notes)
    return NotesBySeverity(
        warnings=tuple(note for note in all_notes if not isinstance(note, MinorNote)),
        minor=tuple(note for note in all_notes if isinstance(note, MinorNote)),
    )


def get_severity(note: str) -> str:
    """Return the severity of `note` as JSON spells it: "warning" or "minor"."""
    return "minor" if isinstance(note, MinorNote) else "warning"


def replace_note_text(note: str, text: str) -> str:
    """Return `text` with the severity of `note`."""
    return MinorNote(text) if isinstance(note, MinorNote) else text
