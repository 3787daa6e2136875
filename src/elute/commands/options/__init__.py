"""Declaration of the options of a command.

To add an option, add a keyword to the command's function and an entry to its docstring::

    weights: Annotated[str, Option(label="Weighting", choices=lambda: WEIGHTS)] = "none"

The flag, the form field and the stored options follow from that:

- The annotation gives the kind of value and whether the option is repeatable. `Option` is needed only for a label,
  choices or an override.
- The first paragraph of the docstring entry is the help in every interface. Later paragraphs are for Python only.
  Do not list the default or the choices, since the interfaces add them.
- The decorator `keywords.validate_keywords` checks the names of a Python caller's keywords, and the switches.
- In help, single backticks refer to another option, as in error messages, and double backticks enclose a literal.

This package imports no scientific library, apart from the modules `reading` and `keywords`.
"""

from elute.commands.options.declaration import Option, OptionSpec, OptionValue, OptionValues

__all__ = ["Option", "OptionSpec", "OptionValue", "OptionValues"]
