"""The items of a workspace: uploaded files, and results of commands."""

from dataclasses import dataclass, field
from typing import Any, Literal

from elute.commands.options import OptionValues

# The texts in a form, by field name. A field is named like its flag or positional argument: "time-unit", "FILE".
Entries = dict[str, list[str]]
State = Literal["waiting", "running", "saving", "done", "failed", "cancelled", "interrupted"]

UPLOADS_DIRECTORY = "files"
RESULTS_DIRECTORY = "results"


@dataclass(frozen=True, kw_only=True)
class Upload:
    """A file, or a directory of spectra, that the user added.

    Attributes
    ----------
    name
        Display name.
    filename
        Sanitized name on disk.
    created_at
        Unix timestamp.
    corrections
        The user's entries for the options of `inspect`, and their answers to the questions of other commands.
    inspection_number
        Number of the result that shows the file with those corrections.
    columns
        Headers from the last successful inspection.
    example
        Name of the simulated example that the file belongs to.
    """

    number: int
    name: str
    filename: str
    created_at: float
    corrections: Entries = field(default_factory=dict)
    inspection_number: int | None = None
    columns: list[str] = field(default_factory=list)
    example: str | None = None

    @property
    def key(self) -> str:
        """Path of the item's directory in the workspace, and of its page."""
        return f"{UPLOADS_DIRECTORY}/{self.number}"

    @property
    def is_model(self) -> bool:
        """Whether the file is a saved model."""
        return self.filename.lower().endswith(".elute")


@dataclass(frozen=True, kw_only=True)
class Result:
    """One run of a command.

    Attributes
    ----------
    task
        Key of the page that started it.
    command, options
        The public function and its keywords. Paths are relative to the workspace.
    entries, corrections
        The form's entries and the input files' corrections, from which `options` were built. A correction that is
        attached to one input has a key from `submission.format_correction_key`.
    created_at
        Unix timestamp.
    message
        The cause of a failure, or a warning about a missing download.
    summary
        Facts about the result that pages need without opening its files.
    """

    number: int
    task: str
    name: str
    command: str
    options: OptionValues
    entries: Entries
    corrections: Entries
    created_at: float
    state: State = "waiting"
    message: str = ""
    summary: dict[str, Any] = field(default_factory=dict)

    @property
    def key(self) -> str:
        """Path of the item's directory in the workspace, and of its page."""
        return f"{RESULTS_DIRECTORY}/{self.number}"

    @property
    def is_pending(self) -> bool:
        """Whether the job is queued or a worker is still busy with it."""
        return self.state in ("waiting", "running", "saving")

    @property
    def is_ready(self) -> bool:
        """Whether the report exists. The workbook may still be in progress."""
        return self.state in ("saving", "done")

    @property
    def is_model(self) -> bool:
        """Whether the result includes a saved model."""
        return self.command == "train"


Item = Upload | Result
