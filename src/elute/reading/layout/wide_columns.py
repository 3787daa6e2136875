"""The columns of readings in a wide table, and the tests that the two wide layouts share."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from elute.core.typing import FloatArray, IntArray
from elute.data.header_patterns import POST_MANUFACTURE_KINDS, ColumnKind, classify_header
from elute.reading.parsing.columns import ColumnParser
from elute.reading.parsing.labels import ColumnLabel, ReplicateLabel, split_replicate_labels

# Heuristic: a trend (see `compute_trend`) of at least this is that of a release curve: three steps in four increase.
MIN_CURVE_TREND = 0.5
# Results that a batch has once, and not at each time.
BATCH_OUTCOME_KINDS = POST_MANUFACTURE_KINDS | {ColumnKind.LOADING}

# A decimal number, optionally followed by its spread.
_DECIMAL_READING_PATTERN = re.compile(r"\d+[.,]\d+(?: ?[±(]|$)")


class HeaderTime(NamedTuple):
    """The time that a header states for its whole column. The unit is None if it is not stated.

    `clock_text` is the header if it is a clock time such as "0:15". Its `value` then only orders the columns.
    """

    value: float
    unit: str | None
    clock_text: str = ""


@dataclass(frozen=True, kw_only=True)
class ReadingColumn:
    """A column of readings in a wide table.

    Attributes
    ----------
    header
        Header of the column.
    label
        The product or replicate, statistic and remark in the header.
    quantity
        Standard header of the quantity, such as "Release (%)", or None if the header names none.
    time
        The header of the column that contains the times of the readings, or the one time that they share.
    is_product
        Whether a number at the end of the name is known to denote a product, and not a replicate.
    """

    header: str
    label: ColumnLabel
    quantity: str | None
    time: str | HeaderTime
    is_product: bool = False

    @property
    def is_curve(self) -> bool:
        """Whether the column contains individual readings or their means, rather than another statistic."""
        return self.label.statistic in ("", "mean")


def split_column_names(
    reading_columns: Sequence[ReadingColumn], names: Sequence[str] | None = None
) -> list[ReplicateLabel]:
    """Split the name of each of `reading_columns`, or its entry of `names`, into product and replicate."""
    if names is None:
        names = [column.label.name for column in reading_columns]
    return [
        ReplicateLabel(product=name, replicate="") if column.is_product else label
        for column, name, label in zip(reading_columns, names, split_replicate_labels(names), strict=True)
    ]


def has_readings(columns: ColumnParser, header: str) -> bool:
    """Return whether the column `header` contains readings.

    Under an unrecognized header, one decimal number among text suffices. A curve with many invalid cells then causes an
    error instead of being ignored.
    """
    if columns.has_measurements(header):
        return True
    if classify_header(header) is not ColumnKind.OTHER:
        return False
    return any(map(_DECIMAL_READING_PATTERN.match, get_distinct_texts(columns, header)))


def get_distinct_texts(columns: ColumnParser, header: str) -> list[str]:
    """Return the distinct texts of the non-empty cells in the column `header`."""
    _, texts = columns.factorize_column(header)
    return texts


def get_row_codes(columns: ColumnParser, header: str) -> IntArray:
    """Return each row's index among the distinct texts of the column `header`; -1 for an empty cell."""
    codes, _ = columns.factorize_column(header)
    return codes


def compute_trend(values: FloatArray) -> float:
    """Return the fraction of increases minus that of decreases, among the non-zero steps along axis 0 of `values`."""
    step_signs = np.sign(np.diff(values, axis=0))
    step_count = np.count_nonzero(np.nan_to_num(step_signs))
    return float(np.nansum(step_signs) / max(step_count, 1))


def has_shared_times(columns: ColumnParser, curves: Sequence[ReadingColumn]) -> bool:
    """Return whether all `curves` have the same time in each row, so that their readings can be compared by row."""
    first_times, *other_times = map(columns.coerce_to_numeric, {str(curve.time) for curve in curves})
    return all(np.array_equal(first_times, times, equal_nan=True) for times in other_times)
