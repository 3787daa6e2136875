"""The queues of jobs for the worker processes. Quick jobs have a separate queue, so they never wait for training."""

import contextlib
import json
import os
import subprocess
import sys
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from queue import LifoQueue

from elute.commands.registry import COMMANDS
from elute.core.exceptions import EluteError
from elute.web import worker as worker_module
from elute.web.items import Result, State
from elute.web.worker import LONG_QUEUE, QUICK_QUEUE, Message, kill_process_tree
from elute.web.workspace import Workspace

# A second job need not wait for the first, while each further worker would cost its libraries' memory.
WORKERS_PER_QUEUE = 2
WORKER_DIED_MESSAGE = (
    "The work stopped without a result, perhaps for lack of memory. Close other programs, and run it again."
)


class WorkerProcess:
    """A worker for `queue_name` that runs in `workspace_directory`. It is started, and restarted, on demand."""

    def __init__(self, workspace_directory: Path, queue_name: str) -> None:
        self._arguments = [sys.executable, "-P", "-m", worker_module.__name__, str(os.getpid()), queue_name]
        self._workspace_directory = workspace_directory
        self._process: subprocess.Popen[str] | None = None

    def ensure_started(self) -> "subprocess.Popen[str]":
        """Return the process, after starting it if it is not running."""
        if self._process is None or self._process.poll() is not None:
            self._process = subprocess.Popen(
                self._arguments,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                cwd=self._workspace_directory,
                text=True,
                start_new_session=True,
            )
        return self._process

    def kill(self) -> None:
        """Kill the process and its descendants, and wait for it to exit."""
        if self._process is not None and self._process.poll() is None:
            kill_process_tree(self._process.pid)
            self._process.wait()


class JobQueue:
    """Runs the results of `workspace` in worker processes, and records their states.

    Attributes
    ----------
    progress
        The completed and the total step count of each running result, by its key.
    """

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.progress: dict[str, list[int]] = {}
        self._is_closed = False
        self._workers: list[WorkerProcess] = []
        self._busy_workers: dict[str, WorkerProcess] = {}
        # Last in, first out, because the most recently used worker has its libraries loaded.
        self._idle_workers = {name: LifoQueue[WorkerProcess]() for name in (QUICK_QUEUE, LONG_QUEUE)}
        self._executors = {name: ThreadPoolExecutor(WORKERS_PER_QUEUE) for name in self._idle_workers}
        for queue_name, idle_workers in self._idle_workers.items():
            for _ in range(WORKERS_PER_QUEUE):
                worker = WorkerProcess(workspace.directory, queue_name)
                self._workers.append(worker)
                idle_workers.put(worker)
        self.prestart_worker("inspect")

    def prestart_worker(self, command_name: str) -> None:
        """Start the worker that `command_name` would get, so that it loads libraries while a form is filled in."""
        with self.workspace.lock:
            for worker in self._idle_workers[_get_queue_name(command_name)].queue[-1:]:
                worker.ensure_started()

    def submit_job(self, result: Result) -> None:
        """Queue the command of `result`."""
        queue_name = _get_queue_name(result.command)
        self._executors[queue_name].submit(self._run_job, result, queue_name)

    def cancel_job(self, key: str, state: State = "cancelled") -> None:
        """Stop the result with `key`, if it is pending, and give it `state` unless its report exists."""
        with self.workspace.lock:
            result = self._find_pending_result(key)
            if result is None:
                return
            worker = self._busy_workers.pop(key, None)
            if worker is not None:
                worker.kill()
            self._record_state(key, {"state": "done" if result.is_ready else state})

    def remove_item(self, key: str) -> None:
        """Cancel and delete the item with `key`, and its inspection."""
        with self.workspace.lock:
            inspection = self.workspace.find_inspection(self.workspace[key])
            if inspection is not None:
                self.remove_item(inspection.key)
            self.cancel_job(key)
            self.workspace.remove_item(key)

    def close(self) -> None:
        """Mark pending results as interrupted, and stop all workers."""
        with self.workspace.lock:
            self._is_closed = True
            for item in self.workspace.items:
                self.cancel_job(item.key, "interrupted")
            for worker in self._workers:
                worker.kill()
        for executor in self._executors.values():
            executor.shutdown()

    def _run_job(self, result: Result, queue_name: str) -> None:
        key = result.key
        worker = self._idle_workers[queue_name].get()
        try:
            with self.workspace.lock:
                if self._find_pending_result(key) is None:
                    return  # It was cancelled or removed while it waited.
                process = worker.ensure_started()
                self._busy_workers[key] = worker
                self._record_state(key, {"state": "running"})
            assert process.stdin is not None
            assert process.stdout is not None
            job = {"command": result.command, "options": result.options, "output_directory": key, "task": result.task}
            print(json.dumps(job), file=process.stdin, flush=True)
            for line in process.stdout:
                if not self._handle_worker_message(key, json.loads(line)):
                    break
        except (OSError, ValueError):
            traceback.print_exc()
        finally:
            self._finish_job(key, worker)
            self._idle_workers[queue_name].put(worker)

    def _finish_job(self, key: str, worker: WorkerProcess) -> None:
        """Record a final state for `key` if `worker` sent none, and restart the worker if it has stopped."""
        with self.workspace.lock:
            if self._busy_workers.pop(key, None) is not None:
                worker.kill()
            result = self._find_pending_result(key)
            if result is not None and result.is_ready:
                self._record_state(key, {"state": "done"})
            elif result is not None:
                self._record_state(key, {"state": "failed", "message": WORKER_DIED_MESSAGE})
            if not self._is_closed:
                worker.ensure_started()
        self.progress.pop(key, None)

    def _handle_worker_message(self, key: str, message: Message) -> bool:
        """Apply `message` to the result with `key`, and return whether more messages will follow."""
        with self.workspace.lock:
            if key not in self._busy_workers:
                return False
            if "progress" in message:
                self.progress[key] = message["progress"]
                return True
            self._record_state(key, message)
            if not self.workspace[key].is_pending:
                del self._busy_workers[key]
            return key in self._busy_workers

    def _find_pending_result(self, key: str) -> Result | None:
        item = self.workspace.find_item(key)
        return item if isinstance(item, Result) and item.is_pending else None

    def _record_state(self, key: str, changes: Message) -> None:
        # On a full disk the change is kept in memory, so the page still shows what happened.
        with contextlib.suppress(EluteError):
            self.workspace.update_item(key, **changes)


def _get_queue_name(command_name: str) -> str:
    return LONG_QUEUE if COMMANDS[command_name].is_long_running else QUICK_QUEUE
