"""A process that runs the app's commands in turn, so that none can slow or crash the server.

Each line on standard input is a JSON job with ``command``, ``options``, ``output_directory`` and optionally ``task``.
Each line on standard output is a JSON message: either ``progress``, or the result's new ``state`` with a ``message``, a
``summary`` or both.
"""

import contextlib
import json
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import psutil

from elute.commands.options import OptionValues
from elute.commands.options.file_arguments import parse_file_arguments
from elute.commands.outputs import OutputFiles, TrainingOutputFiles
from elute.commands.process import set_gc_threshold
from elute.commands.registry import COMMANDS, CommandSpec
from elute.core.exceptions import AmbiguousInputError, EluteError
from elute.report.references import use_text_renderer
from elute.web.fields import render_labels
from elute.web.pages import INSPECT, TASKS, Task
from elute.web.workspace import CSV_FILENAME, MODEL_FILENAME, REPORT_FILENAME, WORKBOOK_FILENAME

if TYPE_CHECKING:
    from elute.inspection.result import Inspection

Message = dict[str, Any]

QUICK_QUEUE = "quick"
LONG_QUEUE = "long"
INTERNAL_ERROR_MESSAGE = "Elute had an internal error: {!r}. The terminal has the details."
# An orphaned worker exits within this time.
PARENT_POLL_INTERVAL_SECONDS = 0.5

# The server has priority, then quick jobs.
_NICENESS_BY_QUEUE = {QUICK_QUEUE: 3, LONG_QUEUE: 10}
_PRELOADED_COMMANDS_BY_QUEUE = {QUICK_QUEUE: ("inspect", "fit"), LONG_QUEUE: ("train",)}


def run_job(
    command: CommandSpec, options: OptionValues, output_directory: Path, progress: Callable[[int, int], None]
) -> Iterator[Message]:
    """Run `command` with its outputs in `output_directory`, and yield each change of the result's state.

    The workbook may take longer than the command, so it is written after the report has become available.
    """
    output_paths = {"out": output_directory / CSV_FILENAME, "report": output_directory / REPORT_FILENAME}
    workbook = OutputFiles(out=output_directory / WORKBOOK_FILENAME)
    if command.saves_model:
        output_paths |= {"out": output_directory / MODEL_FILENAME, "scores": output_directory / CSV_FILENAME}
        workbook = TrainingOutputFiles(scores=output_directory / WORKBOOK_FILENAME)
    keywords = parse_file_arguments(command.options, options)
    if command.name == "inspect":
        inspection = command.run({**keywords, "out": output_paths["out"]}, progress)
        summary = {"is_simulated": bool(inspection.is_simulated)}
        yield {"state": "done", "summary": summary | _finish_inspection(inspection, output_paths["report"])}
        return
    result = command.run({**keywords, **output_paths}, progress)
    _confirm_assumption(result)

    summary = {"is_simulated": bool(result.is_simulated)}
    yield {"state": "saving", "summary": summary}
    try:
        workbook.write(result)
    except EluteError as error:
        yield {"state": "done", "message": f"There is no Excel file. {error}"}
    else:
        yield {"state": "done"}


def kill_process_tree(pid: int) -> None:
    """Kill the process `pid` and its descendants."""
    with contextlib.suppress(psutil.Error):
        root_process = psutil.Process(pid)
        for process in (*root_process.children(recursive=True), root_process):
            with contextlib.suppress(psutil.Error):
                process.kill()


def main(server_pid: int, queue_name: str) -> None:
    """Run jobs from standard input, with the priority of `queue_name`, until the process `server_pid` exits."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The server decides what Ctrl+C stops.
    threading.Thread(target=_monitor_parent_process, args=(psutil.Process(server_pid),), daemon=True).start()
    message_stream = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # A library that prints must not corrupt the messages.

    def send_message(message: Message) -> None:
        print(json.dumps(message), file=message_stream, flush=True)

    def send_progress(completed_count: int, total_count: int) -> None:
        send_message({"progress": [completed_count, total_count]})

    _lower_priority(queue_name)
    set_gc_threshold()
    _preload_libraries(queue_name)
    for line in sys.stdin:
        job = json.loads(line)
        try:
            command = COMMANDS[job["command"]]
            with use_text_renderer(partial(render_labels, task=_find_task(job))):
                for message in run_job(command, job["options"], Path(job["output_directory"]), send_progress):
                    send_message(message)
        except EluteError as error:
            send_message(_describe_failure(error))
        except Exception as error:
            traceback.print_exc()
            send_message({"state": "failed", "message": INTERNAL_ERROR_MESSAGE.format(error)})


def _find_task(job: Message) -> Task:
    """Return the page that started `job`, or else the first page of its command. Its labels name the options."""
    tasks = [task for task in TASKS.values() if task.command_name == job["command"]] or [INSPECT]
    return next((task for task in tasks if task.key == job.get("task")), tasks[0])


def _finish_inspection(inspection: "Inspection", report_path: Path) -> dict[str, Any]:
    """Write the report of `inspection` to `report_path`, and return its summary."""
    from elute.inspection.questions import serialize_question
    from elute.web.file_summary import summarize_inspection

    # The page shows a question as a choice, above the report.
    OutputFiles(report=report_path).write(replace(inspection, questions=()))
    return summarize_inspection(inspection) | {"question": next(map(serialize_question, inspection.questions), None)}


def _confirm_assumption(result: object) -> None:
    """Raise `AmbiguousInputError` if the scale of the curves of `result` is only an assumption."""
    from elute.data.profiles import Profiles
    from elute.inspection.questions import build_assumption_question

    profiles = getattr(result, "profiles", None)
    question = build_assumption_question(profiles) if isinstance(profiles, Profiles) else None
    if question is not None:
        raise question


def _describe_failure(error: EluteError) -> Message:
    """Return the message for a job that raised `error`, with its interpretations if it is a question."""
    from elute.inspection.questions import serialize_question

    summary = {"question": serialize_question(error)} if isinstance(error, AmbiguousInputError) else {}
    return {"state": "failed", "message": str(error), "summary": summary}


def _monitor_parent_process(server: psutil.Process) -> None:
    with contextlib.suppress(psutil.Error):
        while server.is_running() and server.status() != psutil.STATUS_ZOMBIE:
            time.sleep(PARENT_POLL_INTERVAL_SECONDS)
    kill_process_tree(os.getpid())


def _lower_priority(queue_name: str) -> None:
    if sys.platform == "win32":
        psutil.Process().nice(psutil.BELOW_NORMAL_PRIORITY_CLASS)
    else:
        os.nice(_NICENESS_BY_QUEUE[queue_name])


def _preload_libraries(queue_name: str) -> None:
    from elute.report.figures.charts import start_renderer

    for command_name in _PRELOADED_COMMANDS_BY_QUEUE[queue_name]:
        COMMANDS[command_name].load_function()
    start_renderer()


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2])
