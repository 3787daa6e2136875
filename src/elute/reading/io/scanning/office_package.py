"""Access to the parts of the zip archive that .xlsx and .xlsb workbooks share."""

import posixpath
import zipfile
from collections.abc import Iterable, Mapping
from typing import IO
from xml.etree import ElementTree

from elute.reading.io.number_formats import BUILTIN_FORMAT_BY_ID, NumberConverter, find_converter


class OfficePackage:
    """The parts of the workbook `archive`, whose paths are independent of letter case and the kind of slash."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._name_by_path = {_normalize_path(name): name for name in archive.namelist()}

    def __contains__(self, path: str) -> bool:
        return _normalize_path(path) in self._name_by_path

    def open_part(self, path: str) -> IO[bytes]:
        """Open the part at `path`. Raise `KeyError` if there is none."""
        return self._archive.open(self._name_by_path[_normalize_path(path)])

    def parse_part(self, path: str) -> ElementTree.Element:
        """Return the root element of the XML part at `path`."""
        with self.open_part(path) as stream:
            return ElementTree.parse(stream).getroot()

    def read_relationships(self, path: str) -> dict[str, str]:
        """Return the paths of the parts that the part at `path` refers to, by relationship ID."""
        directory, name = posixpath.split(path)
        root = self.parse_part(f"{directory}/_rels/{name}.rels")
        return {element.attrib["Id"]: posixpath.join(directory, element.attrib["Target"]) for element in root}


def find_style_converters(format_ids: Iterable[int], format_by_id: Mapping[int, str]) -> dict[int, NumberConverter]:
    """Return the converters by style index, from each style's entry in `format_ids` and the custom `format_by_id`."""
    all_formats = {**BUILTIN_FORMAT_BY_ID, **format_by_id}
    converters = (find_converter(all_formats.get(format_id, "")) for format_id in format_ids)
    return {style_index: converter for style_index, converter in enumerate(converters) if converter is not None}


def _normalize_path(path: str) -> str:
    return posixpath.normpath(path.replace("\\", "/")).lstrip("/").lower()
