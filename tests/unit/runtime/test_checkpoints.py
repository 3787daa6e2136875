"""Resuming an interrupted run from its checkpoints."""

from functools import partial

import pytest

from elute.runtime.checkpoints import TaskRunner


def log_and_double(log_path, number):
    """Append `number` to the file `log_path`, and return twice `number`."""
    with log_path.open("a") as log:
        log.write(f"{number}\n")
    return 2 * number


def interrupt_after_two_tasks(completed_count, total_count):
    if completed_count == 2:
        raise KeyboardInterrupt


def test_runner_resumes_interrupted_run_and_then_deletes_checkpoints(tmp_path):
    log_path = tmp_path / "calls.log"
    tasks = [partial(log_and_double, log_path, number) for number in range(5)]
    with pytest.raises(KeyboardInterrupt):
        TaskRunner(progress=interrupt_after_two_tasks).run_tasks(tasks)

    resumed_runner = TaskRunner()
    assert resumed_runner.run_tasks(tasks) == [0, 2, 4, 6, 8]
    assert log_path.read_text().split() == ["0", "1", "2", "3", "4"]
    assert "2 finished" in resumed_runner.finish_run()[0]

    new_runner = TaskRunner()
    new_runner.run_tasks(tasks)
    assert new_runner.finish_run() == []
