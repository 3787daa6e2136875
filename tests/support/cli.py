"""Running the command line, in this process or in a new one."""

import subprocess
import sys

from elute import cli

HTML_INJECTION = "<img src=x onerror=alert(1)>"


def run_cli(*arguments):
    """Run the command line with `arguments` in this process, and return the exit code."""
    return cli.run([str(argument) for argument in arguments])


def get_imported_modules(*arguments):
    """Run the command line with `arguments` in a new process, and return the names of the modules that it loaded."""
    script = f"import sys, elute.cli; assert elute.cli.run({list(arguments)!r}) == 0; print(*sys.modules)"
    process = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True)
    return set(process.stdout.decode(errors="replace").split())
