"""Builders of datasets, profiles, traces and spectra from tables whose columns have roles."""
