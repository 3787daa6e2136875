"""The parser that is generated from the registry."""

import re

import pytest

from elute.cli.parser import format_option_help, parse_arguments
from elute.commands.command_line import format_arguments
from elute.commands.registry import COMMANDS
from elute.estimators import regressors
from elute.estimators.registry import ESTIMATORS
from elute.kinetics.equations import LAW_FAMILIES
from elute.similarity.guidelines import GUIDELINES

VALUE_BY_KIND = {"model": "m.elute", "file": "a b.csv", "integer": 7, "number": -0.5, "times": [0.0, 5.0], "text": "x"}


def get_listed_choices(command_name, option_name):
    command = COMMANDS[command_name]
    help_text = format_option_help(command.options[option_name], command)
    return re.search(r"Choices: (.*?)\.(?: |$)", help_text)[1].split(", ")


@pytest.mark.parametrize("command", COMMANDS.values(), ids=COMMANDS)
def test_formatted_arguments_parse_to_same_options(command):
    expected = {}
    for name, option in command.options.items():
        value = not option.default if option.kind == "switch" else VALUE_BY_KIND[option.kind]
        expected[name] = [value, f"other {value}"] if option.is_repeatable else value
    assert parse_arguments(format_arguments(command, expected)).parse_options() == expected


@pytest.mark.parametrize(
    ("command_line", "expected"),
    [
        ("release a.csv --sample-volume 5 --blank -0.1", {"data": "a.csv", "withdrawn": "5", "blank": "-0.1"}),
        ("fit a.csv b.csv --law higuchi weibull", {"data": ["a.csv", "b.csv"], "law": ["higuchi", "weibull"]}),
        ("compare a.csv --times ALL", {"data": ["a.csv"], "times": "all"}),
        ("design m.elute --goal -30<=Zeta --n 3", {"model": "m.elute", "goal": ["-30<=Zeta"], "n": 3}),
        ("suggest -n 0 --factor [A]=1..2", {"n": 0, "factor": ["[A]=1..2"]}),
        ("explain m.elute", {"model": "m.elute"}),
        ("app --no-browser", {"browser": False}),
        ("demo", {}),
    ],
)
def test_parse_arguments_accepts_aliases_and_special_values(command_line, expected):
    assert parse_arguments(command_line.split()).parse_options() == expected


def test_help_lists_every_estimator():
    assert get_listed_choices("train", "model") == ["auto", *ESTIMATORS]


def test_help_lists_every_rulebook():
    assert get_listed_choices("compare", "rules") == list(GUIDELINES)


def test_help_lists_every_family_of_laws():
    actual = {law.partition("+")[0] for law in get_listed_choices("fit", "law")}
    assert actual == {family.name for family in LAW_FAMILIES}


def test_help_lists_newly_registered_estimator(monkeypatch, capsys, tmp_path):
    (tmp_path / "newcomer.py").touch()
    monkeypatch.setattr(regressors, "__path__", [*regressors.__path__, str(tmp_path)])
    assert parse_arguments(["train", "--help"]) is None
    assert "newcomer" in capsys.readouterr().out
