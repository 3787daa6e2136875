"""Tests of the names that the forms offer for an inspected file."""

import pandas as pd

import elute
from elute.web.file_summary import list_products


def test_offered_references_are_products_and_are_accepted(tmp_path):
    path = tmp_path / "lots.xlsx"
    lots = pd.DataFrame({"Lot": ["B1", "C2"], "5 min": [20, 22], "10 min": [41, 44], "20 min": [60, 65], "30 min": 80})
    with pd.ExcelWriter(path) as writer:
        for sheet_name in ("Acid", "Acetate"):
            lots.to_excel(writer, sheet_name=sheet_name, index=False)
    products = list_products(elute.inspect(path).profiles.curves)
    assert products[:2] == ["B1", "C2"]
    for name in products:
        assert not elute.compare(path, reference=name, times="all").table.empty
