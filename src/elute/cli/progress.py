"""Progress on standard error: a bar on a terminal, and occasional lines in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import Progress

# Heuristic: often enough to show that a job is alive, without filling the log.
LOG_INTERVAL_SECONDS = 15


@contextmanager
def show_progress(label: str) -> Iterator[Callable[[int, int], None]]:
    """Yield a callback that takes the completed and the total step count. An empty `label` hides the bar."""
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not (label and console.is_terminal)) as bar:
        task_id = bar.add_task(label, total=None)
        last_log_time = time.monotonic()

        def update_progress(completed_count: int, total_count: int) -> None:
            nonlocal last_log_time
            bar.update(task_id, completed=completed_count, total=total_count)
            if not console.is_terminal and time.monotonic() > last_log_time + LOG_INTERVAL_SECONDS:
                print(f"{label}: {completed_count} of {total_count}", file=sys.stderr, flush=True)
                last_log_time = time.monotonic()

        yield update_progress
