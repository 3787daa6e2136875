"""The result of `elute.compare`."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from elute.core.result import Result, to_json_compatible
from elute.data.profiles import Profiles
from elute.kinetics.summaries import build_summary_table
from elute.similarity.comparison import Comparison
from elute.similarity.conditions import UNIT_COUNT_CONDITION
from elute.similarity.evaluation import INCONCLUSIVE, NOT_SIMILAR, SIMILAR

# Hyndman and Fan's number for the definition of quantiles that the bootstrap uses.
QUANTILE_TYPE = 7
# From this many test products on, a comparison with too few units is a screening of prototypes.
MIN_SCREENED_PRODUCT_COUNT = 4


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Similarity(Result):
    """Dissolution of test products compared with a reference. ``result[column]`` is a column of `table`.

    Attributes
    ----------
    table : DataFrame
        A row for each comparison: the verdict and its reason, f1, f2 and its intervals, and the MSD.
    overall : dict of str to str
        The verdict for each test product over all test conditions.
    comparisons : tuple of Comparison
        One for each test product, reference profile and test condition. In a screening, they are sorted by descending
        f2 within each condition.
    profiles : Profiles
        The curves that were read.
    reference_conditions : frozenset of str
        The test conditions under which the reference was measured.
    rules : str
        The guideline that decides, such as ``ema``.
    interval : str
        The bootstrap interval that decides: ``percentile`` or ``bca``.
    resamples, seed : int
        The number of bootstrap resamples, and their random seed.
    has_explicit_times : bool
        Whether the user selected the time points instead of the guideline's cutoff rule.
    notes : tuple of str
        Remarks on how the data were read and paired.
    """

    comparisons: tuple[Comparison, ...]
    profiles: Profiles
    reference_conditions: frozenset[str]
    rules: str
    interval: str
    resamples: int
    seed: int
    has_explicit_times: bool
    notes: tuple[str, ...]

    def __post_init__(self) -> None:
        if self.is_screening:
            conditions = pd.factorize(np.array([comparison.pair.condition for comparison in self.comparisons]))[0]
            f2_values = np.array([comparison.evaluation.f2 for comparison in self.comparisons])
            order = np.lexsort((-f2_values, conditions))
            object.__setattr__(self, "comparisons", tuple(self.comparisons[index] for index in order))

    @property
    def is_screening(self) -> bool:
        """Whether there are many test products, and no comparison has the units that a verdict of similar needs."""
        product_count = len({comparison.test.name for comparison in self.comparisons})
        return product_count >= MIN_SCREENED_PRODUCT_COUNT and all(
            UNIT_COUNT_CONDITION in comparison.unmet_conditions for comparison in self.comparisons
        )

    @property
    def is_simulated(self) -> bool:
        """Whether the data are marked as simulated."""
        return self.profiles.is_simulated

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each comparison: the verdict and its reason, f1, f2 and its intervals, and the MSD."""
        shared_columns: dict[str, object] = {"seed": self.seed, "resamples": self.resamples}
        if self.is_simulated:
            shared_columns["simulated"] = "yes"
        return pd.DataFrame([comparison.summary | shared_columns for comparison in self.comparisons])

    @cached_property
    def summaries(self) -> pd.DataFrame:
        """T25 to T90, MDT and dissolution efficiency of each profile's mean curve."""
        return build_summary_table(self.profiles.mean_profiles)

    @cached_property
    def overall(self) -> dict[str, str]:
        """The verdict for each test product: similar only if it is so under every one of `reference_conditions`."""
        comparisons_by_product = defaultdict(list)
        for comparison in self.comparisons:
            comparisons_by_product[comparison.test.name].append(comparison)
        return {name: self._combine_verdicts(comparisons) for name, comparisons in comparisons_by_product.items()}

    def to_dict(self) -> dict[str, Any]:
        """Return the settings, comparisons and notes as JSON-compatible values."""
        return to_json_compatible(
            {
                "source": self.profiles.source,
                "simulated": self.is_simulated,
                "time_unit": self.profiles.time_unit,
                "quantile_type": QUANTILE_TYPE,
                "rules": self.rules,
                "interval": self.interval,
                "resamples": self.resamples,
                "seed": self.seed,
                "overall": self.overall,
                "notes": self.notes,
                "comparisons": [comparison.to_dict() for comparison in self.comparisons],
                "summaries": self.summaries,
            }
        )

    def _combine_verdicts(self, comparisons: Sequence[Comparison]) -> str:
        """Return the overall verdict for the `comparisons` of one test product."""
        verdicts = {comparison.evaluation.verdict for comparison in comparisons}
        if NOT_SIMILAR in verdicts:
            return NOT_SIMILAR
        has_all_conditions = self.reference_conditions <= {comparison.pair.condition for comparison in comparisons}
        return SIMILAR if has_all_conditions and verdicts == {SIMILAR} else INCONCLUSIVE
