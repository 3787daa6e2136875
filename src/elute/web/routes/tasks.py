"""The form of each command."""

from fastapi import APIRouter, Response

from elute.core.exceptions import EluteError
from elute.web.forms import build_form
from elute.web.pages import TASKS, WHAT_IF, Task
from elute.web.routes.site import CurrentSite, RequestEntries
from elute.web.workspace import NotFoundError

router = APIRouter()


def _get_task(key: str) -> Task:
    """Return the task `key`, or raise `NotFoundError` if it has no form."""
    if key not in TASKS or key == WHAT_IF.key:
        raise NotFoundError("There is no such page.")
    return TASKS[key]


@router.get("/tasks/{key}")
def show_form(site: CurrentSite, key: str, entries: RequestEntries) -> Response:
    """Show the form of the task `key`, filled with `entries`."""
    task = _get_task(key)
    site.jobs.prestart_worker(task.command_name)
    return site.render_page("task", task=task, form=build_form(task, entries, site.workspace), message="")


@router.post("/tasks/{key}")
def submit_form(site: CurrentSite, key: str, entries: RequestEntries) -> Response:
    """Start the task `key`, or show its form again if `entries` are invalid."""
    task = _get_task(key)
    try:
        return site.redirect_to(site.start_task(task, entries).key)
    except EluteError as error:
        return site.render_page("task", task=task, form=build_form(task, entries, site.workspace), message=str(error))
