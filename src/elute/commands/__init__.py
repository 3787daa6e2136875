"""The public functions, one module for each command.

The signature and the docstring of each function are the only declaration of its options. The command line and the
app derive from them through `elute.commands.registry`; `elute.commands.options` describes the conventions.
"""
