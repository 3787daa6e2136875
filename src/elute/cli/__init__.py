"""The command line. It only parses arguments and displays results."""

from elute.cli.runner import main, run

__all__ = ["main", "run"]
