"""The spelling of parameter references in rendered reports.

A command writes its files without knowing which interface called it, so the interface sets the spelling for the
duration of the call. See `elute.core.parameters` for the syntax of references.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from elute.core.parameters import render_references

TextRenderer = Callable[[str], str]

_interface_renderer: ContextVar[TextRenderer | None] = ContextVar("interface_renderer", default=None)


@contextmanager
def use_text_renderer(renderer: TextRenderer) -> Iterator[None]:
    """Make `render_text` spell references with `renderer`, inside the ``with`` block."""
    token = _interface_renderer.set(renderer)
    try:
        yield
    finally:
        _interface_renderer.reset(token)


def render_text(text: str) -> str:
    """Return `text` with its references as the current interface spells them, or else as Python does."""
    interface_renderer = _interface_renderer.get()
    if interface_renderer is not None:
        text = interface_renderer(text)
    return render_references(text, lambda reference: reference.text.strip("`"))
