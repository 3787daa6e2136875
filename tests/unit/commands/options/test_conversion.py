"""Parsing of option values."""

import pytest

from elute.commands.options.conversion import parse_times
from elute.core.exceptions import EluteError


@pytest.mark.parametrize(("text", "expected"), [("0,5,10", [0, 5, 10]), ("1, 7 28", [1, 7, 28])])
def test_parse_times_splits_at_commas_and_spaces(text, expected):
    assert parse_times(text) == expected


@pytest.mark.parametrize("text", ["0,5", "0,5, 1", "1,5 3"])
def test_parse_times_rejects_possible_decimal_comma(text):
    with pytest.raises(EluteError, match="decimal mark"):
        parse_times(text)
