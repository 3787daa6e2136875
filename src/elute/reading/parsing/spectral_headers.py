"""Parser of the headers that state a wavenumber or wavelength."""

import re
from typing import NamedTuple

_SPECTRAL_HEADER_PATTERN = re.compile(
    r"(?P<prefix>[a-z_ .]{0,14}?)"  # A short prefix, such as the "X" that R adds or "Abs_".
    r"(?P<number>-?\d+(?:[.,]\d+)?(?:e[+-]\d+)?|(?P<grouped>\d{1,2}(?:,\d{3}\.\d+|\.\d{3},\d+| \d{3}(?:[.,]\d+)?))) ?"
    r"[(\[]?(?P<unit>nm|cm\^?[-−⁻] ?[1¹]|1/cm)?[)\]]?",  # An optional unit, which may be in brackets.
    re.IGNORECASE,
)

# The style of a header that is only a number.
PLAIN_NUMBER_STYLE = "|"


class SpectralHeader(NamedTuple):
    """A header that states a position on a spectral axis.

    Attributes
    ----------
    style
        The prefix and the unit in lower case, joined by "|". The headers of one spectrum have the same style.
    position
        The wavenumber or wavelength.
    """

    style: str
    position: float


def parse_spectral_header(header: str) -> SpectralHeader | None:
    """Parse a `header` such as "X1001.5" or "950 nm"; return None if it has another form."""
    match = _SPECTRAL_HEADER_PATTERN.fullmatch(header)
    if match is None:
        return None
    style = f"{match['prefix']}|{match['unit'] or ''}".casefold()
    # In a grouped number such as "1,004.5", the first mark separates the thousands.
    number = re.sub(r"\D", "", match["number"], count=1) if match["grouped"] else match["number"]
    return SpectralHeader(style=style, position=float(number.replace(",", ".")))
