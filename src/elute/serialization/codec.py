"""The mapping between the dataclasses of a model and their names in a model file."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import fields

from elute.core.codec import ComponentCodec
from elute.core.exceptions import EluteError

__all__ = ["TYPE_KEY", "CodecRegistry", "ComponentCodec"]

# The key under which every component of a document has its type name.
TYPE_KEY = "type"


class CodecRegistry:
    """A set of codecs, indexed by class for saving and by type name for loading.

    Parameters
    ----------
    codecs
        The codecs to register at once.
    discover_codecs
        Returns further codecs, whose modules are slow to import. It is called only when a lookup finds no codec.
    """

    def __init__(
        self, codecs: Iterable[ComponentCodec] = (), discover_codecs: Callable[[], Iterable[ComponentCodec]] = tuple
    ) -> None:
        self._discover_codecs = discover_codecs
        self._codec_by_type: dict[type, ComponentCodec] = {}
        self._codec_by_name: dict[str, ComponentCodec] = {}
        for codec in codecs:
            self.register_codec(codec)

    def __iter__(self) -> Iterator[ComponentCodec]:
        return iter(self._codec_by_name.values())

    def register_codec(self, codec: ComponentCodec) -> None:
        """Add `codec`. Raise `ValueError` if it duplicates a class or type name, or does not map each field once."""
        class_name = codec.component_type.__name__
        if codec.type_name in self._codec_by_name or codec.component_type in self._codec_by_type:
            raise ValueError(f"A codec for the class {class_name} or the name '{codec.type_name}' already exists.")
        if TYPE_KEY in codec.attribute_by_key:
            raise ValueError(f"The codec of {class_name} uses the reserved key '{TYPE_KEY}'.")
        field_names = sorted(field.name for field in fields(codec.component_type) if field.init)
        attributes = sorted(codec.attribute_by_key.values())
        if attributes != field_names:
            raise ValueError(f"The codec of {class_name} must map the fields {field_names}; got {attributes}.")
        self._codec_by_type[codec.component_type] = codec
        self._codec_by_name[codec.type_name] = codec

    def get_codec_for_type(self, component_type: type) -> ComponentCodec:
        """Return the codec of exactly `component_type`. Raise `EluteError` if it has none."""
        if component_type not in self._codec_by_type:
            self._register_discovered_codecs()
        if component_type not in self._codec_by_type:
            raise EluteError(
                f"The model cannot be saved: model files cannot hold an object of type {component_type.__name__}."
            )
        return self._codec_by_type[component_type]

    def get_codec_for_name(self, type_name: str) -> ComponentCodec:
        """Return the codec that is registered as `type_name`. Raise `ValueError` if there is none."""
        if type_name not in self._codec_by_name:
            self._register_discovered_codecs()
        if type_name not in self._codec_by_name:
            raise ValueError(f"the component type {type_name!r:.40} is unknown")
        return self._codec_by_name[type_name]

    def _register_discovered_codecs(self) -> None:
        for codec in self._discover_codecs():
            if codec.component_type not in self._codec_by_type:
                self.register_codec(codec)
