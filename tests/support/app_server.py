"""The app in a subprocess, started as users start it, with an HTTP client."""

import os
import re
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Self

import httpx
import pandas as pd

# Below pytest's global timeout, so that a failure reports what it waited for.
WAIT_TIMEOUT_SECONDS = 300
REQUEST_TIMEOUT_SECONDS = 60
POLL_INTERVAL_SECONDS = 0.03
# Matches a page without the marker of a pending job.
FINISHED_PAGE_PATTERN = r"(?s)\A(?!.*data-pending)"


def wait_until(
    condition: Callable[[], object], description: str, timeout_seconds: float = WAIT_TIMEOUT_SECONDS
) -> None:
    """Poll `condition` until it is true, or raise a `TimeoutError` with `description` after `timeout_seconds`."""
    deadline = time.monotonic() + timeout_seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"Timed out after {timeout_seconds} s waiting for {description}.")
        time.sleep(POLL_INTERVAL_SECONDS)


class AppServer:
    """A context manager that runs ``elute app`` on `workspace_directory`, with additional `environment` variables."""

    def __init__(self, workspace_directory: Path, **environment: str) -> None:
        self.workspace_directory = workspace_directory
        self.process = subprocess.Popen(
            [sys.executable, "-m", "elute", "app", "--no-browser", "--workspace", str(workspace_directory)],
            stdout=subprocess.PIPE,
            text=True,
            env=os.environ | {"XDG_CACHE_HOME": str(workspace_directory.parent / "cache")} | environment,
        )
        # The first line of output ends with the URL, which includes the access token.
        self.url = self.process.stdout.readline().split()[-1]
        self.client = httpx.Client(
            base_url=self.url, trust_env=False, follow_redirects=True, timeout=REQUEST_TIMEOUT_SECONDS
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception_info: object) -> None:
        self.client.close()
        self.process.terminate()
        self.process.wait(WAIT_TIMEOUT_SECONDS)
        self.process.stdout.close()

    def upload_file(self, filename: str, content: bytes | pd.DataFrame) -> str:
        """Upload `content` as `filename`, and return the key of the upload. A DataFrame is sent as CSV."""
        if isinstance(content, pd.DataFrame):
            content = content.to_csv(index=False).encode()
        return self.client.post("files", files={"file": (filename, content)}).raise_for_status().json()["key"]

    def submit_form(self, url_path: str, **entries: object) -> str:
        """Post `entries` to `url_path`, and return the path of the page that it redirects to."""
        return str(self.client.post(url_path, data=entries).url).removeprefix(self.url)

    def start_task(self, task_key: str, **entries: object) -> str:
        """Submit the form of the task `task_key` with `entries`, and return the key of its result."""
        return self.submit_form(f"tasks/{task_key}", **entries)

    def wait_for_page_text(
        self, url_path: str, expected_pattern: str, timeout_seconds: float = WAIT_TIMEOUT_SECONDS
    ) -> str:
        """Poll `url_path` until its body matches the regular expression `expected_pattern`, and return the body."""
        deadline = time.monotonic() + timeout_seconds
        while True:
            body = self.client.get(url_path).text
            if re.search(expected_pattern, body):
                return body
            if time.monotonic() > deadline:
                raise TimeoutError(
                    f"GET {url_path} did not match {expected_pattern!r} within {timeout_seconds} s. "
                    f"End of the last response: {body[-300:]!r}"
                )
            time.sleep(POLL_INTERVAL_SECONDS)

    def wait_for_job(self, item_key: str) -> str:
        """Wait until the page of the upload or result `item_key` shows no pending job, and return its body."""
        return self.wait_for_page_text(item_key, FINISHED_PAGE_PATTERN)
