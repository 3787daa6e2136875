"""The declaration of a dataclass's names in a model file. `elute.serialization` reads and writes the files."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class ComponentCodec:
    """The persisted names of one dataclass, which is called a component.

    Attributes
    ----------
    component_type
        The dataclass. Its annotations decide what each field may contain on loading.
    type_name
        Name of the component in a document. Part of the file format.
    attribute_by_key
        The field that each key of the document holds, in the order of writing. The keys are part of the file format;
        the field names are not.
    """

    component_type: type
    type_name: str
    attribute_by_key: Mapping[str, str]
