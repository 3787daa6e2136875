"""The test of whether curves with numbered names scatter as little as the replicates of one product do."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from elute.core.exceptions import AmbiguousInputError, Interpretation
from elute.core.grouping import factorize_rows
from elute.core.messages import format_names
from elute.core.typing import FloatArray, IntArray
from elute.reading.layout.choices import PRODUCTS, REPLICATES
from elute.reading.parsing.labels import MIN_PHARMACOPOEIAL_UNIT_COUNT, is_comparison_name

# Heuristic: ICH M13B calls an SD above 8% of the dose high variability, so curves within it can be replicates.
MAX_REPLICATE_SCATTER = 0.08
# Heuristic: the limit if the names also suggest replicates. It admits a highly variable product.
MAX_NAMED_REPLICATE_SCATTER = 0.2
# Heuristic: the formulations of a series are not all within this fraction of the highest mean, whereas units are.
MAX_UNIT_SERIES_SCATTER = 0.03
# Heuristic: more times than this are the recording of an instrument, in which each run is a separate experiment.
MAX_SAMPLING_TIME_COUNT = 40
# Keeps a message to about one line.
MAX_LISTED_NAMES = 3


def compute_scatter(values: FloatArray, time_codes: IntArray, group_codes: IntArray) -> FloatArray:
    """Return for each group the root mean square of the SDs at its times, divided by the largest mean of any group.

    `values`, `time_codes` and `group_codes` have one entry for each reading. The result is indexed by group code, and
    is NaN for a group that has no two readings at one time.
    """
    point_codes = factorize_rows([group_codes, time_codes], len(values))
    points = pd.DataFrame({"value": values, "group": group_codes}).groupby(point_codes)
    full_scale = points["value"].mean().abs().max()
    variances = points["value"].var().groupby(points["group"].first()).mean()
    scatter: FloatArray = np.sqrt(variances.reindex(range(group_codes.max() + 1)).to_numpy(float))
    return scatter / full_scale if full_scale > 0 else scatter


def get_scatter_limit(product: str, unit_count: int) -> float:
    """Return the largest scatter at which `unit_count` numbered curves named `product` are taken as its replicates."""
    # In "F1_2" the first number already identifies the formulation.
    has_product_number = re.search(r"\d$", product) is not None
    is_dissolution_test = unit_count >= MIN_PHARMACOPOEIAL_UNIT_COUNT and is_comparison_name(product)
    return MAX_NAMED_REPLICATE_SCATTER if has_product_number or is_dissolution_test else MAX_REPLICATE_SCATTER


def describe_excess_scatter(names: Sequence[str], scatter: float) -> str:
    """Return a sentence on the curves `names`, whose `scatter` is too large for replicates."""
    return (
        f"{format_names(names, MAX_LISTED_NAMES)} are numbered like replicates, but differ more than replicates "
        f"usually do: their SD is {scatter:.0%} of the highest mean."
    )


def describe_low_scatter(names: Sequence[str]) -> str:
    """Return a sentence on the curves `names`, which could be products but scatter like replicates."""
    return f"{format_names(names, MAX_LISTED_NAMES)} are named like products, but differ as little as replicates do."


def build_numbered_error(cause: str, location: str, parameter: str = "numbered") -> AmbiguousInputError:
    """Ask whether the curves at `location`, which `cause` describes, are replicates. `parameter` answers that."""
    return AmbiguousInputError(
        f"{location}: {cause}",
        location=location,
        interpretations=[
            Interpretation(description="separate products", options={parameter: PRODUCTS}),
            Interpretation(description="replicates of one product", options={parameter: REPLICATES}),
        ],
    )
