"""Display of results on a terminal."""

import json
import sys
from functools import partial
from itertools import starmap
from pathlib import Path

from rich.console import Console

from elute.cli.progress import show_progress
from elute.commands.command_line import render_flags
from elute.commands.options import OptionValues
from elute.commands.options.shared import OUTPUT_GROUP
from elute.commands.registry import CommandSpec
from elute.core.exceptions import AmbiguousInputError
from elute.core.parameters import find_references, format_parameter
from elute.core.result import to_json_compatible
from elute.report.references import use_text_renderer
from elute.report.registry import build_report
from elute.report.renderers.names import preserve_names
from elute.report.renderers.terminal import print_report
from elute.runtime.file_source import AmbiguousFileError

# In a pipe there is no terminal width, and the default of 80 columns would fold most tables.
PIPE_WIDTH = 160


def run_and_print(command: CommandSpec, options: OptionValues, *, as_json: bool, is_verbose: bool) -> None:
    """Run `command` with `options`, and print its result as text or, if `as_json`, as one JSON object.

    JSON has every note. Text has the minor notes only if `is_verbose`.
    """
    with use_text_renderer(partial(render_flags, command=command)):
        with show_progress(command.progress_label) as progress:
            result = command.run(options, progress)
        with preserve_names(result):
            if as_json:
                print(json.dumps(_render_json_notes(result.to_dict(), command), allow_nan=False))
                return
            console = _create_console()
            print_report(build_report(result), console, is_verbose=is_verbose)
    _print_outputs(console, command, options)


def print_ambiguity(error: AmbiguousInputError, command: CommandSpec) -> None:
    """Print `error` as one JSON object.

    Each interpretation has its options as keywords, and as `flags` or, for one of several files, as the `argument`
    that replaces that file.
    """
    from elute.inspection.questions import serialize_question

    document = {"error": "ambiguous_input", **serialize_question(error), "cause": render_flags(error.cause, command)}
    for interpretation in document["interpretations"]:
        options = interpretation["options"]
        interpretation["description"] = render_flags(interpretation["description"], command)
        if isinstance(error, AmbiguousFileError):
            interpretation["argument"] = error.format_argument(options)
        else:
            interpretation["flags"] = render_flags(" ".join(starmap(format_parameter, options.items())), command)
    print(json.dumps(to_json_compatible(document)))


def _render_json_notes(document: dict[str, object], command: CommandSpec) -> dict[str, object]:
    """Return `document` with the references in its notes spelled as flags."""
    notes = document.get("notes")
    if not isinstance(notes, list | tuple):
        return document
    return document | {"notes": [render_flags(note, command) for note in notes]}


def _create_console() -> Console:
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="replace")  # The encoding of a Windows pipe lacks letters such as ζ.
    # Without markup, a header such as "Size [nm]" is printed unchanged.
    return Console(markup=False, highlight=False, emoji=False, width=None if sys.stdout.isatty() else PIPE_WIDTH)


def _print_outputs(console: Console, command: CommandSpec, options: OptionValues) -> None:
    """Print the paths that were written, and the command's hint unless one of its outputs is among them."""
    if command.directory_files:
        output_directory = Path(str(options.get("out", command.options["out"].default)))
        paths = [str(output_directory / filename) for filename in command.directory_files]
    else:
        outputs = [option for option in command.options.values() if option.metadata.group == OUTPUT_GROUP]
        paths = [str(options[option.name]) for option in outputs if option.is_path and option.name in options]
    if paths:
        console.print(f"Wrote {', '.join(paths)}", soft_wrap=True)
    is_hint_followed = any(reference.name in options for reference in find_references(command.output_hint))
    if command.output_hint and not is_hint_followed:
        console.print(render_flags(command.output_hint, command), style="dim")
