"""The home page, and the user's files: adding them, and correcting how they are read."""

from collections.abc import AsyncIterator, Iterator
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import FileResponse, JSONResponse
from starlette.datastructures import FormData, UploadFile

from elute.core.exceptions import EluteError
from elute.datasets.examples import EXAMPLE_GENERATORS
from elute.reading.builders.spectrum_sources import MAX_SPECTRUM_FILES
from elute.reading.io.excel import list_sheet_names
from elute.report.renderers.workbook import render_table
from elute.web.entries import get_field_values, get_table_rows
from elute.web.fields import get_field_specs
from elute.web.forms import build_form
from elute.web.items import Result, Upload
from elute.web.model_summary import load_model_summary
from elute.web.pages import EXAMPLES, INSPECT, TASKS
from elute.web.routes.site import CurrentSite, RequestEntries, Site
from elute.web.workspace import NotFoundError

router = APIRouter()
# Uploads are copied in pieces of 1 MiB, so that a large file is never held in memory.
CHUNK_BYTES = 2**20
ROLE_LABELS = {
    "target": "Result",
    "time": "Time",
    "id": "ID",
    "group": "Group",
    "descriptor": "Descriptor",
    "condition": "Test condition",
    "measured": "Measured after making",
    "ratio": "Drug to carrier ratio",
    "ignore": "Left out",
}


@router.get("/")
def show_home(site: CurrentSite) -> Response:
    """List the uploads and the results."""
    items = site.workspace.items
    files = [item for item in items if isinstance(item, Upload)]
    results = [item for item in items if isinstance(item, Result) and item.task != INSPECT.key]
    return site.render_page("home", files=files, results=results, examples=EXAMPLES)


async def _read_multipart_form(request: Request) -> AsyncIterator[FormData]:
    async with request.form(max_files=MAX_SPECTRUM_FILES) as form:
        yield form


@router.post("/files")
def add_upload(site: CurrentSite, form: Annotated[FormData, Depends(_read_multipart_form)]) -> Response:
    """Store the one file in `form`, or its files as the directory that the field "directory" names."""
    parts = [part for part in form.getlist("file") if isinstance(part, UploadFile)]
    contents = {part.filename or "file": _iterate_chunks(part) for part in parts}
    if len(contents) < len(parts):
        raise EluteError("Two files have the same name. Rename one.")
    directory_name = form.get("directory")
    if isinstance(directory_name, str) and contents:
        upload = site.workspace.add_upload(directory_name, contents)
    elif len(contents) == 1:
        upload = site.workspace.add_upload(*contents.popitem())
    else:
        raise EluteError("Add one file, or a directory that holds some.")
    return JSONResponse({"key": site.inspect_upload(upload, {}).key})


@router.post("/examples/{name}")
def open_example(site: CurrentSite, name: str) -> Response:
    """Add the missing files of the example `name`, and show its main table."""
    if name not in EXAMPLES:
        raise NotFoundError("There is no such example.")
    tables = EXAMPLE_GENERATORS[name]()
    with site.workspace.lock:
        existing_uploads = _get_example_uploads(site, name)
        # In reverse order, so that the main table is the newest and forms select it.
        new_uploads = {
            filename: site.workspace.add_upload(filename, render_table(tables[filename], filename), name)
            for filename in reversed(tables)
            if filename not in existing_uploads
        }
    uploads = existing_uploads | new_uploads
    main_upload = uploads[next(iter(tables))]
    spectra = uploads.get(EXAMPLES[name].entries.get("spectra", ""))
    for upload in reversed(new_uploads.values()):
        site.inspect_upload(upload, {"spectra": [spectra.key]} if spectra and upload is main_upload else {})
    return site.redirect_to(main_upload.key)


@router.get("/files/{number}")
def show_upload(site: CurrentSite, number: int) -> Response:
    """Show how upload `number` is read, with the form for correcting that."""
    with site.workspace.lock:
        upload = site.workspace[f"files/{number}"]
        inspection = site.workspace.find_inspection(upload)
        if not upload.is_model and (inspection is None or inspection.state in ("interrupted", "cancelled")):
            upload = site.inspect_upload(upload, upload.corrections)
            inspection = site.workspace.find_inspection(upload)
    if inspection is None:
        return _render_model_page(site, upload)

    path = site.workspace.directory / site.workspace.get_input_path(upload)
    inferred_roles = inspection.summary.get("roles") or dict.fromkeys(upload.columns, "")
    corrected_roles = {header: role for role in ROLE_LABELS for header in upload.corrections.get(role, [])}
    example = EXAMPLES.get(upload.example or "")
    return site.render_page(
        "file",
        item=upload,
        inspection=inspection,
        report=site.read_report_body(inspection),
        form=build_form(INSPECT, upload.corrections | {"FILE": []}, site.workspace),
        roles_by_column={
            header: (inferred_roles.get(header, ""), corrected_roles.get(header, ""))
            for header in (*inferred_roles, *corrected_roles)
        },
        role_labels=ROLE_LABELS,
        sheet_names=[] if inspection.is_pending else list_sheet_names(path),
        answers={name: values for name, values in upload.corrections.items() if name not in get_field_specs(INSPECT)},
        is_directory=path.is_dir(),
        suggested_tasks=_suggest_tasks(inspection, example.task if example else None),
        file_tasks=[task for task in TASKS.values() if "FILE" in task.main_fields],
        entries={"FILE": upload.key} | _get_example_entries(site, upload),
    )


@router.post("/files/{number}")
def correct_upload(site: CurrentSite, number: int, entries: RequestEntries) -> Response:
    """Replace the corrections of upload `number` with `entries`."""
    upload = site.workspace[f"files/{number}"]
    for row in get_table_rows(entries, "column", ("name", "role")):
        entries.setdefault(row["role"], []).append(row["name"])
    # The corrections may hold answers to other commands, for which `inspect` has no field.
    names = [name for name in (*get_field_specs(INSPECT), *upload.corrections) if name != "FILE"]
    values_by_field = {name: get_field_values(entries, name) for name in names}
    site.inspect_upload(upload, {name: values for name, values in values_by_field.items() if values})
    return site.redirect_to(upload.key)


@router.get("/files/{number}/download")
def download_upload(site: CurrentSite, number: int) -> Response:
    """Send the file of upload `number`."""
    upload = site.workspace[f"files/{number}"]
    path = site.workspace.directory / site.workspace.get_input_path(upload)
    if not path.is_file():
        raise NotFoundError(f"{upload.name} is no longer in the workspace directory.")
    return FileResponse(path, filename=upload.filename, media_type="application/octet-stream")


@router.post("/{collection}/{number}/rename")
def rename_item(site: CurrentSite, collection: str, number: int, entries: RequestEntries) -> Response:
    """Set the display name of an upload or a result from `entries`."""
    item = site.workspace[f"{collection}/{number}"]
    site.workspace.update_item(item.key, name=entries.get("name", [""])[0].strip() or item.name)
    return site.redirect_to(item.key)


@router.post("/{collection}/{number}/remove")
def remove_item(site: CurrentSite, collection: str, number: int) -> Response:
    """Delete an upload or a result, unless another upload takes its spectra from it."""
    item = site.workspace[f"{collection}/{number}"]
    other_uploads = [other for other in site.workspace.items if isinstance(other, Upload) and other is not item]
    dependents = [upload for upload in other_uploads if item.key in upload.corrections.get("spectra", ())]
    if dependents:
        raise EluteError(
            f"{item.name} holds the spectra of {dependents[0].name}. "
            "Remove that first, or choose other spectra on its page."
        )
    site.jobs.remove_item(item.key)
    return site.redirect_to()


def _iterate_chunks(part: UploadFile) -> Iterator[bytes]:
    return iter(partial(part.file.read, CHUNK_BYTES), b"")


def _render_model_page(site: Site, upload: Upload) -> Response:
    try:
        return site.render_page(
            "model", item=upload, model_summary=load_model_summary(upload, site.workspace), message=""
        )
    except EluteError as error:
        return site.render_page("model", item=upload, model_summary=None, message=str(error))


def _get_example_uploads(site: Site, example_name: str | None) -> dict[str, Upload]:
    """Return the uploads of the example `example_name` by file name."""
    uploads = [item for item in site.workspace.items if isinstance(item, Upload)]
    return {upload.filename: upload for upload in uploads if upload.example == example_name}


def _get_example_entries(site: Site, upload: Upload) -> dict[str, str]:
    """Return the form entries of the example that `upload` belongs to, with its file names replaced by keys."""
    example = EXAMPLES.get(upload.example or "")
    if example is None:
        return {}
    uploads = _get_example_uploads(site, upload.example)
    return {name: uploads[value].key if value in uploads else value for name, value in example.entries.items()}


def _suggest_tasks(inspection: Result, example_task: str | None) -> list[str]:
    """Return the keys of the tasks that suit the file of `inspection`, with `example_task` first if it does."""
    summary = inspection.summary
    has_raw_readings = bool(set(summary.get("roles", {}).values()) & {"reading", "free"})
    has_release = summary.get("has_curves") and not has_raw_readings
    is_suitable_by_task = {
        "trace": summary.get("traces") == "raw",
        "release": has_raw_readings,
        "fit": has_release,
        "compare": has_release and len(summary["products"]) > 1,
        "forecast": has_release and example_task == "forecast",
        "train": summary.get("has_descriptors") or summary.get("traces") == "pulsed",
    }
    task_keys = [key for key, is_suitable in is_suitable_by_task.items() if is_suitable]
    return sorted(task_keys, key=lambda key: key != example_task)
