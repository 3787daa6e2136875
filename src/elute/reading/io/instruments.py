"""Readers of the native file formats of spectrometers.

To support another format, write a reader and add an entry to `INSTRUMENT_FORMATS`.
"""

import codecs
import contextlib
import io
import struct
import tempfile
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from elute.core.exceptions import EluteError
from elute.data.spectra import ABSORBANCE, KUBELKA_MUNK, MIN_SPECTRUM_POINTS, REFLECTANCE, TRANSMITTANCE, Spectrum
from elute.reading.io.delimited import decode_text
from elute.reading.io.excel import OLE_SIGNATURE
from elute.reading.io.files import read_file_bytes
from elute.reading.io.jcamp import parse_jcamp
from elute.reading.io.limits import MAX_MAGNITUDE

# Keys of the data blocks of an OPUS file, in order of preference: result spectra before the single-channel "sm".
OPUS_BLOCK_KEYS = ("a", "t", "r", "ra", "km", "atr", "logr", "e", "pas", "sm")
# The ordinates that cannot be combined, by OPUS block key and by SPC axis type.
_ORDINATE_BY_OPUS_KEY = {"a": ABSORBANCE, "t": TRANSMITTANCE, "r": REFLECTANCE, "km": KUBELKA_MUNK}
_ORDINATE_BY_SPC_TYPE = {"YABSRB": ABSORBANCE, "YTRANS": TRANSMITTANCE, "YREFLEC": REFLECTANCE, "YKMONK": KUBELKA_MUNK}
# The second byte of an SPC file is its version. The library reads only 0x4B, and so not these.
_UNSUPPORTED_SPC_VERSIONS = {b"\x4c": "the big-endian version 0x4C", b"\x4d": "the old version 0x4D"}
# The name, the ID and the size in bytes with which each block of a WDF file starts.
_WDF_BLOCK_HEADER = struct.Struct("<4siq")
# An Agilent .asp file starts with the point count, the first and last wavenumber, and three instrument settings.
ASP_HEADER_LINE_COUNT = 6
# Long enough for a byte-order mark and the longest signature.
SIGNATURE_SEARCH_BYTES = 20
# A library's error message is quoted up to this length.
MAX_QUOTED_ERROR_LENGTH = 100


@dataclass(frozen=True, kw_only=True)
class InstrumentFormat:
    """A file format of spectrometers.

    Attributes
    ----------
    name
        Name of the format, for messages.
    signature
        The bytes with which every file starts, or None if the format has none.
    extensions
        File extensions in lower case, with their dots.
    read_spectra
        Function that returns the spectra in a file. It raises `NotImplementedError`, with the name of the variant,
        for an unsupported variant of the format, and may raise any other exception if the file is damaged.
    """

    name: str
    signature: bytes | None
    extensions: tuple[str, ...]
    read_spectra: Callable[[Path], list[Spectrum]]


def _read_jcamp(path: Path) -> list[Spectrum]:
    return parse_jcamp(decode_text(read_file_bytes(path), path.name).text)


def _read_asp(path: Path) -> list[Spectrum]:
    values = np.array(decode_text(read_file_bytes(path), path.name).text.replace(",", ".").split(), float)
    point_count, first_position, last_position = values[:3]
    intensity = values[ASP_HEADER_LINE_COUNT:]
    if len(intensity) != point_count:
        raise ValueError(f"it declares {point_count:g} points but holds {len(intensity)}")
    return [Spectrum(name="", axis=np.linspace(first_position, last_position, len(intensity)), intensity=intensity)]


def _read_spc(path: Path) -> list[Spectrum]:
    from spc_io import SPC

    content = read_file_bytes(path)
    if content.startswith(OLE_SIGNATURE):
        raise NotImplementedError("a Shimadzu UVProbe document")
    if content[1:2] in _UNSUPPORTED_SPC_VERSIONS:
        raise NotImplementedError(_UNSUPPORTED_SPC_VERSIONS[content[1:2]])
    document = SPC.from_bytes_io(io.BytesIO(content))
    ordinate = _ORDINATE_BY_SPC_TYPE.get(document.ytype)
    return [Spectrum(name="", axis=scan.xarray, intensity=scan.yarray, ordinate=ordinate) for scan in document]


def _read_opus(path: Path) -> list[Spectrum]:
    from brukeropus import read_opus

    document = read_opus(str(path))
    block_key = next(key for key in OPUS_BLOCK_KEYS if key in document.all_data_keys)
    block = getattr(document, block_key)
    ordinate = _ORDINATE_BY_OPUS_KEY.get(block_key)
    return [Spectrum(name="", axis=block.x, intensity=scan, ordinate=ordinate) for scan in np.atleast_2d(block.y)]


def _read_wdf(path: Path) -> list[Spectrum]:
    from renishawWiRE import WDFReader

    # The library loops forever on a block of size zero, and accepts only a path.
    with tempfile.TemporaryDirectory() as directory:
        unpadded_path = Path(directory, "unpadded.wdf")
        unpadded_path.write_bytes(_remove_wdf_padding(read_file_bytes(path)))
        with contextlib.closing(WDFReader(str(unpadded_path))) as document:
            scans = document.spectra.reshape(-1, len(document.xdata))
            return [Spectrum(name="", axis=document.xdata, intensity=scan) for scan in scans]


def _remove_wdf_padding(content: bytes) -> bytes:
    """Return `content` up to the end of its last complete block. Raise `ValueError` if that lacks the spectra."""
    offset = 0
    block_names = set()
    while offset + _WDF_BLOCK_HEADER.size <= len(content):
        block_name, _, block_size = _WDF_BLOCK_HEADER.unpack_from(content, offset)
        if not _WDF_BLOCK_HEADER.size <= block_size <= len(content) - offset:
            break
        block_names.add(block_name)
        offset += block_size
    if not {b"DATA", b"XLST"} <= block_names:
        raise ValueError("it ends before its intensities or its axis")
    return content[:offset]


INSTRUMENT_FORMATS = (
    InstrumentFormat(
        name="JCAMP-DX", signature=b"##TITLE", extensions=(".jdx", ".dx", ".jcamp", ".jcm"), read_spectra=_read_jcamp
    ),
    InstrumentFormat(name="SPC", signature=None, extensions=(".spc",), read_spectra=_read_spc),
    # The extension of an OPUS file is a running number, so only the signature identifies it.
    InstrumentFormat(name="OPUS", signature=b"\n\n\xfe\xfe", extensions=(), read_spectra=_read_opus),
    InstrumentFormat(name="WDF", signature=b"WDF1", extensions=(".wdf",), read_spectra=_read_wdf),
    InstrumentFormat(name="Agilent ASP", signature=None, extensions=(".asp",), read_spectra=_read_asp),
)


def detect_instrument_format(path: Path) -> InstrumentFormat | None:
    """Return the first format whose signature or extension `path` has, or None."""
    first_bytes = read_file_bytes(path)[:SIGNATURE_SEARCH_BYTES].removeprefix(codecs.BOM_UTF8)
    for file_format in INSTRUMENT_FORMATS:
        has_signature = file_format.signature is not None and first_bytes.startswith(file_format.signature)
        if has_signature or path.suffix.lower() in file_format.extensions:
            return file_format
    return None


def is_instrument_source(path: Path) -> bool:
    """Return whether `path` can hold only spectra: it is a directory, or a file in an instrument format."""
    return path.is_dir() or detect_instrument_format(path) is not None


def read_instrument_file(path: Path, file_format: InstrumentFormat) -> list[Spectrum]:
    """Read `path` as `file_format`, and return those of its spectra that have the minimum number of points."""
    try:
        with warnings.catch_warnings(action="ignore"), contextlib.redirect_stderr(io.StringIO()):
            all_spectra = file_format.read_spectra(path)
            spectra = [spectrum for spectrum in all_spectra if len(spectrum.points[0]) >= MIN_SPECTRUM_POINTS]
        if any(np.abs(spectrum.points).max() > MAX_MAGNITUDE for spectrum in spectra):
            raise ValueError("it holds impossibly large numbers")
    except NotImplementedError as error:
        raise EluteError(
            f"{path.name} is an unsupported kind of {file_format.name} file ({error}). "
            "Export the spectrum from the instrument's software as text."
        ) from error
    except Exception as error:  # The libraries raise arbitrary exception types for a damaged file.
        reason = str(error)[:MAX_QUOTED_ERROR_LENGTH] or type(error).__name__
        raise EluteError(
            f"{path.name} cannot be read as {file_format.name} ({reason}). "
            "Copy it again, or export it from the instrument's software as text."
        ) from error
    return spectra
