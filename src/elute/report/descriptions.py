"""Descriptions of datasets and errors that several reports and the app share."""

import re
from collections.abc import Sequence

from elute.data.dataset import Dataset
from elute.data.schema import Target, TargetQuantity
from elute.data.spectra import Spectra
from elute.report.formatting import format_number

# A target's unit is whatever its header has in brackets, which may be a method, as in "Size (DLS)".
_KNOWN_UNIT = re.compile(r"(?:[nµμumck]?(?:m|g|V|M|Da|Pa|L)|s|min|h|days?|°C)(?:/(?:[mµμu]?[Ll]|m?g|cm²|min|h))?")


def describe_spectra(spectra: Spectra) -> str:
    """Return the number, axis and preprocessing steps of `spectra`."""
    axis = spectra.preprocessing.axis
    steps = ", ".join(spectra.preprocessing.steps) or "none"
    return f"{len(spectra):,} of {len(axis):,} points from {axis[0]:.6g} to {axis[-1]:.6g} (preprocessing: {steps})"


def describe_roles(dataset: Dataset) -> list[tuple[str, str]]:
    """Return the label of each role that occurs in `dataset`, with its columns as text."""
    roles = dataset.roles
    names_by_role: dict[str, Sequence[str | None]] = {
        "Target": [f"{target.name} ({'curve' if target.is_curve else 'single value'})" for target in roles.targets],
        "Time": [roles.time_column],
        "ID": [roles.id_column],
        "Group": [f"{roles.group_column or 'each distinct formulation'} ({dataset.group_count} groups)"],
        "Descriptors": [
            f"{name} (text)" if name in roles.categorical_features else name for name in roles.formulation_features
        ],
        "Spectra": [describe_spectra(dataset.spectra) if dataset.spectra else None],
        "Test conditions": roles.condition_features,
        "Measured after making": [name for name in roles.measured_features if name not in roles.condition_features],
        "Left out": roles.ignored,
    }
    text_by_role = {role: ", ".join(filter(None, names)) for role, names in names_by_role.items()}
    return [(role, text) for role, text in text_by_role.items() if text]


def describe_group(group_column: str | None, default: str) -> str:
    """Return a noun for one group of `group_column`, such as "study", or `default` if there is no such column."""
    if group_column is None:
        return default
    is_single_word = group_column.isalpha() and group_column[1:].islower()
    return group_column.lower() if is_single_word else f"'{group_column}'"


def format_error(error: float, target: Target) -> str:
    """Format `error`, a difference between values of `target`, with its unit if that is known.

    A difference between fractions released is converted to percentage points.
    """
    if target.unit == "%":
        return f"{format_number(error)} percentage points"
    if target.unit == "fraction" and target.is_curve:
        return f"{format_number(100 * error)} percentage points"
    if target.unit is not None and _KNOWN_UNIT.fullmatch(target.unit):
        return f"{format_number(error)} {target.unit}"
    return format_number(error)


def format_error_with_quantity(error: float, target: Target) -> str:
    """Format `error` like `format_error`, and say so if its percentage points are those of release."""
    text = format_error(error, target)
    if text.endswith("percentage points") and target.quantity is TargetQuantity.RELEASE:
        return f"{text} of release"
    return text
