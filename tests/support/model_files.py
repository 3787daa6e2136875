"""The released model files, and modified copies of them."""

import io
import json
import zipfile
from pathlib import Path

import numpy as np

SAVED_MODELS_DIRECTORY = Path(__file__).parents[1] / "saved_models"


def read_document(path):
    """Return the parsed JSON document of the model file at `path`."""
    with zipfile.ZipFile(path) as archive:
        return json.loads(archive.read("model.json"))


def write_modified_archive(source_path, output_path, modify):
    """Copy the model file at `source_path` to `output_path`, and return that path.

    `modify(document, files)` changes in place the parsed document, or the archive's contents by file name.
    """
    with zipfile.ZipFile(source_path) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    document = json.loads(files["model.json"])
    modify(document, files)
    files["model.json"] = json.dumps(document)
    with zipfile.ZipFile(output_path, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return output_path


def encode_array(array):
    """Return the contents of the .npy file of `array`."""
    buffer = io.BytesIO()
    np.save(buffer, array)
    return buffer.getvalue()


def decode_array(content):
    """Return the array of the .npy file whose bytes are `content`."""
    return np.load(io.BytesIO(content))
