"""Builders of the reports of `release` and `trace`."""

from elute.report.builders.assay import release, trace

__all__ = ["release", "trace"]
