"""The entry point of the command line, and its exit codes."""

import atexit
import gc
import os
import signal
import sys
from collections.abc import Sequence

from cyclopts import CycloptsError

from elute.cli.parser import Invocation, parse_arguments
from elute.commands.command_line import render_flags
from elute.commands.process import set_gc_threshold
from elute.core.exceptions import AmbiguousInputError, EluteError
from elute.core.parameters import preserve_texts

EXIT_SUCCESS = 0
EXIT_BROKEN_PIPE = 1
EXIT_INVALID_INPUT = 2
EXIT_INTERRUPTED = 128 + signal.SIGINT


def run(arguments: Sequence[str]) -> int:
    """Run the command in `arguments`, which exclude the program's name, and return the exit code."""
    try:
        invocation = parse_arguments(arguments)
    except CycloptsError:
        return EXIT_INVALID_INPUT  # cyclopts has printed the cause.
    if invocation is None:
        return EXIT_SUCCESS
    # Messages name a file with or without its directory.
    with preserve_texts([*arguments, *map(os.path.basename, arguments)]):
        return _run_invocation(invocation)


def _run_invocation(invocation: Invocation) -> int:
    """Run the command of `invocation`, print its result or error, and return the exit code."""
    try:
        if invocation.command.has_result:
            from elute.cli.display import run_and_print

            run_and_print(
                invocation.command,
                invocation.parse_options(),
                as_json=invocation.as_json,
                is_verbose=invocation.is_verbose,
            )
        else:
            invocation.command.run(invocation.parse_options())
    except EluteError as error:
        print(f"Error: {render_flags(str(error), invocation.command)}", file=sys.stderr)
        if invocation.as_json and isinstance(error, AmbiguousInputError):
            from elute.cli.display import print_ambiguity

            print_ambiguity(error, invocation.command)
        return EXIT_INVALID_INPUT
    return EXIT_SUCCESS


def main() -> None:
    """Run the command in `sys.argv`, and exit the process."""
    set_gc_threshold()
    # Skips the final garbage collection, which would traverse every loaded library.
    atexit.register(gc.freeze)
    # SIGTERM then removes temporary files and stops workers, as Ctrl+C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        sys.exit(run(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(EXIT_INTERRUPTED)
    except BrokenPipeError:
        # A reader such as head closed the pipe. Redirect stdout, or the flush on exit would raise again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(EXIT_BROKEN_PIPE)
