"""Readers that turn the bytes of a file into raw cells or spectra, without interpreting columns."""
