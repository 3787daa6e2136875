"""Parsers that interpret raw cells as numbers, durations, categories and chemical descriptors."""
