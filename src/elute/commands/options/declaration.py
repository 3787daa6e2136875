"""The metadata of an option, and the complete description that the interfaces read."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal

ValueKind = Literal["model", "file", "switch", "integer", "number", "times", "text"]
SuggestionSource = Literal["columns", "targets", "descriptors", "products", "marked_curves"]

OptionValue = str | bool | int | float | list[str] | list[float]
# JSON-compatible values by keyword. An option at its default is omitted.
OptionValues = dict[str, OptionValue]


@dataclass(frozen=True, kw_only=True, eq=False)
class Option:
    """Metadata of a keyword, attached to its type with `typing.Annotated`.

    Attributes
    ----------
    label
        Label of the form field. By default, the capitalized keyword.
    help
        Help of a shared option that has no entry in the function's docstring.
    group
        Title of the panel in ``--help``.
    positional_name
        Name of the argument, such as ``FILE``, if the option is positional on the command line.
    aliases
        Additional flags.
    kind, is_repeatable
        Override what the type annotation implies.
    choices
        Returns the valid values, usually the keys of a registry. The command itself validates the value.
    format_choice
        Returns the label of a choice in a form.
    allows_other_values
        Whether a form accepts values besides `choices` and `suggestions`.
    suggestions
        Which names of the selected file or model a form proposes.
    allows_leading_hyphen
        Whether a value on the command line may start with a hyphen.
    consumes_multiple_values
        Whether one flag may be followed by several values.
    accepts_all
        Whether an option of the kind ``"times"`` also accepts ``"all"``.
    is_in_app
        Whether forms have a field for the option.
    """

    label: str | None = None
    help: str | None = None
    group: str | None = None
    positional_name: str | None = None
    aliases: tuple[str, ...] = ()
    kind: ValueKind | None = None
    is_repeatable: bool | None = None
    choices: Callable[[], Iterable[str]] = tuple
    format_choice: Callable[[str], str] = str
    allows_other_values: bool = False
    suggestions: SuggestionSource | None = None
    allows_leading_hyphen: bool = False
    consumes_multiple_values: bool = False
    accepts_all: bool = False
    is_in_app: bool = True


@dataclass(frozen=True, kw_only=True)
class OptionSpec:
    """One option of a command, resolved from its keyword's annotation, default and docstring entry.

    Attributes
    ----------
    name
        Keyword of the public function.
    default
        Default of the keyword, or None if it is required.
    help
        One paragraph that may contain parameter references.
    """

    name: str
    kind: ValueKind
    is_repeatable: bool
    is_required: bool
    default: object
    help: str
    metadata: Option

    @property
    def label(self) -> str:
        """Label of the form field."""
        return self.metadata.label or self.name.replace("_", " ").capitalize()

    @property
    def is_positional(self) -> bool:
        """Whether the command line takes the value without a flag."""
        return self.metadata.positional_name is not None

    @property
    def is_path(self) -> bool:
        """Whether the value is the path of a model, a table or a directory."""
        return self.kind in ("file", "model")

    @property
    def external_name(self) -> str:
        """Name in the command line and in forms, such as ``FILE`` or ``time-unit``."""
        return self.metadata.positional_name or self.name.replace("_", "-")

    @property
    def flag(self) -> str:
        """Spelling on the command line. The flag of a switch that is on by default turns it off."""
        if self.is_positional:
            return self.external_name
        if self.default is True:
            return f"--no-{self.external_name}"
        dashes = "-" if len(self.name) == 1 else "--"
        return dashes + self.external_name

    @property
    def default_text(self) -> str:
        """The default as a user would type it, or an empty string if it is neither text nor a number."""
        if isinstance(self.default, bool) or not isinstance(self.default, str | int | float):
            return ""
        return str(self.default)

    def get_choices(self) -> dict[str, str]:
        """Return the label of each valid value."""
        return {choice: self.metadata.format_choice(choice) for choice in self.metadata.choices()}
