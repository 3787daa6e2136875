"""Conversion between components and a JSON document that refers to NumPy arrays by file name.

Decoding constructs only registered classes, and only where the annotation of the enclosing field allows them. A
document therefore names no module and cannot run code.
"""

import io
from collections.abc import Callable, Mapping
from dataclasses import MISSING, fields
from enum import StrEnum
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, TypeAlias, Union, get_args, get_origin, get_type_hints

import numpy as np
from numpy.typing import NDArray

from elute.core.codec import ComponentCodec
from elute.serialization.codec import TYPE_KEY, CodecRegistry

# Parsed JSON is untyped until the decoder has checked it against an annotation.
JsonValue: TypeAlias = Any

_SCALAR_TYPES = (str, int, float, bool, NoneType)


class DocumentEncoder:
    """Converts components to JSON values with the codecs of `registry`.

    Attributes
    ----------
    array_files
        Contents of the ``.npy`` files that the encoded values refer to, by file name.
    """

    def __init__(self, registry: CodecRegistry) -> None:
        self._registry = registry
        self.array_files: dict[str, bytes] = {}

    def encode_value(self, value: object) -> JsonValue:
        """Return `value` as JSON, and add its arrays to `array_files`."""
        if isinstance(value, _SCALAR_TYPES):
            return value
        if isinstance(value, np.ndarray):
            return self._encode_array(value)
        if isinstance(value, tuple):
            return [self.encode_value(item) for item in value]
        if isinstance(value, Mapping):
            return {key: self.encode_value(item) for key, item in value.items()}
        return self._encode_component(value)

    def _encode_array(self, array: NDArray[Any]) -> str:
        file_name = f"arrays/{len(self.array_files)}.npy"
        buffer = io.BytesIO()
        np.save(buffer, array, allow_pickle=False)
        self.array_files[file_name] = buffer.getvalue()
        return file_name

    def _encode_component(self, component: object) -> dict[str, JsonValue]:
        codec = self._registry.get_codec_for_type(type(component))
        entries = {
            key: self.encode_value(getattr(component, attribute)) for key, attribute in codec.attribute_by_key.items()
        }
        return {TYPE_KEY: codec.type_name, **entries}


class DocumentDecoder:
    """Converts JSON values to components with the codecs of `registry`; `read_file` returns a named ``.npy`` file."""

    def __init__(self, registry: CodecRegistry, read_file: Callable[[str], bytes]) -> None:
        self._registry = registry
        self._read_file = read_file

    def decode_value(self, value: JsonValue, annotation: Any) -> Any:
        """Return `value` as an instance of `annotation`.

        Raises
        ------
        TypeError
            If `value` does not match `annotation`.
        ValueError, LookupError
            If a component is unknown or invalid, or an array is missing or invalid.
        """
        origin = get_origin(annotation) or annotation
        arguments = get_args(annotation)
        if origin in (Union, UnionType):
            return self._decode_union(value, arguments)
        if origin is Literal:
            if value not in arguments:
                raise TypeError(f"{value!r:.40} is not one of {arguments}")
            return value
        if origin in _SCALAR_TYPES:
            _validate_json_type(value, origin)
            return value
        if isinstance(origin, type) and issubclass(origin, StrEnum):
            _validate_json_type(value, str)
            return origin(value)
        if origin in (np.ndarray, NDArray):
            _validate_json_type(value, str)
            return np.lib.format.read_array(io.BytesIO(self._read_file(value)), allow_pickle=False)
        if origin is tuple:
            _validate_json_type(value, list)
            item_annotations = [arguments[0]] * len(value) if arguments[-1] is Ellipsis else arguments
            return tuple(self.decode_value(*pair) for pair in zip(value, item_annotations, strict=True))
        _validate_json_type(value, dict)
        if origin in (Mapping, dict):
            return {key: self.decode_value(item, arguments[1]) for key, item in value.items()}
        return self._decode_component(value, (origin,))

    def _decode_union(self, value: JsonValue, alternatives: tuple[Any, ...]) -> Any:
        """Decode `value` as the member of `alternatives` that it matches."""
        if value is None and NoneType in alternatives:
            return None
        alternatives = tuple(alternative for alternative in alternatives if alternative is not NoneType)
        if len(alternatives) == 1:
            return self.decode_value(value, alternatives[0])
        if isinstance(value, dict):
            return self._decode_component(value, alternatives)
        for alternative in alternatives:
            if alternative in _SCALAR_TYPES and _has_json_type(value, alternative):
                return value
        raise TypeError(f"{value!r:.40} has none of the permitted types")

    def _decode_component(self, entries: dict[str, JsonValue], permitted_types: tuple[Any, ...]) -> object:
        """Construct the component that `entries` names, which must conform to one of `permitted_types`."""
        codec = self._registry.get_codec_for_name(entries[TYPE_KEY])
        if not any(_is_subtype(codec.component_type, permitted_type) for permitted_type in permitted_types):
            raise TypeError(f"a component of type '{codec.type_name}' is in a field that does not permit it")
        _validate_keys(entries, codec)
        annotations = _get_annotations(codec.component_type)
        arguments = {
            attribute: self.decode_value(entries[key], annotations[attribute])
            for key, attribute in codec.attribute_by_key.items()
            if key in entries
        }
        return codec.component_type(**arguments)


_get_annotations = cache(get_type_hints)


def _has_json_type(value: JsonValue, expected_type: type) -> bool:
    return isinstance(value, (int, float) if expected_type is float else expected_type)


def _validate_json_type(value: JsonValue, expected_type: type) -> None:
    if not _has_json_type(value, expected_type):
        raise TypeError(f"{value!r:.40} is not of type {expected_type.__name__}")


def _validate_keys(entries: dict[str, JsonValue], codec: ComponentCodec) -> None:
    """Raise `ValueError` if `entries` lacks a required key of `codec`, or has an unknown key."""
    # Ignoring an unknown key could discard something that the predictions depend on.
    unknown_keys = entries.keys() - {TYPE_KEY, *codec.attribute_by_key}
    if unknown_keys:
        raise ValueError(f"'{codec.type_name}' has the unknown key {min(unknown_keys)!r:.40}")
    required_attributes = {
        field.name
        for field in fields(codec.component_type)
        if field.default is MISSING and field.default_factory is MISSING
    }
    for key, attribute in codec.attribute_by_key.items():
        if key not in entries and attribute in required_attributes:
            raise ValueError(f"'{codec.type_name}' lacks the key '{key}'")


def _is_subtype(component_type: type, annotation: Any) -> bool:
    """Return whether `component_type` inherits from the class `annotation` or, for a protocol, has its members."""
    expected_type = get_origin(annotation) or annotation
    if expected_type in component_type.__mro__:
        return True
    if not getattr(expected_type, "_is_protocol", False):
        return False
    # `issubclass` rejects protocols that are not runtime-checkable or that declare attributes.
    return _get_public_members(expected_type) <= _get_public_members(component_type)


def _get_public_members(class_type: type) -> set[str]:
    annotated_names = [name for base in class_type.__mro__ for name in getattr(base, "__annotations__", {})]
    return {name for name in [*dir(class_type), *annotated_names] if not name.startswith("_")}
