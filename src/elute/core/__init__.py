"""Exceptions, array helpers and other definitions that every layer uses."""
