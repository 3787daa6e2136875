"""The command ``elute app``."""

import contextlib
import html
import secrets
import socket
import threading
import webbrowser
from pathlib import Path

from filelock import FileLock, Timeout

from elute.core.exceptions import EluteError, InvalidParameterError
from elute.runtime.atomic_io import write_files_atomically
from elute.runtime.paths import StrPath
from elute.web.job_queue import JobQueue
from elute.web.workspace import PRIVATE_DIRECTORY_MODE, Workspace

LOOPBACK_ADDRESS = "127.0.0.1"
MAX_PORT = 2**16 - 1
# 192 random bits cannot be guessed.
TOKEN_BYTES = 24
# An open download must not delay Ctrl+C for longer than this.
SHUTDOWN_TIMEOUT_SECONDS = 2


def app(*, port: int = 0, browser: bool = True, workspace: StrPath | None = None) -> None:
    """Open Elute in your browser, and serve it until Ctrl+C. Nothing leaves this computer.

    Parameters
    ----------
    port
        The port to listen on. With 0, any that is free.
    browser
        The address opens in a browser by default, besides being printed.
    workspace
        The directory for files, models and results. By default, ``elute-workspace`` in the home directory.

    Raises
    ------
    EluteError
        If `port` or `workspace` cannot be used.
    """
    if not 0 <= port <= MAX_PORT:
        raise InvalidParameterError(parameter="port", value=port, requirement=f"from 1 to {MAX_PORT}")
    directory = Path(workspace or "~/elute-workspace").expanduser().resolve()
    private_directory = directory / "private"
    address_path = private_directory / "address.txt"
    redirect_path = private_directory / "open.html"
    browser_target = redirect_path if browser else None
    with contextlib.ExitStack() as stack:
        try:
            directory.mkdir(PRIVATE_DIRECTORY_MODE, parents=True, exist_ok=True)
            private_directory.mkdir(PRIVATE_DIRECTORY_MODE, exist_ok=True)
            stack.enter_context(FileLock(private_directory / "lock", blocking=False))
            opened_workspace = Workspace(directory)
        except Timeout:
            if not address_path.exists():
                raise EluteError(f"Elute is starting on {directory} in another window. Use that one.") from None
            _announce_address(f"Elute is already running at {address_path.read_text()}", browser_target)
            return
        except OSError as error:
            raise EluteError(f"Cannot use {directory}: {error.strerror}. Choose another `workspace`.") from error
        listener = stack.enter_context(_create_listener(port))
        port = listener.getsockname()[1]
        token = secrets.token_urlsafe(TOKEN_BYTES)
        jobs = stack.enter_context(contextlib.closing(JobQueue(opened_workspace)))

        # Imported after the first worker has started, so that both load their libraries concurrently.
        import uvicorn

        from elute.web.middleware import AccessControlMiddleware
        from elute.web.routes import create_application

        application = AccessControlMiddleware(app=create_application(jobs, f"/{token}"), token=token, port=port)
        url = f"http://{LOOPBACK_ADDRESS}:{port}/{token}/"
        redirect_page = f'<!doctype html><meta http-equiv="refresh" content="0; url={html.escape(url)}">'
        write_files_atomically({address_path: url.encode(), redirect_path: redirect_page.encode()})
        stack.callback(address_path.unlink, missing_ok=True)
        stack.callback(redirect_path.unlink, missing_ok=True)
        _announce_address(_format_startup_message(url, opened_workspace), browser_target)
        config = uvicorn.Config(
            application,
            proxy_headers=False,
            log_level="warning",
            lifespan="off",
            ws="none",
            timeout_graceful_shutdown=SHUTDOWN_TIMEOUT_SECONDS,
        )
        with contextlib.suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])


def _create_listener(port: int) -> socket.socket:
    try:
        listener = socket.create_server((LOOPBACK_ADDRESS, port))
    except OSError as error:
        raise EluteError(f"Port {port} cannot be used: {error.strerror}. Leave out `port`.") from error
    # With Nagle's algorithm, each response would wait 40 ms before its last packet.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _format_startup_message(url: str, workspace: Workspace) -> str:
    lines = [f"Elute is running at {url}", f"Your work is kept in {workspace.directory}. Press Ctrl+C to stop."]
    lines += [f"Skipped {path}: its about.json cannot be read." for path in workspace.unreadable_directories]
    return "\n".join(lines)


def _announce_address(message: str, redirect_path: Path | None) -> None:
    """Print `message`, and open `redirect_path` in a browser unless it is None."""
    print(message, flush=True)
    if redirect_path is not None:
        # Every user can read a browser's arguments, so it gets a private file instead of the URL with the token.
        threading.Thread(target=webbrowser.open, args=(redirect_path.as_uri(),)).start()
