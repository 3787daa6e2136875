"""What all routes share: the workspace, the templates, and the entries of a request."""

import re
import time
import zlib
from collections.abc import Mapping
from http import HTTPStatus
from typing import Annotated, Any
from urllib.parse import urlencode

from fastapi import Depends, Request
from fastapi.responses import HTMLResponse, RedirectResponse
from markupsafe import Markup

import elute
from elute.core.exceptions import EluteError
from elute.reading.io.limits import MAX_FILE_BYTES
from elute.report.renderers.html import create_template_environment
from elute.runtime.file_source import OPTION_SEPARATOR
from elute.web.fields import render_labels
from elute.web.forms import is_simulated
from elute.web.items import Entries, Item, Result, Upload
from elute.web.job_queue import JobQueue
from elute.web.pages import INSPECT, QUESTIONS, TASKS, Task
from elute.web.questions import find_question, list_alternative_tasks
from elute.web.submission import (
    build_options,
    collect_corrections,
    format_command_line,
    get_correction_label,
    get_input_items,
)
from elute.web.workspace import REPORT_FILENAME

# The additional 8 MiB hold the multipart headers of a directory's files.
MAX_REQUEST_BYTES = MAX_FILE_BYTES + 2**23
# A file's page has two fields for each column, so Starlette's default of 1,000 is too few for wide tables.
MAX_FORM_FIELDS = 10_000


class Site:
    """The state of one running app: its `jobs`, their workspace, and the `root_path` of every URL."""

    def __init__(self, jobs: JobQueue, root_path: str) -> None:
        self.jobs = jobs
        self.workspace = jobs.workspace
        self.root_path = root_path
        self.templates = create_template_environment("elute.web")
        self.templates.filters.update(
            render_labels=render_labels,
            format_corrections=self.format_corrections,
            command_line=format_command_line,
            correction_label=get_correction_label,
            question=find_question,
            alternative_tasks=list_alternative_tasks,
            checksum=_compute_checksum,
            format_timestamp=_format_timestamp,
        )
        self.templates.tests["simulated"] = lambda item: is_simulated(item, self.workspace)
        self.templates.globals.update(
            url=self.build_url,
            questions=QUESTIONS,
            tasks=TASKS,
            progress=jobs.progress,
            workspace_directory=self.workspace.directory,
            max_file_bytes=MAX_FILE_BYTES,
            version=elute.__version__,
        )

    def build_url(self, path: str = "", entries: Mapping[str, Any] | None = None) -> str:
        """Return the URL of `path`, with `entries` as its query."""
        query = f"?{urlencode(entries, doseq=True)}" if entries else ""
        return f"{self.root_path}/{path}{query}"

    def render_page(self, template_name: str, status: int = HTTPStatus.OK, **context: Any) -> HTMLResponse:
        """Render the template `template_name` with the variables in `context`."""
        template = self.templates.get_template(f"{template_name}.html")
        return HTMLResponse(template.render({"task": None} | context), status)

    def redirect_to(self, path: str = "") -> RedirectResponse:
        """Return a response that makes the browser GET `path`."""
        return RedirectResponse(self.build_url(path), HTTPStatus.SEE_OTHER)

    def start_task(self, task: Task, entries: Entries) -> Result:
        """Queue the command of `task` with the form's `entries`, and return its pending result."""
        input_items = get_input_items(task, entries, self.workspace)
        corrections = collect_corrections(task, input_items)
        main_inputs = input_items.get("FILE") or input_items.get("MODEL") or []
        result = self.workspace.add_result(
            task=task.key,
            name=f"{task.result_prefix} {', '.join(map(_format_input_name, main_inputs))}".strip(),
            command=task.command_name,
            options=build_options(task, entries, corrections, self.workspace),
            entries=entries,
            corrections=corrections,
        )
        self.jobs.submit_job(result)
        return result

    def inspect_upload(self, upload: Upload, corrections: Entries) -> Upload:
        """Store `corrections` with `upload`, replace its inspection, and return the updated upload."""
        if upload.is_model:
            return upload
        with self.workspace.lock:
            previous_inspection = self.workspace.find_inspection(self.workspace[upload.key])
            upload = self.workspace.update_item(upload.key, corrections=corrections)
            inspection = self._start_inspection(upload)
            # A failed inspection lists no columns, but the page needs them to undo the correction.
            columns = list(previous_inspection.summary.get("roles", upload.columns)) if previous_inspection else []
            upload = self.workspace.update_item(upload.key, inspection_number=inspection.number, columns=columns)
            if previous_inspection is not None:
                self.jobs.remove_item(previous_inspection.key)
        return upload

    def read_report_body(self, result: Result) -> Markup:
        """Return the body of the report of `result`, in which the user's text is already escaped."""
        path = self.workspace.directory / result.key / REPORT_FILENAME
        task = TASKS.get(result.task, INSPECT)
        page = path.read_text(encoding="utf-8") if result.is_ready and path.exists() else ""
        body = page.partition("<main>")[2].partition("</main>")[0]
        return Markup(re.sub(r"<li>.*?</li>", lambda note: render_labels(note[0], task), body))

    def format_corrections(self, corrections: Entries) -> str:
        """Return `corrections` as text, with field labels and the names of the files that they refer to."""
        descriptions = []
        for key, values in corrections.items():
            *owner, name = key.split(OPTION_SEPARATOR)
            texts = map(self._get_item_name, values) if name == "spectra" else values
            scope = f" ({self._get_item_name(owner[-1])})" if owner else ""
            descriptions.append(f"{get_correction_label(name)}: {', '.join(texts)}{scope}")
        return "; ".join(descriptions)

    def _get_item_name(self, key: str) -> str:
        item = self.workspace.find_item(key)
        return "a removed file" if item is None else item.name

    def _start_inspection(self, upload: Upload) -> Result:
        """Queue the inspection of `upload`, or record a failed one if its corrections are invalid."""
        entries = {"FILE": [upload.key]}
        try:
            return self.start_task(INSPECT, entries)
        except EluteError as error:
            result = self.workspace.add_result(
                task=INSPECT.key, name="", command=INSPECT.command_name, options={}, entries=entries, corrections={}
            )
            return self.workspace.update_item(result.key, state="failed", message=str(error))


def _format_input_name(item: Item) -> str:
    """Return the name of `item` for use inside a sentence. A file's name keeps its letter case."""
    return item.name[:1].lower() + item.name[1:] if isinstance(item, Result) else item.name


def _compute_checksum(value: object) -> int:
    """Return a number that changes with `value`, so that the page's script replaces only changed elements."""
    return zlib.crc32(repr(value).encode(errors="replace"))


def _format_timestamp(timestamp: float) -> str:
    return time.strftime("%d %b %Y, %H:%M", time.localtime(timestamp)).lstrip("0")


async def _read_entries(request: Request) -> Entries:
    fields = await request.form(max_fields=MAX_FORM_FIELDS) if request.method == "POST" else request.query_params
    return {name: [value for value in fields.getlist(name) if isinstance(value, str)] or [""] for name in fields}


async def _get_site(request: Request) -> Site:
    return request.app.state.site


CurrentSite = Annotated[Site, Depends(_get_site)]
RequestEntries = Annotated[Entries, Depends(_read_entries)]
