"""Derivation of a command's options from the signature and the docstring of its function."""

import inspect
import os
import re
import textwrap
from collections.abc import Callable, Iterator, Mapping, Sequence
from types import UnionType
from typing import Annotated, Any, Union, get_args, get_origin, get_type_hints

from elute.commands.options.declaration import Option, OptionSpec, ValueKind

# The interfaces supply this callback themselves, so it is not an option.
PROGRESS_PARAMETER = "progress"

_SECTION_HEADING = re.compile(r"^(\w[\w ]*)\n-{3,}\n", re.MULTILINE)
_PARAMETER_ENTRY = re.compile(r"^(\S.*)\n((?:(?: .*)?\n)*)", re.MULTILINE)
_LITERAL = re.compile(r"``(.+?)``")
# The first type that an annotation contains decides, so `float | str` is text and `str | PathLike` a file.
_KIND_BY_TYPE: dict[object, ValueKind] = {
    os.PathLike: "file",
    str: "text",
    float: "number",
    int: "integer",
    bool: "switch",
}


def extract_options(function: Callable[..., object]) -> dict[str, OptionSpec]:
    """Return the options of `function` by keyword, in the order of its signature."""
    annotations = get_type_hints(function, include_extras=True)
    help_by_name = _parse_parameter_help(function)
    options: list[OptionSpec] = []
    for name, parameter in inspect.signature(function).parameters.items():
        if name == PROGRESS_PARAMETER or parameter.kind is parameter.VAR_POSITIONAL:
            continue
        if parameter.kind is parameter.VAR_KEYWORD:
            options.extend(_expand_keyword_group(annotations[name]))
        else:
            options.append(_build_option(name, annotations[name], parameter.default, help_by_name.get(name, "")))
    return {option.name: option for option in options}


def extract_description(function: Callable[..., object]) -> str:
    """Return the paragraphs of the docstring of `function` that precede its first section."""
    introduction = _SECTION_HEADING.split(inspect.getdoc(function) or "")[0]
    return "\n\n".join(_format_paragraph(paragraph) for paragraph in introduction.strip().split("\n\n"))


def _expand_keyword_group(annotation: Any) -> Iterator[OptionSpec]:
    """Yield an option for each key of the TypedDict in `annotation`, which is ``Unpack[TypedDict]``."""
    from elute.commands.options.reading import KEYWORD_GROUPS

    (typed_dict,) = get_args(annotation)
    metadata_by_name: Mapping[str, Option] = KEYWORD_GROUPS.get(typed_dict, {})
    for name, key_annotation in get_type_hints(typed_dict, include_extras=True).items():
        yield _build_option(name, key_annotation, None, "", metadata_by_name.get(name))


def _build_option(
    name: str, annotation: Any, default: object, help_text: str, metadata: Option | None = None
) -> OptionSpec:
    if get_origin(annotation) is Annotated:
        annotation, *extras = get_args(annotation)
        metadata = next((extra for extra in extras if isinstance(extra, Option)), metadata)
    metadata = metadata or Option()
    member_types = get_args(annotation) if get_origin(annotation) in (Union, UnionType) else (annotation,)
    kind = metadata.kind or _infer_kind(name, member_types)
    is_repeatable = metadata.is_repeatable
    if is_repeatable is None:
        is_repeatable = kind != "times" and any(get_origin(member) in (Sequence, list) for member in member_types)
    is_required = default is inspect.Parameter.empty
    return OptionSpec(
        name=name,
        kind=kind,
        is_repeatable=is_repeatable,
        is_required=is_required,
        default=None if is_required else default,
        help=_format_paragraph(help_text or metadata.help or ""),
        metadata=metadata,
    )


def _infer_kind(name: str, member_types: tuple[Any, ...]) -> ValueKind:
    """Return the kind of the option `name` from the members of its union type."""
    if Sequence[float] in member_types:
        return "times"
    if Sequence[str] in member_types:
        member_types = (*member_types, str)
    base_types = [get_origin(member) or member for member in member_types]
    for base_type, kind in _KIND_BY_TYPE.items():
        if base_type in base_types:
            return kind
    raise TypeError(f"Cannot infer the kind of the option {name!r} from {member_types}. Set Option(kind=...).")


def _parse_parameter_help(function: Callable[..., object]) -> dict[str, str]:
    """Return the first paragraph of each entry in the Parameters section of a NumPy-style docstring."""
    _, *titles_and_bodies = _SECTION_HEADING.split((inspect.getdoc(function) or "") + "\n")
    sections = dict(zip(titles_and_bodies[::2], titles_and_bodies[1::2], strict=True))
    help_by_name = {}
    for heading, body in _PARAMETER_ENTRY.findall(sections.get("Parameters", "")):
        first_paragraph = textwrap.dedent(body).strip().partition("\n\n")[0]
        for name in heading.partition(":")[0].split(","):
            help_by_name[name.strip()] = first_paragraph
    return help_by_name


def _format_paragraph(text: str) -> str:
    """Join the lines of `text`, and remove the double backticks around literals."""
    return _LITERAL.sub(r"\1", " ".join(text.split()))
