"""Execution of tasks in local worker processes or on a Dask cluster."""

import json
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, NamedTuple

import elute
from elute.core.exceptions import EluteError
from elute.runtime.parallel import ignore_convergence_warnings

if TYPE_CHECKING:
    from distributed import Client

# A task is picklable, deterministic, and returns a JSON-serializable value other than None.
Task = Callable[[], object]

CONNECT_TIMEOUT_SECONDS = 10
# Longer than the connection timeout, because the workers of a new cluster may still be starting.
WORKER_TIMEOUT_SECONDS = 60


class TaskOutput(NamedTuple):
    """The key of a completed task, and its return value as JSON."""

    key: str
    json_text: str


def execute_locally(tasks: Mapping[str, Task]) -> Iterator[TaskOutput]:
    """Run `tasks`, given by key, in up to one process per core, and yield the outputs in order of completion."""
    from joblib import Parallel, cpu_count, delayed

    process_count = max(min(cpu_count(), len(tasks)), 1)
    pool = Parallel(process_count, return_as="generator_unordered", batch_size=1)
    yield from pool(delayed(_execute_task)(key, task) for key, task in tasks.items())


def execute_on_cluster(tasks: Mapping[str, Task], address: str) -> Iterator[TaskOutput]:
    """Run `tasks`, given by key, on the Dask scheduler at `address`, and yield the outputs in order of completion.

    Raises
    ------
    EluteError
        If Dask is not installed, the cluster is unreachable or lost, or its workers lack this version of Elute.
    """
    try:
        from distributed import Client, KilledWorker, as_completed
    except ImportError:
        raise EluteError("`scheduler` needs Dask. Install it with: pip install distributed") from None
    try:
        client = Client(address, timeout=CONNECT_TIMEOUT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise EluteError(f"No Dask scheduler answers at {address}. Start one, or leave out `scheduler`.") from error
    with client:
        _validate_workers(client, address)
        futures = [client.submit(_execute_task, key, task, pure=False) for key, task in tasks.items()]
        for future in as_completed(futures, loop=client.loop):
            has_task_raised = future.status == "error" and not isinstance(future.exception(), KilledWorker)
            if future.status != "finished" and not has_task_raised:
                raise EluteError(
                    f"The cluster at {address} was lost. The same command resumes from the finished searches."
                )
            # `result` re-raises the task's exception, if there is one.
            yield TaskOutput(*future.result())


def _validate_workers(client: "Client", address: str) -> None:
    """Wait for a worker of `client`, and check that all run this version of Elute. `address` is for messages."""
    try:
        client.wait_for_workers(1, timeout=WORKER_TIMEOUT_SECONDS)
        worker_versions = set(client.run(_get_version).values())
    except (TimeoutError, ImportError) as error:
        raise EluteError(f"The cluster at {address} has no worker with Elute installed. Start one.") from error
    if worker_versions != {_get_version()}:
        raise EluteError(f"The workers at {address} need Elute {_get_version()}, as here. Install it on each.")


def _execute_task(key: str, task: Task) -> TaskOutput:
    """Run `task` in a worker, and label its output with `key`."""
    from threadpoolctl import threadpool_limits

    # Single-threaded linear algebra makes the result independent of the worker's number of cores.
    with ignore_convergence_warnings(), threadpool_limits(1):
        return TaskOutput(key=key, json_text=json.dumps(task()))


def _get_version() -> str:
    return str(elute.__version__)
