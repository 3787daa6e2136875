"""Time every feature in the library, the command line and the app, and a reference script. Run on an idle Linux host.

python benchmarks/everything.py [WORKLOAD ...] [--sizes small typical tenfold]

The library is timed after a warm-up, the command from process start to its output file, and the app from the
submission of a form to its report.
"""

import argparse
import contextlib
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from peers import compute_mae
from timing import measure_command
from workloads import WORKLOADS, Workload

import elute
from elute.commands.command_line import format_arguments
from elute.commands.registry import COMMANDS
from elute.report.figures.prediction import make_prediction_figures

sys.path.append(str(Path(__file__).parents[1]))
from tests.support.app_server import AppServer

SIZE_NAMES = ("small", "typical", "tenfold")
COLUMNS = ("Work", "Size", "Library (s)", "Command (s)", "MB", "App (s)", "Script / library", "MAE / script's")
WHAT_IF_WORKLOAD_NAME = "train, curves"
# Heuristic: imports are a negligible part of a longer first call, so that call is not repeated.
MAX_WARM_UP_SECONDS = 10
# Odd counts, so that the median is a measured value.
REQUEST_REPEAT_COUNT = 31
STARTUP_REPEAT_COUNT = 9


class TimedResult(NamedTuple):
    """The return value of a call, and its duration."""

    seconds: float
    result: Any


def measure_median_seconds(function: Callable[[], object], repeat_count: int = 1) -> float:
    """Return the median duration of `repeat_count` calls of `function`."""
    durations = []
    for _ in range(repeat_count):
        start_time = time.perf_counter()
        function()
        durations.append(time.perf_counter() - start_time)
    return statistics.median(durations)


def measure_after_warm_up(function: Callable[[], object]) -> TimedResult:
    """Time `function`. A short call is timed a second time, since the first also imports libraries."""
    start_time = time.perf_counter()
    result = function()
    seconds = time.perf_counter() - start_time
    if seconds <= MAX_WARM_UP_SECONDS:
        seconds = measure_median_seconds(function)
    return TimedResult(seconds=seconds, result=result)


def compute_mae_ratio(training: elute.Training, predict_reference: Callable, test_table: pd.DataFrame) -> float:
    """Return the MAE of `training` over that of `predict_reference` on `test_table`, averaged over the targets."""
    scores_by_target = elute.predict(training, test_table.drop(columns="Study", errors="ignore")).scores
    return statistics.mean(
        scores.mae / compute_mae(test_table[target_name], predict_reference(target_name, test_table))
        for target_name, scores in scores_by_target.items()
    )


def read_metadata(item_key: str) -> dict[str, Any]:
    """Return the metadata of the item `item_key`. The working directory must be the workspace."""
    return json.loads(Path(item_key, "about.json").read_text())


def measure_app(app: AppServer, workload: Workload, size: int, model_key: str | None) -> TimedResult:
    """Time `workload` at `size` in `app`, with the model `model_key` if any. The result is the key of its result."""
    form_values = workload.build_form_values(size)
    if workload.task_name == "inspect":  # An upload starts its inspection.
        start_time = time.perf_counter()
        upload_key = app.upload_file("FILE.csv", form_values["FILE"])
        app.wait_for_job(upload_key)
        seconds = time.perf_counter() - start_time
        return TimedResult(seconds=seconds, result=f"results/{read_metadata(upload_key)['inspection_number']}")

    entries = dict(form_values)
    for field_name, value in form_values.items():
        if isinstance(value, pd.DataFrame):
            entries[field_name] = app.upload_file(f"{field_name}.csv", value)
            app.wait_for_job(entries[field_name])
    if model_key is not None:
        entries["MODEL"] = model_key

    start_time = time.perf_counter()
    result_key = app.start_task(workload.task_name, **entries)
    page = app.wait_for_page_text(result_key, 'class="report"|class="[^"]*error')
    seconds = time.perf_counter() - start_time
    if 'class="report"' not in page:
        raise RuntimeError(f"The task {workload.task_name!r} failed: {read_metadata(result_key)['message']}")
    app.wait_for_job(result_key)
    return TimedResult(seconds=seconds, result=result_key)


def measure_workload(name: str, size: int, app_timing: TimedResult) -> list[str]:
    """Repeat the job of `app_timing` in the other interfaces, and return the table row of `name` at `size`."""
    workload = WORKLOADS[name]
    metadata = read_metadata(app_timing.result)
    command = COMMANDS[metadata["command"]]
    options = metadata["options"]
    arguments = format_arguments(command, options)
    library_timing = measure_after_warm_up(partial(command.run, options))
    command_usage = measure_command(*arguments, "--out", "out.elute" if workload.task_name == "train" else "out.csv")

    time_ratio = ""
    mae_ratio = ""
    if workload.run_reference is not None:
        input_path = arguments[1]
        keywords = {key: value for key, value in options.items() if not command.options[key].is_positional}
        reference_timing = measure_after_warm_up(partial(workload.run_reference, input_path, **keywords))
        time_ratio = f"{reference_timing.seconds / library_timing.seconds:.1f}"
        if workload.simulate_test_table is not None:
            test_table = workload.simulate_test_table()
            mae_ratio = f"{compute_mae_ratio(library_timing.result, reference_timing.result, test_table):.2f}"
    return [
        name,
        f"{size:,} {workload.size_unit}",
        f"{library_timing.seconds:.2f}",
        f"{command_usage.seconds:.1f}",
        f"{command_usage.peak_megabytes:.0f}",
        f"{app_timing.seconds:.1f}",
        time_ratio,
        mae_ratio,
    ]


def print_what_if_latency(app: AppServer, model_key: str) -> None:
    """Print the latency of a what-if update for the model `model_key`, with `app` idle and during a training."""
    model = elute.load(f"{model_key}/model.elute")
    formulation = model.dataset.curve_table[list(model.roles.source_columns)][:1]

    def render_in_library() -> list[str]:
        figures_by_target = make_prediction_figures(elute.predict(model, formulation, times=[7, 56]))
        return [figure.svg for figures in figures_by_target.values() for figure in figures]

    def request_update() -> None:
        app.client.get("tasks/what-if/prediction", params={"MODEL": model_key, "times": "7,56"}).raise_for_status()

    update_ms = 1e3 * measure_median_seconds(request_update, REQUEST_REPEAT_COUNT)
    library_ms = 1e3 * measure_median_seconds(render_in_library, REQUEST_REPEAT_COUNT)
    print(f"What-if update {update_ms:.0f} ms; the library's prediction and drawing {library_ms:.0f} ms")

    training_key = app.start_task("train", FILE=read_metadata(model_key)["entries"]["FILE"], model="mlp", tune="puma")
    app.wait_for_page_text(training_key, "<span>Step")
    home_page_ms = 1e3 * measure_median_seconds(lambda: app.client.get(""), REQUEST_REPEAT_COUNT)
    update_ms = 1e3 * measure_median_seconds(request_update, REQUEST_REPEAT_COUNT)
    print(f"While training: the home page {home_page_ms:.0f} ms, a what-if update {update_ms:.0f} ms")
    app.client.post(f"{training_key}/cancel")


def measure_python_seconds(*arguments: str) -> float:
    """Return the median duration of a Python process with `arguments`."""
    run_python = partial(subprocess.run, [sys.executable, *arguments], check=True, capture_output=True)
    return measure_median_seconds(run_python, STARTUP_REPEAT_COUNT)


def select_workloads(prefixes: Sequence[str]) -> list[str]:
    """Return the names that start with one of `prefixes`, or all names, and the trainings that they depend on."""
    selected_names = {name for name in WORKLOADS if not prefixes or name.startswith(tuple(prefixes))}
    dependencies = {WORKLOADS[name].training_workload_name for name in selected_names}
    return [name for name in WORKLOADS if name in selected_names | dependencies]


def print_row(cells: Sequence[str]) -> None:
    """Print `cells` as a row of a Markdown table."""
    print("|", " | ".join(cells), "|", flush=True)


def main() -> None:
    """Run the workloads that the command line selects, and print their timings."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefixes", nargs="*", metavar="WORKLOAD", help="prefixes of workload names")
    parser.add_argument("--sizes", nargs="+", choices=SIZE_NAMES, default=SIZE_NAMES)
    arguments = parser.parse_args()

    help_seconds = measure_python_seconds("-m", "elute", "--help")
    baseline_seconds = measure_python_seconds("-c", "import cyclopts")
    print(f"--help {help_seconds:.2f} s, {help_seconds / baseline_seconds:.1f} times Python with cyclopts\n")
    print_row(COLUMNS)
    print("|---" * len(COLUMNS) + "|")
    with (
        tempfile.TemporaryDirectory() as temporary_directory,
        AppServer(Path(temporary_directory, "workspace")) as app,
        contextlib.chdir(app.workspace_directory),
    ):
        # After this job both queues have a worker, so that no timing includes a worker's start.
        app.wait_for_job(app.start_task("first-batch", factor="A=1..2"))
        result_keys = {}
        for name in select_workloads(arguments.prefixes):
            workload = WORKLOADS[name]
            for size_name in arguments.sizes:
                size = workload.sizes[SIZE_NAMES.index(size_name)]
                model_key = result_keys.get((workload.training_workload_name, size_name))
                app_timing = measure_app(app, workload, size, model_key)
                result_keys[name, size_name] = app_timing.result
                print_row(measure_workload(name, size, app_timing))
        if (WHAT_IF_WORKLOAD_NAME, "typical") in result_keys:
            print_what_if_latency(app, result_keys[WHAT_IF_WORKLOAD_NAME, "typical"])


if __name__ == "__main__":
    main()
