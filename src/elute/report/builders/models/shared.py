"""Text and tables that the reports of models share."""

from collections.abc import Mapping

import pandas as pd

from elute.metrics.regression import Scores
from elute.models.provenance import Provenance
from elute.report.formatting import METRIC_LABELS, format_number, format_percent, format_source
from elute.report.glossary import define_statistics

SCORES_FOOTNOTE = define_statistics("MAE", "RMSE", "R²", "WAPE", "U95", "GR125", "a20")
# Heuristic: a smaller fraction of measurements outside the bounds hardly lowers the coverage.
MIN_REPORTED_OUT_OF_BOUNDS_FRACTION = 0.02
# Enough hexadecimal digits to tell tables apart.
CHECKSUM_DIGIT_COUNT = 16


def build_scores_table(scores_by_scheme: Mapping[str, Scores]) -> pd.DataFrame:
    """Return a row of formatted metrics for each validation scheme in `scores_by_scheme`."""
    rows = []
    for scheme, scores in scores_by_scheme.items():
        metrics = scores.to_dict()
        cells = {label: format_number(metrics[key]) for key, label in METRIC_LABELS.items()}
        rows.append({"Tested on": scheme, "Points": scores.n, **cells})
    return pd.DataFrame(rows)


def describe_out_of_bounds(fraction: float) -> str:
    """Return a sentence, with a leading space, on the `fraction` of measurements out of bounds, if it matters."""
    if fraction > MIN_REPORTED_OUT_OF_BOUNDS_FRACTION:
        return f" {format_percent(fraction)} lie outside the physical bounds, which no interval exceeds."
    return ""


def describe_provenance(provenance: Provenance) -> str:
    """Return the model's name, seed, training table and library versions from `provenance`."""
    versions = ", ".join(f"{name} {version}" for name, version in provenance.library_versions.items())
    return (
        f"Model: {provenance.model_name}, seed {provenance.seed}, trained on {format_source(provenance.source)} "
        f"(SHA-256 of the table {provenance.data_sha256[:CHECKSUM_DIGIT_COUNT]}…) with {versions}."
    )
