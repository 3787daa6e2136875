"""Saving and loading of whole models, and the refusal of damaged files."""

import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import elute
from tests.support.model_files import (
    SAVED_MODELS_DIRECTORY,
    decode_array,
    encode_array,
    read_document,
    write_modified_archive,
)

V1_DIRECTORY = SAVED_MODELS_DIRECTORY / "v1"


@pytest.fixture(scope="module")
def current_model_path(tmp_path_factory):
    """Return the path of a model of a curve and two scalars, in the current format."""
    path = tmp_path_factory.mktemp("model") / "auto.elute"
    elute.save(V1_DIRECTORY / "auto.elute", path)
    return path


@pytest.mark.slow
def test_save_records_provenance(model_file, trained):
    model = read_document(model_file)["model"]
    assert model["provenance"]["data_sha256"] == trained.dataset.fingerprint
    assert model["provenance"]["library_versions"]["numpy"] == np.__version__
    assert model["provenance"]["seed"] == 0
    assert model["roles"]["group_column"] == "Study"


def test_save_writes_only_json_and_arrays(current_model_path):
    with zipfile.ZipFile(current_model_path) as archive:
        assert {Path(name).suffix for name in archive.namelist()} == {".json", ".npy"}


@pytest.mark.parametrize("file_name", ["data.csv", "data.XLSX"])
def test_save_refuses_table_name(file_name, tmp_path):
    path = tmp_path / file_name
    path.write_text("a,b")
    with pytest.raises(elute.EluteError, match=r"name of a table.*data\.elute"):
        elute.save(elute.load(V1_DIRECTORY / "knn.elute"), path)
    assert path.read_text() == "a,b"


@pytest.mark.slow
def test_save_accepts_training_result(trained, model_file, tmp_path):
    elute.save(trained, tmp_path / "model.elute")
    assert (tmp_path / "model.elute").read_bytes() == model_file.read_bytes()


@pytest.mark.parametrize("value", [pd.DataFrame({"a": [1]}), None, 3], ids=["DataFrame", "None", "int"])
def test_non_model_argument_is_refused(value, tmp_path):
    expected_message = f"must be a trained model.*{type(value).__name__}"
    with pytest.raises(elute.EluteError, match=expected_message):
        elute.save(value, tmp_path / "model.elute")
    with pytest.raises(elute.EluteError, match=expected_message):
        elute.predict(value, elute.load(V1_DIRECTORY / "knn.elute"))


def list_modules_imported_by_load(paths):
    """Return the modules that a new interpreter has imported after loading the model files at `paths`."""
    script = "import sys, elute\nfor path in sys.argv[1:]: elute.load(path)\nprint(*sys.modules)"
    process = subprocess.run([sys.executable, "-c", script, *paths], capture_output=True, text=True, check=True)
    return set(process.stdout.split())


@pytest.mark.slow
def test_load_imports_no_training_library():
    assert not {"sklearn", "xgboost"} & list_modules_imported_by_load(V1_DIRECTORY.glob("*.elute"))


@pytest.mark.slow
def test_load_imports_scipy_only_for_signal_filters():
    # The test prediction applies a Savitzky-Golay filter to spectra, and a first-order lag to pulsed release.
    paths = [path for path in V1_DIRECTORY.glob("*.elute") if path.stem not in ("spectra", "pulsed")]
    assert "scipy" not in list_modules_imported_by_load(paths)


def test_load_asks_for_upgrade_for_newer_format(current_model_path, tmp_path):
    path = write_modified_archive(
        current_model_path, tmp_path / "newer.elute", lambda document, _: document.update(format_version=99)
    )
    with pytest.raises(elute.EluteError, match=r"newer Elute.*Upgrade"):
        elute.load(path)


def test_load_refuses_oversized_archive(current_model_path, monkeypatch):
    monkeypatch.setattr("elute.serialization.archive.MAX_UNPACKED_BYTES", 1_000)
    with pytest.raises(elute.EluteError, match="unpacks to more than"):
        elute.load(current_model_path)


def get_curve_model(document):
    return document["model"]["target_models"][0]


def get_base_models(document):
    return get_curve_model(document)["base_models"]


def get_forest(document):
    return get_base_models(document)["members"][0]["predictor"]


def modify_array(get_component, key, transform):
    """Return a modification that applies `transform` to the array `key` of `get_component(document)`."""

    def modify(document, files):
        file_name = get_component(document)[key]
        files[file_name] = encode_array(transform(decode_array(files[file_name])))

    return modify


MODIFICATIONS = {
    "missing array": lambda document, files: files.pop(get_forest(document)["threshold_or_value"]),
    "missing field": lambda document, _: document["model"].pop("roles"),
    "wrong type": lambda document, _: document["model"]["provenance"].update(seed="x"),
    "no baseline comparison": lambda document, _: document["model"]["provenance"].update(beats_baseline={}),
    "unknown component": lambda document, _: get_forest(document).update(type="Popen"),
    "other constant": lambda document, _: get_base_models(document)["grid"]["time_grid"].update(tail_offsets=[1.0]),
    "wrong reference curves": modify_array(
        lambda document: get_curve_model(document)["forecaster"], "reference_curves", lambda _: np.zeros((2, 2))
    ),
    "infinite feature": modify_array(get_base_models, "reference_features", lambda array: array + np.inf),
    "wrong shape": modify_array(get_forest, "split_features", lambda _: np.zeros(2, int)),
    "pickled array": modify_array(get_forest, "roots", lambda _: np.array([0], object)),
    "cyclic tree": modify_array(get_forest, "children", lambda array: array[::-1]),
}


@pytest.mark.parametrize("modify", MODIFICATIONS.values(), ids=MODIFICATIONS)
def test_load_refuses_damaged_contents(modify, current_model_path, tmp_path):
    path = write_modified_archive(current_model_path, tmp_path / "damaged.elute", modify)
    with pytest.raises(elute.EluteError, match=r"damaged.*train the model again"):
        elute.load(path)


CORRUPTIONS = {
    "empty": lambda _: b"",
    "truncated": lambda content: content[: len(content) // 2],
    "overwritten": lambda content: content[:90_000] + bytes(64) + content[90_064:],
}


@pytest.mark.parametrize("corrupt", CORRUPTIONS.values(), ids=CORRUPTIONS)
def test_load_refuses_damaged_bytes(corrupt, current_model_path, tmp_path):
    path = tmp_path / "damaged.elute"
    path.write_bytes(corrupt(current_model_path.read_bytes()))
    with pytest.raises(elute.EluteError, match="damaged"):
        elute.load(path)
