"""Write docs/api.md from the signatures and docstrings of the names that `elute` exports.

Run it from any directory after changing one of those docstrings. A test fails while the page is out of date.
"""

import inspect
import re
import textwrap
from collections.abc import Callable, Iterator
from pathlib import Path

from docstring_parser import Docstring, DocstringStyle, parse

import elute

OUTPUT_PATH = Path(__file__).parents[1] / "docs" / "api.md"
INTRODUCTION = """# API reference

Generated from the docstrings by `scripts/generate_api_reference.py`. See [Python](python.md) for an introduction.
"""
# Longer signatures are wrapped.
MAX_SIGNATURE_LENGTH = 100
# The other public methods of the exported classes serve the package itself.
DOCUMENTED_METHODS = ("fit", "predict", "predict_interval", "sample", "plot", "to_dict")


def render_api_reference() -> str:
    """Return the page: an index, and then the functions and the classes in alphabetical order."""
    exports = {name: getattr(elute, name) for name in sorted(elute.__all__, key=str.casefold)}
    classes = {name: value for name, value in exports.items() if inspect.isclass(value)}
    functions = {name: value for name, value in exports.items() if name not in classes}
    blocks = [
        INTRODUCTION.strip(),
        f"**Functions:** {format_index(functions)}",
        f"**Classes:** {format_index(classes)}",
    ]
    blocks.append("## Functions")
    for name, function in functions.items():
        blocks += [f"### {name}()", *render_function(f"elute.{name}", function)]
    blocks.append("## Classes")
    for name, exported_class in classes.items():
        blocks += [f"### class {name}", *render_class(name, exported_class)]
    return "\n\n".join(blocks) + "\n"


def format_index(exports: dict[str, Callable]) -> str:
    """Return links to the sections of `exports`."""
    links = []
    for name, value in exports.items():
        anchor = f"class-{name.lower()}" if inspect.isclass(value) else name
        links.append(f"[`{name}`](#{anchor})")
    return ", ".join(links)


def render_function(qualified_name: str, function: Callable) -> Iterator[str]:
    """Yield the Markdown blocks for the signature and docstring of `function`."""
    yield f"```text\n{format_signature(qualified_name, function)}\n```"
    yield from render_docstring(parse(inspect.getdoc(function) or "", DocstringStyle.NUMPYDOC))


def render_class(name: str, exported_class: type) -> Iterator[str]:
    """Yield the Markdown blocks for the docstring of `exported_class`, and for the methods that it defines."""
    docstring = parse(inspect.getdoc(exported_class) or "", DocstringStyle.NUMPYDOC)
    if any(entry.args[0] == "param" for entry in docstring.params):
        yield f"```text\n{format_signature(f'elute.{name}', exported_class)}\n```"
    base_name = exported_class.__base__.__name__
    if base_name in elute.__all__:
        yield f"A subclass of [`{base_name}`](#class-{base_name.lower()})."
    yield from render_docstring(docstring)
    for method_name in DOCUMENTED_METHODS:
        if method_name in vars(exported_class):
            yield f"#### {name}.{method_name}()"
            yield from render_function(f"{name}.{method_name}", getattr(exported_class, method_name))


def render_docstring(docstring: Docstring) -> Iterator[str]:
    """Yield the description of `docstring`, tables of its parameters and attributes, and what it returns or raises."""
    if docstring.description:
        yield convert_markup(docstring.description.strip())
    for section, heading in (("param", "Parameter"), ("attribute", "Attribute")):
        entries = [entry for entry in docstring.params if entry.args[0] == section]
        if entries:
            rows = [
                f"| {format_names(entry.arg_name)} | {format_cell(entry.type_name, entry.description)} |"
                for entry in entries
            ]
            yield "\n".join([f"| {heading} | Description |", "|---|---|", *rows])
    for entry in docstring.many_returns:
        yield f"**Returns** {format_cell(entry.type_name, entry.description)}"
    for entry in docstring.raises:
        yield f"**Raises** {format_cell(entry.type_name, entry.description)}"


def format_signature(qualified_name: str, function: Callable) -> str:
    """Return the call signature of `function` with its defaults, but without annotations or `self`."""
    signature = inspect.signature(function)
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in signature.parameters.values()
        if parameter.name != "self"
    ]
    text = str(signature.replace(parameters=parameters, return_annotation=signature.empty))
    return textwrap.fill(qualified_name + text, MAX_SIGNATURE_LENGTH, subsequent_indent="    ")


def format_names(names: str) -> str:
    """Return the comma-separated `names` as code."""
    return ", ".join(f"`{name.strip()}`" for name in names.split(","))


def format_cell(type_name: str | None, description: str | None) -> str:
    """Return `type_name` and `description` on one line, for a table cell."""
    prefix = f"*{type_name}*. " if type_name else ""
    return " ".join(convert_markup(prefix + (description or "")).split()).replace("|", r"\|")


def convert_markup(text: str) -> str:
    """Convert the double-backtick literals of reStructuredText to Markdown."""
    return re.sub(r"``(.+?)``", r"`\1`", text, flags=re.DOTALL)


if __name__ == "__main__":
    OUTPUT_PATH.write_text(render_api_reference(), encoding="utf-8")
