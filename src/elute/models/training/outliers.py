"""Notes on measurements that are far from their held-out predictions."""

import numpy as np

from elute.models.training.validation import TargetValidation

# Heuristics: an outlier is this many half-widths of its interval from its prediction, and this many times the median
# absolute error. Ordinary prediction errors, even on new studies, rarely reach both.
MIN_HALF_WIDTH_MULTIPLE = 4.0
MIN_MEDIAN_ERROR_MULTIPLE = 12.0
# More than this fraction of the measurements are no outliers, but a response that the model does not follow.
MAX_OUTLIER_FRACTION = 0.15
MAX_LISTED_OUTLIERS = 3


def describe_outliers(validation: TargetValidation) -> list[str]:
    """Return one note that lists the most extreme outliers of `validation`, or none if it has no outlier."""
    held_out = validation.held_out
    errors = (held_out["measured"] - held_out["predicted"]).abs()
    limits = np.where(held_out["measured"] > held_out["predicted"], held_out["upper"], held_out["lower"])
    is_outlier = (errors > MIN_HALF_WIDTH_MULTIPLE * (limits - held_out["predicted"]).abs()) & (
        errors > MIN_MEDIAN_ERROR_MULTIPLE * errors.median()
    )
    if not 0 < is_outlier.mean() <= MAX_OUTLIER_FRACTION:
        return []
    descriptions = []
    for row in held_out.loc[errors[is_outlier].nlargest(MAX_LISTED_OUTLIERS).index].to_dict("records"):
        time_text = f" at time {row['time']:g}" if "time" in row else ""
        descriptions.append(f"{row['measured']:g} for '{row['name']}'{time_text}, predicted {row['predicted']:.3g}")
    omitted_count = is_outlier.sum() - len(descriptions)
    if omitted_count:
        descriptions.append(f"and {omitted_count} more")
    return [
        f"Possible outliers of '{validation.target.name}': {'; '.join(descriptions)}. They were kept, and they inflate "
        "the errors. Check them against your records."
    ]
