"""Recognition of the sheets of results in a workbook that Elute wrote."""

from collections.abc import Collection

# The sheets that identify a workbook of `fit`, `inspect`, `trace` or `compare`, and its sheets of results.
_RESULT_SHEETS_BY_SIGNATURE = {
    ("Fits", "Equations", "Data"): frozenset(
        {"Fits", "Overview", "By product", "Paper table", "Straight lines", "Mechanism", "Summary", "Equations"}
    ),
    ("Data", "Columns"): frozenset({"Columns", "Summary", "Source cells"}),
    ("Release", "Runs", "Means"): frozenset({"Runs", "Means", "Per pulse"}),
    ("Comparisons", "Points", "Units"): frozenset(
        {"Comparisons", "Overview", "Points", "Conditions", "All rulebooks", "Summary"}
    ),
}


def find_result_sheets(sheet_names: Collection[str]) -> frozenset[str]:
    """Return the names of the sheets of results, if Elute wrote a workbook of `sheet_names`."""
    for signature, result_names in _RESULT_SHEETS_BY_SIGNATURE.items():
        if set(signature) <= set(sheet_names):
            return result_names | {"Notes"}
    return frozenset()
