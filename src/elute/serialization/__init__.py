"""Model files. Every name that is written to one is a string literal in this package."""
