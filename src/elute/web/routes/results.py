"""A result: its progress, its report and its files."""

from fastapi import APIRouter, Response
from fastapi.responses import FileResponse

from elute.core.exceptions import EluteError
from elute.web.forms import build_form
from elute.web.pages import INSPECT, TASKS
from elute.web.questions import build_answer, find_question, find_questioned_uploads, merge_answer
from elute.web.routes.site import CurrentSite, RequestEntries
from elute.web.workspace import CSV_FILENAME, MODEL_FILENAME, REPORT_FILENAME, WORKBOOK_FILENAME, NotFoundError

router = APIRouter()
DOWNLOAD_LABELS = {MODEL_FILENAME: "Model", WORKBOOK_FILENAME: "Excel", CSV_FILENAME: "CSV", REPORT_FILENAME: "Report"}


@router.get("/results/{number}")
def show_result(site: CurrentSite, number: int) -> Response:
    """Show the report or the progress of result `number`, or its form if it did not finish."""
    result = site.workspace[f"results/{number}"]
    task = TASKS.get(result.task)
    if task is None:  # An inspection is shown on the page of its file.
        return site.redirect_to(result.entries["FILE"][0])
    result_directory = site.workspace.directory / result.key
    return site.render_page(
        "result",
        task=task,
        item=result,
        report=site.read_report_body(result),
        downloads={
            name: label
            for name, label in DOWNLOAD_LABELS.items()
            if result.is_ready and (result_directory / name).exists()
        },
        form=None if result.is_pending or result.is_ready else build_form(task, result.entries, site.workspace),
    )


@router.get("/results/{number}/{name}")
def download_output(site: CurrentSite, number: int, name: str) -> Response:
    """Send the output file `name` of result `number`."""
    result = site.workspace[f"results/{number}"]
    path = site.workspace.directory / result.key / name
    if name not in DOWNLOAD_LABELS or not path.is_file():
        raise NotFoundError("This result has no such file.")
    return FileResponse(path, filename=f"{result.task}-{number}{path.suffix}", media_type="application/octet-stream")


@router.post("/results/{number}/answer")
def answer_question(site: CurrentSite, number: int, entries: RequestEntries) -> Response:
    """Store the interpretation whose index `entries` has with the file in question, and run result `number` again."""
    with site.workspace.lock:
        result = site.workspace[f"results/{number}"]
        question = find_question(result)
        interpretations = {
            str(index): item for index, item in enumerate(question["interpretations"] if question else ())
        }
        interpretation = interpretations.get(entries.get("interpretation", [""])[0])
        if interpretation is None:
            raise EluteError("This result has no such question to answer. Reload the page.")
        task = TASKS.get(result.task, INSPECT)
        answer = build_answer(task, interpretation)
        uploads = find_questioned_uploads(task, result, answer, site.workspace)
        for upload in uploads:
            site.inspect_upload(upload, merge_answer(upload.corrections, answer))
        if task is INSPECT:
            return site.redirect_to(result.entries["FILE"][0])
        new_result = site.start_task(task, result.entries if uploads else merge_answer(result.entries, answer))
        site.jobs.remove_item(result.key)
    return site.redirect_to(new_result.key)


@router.post("/results/{number}/cancel")
def cancel_result(site: CurrentSite, number: int) -> Response:
    """Stop the job of result `number`."""
    key = f"results/{number}"
    site.jobs.cancel_job(key)
    return site.redirect_to(key)
