"""The directory that stores the user's files and results. Each has a numbered directory with an ``about.json``."""

import json
import shutil
import threading
import time
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from pathvalidate import sanitize_filename

from elute.commands.options import OptionValues
from elute.core.exceptions import EluteError
from elute.runtime.atomic_io import write_files_atomically
from elute.web.items import RESULTS_DIRECTORY, UPLOADS_DIRECTORY, Entries, Item, Result, Upload
from elute.web.workspace_format import FORMAT_VERSION, deserialize_item, serialize_item

METADATA_FILENAME = "about.json"
MODEL_FILENAME = "model.elute"
REPORT_FILENAME = "report.html"
WORKBOOK_FILENAME = "results.xlsx"
CSV_FILENAME = "results.csv"

PRIVATE_DIRECTORY_MODE = 0o700
# With its suffix, a name stays well below the 255 bytes that common file systems allow.
MAX_STEM_BYTES = 120
# Heuristic: longer text after the last dot is part of the name, not a file type.
MAX_SUFFIX_LENGTH = 8

Content = bytes | Iterator[bytes]
ItemT = TypeVar("ItemT", bound=Item)


class NotFoundError(EluteError):
    """The requested page, file or result does not exist."""


class Workspace:
    """The items in `directory`, which only one process may have open.

    A removed item leaves its empty directory, so that no number is used twice.

    Attributes
    ----------
    lock
        Guards changes to the items across threads.
    unreadable_directories
        Directories of the items that were skipped because their metadata is damaged.
    """

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.lock = threading.RLock()
        self.unreadable_directories: list[Path] = []
        self._items: dict[str, Item] = {}
        self._last_numbers = {UPLOADS_DIRECTORY: 0, RESULTS_DIRECTORY: 0}
        for collection in self._last_numbers:
            self._load_collection(collection)

    @property
    def items(self) -> list[Item]:
        """All items, newest first."""
        return sorted(self._items.copy().values(), key=lambda item: (item.created_at, item.number), reverse=True)

    def find_item(self, key: str) -> Item | None:
        """Return the item with `key`, or None."""
        return self._items.get(key)

    def __getitem__(self, key: str) -> Any:
        item = self.find_item(key)
        if item is None:
            raise NotFoundError("That file or result is not in the workspace. It may have been removed.")
        return item

    def find_inspection(self, item: Item) -> Result | None:
        """Return the result that shows how `item` is read, if it is an upload that has one."""
        if not isinstance(item, Upload):
            return None
        inspection = self.find_item(f"{RESULTS_DIRECTORY}/{item.inspection_number}")
        return inspection if isinstance(inspection, Result) else None

    def get_input_path(self, item: Item) -> str:
        """Return the path, relative to the workspace, that a command reads for `item`."""
        if isinstance(item, Upload):
            return f"{item.key}/data/{item.filename}"
        return f"{item.key}/{MODEL_FILENAME if item.is_model else CSV_FILENAME}"

    def add_upload(self, name: str, content: Content | Mapping[str, Content], example: str | None = None) -> Upload:
        """Store `content` under `name`. A mapping from file names to contents is stored as a directory."""
        upload = Upload(
            number=self._allocate_number(UPLOADS_DIRECTORY),
            name=name,
            filename=_sanitize_filename(name),
            created_at=time.time(),
            example=example,
        )
        path = self.directory / self.get_input_path(upload)
        if not isinstance(content, Mapping):
            write_files_atomically({path: content})
        elif len({_sanitize_filename(filename).casefold() for filename in content}) < len(content):
            raise EluteError(f"Two files in {name} have nearly the same name. Rename one.")
        else:
            write_files_atomically({path / _sanitize_filename(filename): data for filename, data in content.items()})
        return self._save_item(upload)

    def add_result(
        self, *, task: str, name: str, command: str, options: OptionValues, entries: Entries, corrections: Entries
    ) -> Result:
        """Store a new result in the state "waiting". The keywords are attributes of `Result`."""
        result = Result(
            number=self._allocate_number(RESULTS_DIRECTORY),
            task=task,
            name=name,
            command=command,
            options=options,
            entries=entries,
            corrections=corrections,
            created_at=time.time(),
        )
        return self._save_item(result)

    def update_item(self, key: str, **changes: Any) -> Any:
        """Apply `changes` to the item with `key` and return it. They hold in memory even if writing them fails."""
        with self.lock:
            item = replace(self[key], **changes)
            self._items[key] = item
            return self._save_item(item)

    def remove_item(self, key: str) -> None:
        """Delete the item with `key` and its files."""
        with self.lock:
            item_directory = self.directory / self[key].key
            (item_directory / METADATA_FILENAME).unlink(missing_ok=True)
            del self._items[key]
            shutil.rmtree(item_directory, ignore_errors=True)
            item_directory.mkdir(exist_ok=True)

    def _load_collection(self, collection: str) -> None:
        collection_directory = self.directory / collection
        collection_directory.mkdir(PRIVATE_DIRECTORY_MODE, exist_ok=True)
        for item_directory in collection_directory.iterdir():
            if not item_directory.name.isdecimal():
                continue
            self._last_numbers[collection] = max(self._last_numbers[collection], int(item_directory.name))
            if (item_directory / METADATA_FILENAME).exists():
                self._load_item(collection, item_directory)

    def _load_item(self, collection: str, item_directory: Path) -> None:
        item = None
        try:
            record = json.loads((item_directory / METADATA_FILENAME).read_bytes())
            if record["format"] <= FORMAT_VERSION:
                item = deserialize_item(record, collection, int(item_directory.name))
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            self.unreadable_directories.append(item_directory)
            return
        if item is None:
            raise EluteError(f"{self.directory} was used by a newer Elute. Upgrade, or choose another `workspace`.")
        if isinstance(item, Result) and item.is_pending:
            item = replace(item, state="done" if item.is_ready else "interrupted")
        self._items[item.key] = item

    def _allocate_number(self, collection: str) -> int:
        with self.lock:
            self._last_numbers[collection] += 1
            return self._last_numbers[collection]

    def _save_item(self, item: ItemT) -> ItemT:
        metadata = json.dumps(serialize_item(item), indent=1)
        write_files_atomically({self.directory / item.key / METADATA_FILENAME: metadata.encode()})
        self._items[item.key] = item
        return item


def _sanitize_filename(name: str) -> str:
    """Return `name` as one path component that is valid on any system.

    It changes as little as possible, because a file's name may identify a product or a spectrum.
    """
    # The generous limit leaves the suffix in place. The stem is truncated below.
    filename = sanitize_filename(name, "_", max_len=4 * MAX_STEM_BYTES)
    stem, _, extension = filename.rpartition(".")
    suffix = f".{extension}"
    if not stem or len(extension) > MAX_SUFFIX_LENGTH:
        stem = filename
        suffix = ""
    stem = sanitize_filename(stem, "_", max_len=MAX_STEM_BYTES).strip(". ") or "file"
    return stem + suffix.rstrip(". ")
