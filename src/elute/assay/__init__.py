"""Conversion of assay readings to cumulative release, encapsulation efficiency and loading capacity."""
