"""The report of `fit`: `builder` assembles it from `tables` and `text`."""

from elute.report.builders.kinetics.builder import build_kinetics_report

__all__ = ["build_kinetics_report"]
