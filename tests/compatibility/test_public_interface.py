"""The documented interface: names, keywords, defaults, flags, option values, attributes, JSON keys and columns.

Additions pass; a removal, a rename or a changed default fails. `public_interface.json` lists what is derived from the
code. To add new names to it, run this from the repository root, and check that the diff removes nothing:

    python -m tests.compatibility.test_public_interface
"""

import contextlib
import inspect
import io
import json
import os
import re
import typing
from pathlib import Path

import pandas as pd
import pytest

import elute
from tests.support.cli import run_cli
from tests.support.pinned_cases import (
    DATA_DIRECTORY,
    iterate_json_leaves,
    read_pins,
    read_table,
    read_three_tablets,
    run_case,
    write_pins,
)

PINS_PATH = Path(__file__).with_name("public_interface.json")
REQUIRED = "<required>"

COMMANDS = [
    "app",
    "compare",
    "demo",
    "design",
    "explain",
    "fit",
    "inspect",
    "predict",
    "protocol",
    "release",
    "suggest",
    "trace",
    "train",
]
FUNCTIONS = [*COMMANDS, "read", "load", "save"]
CLASSES = [
    "CoatingStudy",
    "Dataset",
    "Design",
    "EluteError",
    "Explanation",
    "Inspection",
    "Kinetics",
    "Model",
    "NanocarrierStudy",
    "Prediction",
    "Release",
    "Similarity",
    "Suggestion",
    "Trace",
    "Training",
]

# Case name -> (exported class, documented attributes besides `table`, `notes` and `to_dict`).
RESULTS = {
    "train_curves": ("Training", "model dataset targets physics"),
    "train_scalars": ("Training", "model dataset targets physics"),
    "train_mass_balance": ("Training", "model dataset targets physics"),
    "train_pulsed": (None, "model targets"),
    "estimator_quadratic": ("Training", "regressions"),
    "estimator_physics": ("Training", "physics"),
    "predict_curves": ("Prediction", "__getitem__"),
    "predict_pulsed": ("Prediction", "__getitem__"),
    "explain_scalars": ("Explanation", "targets"),
    "design": ("Design", "best probability ranges probability_in_ranges front"),
    "suggest_scalars": ("Suggestion", "__getitem__"),
    "suggest_curves": ("Suggestion", "__getitem__"),
    "suggest_first_batch": ("Suggestion", "__getitem__"),
    "inspect": ("Inspection", ""),
    "fit": ("Kinetics", "best by_profile summaries straight_lines mechanisms __getitem__"),
    "fit_all_laws": ("Kinetics", ""),
    "compare": ("Similarity", "comparisons __getitem__"),
    "release": ("Release", "__getitem__"),
    "release_encapsulation": ("Release", "__getitem__"),
    "trace": ("Trace", "__getitem__"),
    "protocol_coating": (
        "CoatingStudy",
        "scores training_scores percentage_errors settings statistics tests nemenyi",
    ),
    "protocol_nanocarrier": ("NanocarrierStudy", "scores settings statistics"),
    "protocol_ultrasound": ("UltrasoundStudy", "scores details settings statistics"),
}


def get_keyword_defaults(function):
    """Map each parameter of `function` to its default as text, expanding `**options: Unpack[...]`."""
    defaults = {}
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind is parameter.VAR_KEYWORD:
            (options_type,) = typing.get_args(parameter.annotation)
            defaults |= dict.fromkeys(options_type.__annotations__, "None")
        elif parameter.default is parameter.empty:
            defaults[name] = REQUIRED
        else:
            defaults[name] = repr(parameter.default)
    return defaults


def get_positional_names(function):
    """List the parameters of `function` that can be passed by position, in order."""
    parameters = inspect.signature(function).parameters.values()
    return [parameter.name for parameter in parameters if parameter.kind is parameter.POSITIONAL_OR_KEYWORD]


def get_help_flags(command):
    """List the flags that `elute <command> --help` declares, ignoring those that a description only mentions."""
    with contextlib.redirect_stdout(io.StringIO()) as output:
        run_cli(command, "--help")
    declarations = re.findall(r"^[│|]?[ *]{1,4}(?:[A-Z-]+ )?((?:--?[a-z][a-z-]*,? )+)", output.getvalue(), re.MULTILINE)
    return sorted(set(" ".join(declarations).replace(",", " ").split()))


def describe_result(case_name):
    """List the JSON key paths of a case's result, and the columns of its documented tables."""
    result = run_case(case_name)
    description = {"json": sorted({path for path, _ in iterate_json_leaves(result.to_dict())})}
    for attribute in ["table", *RESULTS[case_name][1].split()]:
        value = getattr(result, attribute)
        if isinstance(value, pd.DataFrame):
            description[attribute] = [str(column) for column in value.columns]
    return description


@pytest.mark.parametrize("name", FUNCTIONS + CLASSES)
def test_name_is_exported(name):
    assert name in elute.__all__
    assert callable(getattr(elute, name))


def test_elute_error_is_value_error():
    assert issubclass(elute.EluteError, ValueError)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_function_keeps_keywords_and_defaults(name):
    expected = read_pins(PINS_PATH)["keywords"][name]
    actual = get_keyword_defaults(getattr(elute, name))
    assert {keyword: actual.get(keyword) for keyword in expected} == expected
    assert [keyword for keyword in actual.keys() - expected.keys() if actual[keyword] == REQUIRED] == []


@pytest.mark.parametrize("name", FUNCTIONS)
def test_function_keeps_positional_order(name):
    expected = read_pins(PINS_PATH)["positional"][name]
    assert get_positional_names(getattr(elute, name))[: len(expected)] == expected


@pytest.mark.parametrize("command", COMMANDS)
def test_command_keeps_flags(command):
    expected = read_pins(PINS_PATH)["flags"][command]
    assert set(expected) - set(get_help_flags(command)) == set()


@pytest.mark.slow
@pytest.mark.parametrize("case_name", RESULTS)
def test_result_keeps_type_attributes_json_keys_and_columns(case_name):
    class_name, attributes = RESULTS[case_name]
    result = run_case(case_name)
    if class_name is not None:
        assert isinstance(result, getattr(elute, class_name))
    assert [name for name in ["table", "notes", "to_dict", *attributes.split()] if not hasattr(result, name)] == []
    actual = describe_result(case_name)
    for part, expected in read_pins(PINS_PATH)[case_name].items():
        # The path of a list of scalars, such as the notes, lacks the brackets if the list is empty.
        missing_names = {name.removesuffix("[]") for name in expected} - {
            name.removesuffix("[]") for name in actual[part]
        }
        assert missing_names == set(), part


@pytest.mark.slow
@pytest.mark.parametrize(
    ("get_object", "attributes"),
    [
        pytest.param(lambda: run_case("train_curves").model, "roles provenance dataset sample", id="model"),
        pytest.param(lambda: run_case("train_pulsed").model, "roles provenance dataset sample", id="pulsed_model"),
        pytest.param(
            lambda: run_case("train_curves").targets["Release (%)"],
            "scores baseline beats_baseline comparisons intervals forecasts held_out",
            id="training_target",
        ),
        pytest.param(
            lambda: run_case("train_curves").targets["Release (%)"].scores,
            "mae rmse r2 wape u95 gr125 a20 n",
            id="scores",
        ),
        pytest.param(
            lambda: run_case("explain_scalars").targets["EE (%)"], "shapley ranking stability", id="explanation_target"
        ),
    ],
)
def test_nested_object_keeps_attributes(get_object, attributes):
    nested_object = get_object()
    assert [name for name in attributes.split() if not hasattr(nested_object, name)] == []


def test_model_sample_keeps_keywords():
    assert get_positional_names(elute.Model.sample)[:3] == ["self", "data", "n"]
    assert {"given", "times", "spectra", "seed"} <= get_keyword_defaults(elute.Model.sample).keys()


# The names of estimators, searches and ensembles are pinned by the cases of `test_pinned_predictions.py`.


@pytest.mark.slow
def test_fit_keeps_law_names():
    expected = read_pins(PINS_PATH)["option_values"]["law"]
    assert set(elute.fit(read_three_tablets(), law=expected, mean=True)["law"]) == set(expected)


@pytest.mark.parametrize(
    "options",
    [{"weights": name} for name in ("none", "1/y", "1/y2", "1/sd2")]
    + [{"shape": name} for name in ("film", "cylinder", "sphere")],
    ids=str,
)
def test_fit_accepts_option_value(options):
    assert list(elute.fit(read_three_tablets(), law="first-order", mean=True, **options)["status"]) == ["ok"]


@pytest.mark.parametrize(
    "options",
    [{"rules": name} for name in ("ema", "fda", "supac-mr", "ich-m9", "ich-m13b", "who")]
    + [{"interval": "percentile"}, {"interval": "bca"}, {"times": "all"}],
    ids=str,
)
def test_compare_accepts_option_value(options):
    result = elute.compare(read_table("dissolution"), resamples=5000, **options)
    expected = {"inconclusive" if "times" in options else "similar", "not similar"}
    assert {comparison["verdict"] for comparison in result.to_dict()["comparisons"]} == expected


@pytest.mark.parametrize("design", ["space-filling", "factorial", "box-behnken", "central-composite", "rotatable"])
def test_suggest_accepts_design(design):
    runs = elute.suggest(factor=["A=1..3", "B=10..20 step 1", "C=4..8"], design=design).table
    assert {"Run", "A", "B", "C"} <= set(runs.columns)


def test_suggest_accepts_mixture_design():
    runs = elute.suggest(mixture="Oil+Surfactant+Water=100", design="mixture").table
    assert runs[["Oil", "Surfactant", "Water"]].sum(axis=1).to_numpy() == pytest.approx(100, abs=0.1)


@pytest.mark.parametrize(
    "step",
    [
        "none",
        "despike",
        "baseline",
        "detrend",
        "smooth",
        "smooth:7",
        "derivative",
        "second-derivative",
        "snv",
        "min-max",
    ],
)
def test_read_accepts_preprocessing_step(step):
    dataset = elute.read(read_table("coatings"), spectra=read_table("spectra"), preprocess=step)
    assert isinstance(dataset, elute.Dataset)


def test_run_sheet_keeps_sheet_names(tmp_path):
    elute.suggest(factor="A=1..3", target="Release (%)", times=[1, 4], out=tmp_path / "runs.xlsx")
    assert {"Runs", "Readings"} <= pd.read_excel(tmp_path / "runs.xlsx", sheet_name=None, engine="calamine").keys()


def test_json_flag_prints_only_result(capsys):
    path = DATA_DIRECTORY / "simulated_depots.csv"
    assert run_cli("inspect", path, "--json") == 0
    assert json.loads(capsys.readouterr().out) == elute.inspect(path).to_dict()


def test_invalid_input_exits_with_code_2(tmp_path):
    assert run_cli("fit", tmp_path / "missing.csv") == 2


def regenerate_pins():
    """Overwrite `public_interface.json` with the current interface."""
    pins = {
        "keywords": {name: get_keyword_defaults(getattr(elute, name)) for name in FUNCTIONS},
        "positional": {name: get_positional_names(getattr(elute, name)) for name in FUNCTIONS},
        "flags": {command: get_help_flags(command) for command in COMMANDS},
        "option_values": {"law": sorted(set(run_case("fit_all_laws")["law"]))},
        **{case_name: describe_result(case_name) for case_name in RESULTS},
    }
    write_pins(PINS_PATH, pins)


if __name__ == "__main__":
    os.environ["LOKY_MAX_CPU_COUNT"] = "1"
    regenerate_pins()
