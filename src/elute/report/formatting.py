"""Formatting of numbers, table cells and column headers."""

import math
import re

import numpy as np
import pandas as pd

from elute.core.messages import DEFAULT_TABLE_NAME

SIMULATED_DATA_WARNING = "Simulated data: these results do not describe any real formulation."
PHYSICAL_PARAMETERS_FOOTNOTE = (
    "From a least-squares fit of the binding and washing model alone, with 95% confidence intervals. They are "
    "effective values, valid only to the extent that this mechanism applies."
)
METRIC_LABELS = {
    "mae": "MAE",
    "rmse": "RMSE",
    "r2": "R²",
    "wape": "WAPE",
    "u95": "U95",
    "gr125": "GR125",
    "a20": "a20 (%)",
}
MISSING_NUMBER = "–"
# Heuristic: enough rows to tell text from numbers, without scanning a long table.
TEXT_DETECTION_ROW_COUNT = 50

_HEADER_BY_COLUMN = METRIC_LABELS | {"topsis": "TOPSIS", "p_value": "p", "df": "df", "p": "p", "f": "F", "n": "n"}
# A formatted number, such as "1.2 ± 0.3", "4 (3 to 5)", "<0.0001" or "90%".
_NUMERIC_TEXT = re.compile(r"[-+\d.e ±*()to,%<–]*")
# XML cannot hold these characters, and a terminal would execute them.
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def replace_control_characters(text: str) -> str:
    """Replace each control character in `text` by a space, except tabs and line breaks."""
    return _CONTROL_CHARACTERS.sub(" ", text)


def format_source(source: str) -> str:
    """Return the name of an input for use inside a sentence. A file name is unchanged."""
    return source.lower() if source == DEFAULT_TABLE_NAME else source


def format_number(value: float) -> str:
    """Format `value` with three significant digits, or as a whole number from 100 to 1e9."""
    if not math.isfinite(value):
        return MISSING_NUMBER
    if value == 0:
        return "0"
    if 100 <= abs(value) < 1e9:
        return f"{value:,.0f}"
    return f"{value:#.3g}".rstrip(".")


def format_decimal(value: float, decimal_count: int) -> str:
    """Format `value` with `decimal_count` decimals, or as an empty string if it is NaN."""
    return "" if math.isnan(value) else f"{value:.{decimal_count}f}"


def format_cell(value: object) -> str:
    """Format `value` for a table: a float with four significant digits, and a missing value as an empty string."""
    if value is None:
        return ""
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if not isinstance(value, float):
        return str(value)
    if 1e4 <= abs(value) < 1e7:
        return f"{value:.0f}"
    return "" if math.isnan(value) else f"{value:.4g}"


def format_percent(fraction: float) -> str:
    """Format `fraction` as a whole percentage."""
    return f"{fraction:.0%}" if math.isfinite(fraction) else MISSING_NUMBER


def format_level(level: float) -> str:
    """Format the interval `level`, a fraction, as a percentage without rounding it to a whole number."""
    return f"{100 * level:g}%"


def format_count(count: int, noun: str) -> str:
    """Return `count` followed by `noun`, with its regular plural unless `count` is 1."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def format_mean_sd(mean: float, sd: float) -> str:
    """Format `mean` ± `sd` with the decimals that give the larger three significant digits; `sd` may be NaN."""
    if np.isnan(sd) or np.isnan(mean):
        return format_cell(float(mean))
    magnitude = max(abs(mean), sd)
    if not 1e-3 <= magnitude < 1e6:
        return f"{mean:.3g} ± {sd:.2g}"
    decimal_count = max(2 - int(np.floor(np.log10(magnitude))), 0)
    if 100 <= magnitude < 1_000:
        decimal_count += 1  # A release of 100.2% then has as many decimals as one of 99.8%.
    return f"{mean:.{decimal_count}f} ± {sd:.{decimal_count}f}"


def append_unit(label: str, unit: str | None) -> str:
    """Return `label` followed by `unit` in parentheses, if there is a unit."""
    return f"{label} ({unit})" if unit else label


def with_display_headers(table: pd.DataFrame) -> pd.DataFrame:
    """Return `table` with its snake_case column names as headers, such as "Cumulative SD" for ``cumulative_sd``."""
    return table.rename(columns=_format_header)


def find_text_columns(table: pd.DataFrame) -> list[bool]:
    """Return whether each column of `table` is aligned left: the first, and any that holds words."""
    return [index == 0 or _has_words(column) for index, (_, column) in enumerate(table.items())]


def build_physics_table(parameters: pd.DataFrame) -> pd.DataFrame:
    """Return the fitted physical `parameters`, each with its interval or the reason why it is not identified."""
    estimates = []
    for row in parameters.to_dict("records"):
        if row["identified"]:
            estimates.append(f"{row['value']:.3g} ({row['lower']:.3g} to {row['upper']:.3g}) {row['unit']}".strip())
        else:
            estimates.append(f"not identified: {row['why_not']}")
    return pd.DataFrame({"Parameter": parameters["parameter"], "Meaning": parameters["meaning"], "Estimate": estimates})


def _format_header(column_name: str) -> str:
    if column_name in _HEADER_BY_COLUMN:
        return _HEADER_BY_COLUMN[column_name]
    return re.sub(r"\b[Ss]d\b", "SD", column_name.replace("_", " ").capitalize())


def _has_words(column: pd.Series) -> bool:
    cells = column.head(TEXT_DETECTION_ROW_COUNT)
    return any(isinstance(cell, str) and not _NUMERIC_TEXT.fullmatch(cell) for cell in cells)


def describe_truncation(max_count: int, total_count: int, plural_noun: str) -> str:
    """Return a sentence to append, with a leading space, if only `max_count` of `total_count` items are shown."""
    return f" The first {max_count:,} of {total_count:,} {plural_noun} are shown." if total_count > max_count else ""
