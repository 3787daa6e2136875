"""The figure of `compare`."""

import numpy as np
import pandas as pd

from elute.report.figures.charts import (
    GREY,
    Figure,
    encode_quantitative,
    encode_series,
    make_figure,
    make_layer,
    make_value_layer,
    to_inline_data,
)
from elute.report.figures.profiles import add_sd_limits, make_error_bar_layers
from elute.similarity.comparison import Comparison
from elute.similarity.guidelines import CUTOFF_PERCENT
from elute.similarity.product_profile import ProductProfile
from elute.similarity.result import Similarity

VALUE_TITLE = "Dissolved (%)"


def make_comparison_figures(result: Similarity, comparison: Comparison, number: int) -> list[Figure]:
    """Return the figure of both mean profiles of `comparison`, which has the `number` (from 1) in `result`."""
    reference_label = comparison.reference.name
    if "ref" not in reference_label.casefold():
        reference_label += " (reference)"
    test_label = comparison.test.name
    plot_data = pd.concat(
        [
            _build_profile_data(comparison.pair.reference, reference_label),
            _build_profile_data(comparison.pair.test, test_label),
        ],
        ignore_index=True,
    )
    x = encode_quantitative("time", result.profiles.time_name)
    last_used_time = comparison.test.time[comparison.evaluation.point_count - 1]
    cutoff_data = {"data": to_inline_data(pd.DataFrame({"time": [last_used_time], "cutoff": CUTOFF_PERCENT}))}
    dashed_rule = {"type": "rule", "color": GREY, "strokeDash": [4, 4]}
    profile_layers = make_error_bar_layers(VALUE_TITLE, encode_series([reference_label, test_label]))
    spec = {
        "data": to_inline_data(add_sd_limits(plot_data)),
        "width": 520,
        "height": 270,
        "layer": [
            make_layer(dashed_rule, "time", x=x) | cutoff_data,
            make_value_layer(dashed_rule, "cutoff", VALUE_TITLE) | cutoff_data,
            {"encoding": {"x": x}, "layer": profile_layers},
        ],
    }
    content = "Means ± SD" if plot_data["sd"].notna().any() else "The readings"
    caption = f"{content}. The dashed lines mark {CUTOFF_PERCENT:g}% and the last time used."
    return [make_figure(f"{number}-profiles", comparison.title, caption, spec, result.is_simulated)]


def _build_profile_data(profile: ProductProfile, label: str) -> pd.DataFrame:
    """Return the mean and SD of `profile` by time, starting at the origin."""
    return pd.DataFrame(
        {
            "series": label,
            "time": np.r_[0, profile.time],
            "mean": np.r_[0, profile.mean],
            "sd": np.r_[np.nan, profile.sd],
        }
    )
