"""Check that the columns which distinguish the curves of an assay are not unlabeled dilution factors."""

import re

import numpy as np

from elute.core.exceptions import AmbiguousInputError, Interpretation
from elute.core.grouping import factorize_rows
from elute.core.typing import IntArray
from elute.data.header_patterns import ColumnKind, classify_assay_header, classify_header, normalize_header
from elute.data.profiles import Profiles
from elute.reading.parsing.columns import ColumnParser
from elute.reading.schema.overrides import RoleOverrides

_MULTIPLIER_PATTERN = re.compile(r"(?:(?:correction|multiplication|multiplying) )?factor|multiplier|fold|x")


def validate_unlabeled_columns(
    columns: ColumnParser, overrides: RoleOverrides, samples: Profiles, row_indices: IntArray, *, has_dilution: bool
) -> None:
    """Raise `AmbiguousInputError` if a column without a role may be a factor of the readings, or may split a curve.

    The correction for sampling sums over a whole curve, so a wrong split changes the release.

    Parameters
    ----------
    columns, overrides
        The assay's table, and the roles that the user assigned.
    samples, row_indices
        The readings as curves, and the table row of each.
    has_dilution
        Whether the dilution is known from a parameter or a column.
    """
    assigned_headers = {*overrides.id, *overrides.condition, *overrides.ignore, *overrides.product}
    labels = samples.curves.labels
    for header in columns.table.headers:
        if (
            header in assigned_headers
            or classify_header(header) is not ColumnKind.OTHER
            or classify_assay_header(header)
        ):
            continue
        values = columns.coerce_to_numeric(header)[row_indices]
        may_be_dilution = not has_dilution and (values > 1).any() and not (values < 1).any()
        is_multiplier = may_be_dilution and _MULTIPLIER_PATTERN.fullmatch(normalize_header(header)) is not None
        is_split = header in labels and _is_needless_split(samples, header)
        if not is_multiplier and not is_split:
            continue
        interpretations = [
            Interpretation(description="a record that does not affect the readings", options={"ignore": header}),
            Interpretation(description="a label of separate experiments", options={"product": header}),
        ]
        if may_be_dilution:
            interpretations.insert(0, Interpretation(description="the dilution factor", options={"dilution": header}))
        problem = "changes between the samples of what may be one curve" if is_split else "may be a dilution factor"
        location = f"{columns.table.name}, column '{header}'"
        raise AmbiguousInputError(f"{location}, {problem}.", location=location, interpretations=interpretations)


def _is_needless_split(samples: Profiles, header: str) -> bool:
    """Return whether the label `header` separates curves of `samples` that have no sampling time in common."""
    curves = samples.curves
    other_labels = [labels for name, labels in curves.labels.items() if name != header]
    merged_index = factorize_rows([*other_labels, curves.unit_names], len(curves))
    if merged_index.max() + 1 == len(curves):
        return False
    point_codes = factorize_rows([merged_index[samples.curve_index], samples.time], len(samples.time))
    return len(np.unique(point_codes)) == len(point_codes)
