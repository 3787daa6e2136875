"""Agreement of the fast path for large text files with the general reader."""

import pytest

import elute
from elute.reading.layout import bulk


def read_fingerprint_or_error(path):
    try:
        return elute.read(path).fingerprint
    except elute.EluteError as error:
        return str(error)


@pytest.mark.parametrize(
    ("inserted_line", "is_bulk_readable"),
    [("", True), ("# a note\n", False), ("\n", False), ("F9,0.5,oops\n", True)],
    ids=["plain", "comment", "empty line", "invalid cell"],
)
def test_bulk_reader_matches_general_reader(inserted_line, is_bulk_readable, tmp_path, monkeypatch):
    lines = [f"F{index // 5},{index % 5 + 1},{(index % 5 + 1) * 9.5 + index % 7}\n" for index in range(6_000)]
    lines.insert(3_000, inserted_line)
    path = tmp_path / "large.csv"
    path.write_text("Formulation,Time (h),Release (%)\n" + "".join(lines))
    expected = read_fingerprint_or_error(path)

    monkeypatch.setattr(bulk, "MIN_BULK_FILE_BYTES", 2**15)

    assert read_fingerprint_or_error(path) == expected
    assert (bulk.read_bulk_table(path.read_bytes(), path.name) is not None) == is_bulk_readable
