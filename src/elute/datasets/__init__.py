"""Synthetic data, labeled as simulated, for the demo, the tests and the benchmarks.

The coefficients are plausible, not measured. Stored reference results depend on the order of the random draws.
"""
