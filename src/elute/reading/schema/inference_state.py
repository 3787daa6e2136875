"""The mutable state that the steps of schema inference share."""

from collections.abc import Sequence

import pandas as pd

from elute.core.notes import replace_note_text
from elute.data.header_patterns import ColumnKind, classify_header
from elute.data.spectra import SPECTRUM_COLUMN
from elute.reading.layout.raw_table import RawTable
from elute.reading.parsing.columns import ColumnParser
from elute.reading.schema.overrides import RoleOverrides


class InferenceState:
    """The columns of `table` that are parsed so far, and those that have no role yet.

    Attributes
    ----------
    table
        The table whose schema is inferred.
    parser
        Parses its columns, and collects the notes for the user.
    overrides
        The roles that the user assigned, by the headers of `table`.
    frame
        The parsed columns. Empty until `load_columns` has run.
    candidates
        The columns without a role. Those that remain after the last step are the features.
    protected_columns
        The candidates that stay features whatever their headers denote.
    design_factors
        The candidates whose header denotes an outcome, such as drug loading, but which the experimenter set.
    """

    def __init__(self, table: RawTable, overrides: RoleOverrides) -> None:
        overrides = overrides.resolve_columns(table)
        self.table = table
        self.parser = ColumnParser(table)
        self.overrides = overrides
        self.frame = pd.DataFrame()
        assigned_columns = {*overrides.target, *overrides.time, *overrides.id, *overrides.group, *overrides.ignore}
        non_empty_columns = [
            header
            for header in table.headers
            if header not in assigned_columns and self.parser.factorize_column(header).categories
        ]
        # Sorted, so that no result depends on the order of the columns.
        self.candidates = sorted(non_empty_columns, key=str.casefold)
        self.design_factors: list[str] = []
        self.protected_columns = {
            *overrides.descriptor,
            *overrides.condition,
            *overrides.measured,
            *overrides.ratio,
            SPECTRUM_COLUMN,
        }

    def find_candidates(self, *kinds: ColumnKind) -> list[str]:
        """Return the unprotected candidates whose header is of one of `kinds`."""
        return [
            name for name in self.candidates if name not in self.protected_columns and classify_header(name) in kinds
        ]

    def remove_candidates(self, names: Sequence[str], reason: str | None = None) -> None:
        """Remove `names` from the candidates. With a `reason`, add a note of its severity for each."""
        self.candidates = [name for name in self.candidates if name not in names]
        if reason is not None:
            for name in names:
                self.parser.add_note(replace_note_text(reason, f"Left out '{name}': {reason}."))

    def is_categorical(self, name: str) -> bool:
        """Return whether the column `name` was parsed as categories."""
        return self.frame[name].dtype == "str"
