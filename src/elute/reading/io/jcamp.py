"""Parser of JCAMP-DX files, including the compressed forms of their data tables.

The `jcamp` package is not used: it rejects valid repeat counts, and decodes a difference as an absolute value if a
squeezed value follows it.
"""

import math
import re
from collections.abc import Iterator

import numpy as np

from elute.core.typing import FloatArray
from elute.data.spectra import Spectrum, parse_ordinate
from elute.reading.io.limits import MAX_ROWS

# An error message quotes this many characters of a line.
MAX_QUOTED_LENGTH = 40

# The lines of each labeled record of one block, by normalized label. The first line is the text after "=".
_Block = dict[str, list[str]]

_SPECTRUM_LABELS = ["XYDATA", "XYPOINTS"]

# In compressed tables, one letter replaces the separator, the sign and the first digit of an absolute value
# ("squeezed"), of a difference from the previous value, or of a count of repeats.
_SQUEEZED_DIGITS = dict(zip("ihgfedcba@ABCDEFGHI", range(-9, 10), strict=True))
_DIFFERENCE_DIGITS = dict(zip("rqponmlkj%JKLMNOPQR", range(-9, 10), strict=True))
_REPEAT_DIGITS = dict(zip("STUVWXYZs", range(1, 10), strict=True))

_DECIMAL = r"[+-]?(?:\d+(?:\.\d*)?|\.\d+)"
# "?" is an invalid value. The letter E is also a squeezed 5, so in a compressed table an exponent must have a sign.
_PLAIN_TOKEN_PATTERN = re.compile(rf"{_DECIMAL}(?:[Ee][+-]?\d+)?|[^\s,;]")
_COMPRESSED_TOKEN_PATTERN = re.compile(rf"{_DECIMAL}(?:[Ee][+-]\d+)?|[@%A-Za-s][\d.]*|[^\s,;]")
_LABEL_SEPARATOR_PATTERN = re.compile(r"[\s/_-]")


def parse_jcamp(text: str) -> list[Spectrum]:
    """Return the spectra in `text`, named by their titles if there are several. Raise `ValueError` if it is invalid.

    Peak tables are read only if there is no continuous spectrum.
    """
    blocks = list(_split_blocks(text))
    tables = [(block, label) for block in blocks for label in _SPECTRUM_LABELS if label in block]
    tables = tables or [(block, "PEAKTABLE") for block in blocks if "PEAKTABLE" in block]
    if not tables and any("NTUPLES" in block for block in blocks):
        raise NotImplementedError("an NTUPLES table")
    spectra = []
    remaining_point_count = MAX_ROWS
    for block, label in tables:
        axis, intensity = _decode_table(block, label, remaining_point_count)
        remaining_point_count -= len(axis)
        # A single spectrum stays unnamed, so that it takes the name of its file.
        name = _get_text(block, "TITLE") if len(tables) > 1 else ""
        ordinate = parse_ordinate(_get_text(block, "YUNITS"))
        spectra.append(Spectrum(name=name, axis=axis, intensity=intensity, ordinate=ordinate))
    return spectra


def _split_blocks(text: str) -> Iterator[_Block]:
    """Yield the blocks of `text` without comments. Each starts with ##TITLE, and may contain other blocks."""
    open_blocks: list[_Block] = []
    record_lines: list[str] = []
    for raw_line in text.split("\n"):
        line = raw_line.partition("$$")[0].strip()
        if not line.startswith("##"):
            record_lines += [line] if line else []
            continue
        raw_label, _, value = line[2:].partition("=")
        label = _LABEL_SEPARATOR_PATTERN.sub("", raw_label).upper()
        record_lines = [value.strip()]
        if label == "TITLE" or not open_blocks:
            open_blocks.append({})
        if label == "END":
            yield open_blocks.pop()
        else:
            open_blocks[-1][label] = record_lines
    yield from open_blocks


def _get_text(block: _Block, label: str) -> str:
    return block.get(label, [""])[0]


def _parse_number(block: _Block, label: str, default: float | None = None) -> float:
    """Return the number in the record `label` of `block`, or `default` if it is absent."""
    text = _get_text(block, label)
    if text:
        # Some instruments write the header with the decimal mark of their locale.
        return _parse_plain_token(text.replace(",", "."))
    if default is None:
        raise ValueError(f"it has no ##{label}")
    return default


def _decode_table(block: _Block, label: str, max_point_count: int) -> tuple[FloatArray, FloatArray]:
    """Return the axis and the intensities in the record `label` of `block`, of at most `max_point_count` points."""
    variable_list, *lines = block[label]
    form = "".join(variable_list.upper().split())
    if form.startswith("(X++(Y..Y)"):
        point_count = int(_parse_number(block, "NPOINTS"))
        if point_count > max_point_count:
            raise ValueError(f"it declares more than {MAX_ROWS:,} points")
        values = np.array(_decode_evenly_spaced_values(lines, point_count))
        axis = np.linspace(_parse_number(block, "FIRSTX"), _parse_number(block, "LASTX"), len(values))
    elif form in ("(XY..XY)", "(XY)"):
        tokens = [token for line in lines for token in _PLAIN_TOKEN_PATTERN.findall(line) if token not in "()"]
        if len(tokens) % 2:
            raise ValueError("its table has a position without a value")
        positions, values = np.reshape([_parse_plain_token(token) for token in tokens], (-1, 2)).T
        point_count = int(_parse_number(block, "NPOINTS", len(values)))
        axis = positions * _parse_number(block, "XFACTOR", 1)
    else:
        raise NotImplementedError(f"a table of the form {form}")
    if len(values) != point_count:
        raise ValueError(f"it declares {point_count} points but holds {len(values)}")
    return axis, values * _parse_number(block, "YFACTOR", 1)


def _decode_evenly_spaced_values(lines: list[str], point_count: int) -> list[float]:
    """Return the intensities in `lines`, each of which starts with a position. `point_count` bounds the repeats."""
    is_compressed = any(
        token[0].isalpha() or token in "@%" for line in lines for token in _PLAIN_TOKEN_PATTERN.findall(line)
    )
    token_pattern = _COMPRESSED_TOKEN_PATTERN if is_compressed else _PLAIN_TOKEN_PATTERN
    values: list[float] = []
    difference = None
    for line in lines:
        # After a line that ends with a difference, the next one starts by repeating the last value as a check.
        expected_value = None if difference is None else values.pop()
        start_index = len(values)
        position, *tokens = token_pattern.findall(line) or [""]
        if not position or (tokens and not values and tokens[0][0] in {*_REPEAT_DIGITS, *_DIFFERENCE_DIGITS}):
            raise ValueError(f"its line '{line[:MAX_QUOTED_LENGTH]}' does not start with a position and a value")
        difference = None
        for token in tokens:
            letter = token[0]
            if letter in _REPEAT_DIGITS:
                repeat_count = int(f"{_REPEAT_DIGITS[letter]}{token[1:]}") - 1
                if len(values) + repeat_count > point_count:
                    raise ValueError(f"it declares {point_count} points but holds more")
                last_value = values[-1]
                values += [last_value + (difference or 0) * step for step in range(1, repeat_count + 1)]
            elif letter in _DIFFERENCE_DIGITS:
                difference = float(f"{_DIFFERENCE_DIGITS[letter]}{token[1:]}")
                values.append(values[-1] + difference)
            else:
                difference = None
                is_squeezed = letter in _SQUEEZED_DIGITS
                values.append(_parse_plain_token(f"{_SQUEEZED_DIGITS[letter]}{token[1:]}" if is_squeezed else token))
        if expected_value is not None and not (
            len(values) > start_index and math.isclose(values[start_index], expected_value)
        ):
            raise ValueError(f"its line at x = {position} fails the format's integrity check")
    return values


def _parse_plain_token(token: str) -> float:
    try:
        return math.nan if token == "?" else float(token)
    except ValueError:
        raise ValueError(f"it holds '{token[:MAX_QUOTED_LENGTH]}' in place of a number") from None
