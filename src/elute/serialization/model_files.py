"""Saving and loading of trained models."""

import os
import zipfile
import zlib
from pathlib import Path
from typing import BinaryIO

from elute.core.exceptions import EluteError
from elute.models.base import Model
from elute.models.training.result import Training
from elute.runtime.atomic_io import write_files_atomically
from elute.runtime.file_source import reject_file_options
from elute.runtime.paths import TABLE_SUFFIXES, StrPath
from elute.serialization.archive import read_archive, write_archive
from elute.serialization.registry import REGISTRY

ModelSource = Model | Training | StrPath

# What decompression, decoding or the test prediction can raise for a damaged file.
_DAMAGED_FILE_ERRORS = (
    AssertionError,
    AttributeError,
    EOFError,
    FloatingPointError,
    LookupError,
    MemoryError,
    OSError,
    RuntimeError,
    TypeError,
    ValueError,
    zipfile.BadZipFile,
    zlib.error,
)


def save(model: ModelSource, path: StrPath) -> None:
    """Write a model to a file that `load` and `predict` read.

    Parameters
    ----------
    model
        A trained model, the result of `train`, or the path of a model file to rewrite in the current format.
    path
        The file to write, such as ``"depots.elute"``. An existing file is replaced atomically.

    Raises
    ------
    EluteError
        If `model` is not a model or contains a scikit-learn regressor, `path` has
        the extension of a table, or the file cannot be written.
    """
    output_path = Path(path)
    if output_path.suffix.lower() in TABLE_SUFFIXES:
        raise EluteError(
            f"Cannot save a model as {output_path.name}, which is the name of a table. "
            f"Use a name such as {output_path.stem}.elute."
        )
    write_files_atomically({output_path: serialize_model(resolve_model(model))})


def load(path: StrPath) -> Model:
    """Read a model file. No code in the file is run.

    Parameters
    ----------
    path
        A file that `save` or `train` wrote, in this or any earlier version of Elute.

    Returns
    -------
    Model
        The model, which has passed a test prediction.

    Raises
    ------
    EluteError
        If the file is unreadable, damaged, not a model file, or from a newer version of Elute.
    """
    reject_file_options(path, "a model file")
    input_path = Path(path)
    if input_path.suffix.lower() in TABLE_SUFFIXES:
        raise EluteError(f"{input_path.name} is a table, not a model. The model file comes first, before the table.")
    try:
        with input_path.open("rb") as stream:
            return _read_model(stream, input_path.name)
    except OSError as error:
        raise EluteError(f"Cannot read {path}: {error.strerror}. Check the file's name and directory.") from error


def serialize_model(model: Model) -> bytes:
    """Return the contents of the model file of `model`."""
    model.provenance.config.validate_savable()
    return write_archive(model, REGISTRY)


def resolve_model(model: ModelSource) -> Model:
    """Return `model` itself, the model of a training result, or the model in a file; otherwise raise `EluteError`."""
    if isinstance(model, Training):
        return model.model
    if isinstance(model, Model):
        return model
    if isinstance(model, str | os.PathLike):
        return load(model)
    raise EluteError(
        "The model must be a trained model, the result of `elute.train` or the path of a model file; "
        f"got an object of type {type(model).__name__}. "
        "The model is the first argument, as in elute.predict(model, data)."
    )


def _read_model(stream: BinaryIO, file_name: str) -> Model:
    """Decode and validate the model in `stream`, and report any failure as damage to `file_name`."""
    try:
        model: Model = read_archive(stream, Model, REGISTRY, file_name)
        model.validate_state()
    except EluteError:
        raise
    except _DAMAGED_FILE_ERRORS as error:
        raise EluteError(
            f"{file_name} is damaged or is not an Elute model file ({error}). "
            "Restore it from a copy, or train the model again."
        ) from error
    return model
