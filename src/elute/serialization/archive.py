"""The container of a model: a zip archive of one versioned JSON document and NumPy ``.npy`` arrays."""

import io
import json
import zipfile
from collections.abc import Callable, Mapping
from typing import Any, BinaryIO

from elute.core.exceptions import EluteError
from elute.serialization import v1
from elute.serialization.codec import CodecRegistry
from elute.serialization.document import DocumentDecoder, DocumentEncoder, JsonValue

FORMAT_NAME = "elute-model"
FORMAT_VERSION = 3
DOCUMENT_FILE_NAME = "model.json"
# Bounds the memory that a small, highly compressed file can make the reader allocate.
MAX_UNPACKED_BYTES = 2**30

# Each function converts a model's document from that format version to the next.
MIGRATION_BY_VERSION: Mapping[int, Callable[[JsonValue], JsonValue]] = {
    1: v1.migrate_value,
    # Version 3 only adds components, and keys that have defaults.
    2: lambda document: document,
}


def write_archive(model: object, registry: CodecRegistry) -> bytes:
    """Return the archive of `model`, encoded with `registry`. Equal models give identical bytes."""
    encoder = DocumentEncoder(registry)
    document = {"format": FORMAT_NAME, "format_version": FORMAT_VERSION, "model": encoder.encode_value(model)}
    content_by_name = {DOCUMENT_FILE_NAME: json.dumps(document, indent=1).encode(), **encoder.array_files}
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in content_by_name.items():
            # Given only a name, `writestr` would record the current time; a `ZipInfo` has a fixed timestamp.
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, compresslevel=1)
    return buffer.getvalue()


def read_archive(stream: BinaryIO, annotation: Any, registry: CodecRegistry, file_name: str) -> Any:
    """Decode the archive in `stream`, of any format version up to `FORMAT_VERSION`.

    Parameters
    ----------
    stream
        The open archive.
    annotation
        The type that the top-level component must have.
    registry
        Codecs of the components that the archive may contain.
    file_name
        Name of the archive, for messages.

    Raises
    ------
    EluteError
        If the archive has a newer format version. A damaged archive raises the exception of the step that fails.
    """
    with zipfile.ZipFile(stream) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise ValueError("it unpacks to more than 1 GB")
        document = json.loads(archive.read(DOCUMENT_FILE_NAME))
        format_version = document["format_version"]
        if document["format"] != FORMAT_NAME or format_version < 1:
            raise ValueError("it has another format")
        if format_version > FORMAT_VERSION:
            raise EluteError(
                f"{file_name} was saved by a newer Elute, in format version {format_version}; this one "
                f"reads up to version {FORMAT_VERSION}. Upgrade Elute to open it."
            )
        encoded_model = document["model"]
        for version in range(format_version, FORMAT_VERSION):
            encoded_model = MIGRATION_BY_VERSION[version](encoded_model)
        return DocumentDecoder(registry, archive.read).decode_value(encoded_model, annotation)
