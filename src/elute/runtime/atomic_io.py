"""Atomic replacement of files."""

import os
import shutil
import stat
import uuid
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

from elute.core.exceptions import EluteError
from elute.runtime.paths import resolve_output_path, validate_writable_file

# The umask applies to a new file. A replacement is private until it has the permissions of the file that it replaces.
NEW_FILE_MODE = 0o666
PRIVATE_FILE_MODE = 0o600


def write_files_atomically(contents: Mapping[Path, bytes | Iterable[bytes]]) -> None:
    """Write all files of `contents` or none, creating their parent directories.

    Every file is written to a temporary file in its destination directory before any is renamed. If a rename fails or
    is interrupted, the earlier ones are rolled back. A replaced file keeps its permissions, and a symbolic link is
    followed.

    Parameters
    ----------
    contents
        The bytes of each file, whole or in chunks, by destination path.

    Raises
    ------
    EluteError
        If a file is read-only, or cannot be written or replaced.
    """
    temporary_paths: dict[Path, Path] = {}
    backup_paths: list[Path] = []
    try:
        with ExitStack() as rollback:
            for destination, content in contents.items():
                path = resolve_output_path(destination)
                validate_writable_file(path, str(destination))
                if path in temporary_paths:
                    raise EluteError(f"Two outputs resolve to {path}. Give each its own file.")
                _create_parent_directories(path, rollback)
                temporary_paths[path] = _generate_temporary_path(path)
                rollback.callback(temporary_paths[path].unlink, missing_ok=True)
                _write_replacement(temporary_paths[path], content, path)
            for path, temporary_path in temporary_paths.items():
                destination = path
                if len(temporary_paths) > 1:
                    backup_paths.append(_register_restoration(path, temporary_path, rollback))
                temporary_path.replace(path)
            rollback.pop_all()
    except OSError as error:
        raise EluteError(
            f"Cannot write {destination}: {error.strerror}. Close it if it is open, or choose another location."
        ) from error
    for backup_path in backup_paths:
        with suppress(OSError):
            backup_path.unlink()


def _generate_temporary_path(path: Path) -> Path:
    return path.with_name(f".elute-{uuid.uuid4().hex}.tmp")


def _create_parent_directories(path: Path, rollback: ExitStack) -> None:
    """Create the missing ancestors of `path`. On `rollback`, remove those that are empty."""
    for directory in reversed(path.parents):
        if not directory.exists():
            directory.mkdir(exist_ok=True)
            rollback.callback(_remove_empty_directory, directory)


def _remove_empty_directory(directory: Path) -> None:
    with suppress(OSError):
        directory.rmdir()


def _write_replacement(temporary_path: Path, content: bytes | Iterable[bytes], path: Path) -> None:
    """Create `temporary_path` with `content` and, if `path` exists, with its permissions. Flush it to disk."""
    is_replacement = path.exists()
    opener = partial(os.open, mode=PRIVATE_FILE_MODE if is_replacement else NEW_FILE_MODE)
    with open(temporary_path, "xb", opener=opener) as stream:
        if is_replacement:
            _copy_permissions(path, temporary_path)
        stream.writelines([content] if isinstance(content, bytes) else content)
        stream.flush()
        os.fsync(stream.fileno())


def _copy_permissions(source: Path, target: Path) -> None:
    """Give `target` the group, owner, mode and access control list of `source`, as far as the process may."""
    status = source.stat()
    if hasattr(os, "chown"):
        # Any member may set the group; only a privileged process may set the owner.
        with suppress(OSError):
            os.chown(target, -1, status.st_gid)
            os.chown(target, status.st_uid, -1)
    # File systems such as FAT have no permissions to set.
    with suppress(OSError):
        shutil.copystat(source, target)
        os.utime(target)
        if target.stat().st_gid != status.st_gid:
            # The other group gets no more access than its members had to `source`.
            other_bits_as_group = (status.st_mode & stat.S_IRWXO) << 3
            target.chmod(stat.S_IMODE(status.st_mode) & ~stat.S_IRWXG | other_bits_as_group)


def _register_restoration(path: Path, temporary_path: Path, rollback: ExitStack) -> Path:
    """Back up `path` if it exists, and make `rollback` undo its replacement by `temporary_path`. Return the backup."""
    backup_path = _generate_temporary_path(path)
    rollback.callback(_restore_file, path, temporary_path, backup_path)
    if path.exists():
        try:
            os.link(path, backup_path)
        except OSError:  # The file system has no hard links.
            _write_replacement(backup_path, path.read_bytes(), path)
    return backup_path


def _restore_file(path: Path, temporary_path: Path, backup_path: Path) -> None:
    """Undo the rename of `temporary_path` to `path`, if it happened. `backup_path` exists if `path` did before."""
    if temporary_path.exists():
        backup_path.unlink(missing_ok=True)
    elif not backup_path.exists():
        path.unlink(missing_ok=True)
    else:
        try:
            backup_path.replace(path)
        except OSError as error:
            raise EluteError(
                f"Writing failed, and {path} cannot be restored: {error.strerror}. "
                f"Its previous contents are in {backup_path}."
            ) from error
