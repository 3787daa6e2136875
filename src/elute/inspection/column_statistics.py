"""The role and the descriptive statistics of each column of a table."""

from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd

from elute.data.dataset import Dataset
from elute.data.header_patterns import NAME_KINDS, ColumnKind, classify_assay_header, classify_header
from elute.data.profiles import Profiles
from elute.inspection.sheet_account import LEFT_OUT
from elute.reading.schema.curve_ids.key_columns import SOURCE_HEADERS

# Enough to recognize a categorical column, in one cell of a table.
COMMON_VALUE_COUNT = 3

_OUTPUT_COLUMNS = ["column", "role", "n", "missing", "distinct", "mean", "sd", "min", "median", "max", "commonest"]
_ROLE_BY_KIND = {ColumnKind.REPLICATE: "replicate", ColumnKind.SPREAD: "scatter", ColumnKind.REMARK: "remark"}


def summarize_columns(table: pd.DataFrame, role_by_header: Mapping[str, str]) -> pd.DataFrame:
    """Return one row for each column of `table`, with its role in `role_by_header` and its statistics."""
    rows = [_compute_statistics(table[header]) | {"role": role_by_header[header]} for header in table.columns]
    return pd.DataFrame(rows).reindex(columns=_OUTPUT_COLUMNS)


def describe_role(header: str, profiles: Profiles | None, dataset: Dataset | None, *, is_quantity: bool = False) -> str:
    """Return the role of the column `header` in `dataset`, or else in `profiles`, or else by its text.

    `is_quantity` states whether its cells are measured or set values, as opposed to names or serial numbers.
    """
    assay_role = classify_assay_header(header)
    headers_by_role: dict[str, Collection[str | None]] = {}
    if dataset is not None:
        roles = dataset.roles
        headers_by_role = {
            "target": [target.name for target in roles.targets],
            "time": [roles.time_column],
            "group": [roles.group_column],
            "id": [roles.id_column],
            "condition": roles.condition_features,
            "measured": roles.measured_features,
            "descriptor": roles.source_columns,
        }
        if profiles is not None and assay_role:
            headers_by_role["reading"] = [profiles.value_name]
    elif profiles is not None:
        headers_by_role = {
            "time": [profiles.time_name],
            "reading" if assay_role else "target": [profiles.value_name],
            "condition": profiles.curves.condition_columns,
        }
    for role, headers in headers_by_role.items():
        if header in headers:
            return role
    if profiles is not None and header in profiles.curves.labels and not assay_role:
        names = list(filter(_is_name_header, profiles.curves.labels))
        if header in names or (not names and not is_quantity and header == next(iter(profiles.curves.labels))):
            return "id"
        # Without a dataset, a descriptor is known only as one of the labels that distinguish the curves.
        return "descriptor" if dataset is None else LEFT_OUT
    if assay_role and dataset is None:
        return assay_role.name.lower()
    return _ROLE_BY_KIND.get(classify_header(header), LEFT_OUT)


def _is_name_header(header: str) -> bool:
    return classify_header(header) in (*NAME_KINDS, ColumnKind.REPLICATE, ColumnKind.STUDY) or header in SOURCE_HEADERS


def _compute_statistics(column: pd.Series) -> dict[str, object]:
    """Return the counts of `column`, with its moments and range if it is numeric, or else its most common values."""
    known_values = column.dropna()
    counts: dict[str, object] = {
        "column": column.name,
        "n": len(known_values),
        "missing": len(column) - len(known_values),
        "distinct": known_values.nunique(),
    }
    if not pd.api.types.is_numeric_dtype(column) or known_values.empty:
        return counts | {"commonest": ", ".join(known_values.value_counts().index[:COMMON_VALUE_COUNT].astype(str))}
    values = known_values.to_numpy()
    return counts | {
        "mean": values.mean(),
        "sd": values.std(ddof=1) if len(values) > 1 else np.nan,
        "min": values.min(),
        "median": np.median(values),
        "max": values.max(),
    }
