"""References to parameters and commands in messages, and their spelling in each interface.

A message refers to a parameter as Python spells it, between backticks: `` `time_unit` `` or `` `model='pulsed'` ``.
It refers to a command as `` `elute.release` ``. Messages use backticks for nothing else. Python shows such a message
unchanged; the command line and the app substitute their flags and field labels with `render_references`.

A user's name may have backticks too. They are not a reference between single quotes, or in a text that was passed to
`preserve_texts`.
"""

import ast
import re
import shlex
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

_REFERENCE_PATTERN = re.compile(r"`(?P<command_prefix>elute\.)?(?P<name>[a-z][a-z_]*)(?:=(?P<value>[^`]+))?`")
# An apostrophe within or after a word is not a quote. The length is bounded so that matching takes linear time.
_QUOTED_NAME_PATTERN = re.compile(r"(?<![\w`'])'(?:[^'\n]|'(?=\w)){0,300}'(?!\w)")

_preserved_texts: ContextVar[frozenset[str]] = ContextVar("preserved_texts", default=frozenset())


@dataclass(frozen=True, kw_only=True)
class Reference:
    """One reference in a message.

    Attributes
    ----------
    name
        Keyword of the parameter, or name of the command's function.
    value
        Value that the message proposes for the parameter, or None.
    is_command
        Whether `name` is a command.
    text
        The reference as the message spells it, with its backticks.
    """

    name: str
    value: object
    is_command: bool
    text: str


ReferenceFormatter = Callable[[Reference], str]


def format_parameter(name: str, value: object = None) -> str:
    """Return a reference to the parameter `name`, with `value` unless that is None."""
    if value is None:
        return f"`{name}`"
    # A backtick in the value would end the reference, so it is written as a string escape.
    literal = repr(value).replace("`", r"\x60")
    return f"`{name}={literal}`"


@contextmanager
def preserve_texts(texts: Iterable[object]) -> Iterator[None]:
    """Treat the strings among `texts` as literal wherever a message contains them, inside the ``with`` block."""
    affected_texts = {text for text in texts if isinstance(text, str) and _REFERENCE_PATTERN.search(text)}
    token = _preserved_texts.set(_preserved_texts.get() | affected_texts)
    try:
        yield
    finally:
        _preserved_texts.reset(token)


def find_references(message: str) -> list[Reference]:
    """Return the references in `message`, in order."""
    return [_parse_reference(match) for match in _compile_pattern(message).finditer(message) if match["name"]]


def render_references(message: str, format_reference: ReferenceFormatter) -> str:
    """Return `message` with each reference replaced by the result of `format_reference`."""
    return _compile_pattern(message).sub(
        lambda match: format_reference(_parse_reference(match)) if match["name"] else match[0], message
    )


def format_as_flag(reference: Reference) -> str:
    """Return the command-line spelling of `reference`, such as ``--time-unit h`` or ``elute release``."""
    if reference.is_command:
        return f"elute {reference.name}"
    dashes = "-" if len(reference.name) == 1 else "--"
    flag = dashes + reference.name.replace("_", "-")
    if reference.value is None or reference.value is True:
        return flag
    values = reference.value if isinstance(reference.value, list) else [reference.value]
    return " ".join(f"{flag} {shlex.quote(str(value))}" for value in values)


def _compile_pattern(message: str) -> re.Pattern[str]:
    """Return a pattern that matches the literal texts in `message` and, with the group ``name``, its references."""
    literal_texts = sorted((text for text in _preserved_texts.get() if text in message), key=len, reverse=True)
    return re.compile(
        "|".join([*map(re.escape, literal_texts), _QUOTED_NAME_PATTERN.pattern, _REFERENCE_PATTERN.pattern])
    )


def _parse_reference(match: re.Match[str]) -> Reference:
    value = match["value"]
    if value is not None:
        try:
            value = ast.literal_eval(value)
        except (ValueError, SyntaxError):
            value = match["value"]  # A placeholder, such as NAME.
    return Reference(name=match["name"], value=value, is_command=bool(match["command_prefix"]), text=match[0])
