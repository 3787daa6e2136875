"""Integer codes of the columns that may distinguish curves."""

from collections.abc import Sequence
from itertools import compress

import numpy as np
import pandas as pd

from elute.core.grouping import factorize_rows, find_first_rows, forward_fill_codes
from elute.core.typing import FloatArray, IntArray, StringArray
from elute.data.header_patterns import ColumnKind, classify_header
from elute.reading.parsing.columns import ColumnParser
from elute.reading.schema.times import find_time_segments, forward_fill_sparse_columns

# The columns that stacking adds, to record where each row came from.
SOURCE_HEADERS = ("Sheet", "Sheet part", "Section", "Section part", "File", "File part")


class KeyColumns:
    """The columns `headers` of `parser`, encoded for the rows `row_indices`.

    Attributes
    ----------
    parser
        The table's columns.
    row_indices
        The table rows that are encoded.
    row_count
        Number of encoded rows.
    codes
        For each header, the index of each row's text in `texts`; -1 if the cell is empty.
    texts
        For each header, its distinct texts.
    """

    def __init__(self, parser: ColumnParser, headers: Sequence[str], row_indices: IntArray) -> None:
        self.parser = parser
        self.row_indices = row_indices
        self.row_count = len(row_indices)
        self.codes: dict[str, IntArray] = {}
        self.texts: dict[str, list[str]] = {}
        for header in headers:
            codes, texts = parser.factorize_column(header)
            # The texts of other rows, such as those of a skipped summary, must not affect a column's role.
            is_used = np.isin(np.arange(len(texts)), codes[row_indices])
            self.codes[header] = np.r_[np.cumsum(is_used) - 1, -1][codes[row_indices]]
            self.texts[header] = list(compress(texts, is_used))

    def factorize_columns(self, headers: Sequence[str]) -> IntArray:
        """Return a code for each row's combination of values under `headers`."""
        return factorize_rows([self.codes[header] for header in headers], self.row_count)

    def is_constant_within(self, header: str, group_codes: IntArray) -> bool:
        """Return whether the column `header` has one value in each group of `group_codes`."""
        codes = self.codes[header]
        return bool((codes == codes[find_first_rows(group_codes)][group_codes]).all())

    def has_unique_times(self, headers: Sequence[str], time_codes: IntArray) -> bool:
        """Return whether no two rows agree in both `headers` and `time_codes`."""
        point_codes = factorize_rows([self.factorize_columns(headers), time_codes], self.row_count)
        return bool(point_codes.max() + 1 == self.row_count)

    def is_reading_label(self, header: str, time_codes: IntArray) -> bool:
        """Return whether each value under `header` occurs at only one of several `time_codes`, like a serial number."""
        if time_codes.max() == 0:
            return False
        is_known = self.codes[header] >= 0
        known_codes = self.codes[header][is_known]
        pair_count = factorize_rows([known_codes, time_codes[is_known]], is_known.sum()).max() + 1
        return bool(pair_count == len(np.unique(known_codes)) > 1)

    def get_texts(self, header: str, row_indices: IntArray) -> StringArray:
        """Return the text under `header` in each of the encoded `row_indices`; empty for an empty cell."""
        return np.array([*self.texts[header], ""], object)[self.codes[header][row_indices]]

    def set_column(self, header: str, texts: Sequence[str], codes: IntArray) -> None:
        """Set the column `header` to `texts[codes]`. `texts` may have duplicates and empty strings."""
        new_codes, distinct_texts = pd.factorize(np.array([text or None for text in texts], object))
        self.texts[header] = distinct_texts.tolist()
        self.codes[header] = np.array([*new_codes, -1])[codes]

    def forward_fill_columns(self, headers: list[str], label_headers: list[str], times: FloatArray) -> None:
        """Fill the empty cells under `headers` from above, within each curve that `label_headers` and `times` mark."""
        sparse_headers = [header for header in headers if self.codes[header].min() < 0]
        if not sparse_headers:
            return
        frame = pd.DataFrame(
            {header: np.where(self.codes[header] < 0, np.nan, self.codes[header]) for header in headers}
        )
        block_headers = [header for header in label_headers if classify_header(header) is not ColumnKind.REPLICATE]
        # Under any header, text that the first column has only on a curve's first row names that curve.
        if not block_headers and sparse_headers[0] == headers[0] and not self.parser.is_numeric(headers[0]):
            block_headers = headers[:1]
        block_value_headers = [
            header for header in sparse_headers if header in block_headers or header not in label_headers
        ]
        forward_fill_sparse_columns(self.parser, frame, times, block_value_headers, block_headers)

        segment_codes = find_time_segments(times)
        for header in sorted(sparse_headers, key=lambda name: name not in label_headers):
            if header not in label_headers:
                # The labels are complete at this point, and keep a value from reaching the next curve.
                segment_codes = factorize_rows([segment_codes, self.factorize_columns(label_headers)], self.row_count)
            codes = frame[header].fillna(-1).to_numpy(int)
            source_rows = forward_fill_codes(np.where(codes >= 0, np.arange(len(codes)), -1))
            is_same_segment = (source_rows >= 0) & (segment_codes[source_rows] == segment_codes)
            self.codes[header] = np.where(is_same_segment, codes[source_rows], codes)
