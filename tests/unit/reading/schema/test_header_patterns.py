"""Tests of classifying column headers."""

import pytest

from elute.data.header_patterns import ColumnKind, classify_header

HEADERS_BY_KIND = {
    ColumnKind.ENCAPSULATION: ["%Entrapment Efficiency", "%EE", "EE (%)", "E.E. (%)"],
    ColumnKind.LOADING: ["DL (%)", "LC", "drug_loading"],
    ColumnKind.SIZE: ["Size [nm]", "particle_size", "Z_average_nm"],
    ColumnKind.CHARGE: ["ζ-potential [mV]", "ZP (mV)"],
    ColumnKind.TIME: ["Time (hrs)", "t/min", "TIME", "time_h", "Day"],
    ColumnKind.RELEASE: ["%CDR", "Cum. % drug release", "% dissolved", "Q (%)", "Mt/M∞"],
    ColumnKind.CONDITION: ["media_pH", "Medium", "T (°C)", "release_method"],
    ColumnKind.STUDY: ["DOI", "Study ID", "DP_Group", "reference"],
    ColumnKind.OTHER: [
        "Sonication time (min)",
        "End group",
        "solvent_polarity_index",
        "Theoretical loading",
        "T=0.25",
        "SD carrier (mg)",
    ],
}


@pytest.mark.parametrize(
    ("header", "expected"), [(header, kind) for kind, headers in HEADERS_BY_KIND.items() for header in headers]
)
def test_classify_header_recognizes_spellings(header, expected):
    assert classify_header(header) is expected
