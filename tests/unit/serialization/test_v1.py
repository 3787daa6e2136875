"""Model files of every released format version load and predict what they did."""

import pandas as pd
import pytest

import elute
from elute.serialization.archive import FORMAT_VERSION, MIGRATION_BY_VERSION
from elute.serialization.model_files import serialize_model
from elute.serialization.v1 import MIGRATION_BY_CLASS_NAME, migrate_value
from tests.support.model_files import SAVED_MODELS_DIRECTORY, read_document, write_modified_archive

SAVED_MODEL_PATHS = sorted(SAVED_MODELS_DIRECTORY.glob("*/*.elute"))
parametrize_saved_models = pytest.mark.parametrize(
    "path", SAVED_MODEL_PATHS, ids=lambda path: f"{path.parent.name}-{path.stem}"
)


def predict_saved_query(model, path):
    """Return the predictions of `model` for the query that belongs to the saved model at `path`."""
    if path.stem == "pulsed":
        return elute.predict(model, path.parent / "simulated_powers.csv", times=[10, 35, 120]).table
    return elute.predict(model, path.parent / "simulated_new.csv", given=path.parent / "simulated_given.csv").table


def find_type_names(value):
    """Return the type names of all components in the JSON `value`."""
    if isinstance(value, list):
        return set().union(*map(find_type_names, value))
    if not isinstance(value, dict):
        return set()
    nested_names = find_type_names(list(value.values()))
    return nested_names | {value["type"]} if "type" in value else nested_names


@parametrize_saved_models
def test_saved_model_reproduces_predictions(path):
    actual = predict_saved_query(path, path)
    expected = pd.read_csv(path.with_suffix(".csv"))
    pd.testing.assert_frame_equal(actual, expected, check_dtype=False, rtol=1e-4)


@parametrize_saved_models
def test_saved_model_survives_round_trip_through_current_format(path, tmp_path):
    original_model = elute.load(path)
    converted_path = tmp_path / "converted.elute"
    elute.save(original_model, converted_path)
    converted_model = elute.load(converted_path)

    assert read_document(converted_path)["format_version"] == FORMAT_VERSION
    assert serialize_model(converted_model) == converted_path.read_bytes()
    actual = predict_saved_query(converted_model, path)
    expected = predict_saved_query(original_model, path)
    pd.testing.assert_frame_equal(actual, expected, check_exact=True)


def test_every_format_version_has_saved_models_and_migration():
    assert set(MIGRATION_BY_VERSION) == set(range(1, FORMAT_VERSION))
    saved_versions = {read_document(path)["format_version"] for path in SAVED_MODEL_PATHS}
    assert saved_versions == set(range(1, FORMAT_VERSION + 1))


def test_saved_models_contain_every_v1_class():
    documents = [read_document(path) for path in SAVED_MODEL_PATHS if path.parent.name.startswith("v1")]
    assert find_type_names(documents) == set(MIGRATION_BY_CLASS_NAME)


def test_migration_keeps_mapping_with_target_named_type():
    provenance = read_document(SAVED_MODELS_DIRECTORY / "v1" / "knn.elute")["model"]["provenance"]
    provenance["beats_baseline"] = {"type": True}
    assert migrate_value(provenance)["beats_baseline"] == {"type": True}


@pytest.mark.parametrize(
    "modify",
    [lambda document, _: document["model"].update(type="Popen"), lambda document, _: document["model"].pop("implied")],
    ids=["unknown class", "missing field"],
)
def test_load_refuses_damaged_v1_document(modify, tmp_path):
    path = write_modified_archive(SAVED_MODELS_DIRECTORY / "v1" / "knn.elute", tmp_path / "damaged.elute", modify)
    with pytest.raises(elute.EluteError, match="damaged"):
        elute.load(path)
