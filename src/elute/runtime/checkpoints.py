"""Checkpointing of task results, so that an interrupted run can resume."""

import contextlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import elute
from elute.core.exceptions import EluteError
from elute.runtime.atomic_io import write_files_atomically
from elute.runtime.executors import Task, execute_locally, execute_on_cluster
from elute.runtime.parallel import ProgressCallback

# Only the owner has access, because checkpoints contain predictions for the user's data.
CHECKPOINT_DIRECTORY_MODE = 0o700


class TaskRunner:
    """Runs tasks in parallel, and stores each result in the user's cache directory until the run is complete.

    Parameters
    ----------
    scheduler
        Address of a Dask scheduler, or None for local processes.
    progress
        Called with the number of completed tasks and the total.
    """

    def __init__(self, scheduler: str | None = None, progress: ProgressCallback | None = None) -> None:
        self.scheduler = scheduler
        self.progress = progress
        self._resumed_count = 0
        self._checkpoint_keys: list[str] = []

    def run_tasks(self, tasks: Sequence[Task]) -> list[Any]:
        """Return the result of each of `tasks`, in order and decoded from JSON.

        A task that has a checkpoint is not executed, and identical tasks are executed once.
        """
        if not tasks:
            return []
        keys = [_compute_checkpoint_key(task) for task in tasks]
        self._checkpoint_keys.extend(keys)
        task_by_key = dict(zip(keys, tasks, strict=True))

        results = {}
        pending_tasks = {}
        for key, task in task_by_key.items():
            checkpoint = _read_checkpoint(key)
            if checkpoint is None:
                pending_tasks[key] = task
            else:
                results[key] = checkpoint
        self._resumed_count += len(results)
        self._report_progress(len(results), len(task_by_key))

        outputs = (
            execute_on_cluster(pending_tasks, self.scheduler) if self.scheduler else execute_locally(pending_tasks)
        )
        for output in outputs:
            results[output.key] = json.loads(output.json_text)
            _write_checkpoint(output.key, output.json_text)
            self._report_progress(len(results), len(task_by_key))
        return [results[key] for key in keys]

    def finish_run(self) -> list[str]:
        """Delete the checkpoints of this run, and return a note for the user if any result was reused."""
        for key in self._checkpoint_keys:
            with contextlib.suppress(OSError):
                _get_checkpoint_path(key).unlink()
        if not self._resumed_count:
            return []
        return [f"Resumed an interrupted run: {self._resumed_count} finished searches were reused."]

    def _report_progress(self, completed_count: int, total_count: int) -> None:
        if self.progress is not None:
            self.progress(completed_count, total_count)


def _compute_checkpoint_key(task: Task) -> str:
    """Hash `task`, including its arguments, with the version of Elute."""
    import joblib

    return str(joblib.hash((elute.__version__, task), "sha1"))


def _get_checkpoint_path(key: str) -> Path:
    from platformdirs import user_cache_path

    return user_cache_path("elute") / "unfinished" / f"{key}.json"


def _read_checkpoint(key: str) -> object:
    """Return the result stored under `key`, or None if it is missing or corrupt."""
    try:
        return json.loads(_get_checkpoint_path(key).read_bytes())
    except (OSError, ValueError):
        return None


def _write_checkpoint(key: str, json_text: str) -> None:
    """Store `json_text` under `key`. A write error is ignored, since it only prevents resuming."""
    path = _get_checkpoint_path(key)
    with contextlib.suppress(EluteError, OSError):
        path.parent.mkdir(CHECKPOINT_DIRECTORY_MODE, parents=True, exist_ok=True)
        write_files_atomically({path: json_text.encode()})
