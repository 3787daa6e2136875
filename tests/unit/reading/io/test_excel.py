"""Reading of workbooks."""

import pandas as pd
import pytest

import elute
from tests.support.reading_inputs import TABLET_TABLE


def test_read_detects_workbook_with_wrong_extension(tmp_path):
    path = tmp_path / "data.xlsx"
    TABLET_TABLE.to_excel(path, index=False, startrow=3, startcol=2)

    actual = elute.read(path.rename(tmp_path / "data.csv"))

    pd.testing.assert_frame_equal(actual.table, elute.read(TABLET_TABLE).table)


def test_read_fills_vertically_merged_cells(tmp_path):
    path = tmp_path / "data.xlsx"
    TABLET_TABLE.set_index(list(TABLET_TABLE.columns[:5])).to_excel(path, merge_cells=True)

    actual = elute.read(path)

    assert actual.fingerprint == elute.read(TABLET_TABLE).fingerprint
    assert actual.notes == ()


def test_read_requires_sheet_if_tables_differ(tmp_path):
    path = tmp_path / "data.xlsx"
    with pd.ExcelWriter(path) as workbook:
        TABLET_TABLE.to_excel(workbook, sheet_name="March", index=False)
        TABLET_TABLE.head(18).drop(columns="Filler").to_excel(workbook, sheet_name="April", index=False)

    with pytest.raises(elute.EluteError, match=r"'March', 'April'.*(--|`)sheet"):
        elute.read(path)
    assert len(elute.read(path, sheet="april")) == 18
