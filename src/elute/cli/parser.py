"""The argument parser, generated from the registry of commands."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from cyclopts import App, Group, Parameter

import elute
from elute.commands.command_line import render_flags
from elute.commands.options import OptionSpec, OptionValues
from elute.commands.options.conversion import parse_option_value
from elute.commands.options.declaration import ValueKind
from elute.commands.options.file_arguments import parse_file_arguments
from elute.commands.options.shared import OUTPUT_GROUP
from elute.commands.registry import COMMANDS, CommandSpec

_JSON_PARAMETER = "json"
_VERBOSE_PARAMETER = "verbose"
# The flags that only control the display of a result, and so are not keywords of its function.
_HELP_BY_DISPLAY_PARAMETER = {
    _JSON_PARAMETER: "Print one JSON object instead of text.",
    _VERBOSE_PARAMETER: "Also print the minor notes, which cannot change a number or a conclusion.",
}
_TYPE_BY_KIND: dict[ValueKind, type] = {
    "model": Path,
    "file": str,
    "switch": bool,
    "integer": int,
    "number": float,
    "times": str,
    "text": str,
}


@dataclass(frozen=True, kw_only=True)
class Invocation:
    """A command, the `arguments` that cyclopts parsed for it by keyword, and the flags ``--json`` and ``--verbose``."""

    command: CommandSpec
    arguments: dict[str, Any]
    as_json: bool
    is_verbose: bool = False

    def parse_options(self) -> dict[str, Any]:
        """Convert `arguments` to the command's options. Raise `EluteError` if a value is invalid."""
        options: OptionValues = {}
        for name, value in self.arguments.items():
            option = self.command.options[name]
            if value is None or value is False:
                continue
            texts = [str(element) for element in value] if isinstance(value, list) else [str(value)]
            options[name] = parse_option_value(option, texts)
        return parse_file_arguments(self.command.options, options)


def parse_arguments(arguments: Sequence[str]) -> Invocation | None:
    """Parse `arguments`. Return None if they asked for help or the version, which was then printed.

    Raises
    ------
    cyclopts.CycloptsError
        If the arguments are invalid. The cause has been printed.
    """
    parser = App(
        name="elute",
        help="How a drug releases, what an untested formulation will do, and how far to trust that.",
        help_format="plaintext",
        version=lambda: str(elute.__version__),
        default_parameter=Parameter(negative=(), show_default=False),
    )
    # Only the selected command is imported. The others need no more than their summaries.
    selected_name = next((argument for argument in arguments if not argument.startswith("-")), None)
    for index, command in enumerate(COMMANDS.values()):
        if command.name == selected_name:
            description = render_flags(command.description, command)
            parser.command(_build_handler(command), name=command.name, help=description, sort_key=index)
        else:
            parser.command(App(name=command.name, help=command.summary, sort_key=index))
    result = parser(list(arguments), exit_on_error=False, result_action="return_value")
    return result if isinstance(result, Invocation) else None


def format_option_help(option: OptionSpec, command: CommandSpec) -> str:
    """Return the help of `option` with its choices, repeatability and default."""
    sentences = [render_flags(option.help, command)]
    if option.default is True:
        sentences.append("This flag prevents that.")
    choices = option.get_choices()
    if choices:
        sentences.append(f"Choices: {', '.join(choices)}.")
    if option.is_repeatable and not option.is_positional:
        sentences.append("Repeatable.")
    if option.default_text:
        sentences.append(f"Default: {option.default_text}.")
    return " ".join(sentences)


def _build_handler(command: CommandSpec) -> Callable[..., Invocation]:
    """Return a function whose signature declares the arguments of `command` to cyclopts."""
    option_titles = [option.metadata.group for option in command.options.values() if option.metadata.group]
    titles = dict.fromkeys([*option_titles, OUTPUT_GROUP])
    groups = {title: Group.create_ordered(title) for title in titles}
    parameters = [_build_parameter(option, command, groups) for option in command.options.values()]
    if command.has_result:
        for name, help_text in _HELP_BY_DISPLAY_PARAMETER.items():
            annotation = Annotated[bool, Parameter(help=help_text, group=groups[OUTPUT_GROUP])]
            parameters.append(
                inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=False, annotation=annotation)
            )
    signature = inspect.Signature(parameters)

    def handle_arguments(*args: object, **kwargs: object) -> Invocation:
        arguments = dict(signature.bind(*args, **kwargs).arguments)
        as_json = bool(arguments.pop(_JSON_PARAMETER, False))
        is_verbose = bool(arguments.pop(_VERBOSE_PARAMETER, False))
        return Invocation(command=command, arguments=arguments, as_json=as_json, is_verbose=is_verbose)

    handle_arguments.__signature__ = signature  # type: ignore[attr-defined]
    handle_arguments.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return handle_arguments


def _build_parameter(option: OptionSpec, command: CommandSpec, groups: dict[str, Group]) -> inspect.Parameter:
    """Return the parameter for `option`. Its default means "not given", so that the function's default applies."""
    metadata = option.metadata
    value_type: Any = _TYPE_BY_KIND[option.kind]
    if option.is_repeatable:
        value_type = list[value_type]
    default: object
    if option.is_required:
        default = inspect.Parameter.empty
    elif option.kind == "switch":
        default = False
    else:
        default = None
        value_type = value_type | None
    settings = Parameter(
        name=[option.flag, *metadata.aliases],
        help=format_option_help(option, command),
        allow_leading_hyphen=metadata.allows_leading_hyphen,
        consume_multiple=metadata.consumes_multiple_values,
        # A header such as "[Drug]" is a name, not a JSON list.
        json_list=False,
    )
    if metadata.group:
        settings = Parameter.combine(settings, Parameter(group=groups[metadata.group]))
    kind = inspect.Parameter.POSITIONAL_ONLY if option.is_positional else inspect.Parameter.KEYWORD_ONLY
    return inspect.Parameter(option.name, kind, default=default, annotation=Annotated[value_type, settings])
