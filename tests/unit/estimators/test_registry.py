"""Discovery of estimators, and the imports that it avoids."""

import inspect
import subprocess
import sys
import textwrap

import pytest

import elute.estimators
from tests.support.model_files import SAVED_MODELS_DIRECTORY
from tests.support.tables import simulate_tablets

ASSERT_NO_HEAVY_IMPORTS = """
imported = {"sklearn", "scipy", "xgboost"} & set(sys.modules)
assert not imported, imported
"""
ADD_WORKING_DIRECTORY_TO_REGRESSORS = """
from elute.estimators import regressors
regressors.__path__.append(os.getcwd())
"""


def run_python(*code_blocks, working_directory=None):
    """Run `code_blocks` in a new interpreter that has imported elute, os and sys, and return its standard output."""
    code = "\n".join(["import elute, os, sys", *map(textwrap.dedent, code_blocks)])
    process = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, cwd=working_directory)
    assert process.returncode == 0, process.stderr
    return process.stdout


@pytest.mark.slow
def test_documented_module_adds_estimator(tmp_path):
    example = inspect.getdoc(elute.estimators).partition("::\n")[2].partition("\nNotes\n")[0]
    (tmp_path / "ridge.py").write_text(textwrap.dedent(example), encoding="utf-8")
    simulate_tablets(5).to_csv(tmp_path / "tablets.csv", index=False)
    train_and_save = """
        from elute.cli.parser import parse_arguments
        parse_arguments(["train", "--help"])
        training = elute.train("tablets.csv", model="ridge", tune="grid", out="model.elute")
        assert "alpha" in training.targets["Release (%)"].settings["ridge"]
        elute.predict(training, "tablets.csv", out="expected.csv")
    """
    load_and_predict = 'elute.predict("model.elute", "tablets.csv", out="actual.csv")'

    help_text = run_python(ADD_WORKING_DIRECTORY_TO_REGRESSORS, train_and_save, working_directory=tmp_path)
    run_python(ADD_WORKING_DIRECTORY_TO_REGRESSORS, load_and_predict, working_directory=tmp_path)

    assert "ridge" in help_text
    assert (tmp_path / "actual.csv").read_bytes() == (tmp_path / "expected.csv").read_bytes()


@pytest.mark.slow
def test_help_imports_no_estimator_library():
    show_help = """
        from elute.cli.parser import parse_arguments
        for arguments in (["--help"], ["train", "--help"], ["protocol", "--help"]):
            parse_arguments(arguments)
    """
    run_python(show_help, ASSERT_NO_HEAVY_IMPORTS)


@pytest.mark.slow
def test_prediction_imports_no_estimator_library():
    predict_with_saved_models = """
        from elute.estimators.registry import ESTIMATORS
        names = [name for name in ["auto", *ESTIMATORS] if os.path.exists(f"{name}.elute")]
        assert len(names) > 9, names
        for name in names:
            elute.predict(f"{name}.elute", "simulated_new.csv")
    """
    run_python(predict_with_saved_models, ASSERT_NO_HEAVY_IMPORTS, working_directory=SAVED_MODELS_DIRECTORY / "v1")
