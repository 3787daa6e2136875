"""Report builders of `design` and `suggest`. `common` has the text and the tables that they share."""

from elute.report.builders.planning import design, suggestion

__all__ = ["design", "suggestion"]
