"""The facts about an inspected file that the forms need."""

from typing import Any

from elute.data.profiles import CurveMetadata
from elute.inspection.result import Inspection
from elute.reading.schema.curve_ids.key_columns import SOURCE_HEADERS

# Heuristic: more names than anyone picks from a list, and few enough to keep about.json small.
MAX_SUMMARY_NAMES = 500


def summarize_inspection(inspection: Inspection) -> dict[str, Any]:
    """Return the summary of `inspection`. The keys are part of the workspace format."""
    profiles = inspection.profiles
    dataset = inspection.dataset
    traces = inspection.traces
    summary: dict[str, Any] = {
        "roles": {},
        "products": [],
        "marked": [],
        "traces": None,
        "has_curves": profiles is not None,
        "has_descriptors": dataset is not None and bool(dataset.roles.features or dataset.spectra),
        "time_unit": None,
    }
    if traces:
        summary["traces"] = "pulsed" if traces.power_column and traces.is_release else "raw"
    else:
        summary["roles"] = dict(inspection.columns[["column", "role"]].head(MAX_SUMMARY_NAMES).to_numpy().tolist())
    if profiles is not None:
        curves = profiles.curves
        summary["products"] = list_products(curves)[:MAX_SUMMARY_NAMES]
        summary["marked"] = curves.ids[curves.remarks != ""][:MAX_SUMMARY_NAMES].tolist()
        summary["time_unit"] = profiles.time_unit
    return summary


def list_products(curves: CurveMetadata) -> list[str]:
    """Return the labels of `curves` that can name a reference product, with the names of sheets and files last."""
    headers = [header for header in curves.labels if header not in curves.condition_columns]
    headers = [header for header in headers if len(set(curves.labels[header])) > 1] or headers
    headers.sort(key=lambda header: header in SOURCE_HEADERS)
    products = [str(label) for header in headers for label in curves.labels[header] if label]
    return list(dict.fromkeys(products or map(str, curves.profile_names)))
