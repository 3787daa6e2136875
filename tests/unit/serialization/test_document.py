"""Codecs, and the type checks of decoding."""

import io
from dataclasses import dataclass, field, fields, make_dataclass
from typing import Literal, Protocol

import numpy as np
import pytest

from elute.core.codec import ComponentCodec
from elute.core.exceptions import EluteError
from elute.core.typing import FloatArray
from elute.serialization.archive import read_archive, write_archive
from elute.serialization.codec import CodecRegistry
from elute.serialization.document import DocumentDecoder
from elute.serialization.registry import REGISTRY


class Predictor(Protocol):
    intercept: float

    def predict(self): ...


class Component:
    pass


@dataclass(frozen=True, kw_only=True)
class ConstantPredictor(Component):
    intercept: float
    tags: tuple[str, ...] = field(default_factory=tuple)
    weight: float = 1.0

    def predict(self):
        return self.intercept


@dataclass(frozen=True, kw_only=True)
class Scaler:
    scales: FloatArray


PREDICTOR_CODEC = ComponentCodec(
    component_type=ConstantPredictor,
    type_name="constant",
    attribute_by_key={"intercept": "intercept", "tags": "tags", "weight": "weight"},
)
SCALER_CODEC = ComponentCodec(component_type=Scaler, type_name="scaler", attribute_by_key={"scales": "scales"})


def decode_value(value, annotation):
    decoder = DocumentDecoder(CodecRegistry([PREDICTOR_CODEC, SCALER_CODEC]), {}.__getitem__)
    return decoder.decode_value(value, annotation)


@pytest.mark.parametrize("codec", list(REGISTRY), ids=lambda codec: codec.type_name)
def test_codec_maps_every_field_once(codec):
    expected = sorted(field.name for field in fields(codec.component_type) if field.init)
    assert sorted(codec.attribute_by_key.values()) == expected


def test_register_codec_refuses_unmapped_field():
    with pytest.raises(ValueError, match="must map the fields"):
        CodecRegistry([ComponentCodec(component_type=Scaler, type_name="scaler", attribute_by_key={})])


def test_register_codec_refuses_duplicate():
    with pytest.raises(ValueError, match="already exists"):
        CodecRegistry([SCALER_CODEC, SCALER_CODEC])


def test_renaming_class_and_attribute_leaves_bytes_unchanged():
    renamed_type = make_dataclass("Normalizer", [("divisors", FloatArray)])
    renamed_registry = CodecRegistry(
        [ComponentCodec(component_type=renamed_type, type_name="scaler", attribute_by_key={"scales": "divisors"})]
    )
    values = np.arange(3.0)
    expected = write_archive(Scaler(scales=values), CodecRegistry([SCALER_CODEC]))

    assert write_archive(renamed_type(divisors=values), renamed_registry) == expected
    loaded = read_archive(io.BytesIO(expected), renamed_type, renamed_registry, "scaler.elute")
    np.testing.assert_array_equal(loaded.divisors, values)


def test_write_archive_refuses_unregistered_class():
    with pytest.raises(EluteError, match=r"cannot be saved.*Scaler"):
        write_archive(Scaler(scales=np.ones(1)), CodecRegistry())


@pytest.mark.parametrize(
    "annotation", [ConstantPredictor, Component, Predictor, Predictor | None, Scaler | ConstantPredictor]
)
def test_decode_accepts_conforming_component_without_default_fields(annotation):
    assert decode_value({"type": "constant", "intercept": 2.0}, annotation) == ConstantPredictor(intercept=2.0)


@pytest.mark.parametrize("annotation", [ConstantPredictor, Component, Predictor, Predictor | ConstantPredictor])
def test_decode_refuses_nonconforming_component(annotation):
    with pytest.raises(TypeError, match="does not permit"):
        decode_value({"type": "scaler", "scales": "arrays/0.npy"}, annotation)


@pytest.mark.parametrize(
    ("entries", "expected_message"),
    [({}, "lacks the key 'intercept'"), ({"intercept": 1, "slope": 1}, "unknown key 'slope'")],
)
def test_decode_refuses_wrong_keys(entries, expected_message):
    with pytest.raises(ValueError, match=expected_message):
        decode_value({"type": "constant", **entries}, Predictor)


@pytest.mark.parametrize(
    ("value", "annotation", "expected"),
    [(1, float, 1), ("a", float | str, "a"), ("a", Literal["a"], "a"), ([1, "a"], tuple[int, str], (1, "a"))],
)
def test_decode_accepts_matching_value(value, annotation, expected):
    assert decode_value(value, annotation) == expected


@pytest.mark.parametrize(
    ("value", "annotation"),
    [(1.5, int), (None, float), ([], float | str), ("b", Literal["a"]), ("ab", tuple[str, ...]), (3, FloatArray)],
)
def test_decode_refuses_mismatched_value(value, annotation):
    with pytest.raises(TypeError):
        decode_value(value, annotation)
