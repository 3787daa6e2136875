"""The HTTP routes of the app."""

from http import HTTPStatus

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.staticfiles import StaticFiles

from elute.core.exceptions import EluteError
from elute.web.job_queue import JobQueue
from elute.web.routes import files, results, tasks, what_if
from elute.web.routes.site import MAX_REQUEST_BYTES, Site
from elute.web.worker import INTERNAL_ERROR_MESSAGE
from elute.web.workspace import NotFoundError


def create_application(jobs: JobQueue, root_path: str) -> FastAPI:
    """Create the application for the workspace of `jobs`. Every URL starts with `root_path`."""
    disabled_telemetry = dict.fromkeys(("auto_configure", "tracing", "metrics", "logs"), False)
    application = FastAPI(openapi_url=None, telemetry=disabled_telemetry)  # type: ignore[arg-type]
    site = Site(jobs, root_path)
    application.state.site = site
    application.add_middleware(RequestBodyLimitMiddleware, max_body_size=MAX_REQUEST_BYTES)
    for module in (files, results, what_if, tasks):
        application.include_router(module.router)
    application.mount("/static", StaticFiles(packages=[("elute.web", "static")]))
    application.mount("/report", StaticFiles(packages=[("elute.report", "templates")]))

    def render_error_page(_request: Request, error: Exception) -> Response:
        status, message = _describe_error(error)
        return site.render_page("error", status, message=message)

    for error_type in (EluteError, HTTPException, RequestValidationError, Exception):
        application.add_exception_handler(error_type, render_error_page)
    return application


def _describe_error(error: Exception) -> tuple[int, str]:
    """Return the HTTP status and the message for `error`."""
    if isinstance(error, NotFoundError):
        return HTTPStatus.NOT_FOUND, str(error)
    if isinstance(error, EluteError):
        return HTTPStatus.BAD_REQUEST, str(error)
    if isinstance(error, HTTPException):
        return error.status_code, f"{error.detail.rstrip('.')}."
    if isinstance(error, RequestValidationError):
        return HTTPStatus.NOT_FOUND, "There is no such page."
    return HTTPStatus.INTERNAL_SERVER_ERROR, INTERNAL_ERROR_MESSAGE.format(error)
