"""The app's server: access control, pages, corrections, and the isolation and persistence of jobs."""

import contextlib
import html
import io
import json
import re
import socket
import stat
from concurrent.futures import ThreadPoolExecutor
from http import HTTPStatus
from pathlib import Path

import httpx
import pandas as pd
import psutil
import pytest

from elute import cli
from elute.web.job_queue import JobQueue
from elute.web.pages import EXAMPLES, TASKS
from elute.web.workspace import Workspace
from tests.support.app_server import AppServer, wait_until
from tests.support.tables import TABLET_TIMES, simulate_tablets

pytestmark = pytest.mark.slow

SAVED_MODEL_PATHS = sorted((Path(__file__).parents[1] / "saved_models").glob("v*/*.elute"))


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    with AppServer(tmp_path_factory.mktemp("app") / "workspace", LOKY_MAX_CPU_COUNT="2") as server:
        yield server


def build_linear_curve(rate):
    """Return a zero-order release curve with the rate constant `rate`."""
    return pd.DataFrame({"Time (h)": TABLET_TIMES, "F1": rate * TABLET_TIMES})


def download_table(app, result_key):
    """Wait for the result `result_key`, and return its CSV output."""
    app.wait_for_job(result_key)
    return pd.read_csv(io.BytesIO(app.client.get(f"{result_key}/results.csv").raise_for_status().content))


def fit_linear_curve(app, rate):
    """Upload a curve with the rate constant `rate`, always under the same name, and return the fitted constant."""
    upload_key = app.upload_file("same name.csv", build_linear_curve(rate))
    return download_table(app, app.start_task("fit", FILE=upload_key, law="zero-order"))["k"][0]


def upload_with_corrections(app, filename, table, corrections):
    """Upload `table` as `filename`, apply `corrections`, and return the key of the upload."""
    upload_key = app.upload_file(filename, table)
    app.submit_form(upload_key, **corrections)
    app.wait_for_job(upload_key)
    return upload_key


def start_long_training(app):
    """Start a training that outlasts the test, and return the key of its result once it is running."""
    upload_key = app.upload_file("long.csv", simulate_tablets(40))
    result_key = app.start_task("train", FILE=upload_key, model="mlp", tune="puma")
    app.wait_for_page_text(result_key, "<span>(Working|Step)")
    return result_key


def find_training_processes(app):
    """Return the worker of the queue for long jobs, preceded by its child processes."""
    processes = []
    for worker in psutil.Process(app.process.pid).children():
        if worker.cmdline()[-1:] == ["long"]:
            processes += [*worker.children(), worker]
    return processes


def has_exited(process):
    return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE


def test_request_without_token_is_forbidden(app):
    url = httpx.URL(app.url)
    upload_key = app.upload_file("secret.csv", build_linear_curve(1))
    truncated_token_path = f"{url.path[:-2]}/"
    for path in ("/", f"/{upload_key}/download", "/static/app.js", truncated_token_path, "/é/"):
        assert app.client.get(url.copy_with(path=path)).status_code == HTTPStatus.FORBIDDEN


def test_request_from_other_host_or_origin_is_forbidden(app):
    port = httpx.URL(app.url).port
    upload_key = app.upload_file("secret.csv", build_linear_curve(1))
    assert app.client.get("", headers={"Origin": f"http://127.0.0.1:{port}"}).status_code == HTTPStatus.OK
    for headers in ({"Host": f"example.test:{port}"}, {"Origin": "http://example.test"}, {"Origin": "null"}):
        assert app.client.post(f"{upload_key}/remove", headers=headers).status_code == HTTPStatus.FORBIDDEN
    assert app.client.get(f"{upload_key}/download").status_code == HTTPStatus.OK


def test_server_listens_only_on_loopback(app):
    connections = psutil.Process(app.process.pid).net_connections()
    addresses = [connection.laddr for connection in connections if connection.status == psutil.CONN_LISTEN]
    assert addresses == [("127.0.0.1", httpx.URL(app.url).port)]


def test_workspace_is_accessible_only_to_owner(app):
    assert stat.S_IMODE(app.workspace_directory.stat().st_mode) == 0o700


def test_second_start_opens_running_server(app, capsys, monkeypatch):
    opened_urls = []
    monkeypatch.setattr("webbrowser.open", opened_urls.append)
    assert cli.run(["app", "--workspace", str(app.workspace_directory)]) == 0
    assert app.url in capsys.readouterr().out
    wait_until(lambda: opened_urls, "the call of webbrowser.open", timeout_seconds=30)
    redirect_page_path = app.workspace_directory / "private" / "open.html"
    assert opened_urls == [redirect_page_path.as_uri()]
    assert app.url in redirect_page_path.read_text()


def test_port_in_use_is_reported(tmp_path, capsys):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = str(listener.getsockname()[1])
        assert cli.run(["app", "--no-browser", "--port", port, "--workspace", str(tmp_path)]) == 2
    assert f"Port {port} cannot be used" in capsys.readouterr().err


def test_file_as_workspace_is_reported(capsys):
    assert cli.run(["app", "--no-browser", "--workspace", __file__]) == 2
    assert "Choose another --workspace" in capsys.readouterr().err


def test_entry_is_not_interpreted_as_path_or_flag(app, tmp_path):
    upload_key = app.upload_file("curve.csv", build_linear_curve(2))
    outside_path = tmp_path / "outside.csv"
    build_linear_curve(3).to_csv(outside_path)
    assert "not in the workspace" in app.client.post("tasks/fit", data={"FILE": str(outside_path)}).text

    result_key = app.start_task("fit", FILE=upload_key, out=str(tmp_path / "a.csv"), law=f"--out={tmp_path / 'b.csv'}")
    assert "This needs a change" in app.wait_for_job(result_key)
    assert list(tmp_path.iterdir()) == [outside_path]
    assert app.client.get(f"{result_key}/about.json").status_code == HTTPStatus.NOT_FOUND


def test_oversized_upload_is_refused_before_body_is_read(app):
    url = httpx.URL(app.url)
    request_head = (
        f"POST {url.path}files HTTP/1.1\r\n"
        f"Host: {url.host}:{url.port}\r\n"
        f"Content-Length: {2**30}\r\n"
        "Content-Type: multipart/form-data; boundary=b\r\n\r\n"
    )
    with socket.create_connection((url.host, url.port), timeout=20) as connection:
        connection.sendall(request_head.encode())
        assert connection.recv(100).startswith(b"HTTP/1.1 413")


def test_every_page_renders_with_saved_models(app):
    assert SAVED_MODEL_PATHS
    for path in SAVED_MODEL_PATHS:
        model_key = app.upload_file(path.name, path.read_bytes())
        assert "A model of" in app.client.get(model_key).text
        assert "<svg" in app.client.get("tasks/what-if", params={"MODEL": model_key}).raise_for_status().text
        app.client.get("tasks/design", params={"MODEL": model_key}).raise_for_status()
    for task_key in TASKS:
        assert app.client.get(f"tasks/{task_key}").status_code == HTTPStatus.OK


def test_damaged_model_is_reported(app):
    model_key = app.upload_file("damaged.elute", b"PK")
    for url_path in (model_key, f"tasks/what-if?MODEL={model_key}"):
        assert "damaged or is not an Elute model" in app.client.get(url_path).text


@pytest.mark.parametrize("name", EXAMPLES)
def test_example_is_labeled_simulated_and_suggests_its_task(app, name):
    page = app.wait_for_job(app.submit_form(f"examples/{name}"))
    assert "Simulated data" in page
    assert "<svg" in page
    assert re.search(rf'(?s)<div id="next-tasks"[^>]*>\s*<[^>]*tasks/{EXAMPLES[name].task}', page)


def test_correction_applies_only_to_its_file(app):
    amounts = pd.DataFrame({"Time": TABLET_TIMES, "Release (mg)": 4 * TABLET_TIMES})
    percentages = pd.DataFrame({"Time (h)": TABLET_TIMES, "Release (%)": 4 * TABLET_TIMES})
    reference_key = upload_with_corrections(app, "Ref.csv", amounts, {"dose": "50", "time-unit": "h"})
    test_key = app.upload_file("Test.csv", percentages)

    fit_page = app.wait_for_job(app.start_task("fit", FILE=reference_key, law="zero-order"))
    assert "Amount that is 100%: 50" in fit_page

    result_key = app.start_task("fit", FILE=[reference_key, test_key], law="zero-order")
    fits = download_table(app, result_key)
    assert dict(zip(fits["id"], fits["k"], strict=True)) == pytest.approx({"Ref": 8, "Test": 4})
    page = app.client.get(result_key).text
    assert "Amount that is 100%: 50 (Ref.csv)" in page
    assert "Ref.csv::dose=50::time-unit=h" in page


def test_answer_reruns_the_task_and_is_kept_with_its_file(app):
    clock_key = app.upload_file("clock.csv", b"Time,Release (%)\n5:30,11\n10:00,20\n15:30,31\n30:00,60\n")
    other_key = app.upload_file("other.csv", b"Time (min),Release (%)\n5,5\n10,10\n15,15\n30,30\n")
    question_key = app.start_task("fit", FILE=[other_key, clock_key], law="zero-order")
    assert "Minutes and seconds</button>" in app.wait_for_job(question_key)
    assert app.client.post(f"{question_key}/answer", data={"interpretation": "2"}).status_code == HTTPStatus.BAD_REQUEST

    fits = download_table(app, app.submit_form(f"{question_key}/answer", interpretation="0"))
    assert dict(zip(fits["id"], fits["k"], strict=True)) == pytest.approx({"other": 1, "clock": 2})
    corrections = [
        json.loads((app.workspace_directory / key / "about.json").read_text())["corrections"]
        for key in (clock_key, other_key)
    ]
    assert corrections == [{"time-unit": ["min"]}, {}]


def test_unlabeled_fractions_are_confirmed_before_a_fit(app):
    upload_key = app.upload_file("unlabeled.csv", b"Time (h),F1\n1,0.1\n2,0.2\n4,0.4\n8,0.8\n")
    assert "Which reading is right?" in app.wait_for_job(upload_key)
    question_key = app.start_task("fit", FILE=upload_key, law="zero-order")
    assert "tasks/release?FILE=" in app.wait_for_job(question_key)
    fits = download_table(app, app.submit_form(f"{question_key}/answer", interpretation="0"))
    assert fits["t50"][0] == pytest.approx(5)
    assert "Which reading is right?" not in app.wait_for_job(upload_key)


def test_form_entry_extends_correction(app):
    upload_key = upload_with_corrections(app, "tablets.csv", simulate_tablets(4), {"ignore": "Filler"})
    page = app.wait_for_job(app.start_task("fit", FILE=upload_key, law="higuchi", ignore="Force (kN)"))
    assert "--ignore Filler --ignore 'Force (kN)'" in html.unescape(page)


def test_spectra_in_use_cannot_be_removed(app):
    table_key = app.submit_form("examples/coatings")
    metadata = json.loads((app.workspace_directory / table_key / "about.json").read_text())
    (spectra_key,) = metadata["corrections"]["spectra"]
    assert "holds the spectra of" in app.client.post(f"{spectra_key}/remove").text
    assert "<h1>Coats" in app.client.post(f"{table_key}/rename", data={"name": "Coats"}).text


def test_concurrent_fits_stay_separate_during_training(app):
    training_key = start_long_training(app)
    expected_rates = [0.5 + 0.5 * index for index in range(10)]
    with ThreadPoolExecutor(len(expected_rates)) as executor:
        actual_rates = list(executor.map(lambda rate: fit_linear_curve(app, rate), expected_rates))
    assert actual_rates == pytest.approx(expected_rates)
    assert "data-pending" in app.client.get(training_key).text

    training_processes = find_training_processes(app)
    assert "Cancelled." in app.client.post(f"{training_key}/cancel").text
    assert all(map(has_exited, training_processes))
    assert len(download_table(app, app.start_task("first-batch", factor="A=1..2", n=4))) == 4


def test_killed_worker_fails_only_its_job(app):
    training_key = start_long_training(app)
    for process in find_training_processes(app):
        process.kill()
    assert "perhaps for lack of memory" in app.wait_for_job(training_key)
    assert fit_linear_curve(app, 2) == pytest.approx(2)


def test_result_renamed_while_queued_still_runs(tmp_path):
    workspace = Workspace(tmp_path)
    with contextlib.closing(JobQueue(workspace)) as jobs:
        upload = workspace.add_upload("a.csv", build_linear_curve(2).to_csv(index=False).encode())
        # The lock keeps the job from starting before it is renamed.
        with workspace.lock:
            options = {"data": [workspace.get_input_path(upload)]}
            result = workspace.add_result(
                task="inspect", name="old", command="inspect", options=options, entries={}, corrections={}
            )
            jobs.submit_job(result)
            workspace.update_item(result.key, name="new")
        wait_until(lambda: not workspace[result.key].is_pending, f"the job of {result.key}")
    assert workspace[result.key].name == "new"
    assert workspace[result.key].state == "done"


def test_workspace_is_restored_after_server_crash(tmp_path):
    with AppServer(tmp_path / "workspace") as first_server:
        upload_key = first_server.upload_file("tablets.csv", simulate_tablets(40))
        first_server.client.post(upload_key, data={"column.name": "Filler", "column.role": "ignore"})
        fit_key = first_server.start_task("fit", FILE=upload_key, law="higuchi")
        expected_fits = download_table(first_server, fit_key)
        training_key = first_server.start_task("train", FILE=upload_key, model="mlp", tune="puma")
        workers = psutil.Process(first_server.process.pid).children()
        first_server.process.kill()

    with AppServer(tmp_path / "workspace") as second_server:
        assert second_server.url != first_server.url
        pd.testing.assert_frame_equal(download_table(second_server, fit_key), expected_fits)
        assert 'value="ignore" selected' in second_server.wait_for_job(upload_key)
        assert re.search(r'(?s)Interrupted\..*value="puma" selected', second_server.client.get(training_key).text)

    psutil.wait_procs(workers, timeout=0)
    assert workers
    assert all(map(has_exited, workers))
