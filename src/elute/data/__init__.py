"""Containers for tables, release profiles, traces and spectra, which readers build and analyses take."""
