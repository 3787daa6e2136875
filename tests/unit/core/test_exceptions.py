import pickle

import pytest

from elute.core.exceptions import AmbiguousInputError, DataError, EluteError, Interpretation, InvalidParameterError
from elute.core.parameters import format_as_flag, format_parameter, render_references

AMBIGUOUS_TIME_ERROR = AmbiguousInputError(
    "Cell A2 holds 5, without a unit.",
    location="cell A2",
    interpretations=[
        Interpretation(description="minutes", options={"time_unit": "min"}),
        Interpretation(description="hours", options={"time_unit": "h"}),
    ],
)


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("Give `time_unit`.", "Give --time-unit."),
        ("Use `model='pulsed'` or `mean=True`.", "Use --model pulsed or --mean."),
        ("Add `ignore=['Size (nm)', 'PDI']`.", "Add --ignore 'Size (nm)' --ignore PDI."),
        ("Reduce `n`, or give `sheet=NAME`.", "Reduce -n, or give --sheet NAME."),
        ("Run `elute.release` first.", "Run elute release first."),
        (format_parameter("target", "a`b"), "--target 'a`b'"),
    ],
)
def test_render_references_spells_flags(message, expected):
    assert render_references(message, format_as_flag) == expected


def test_error_lists_parameters_once_without_commands():
    error = EluteError("Give `dose` or `volume=900`; `elute.release` needs `dose`.")
    assert error.parameters == ("dose", "volume")


def test_invalid_parameter_error_states_requirement_and_value():
    error = InvalidParameterError(parameter="level", value=90, requirement="between 0 and 1", remedy="Write 0.9.")
    assert str(error) == "`level` must be between 0 and 1; got 90. Write 0.9."


@pytest.mark.parametrize(
    "error",
    [
        InvalidParameterError(parameter="law", value="webull", requirement="a kinetic model"),
        DataError("Cell B3 is not a number.", location="cell B3"),
        AMBIGUOUS_TIME_ERROR,
    ],
)
def test_errors_survive_pickling(error):
    restored = pickle.loads(pickle.dumps(error))
    assert type(restored) is type(error)
    assert str(restored) == str(error)
    assert vars(restored) == vars(error)


def test_ambiguous_input_error_lists_option_of_each_interpretation():
    actual = render_references(str(AMBIGUOUS_TIME_ERROR), format_as_flag)
    assert actual == "Cell A2 holds 5, without a unit. Give --time-unit min for minutes; or --time-unit h for hours."
