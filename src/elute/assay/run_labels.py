"""Classification of the labels of runs into descriptors and identifiers."""

import re

import pandas as pd

from elute.data.header_patterns import NAME_KINDS, ColumnKind, classify_header

_IDENTIFIER_KINDS = (ColumnKind.SAMPLE, ColumnKind.REPLICATE, ColumnKind.STUDY, *NAME_KINDS)
# These headers are identifiers in other tables, but several runs can be replicates of one formulation.
_FORMULATION_HEADER_PATTERN = re.compile("formula|product|sample$", re.IGNORECASE)


def find_descriptor_headers(run_labels: pd.DataFrame) -> list[str]:
    """Return the headers of `run_labels` that describe what was tested, without those that only identify a run."""
    return [
        header
        for header in map(str, run_labels)
        if header == "File"
        or classify_header(header) not in _IDENTIFIER_KINDS
        or _FORMULATION_HEADER_PATTERN.match(header)
    ]
