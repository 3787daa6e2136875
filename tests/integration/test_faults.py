"""Commands that are terminated, cannot write their output, or receive damaged or oversized input."""

import resource
import signal
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import elute
from tests.support.model_files import SAVED_MODELS_DIRECTORY, decode_array, encode_array, write_modified_archive
from tests.support.tables import simulate_tablets

# -B disables the bytecode cache, to which Python would write truncated files under a limit on file size.
ELUTE_COMMAND = [sys.executable, "-B", "-m", "elute"]
MEBIBYTE = 2**20
GIBIBYTE = 2**30
STARTUP_TIMEOUT_SECONDS = 120
POLL_INTERVAL_SECONDS = 0.02

# Runs the command line, but blocks after the first output's bytes are written and before the file is closed.
BLOCKING_WRITER_SCRIPT = """
import os, pathlib, time
import elute.cli

def block_in_fsync(file_descriptor):
    pathlib.Path("write_started").touch()
    time.sleep(60)

os.fsync = block_in_fsync
elute.cli.main()
"""

FACTOR_TOKENS = ["A", "B", "=", "..", " step ", ",", "+", "0.5", "3", "-1e308", "1e-320", "1e999", "nan", " ", "<="]
RANDOM_FACTORS = st.lists(st.sampled_from(FACTOR_TOKENS), max_size=8).map("".join)
EXTREME_FACTORS = st.sampled_from(["A=0.5..3 step 1e-320", "A=-1e308"])


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    """Run the test in a temporary directory that contains data.csv."""
    monkeypatch.chdir(tmp_path)
    simulate_tablets(4).to_csv("data.csv", index=False)


def run_with_resource_limit(resource_type, limit, *arguments):
    """Run the command line with `arguments` in a subprocess whose `resource_type` is limited to `limit` bytes."""

    def set_limit():
        resource.setrlimit(resource_type, (limit, limit))

    return subprocess.run([*ELUTE_COMMAND, *arguments], preexec_fn=set_limit, capture_output=True, text=True)


def wait_for_file(path, process):
    """Wait until `path` exists, `process` has exited, or `STARTUP_TIMEOUT_SECONDS` have passed."""
    deadline = time.monotonic() + STARTUP_TIMEOUT_SECONDS
    while not path.exists() and process.poll() is None and time.monotonic() < deadline:
        time.sleep(POLL_INTERVAL_SECONDS)


def write_oversized_file(path, limit_name):
    """Write to `path` a file that exceeds the size limit `limit_name`."""
    if limit_name == "bytes":
        with path.open("wb") as stream:
            stream.truncate(4 * GIBIBYTE)
    elif limit_name == "rows":
        path.write_bytes(b"Time,F1\n" + b"1,2\n" * 4_000_001)
    elif limit_name == "cells":
        path.write_bytes(b"a," * 16_000 + b"\n" + b"1,2\n" * 100_000)
    elif limit_name == "columns":
        path.write_bytes(b"Time,F1\n1,2\n" + b"1," * 50_000_000)
    else:
        with (
            zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
            archive.open("xl/a", "w") as member,
        ):
            for _ in range(501):
                member.write(bytes(MEBIBYTE))


def load_modified_model(model_name, modify):
    """Load a copy of the format 1 model `model_name` after `modify(document, files)` has changed it."""
    source_path = SAVED_MODELS_DIRECTORY / "v1" / f"{model_name}.elute"
    return elute.load(write_modified_archive(source_path, "modified.elute", modify))


@pytest.mark.slow
@pytest.mark.parametrize("file_name", ["fits.csv", "fits.xlsx"])
def test_failed_write_keeps_existing_file(file_name):
    Path(file_name).write_text("old")
    process = run_with_resource_limit(resource.RLIMIT_FSIZE, 4_000, "fit", "data.csv", "--out", file_name, "--force")
    assert process.returncode == 2
    assert "Cannot write" in process.stderr
    assert "Traceback" not in process.stderr
    assert {path.name for path in Path().iterdir()} == {"data.csv", file_name}
    assert Path(file_name).read_text() == "old"


@pytest.mark.slow
@pytest.mark.parametrize("signal_number", [signal.SIGTERM, signal.SIGKILL])
def test_signal_during_write_keeps_existing_file(signal_number):
    Path("long.csv").write_text("old")
    command = [sys.executable, "-c", BLOCKING_WRITER_SCRIPT, "inspect", "data.csv", "--out", "long.csv"]
    with subprocess.Popen(command) as process:
        wait_for_file(Path("write_started"), process)
        process.send_signal(signal_number)
    assert Path("write_started").exists()
    assert Path("long.csv").read_text() == "old"
    # After SIGKILL, a process cannot delete its temporary file.
    if signal_number == signal.SIGTERM:
        assert list(Path().glob(".elute-*")) == []


@pytest.mark.slow
@pytest.mark.parametrize("limit_name", ["bytes", "rows", "cells", "columns", "uncompressed_bytes"])
def test_oversized_input_is_rejected_within_one_gibibyte_of_memory(limit_name):
    write_oversized_file(Path("big.csv"), limit_name)
    process = run_with_resource_limit(resource.RLIMIT_DATA, GIBIBYTE, "inspect", "big.csv")
    assert process.returncode == 2, process.stderr[-300:]
    assert "limit" in process.stderr or "unpacks to over" in process.stderr


@given(RANDOM_FACTORS | EXTREME_FACTORS)
def test_suggest_returns_finite_runs_or_raises_elute_error(factor):
    try:
        runs = elute.suggest(factor=[factor, "Z=1..2"], n=4).table
    except elute.EluteError:
        return
    assert np.isfinite(runs.select_dtypes("number")).all(axis=None)


@pytest.mark.parametrize(
    ("factor", "allowed_values"),
    [
        ("A=0.5..3", pd.Interval(0.5, 3, closed="both")),
        ("A=-3..3", pd.Interval(-3, 3, closed="both")),
        ("A=0.5..3 step 0.5", [0.5, 1, 1.5, 2, 2.5, 3]),
        ("A=B,C", ["B", "C"]),
        ("A=3", [3]),
    ],
)
def test_suggest_accepts_valid_factor(factor, allowed_values):
    runs = elute.suggest(factor=[factor, "Z=1..2"], n=4).table
    assert len(runs) == 4
    assert [value for value in runs["A"] if value not in allowed_values] == []


@pytest.mark.parametrize("value", [np.inf, np.nan])
def test_load_rejects_non_finite_training_values(value):
    def fill_columns(document, files):
        for column in document["model"]["data"]["columns"]:
            file_name = column["values"]
            files[file_name] = encode_array(np.full(decode_array(files[file_name]).shape, value))

    with pytest.raises(elute.EluteError, match="damaged"):
        load_modified_model("auto", fill_columns)


def test_load_rejects_unknown_mass_balance_form():
    def set_unknown_form(document, files):
        document["model"]["loading"]["balance"]["form"] = "other"

    with pytest.raises(elute.EluteError, match="damaged"):
        load_modified_model("implied", set_unknown_form)


def test_load_rejects_array_that_broadcasts_only_with_one_row():
    def add_leading_axis(document, files):
        file_name = document["model"]["targets"][0]["members"]["learners"][0]["predictor"]["curved"]
        files[file_name] = encode_array(decode_array(files[file_name])[None])

    with pytest.raises(elute.EluteError, match="damaged"):
        load_modified_model("quadratic", add_leading_axis)


def test_inspect_rejects_jcamp_file_with_implausible_intensity():
    points = "\n".join(f"{index} {1e35 if index == 7 else 1}" for index in range(50))
    Path("a.jdx").write_text(f"##TITLE=a\n##JCAMP-DX=4.24\n##XYPOINTS=(XY..XY)\n{points}\n##END=")
    with pytest.raises(elute.EluteError, match="impossibly large"):
        elute.inspect("a.jdx")


def test_read_rejects_spectrum_with_zero_wavelength():
    rows = "\n".join(f"{index}\t{index % 7}" for index in range(200))
    Path("b.txt").write_text(f"ExcitationWavelength = 532\nXDataKind = nm\n{rows}")
    with pytest.raises(elute.EluteError, match="wavelength under 1 nm"):
        elute.read(pd.DataFrame({"Sample": ["b"], "EE": [50]}), spectra="b.txt")


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_inspect_does_not_warn_for_single_reading_beside_repeated_times():
    table = pd.DataFrame(
        {"Time (h)": [1, 2, 1, 2], "A": [10, 20, 11, 21], "B": [None, 5, None, None], "C": [9, 19, 8, 18]}
    )
    assert len(elute.inspect(table).table) > 0
