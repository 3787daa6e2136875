"""The report of `compare`: `builder` assembles it from `tables` and `text`."""

from elute.report.builders.similarity.builder import build_similarity_report

__all__ = ["build_similarity_report"]
