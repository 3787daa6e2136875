"""The validation splits of the coating study."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from elute.core.exceptions import EluteError
from elute.core.grouping import factorize_rows
from elute.core.typing import BoolArray, IntArray
from elute.model_selection.splitters import assign_group_folds, assign_stratified_folds
from elute.models.observations import Observations
from elute.models.training.tuning import TUNING_FOLD_COUNT
from elute.protocols.coating.result import SPLIT_TITLES
from elute.protocols.splits import parse_split_names

# As in the study.
OUTER_FOLD_COUNT = 5
# One medium is held out, and the inner folds need two more.
MIN_MEDIUM_COUNT = 3
SPLIT_ALIASES = {"coatings": "groups", "coating": "groups", "group": "groups", "medium": "media", "row": "rows"}


@dataclass(frozen=True, kw_only=True, eq=False)
class Split:
    """A rule that assigns readings to folds.

    Attributes
    ----------
    name
        A key of `SPLIT_TITLES`.
    labels
        An integer for each reading. Readings with the same label share a fold, except in the split ``rows``, which
        distributes them evenly over the folds.
    seed
        The seed of the assignment.
    """

    name: str
    labels: IntArray
    seed: int

    def assign_outer_folds(self) -> IntArray:
        """Return the outer fold of each reading."""
        return self._assign_folds(self.labels, OUTER_FOLD_COUNT)

    def assign_inner_folds(self, is_training: BoolArray) -> IntArray:
        """Return the tuning fold of each reading that `is_training` selects."""
        return self._assign_folds(self.labels[is_training], TUNING_FOLD_COUNT)

    def _assign_folds(self, labels: IntArray, fold_count: int) -> IntArray:
        if self.name == "rows":
            return assign_stratified_folds(labels, fold_count, self.seed)
        return assign_group_folds(labels, fold_count, self.seed)


class SplitSelection(NamedTuple):
    """The splits to run, in the order of `SPLIT_TITLES`, and notes on those that were skipped."""

    splits: list[Split]
    notes: list[str]


def select_splits(observations: Observations, split_names: Sequence[str], seed: int) -> SplitSelection:
    """Build the splits in `split_names` or, if it is empty, all that `observations` permit, each with `seed`.

    Raises `EluteError` if a requested split is unknown or impossible.
    """
    requested_names = parse_split_names(split_names, SPLIT_TITLES, SPLIT_ALIASES)
    conditions = observations.features.select_conditions()
    medium_by_curve = factorize_rows([*conditions.numeric.T, *conditions.categorical.T], len(conditions))
    medium_codes = medium_by_curve[observations.curve_index]
    medium_count = medium_codes.max() + 1
    coating_codes = observations.group_index[observations.curve_index]
    labels = {"groups": coating_codes, "media": medium_codes, "rows": coating_codes * medium_count + medium_codes}

    names = [name for name in SPLIT_TITLES if name in requested_names or not requested_names]
    notes = []
    if "media" in names and medium_count < MIN_MEDIUM_COUNT:
        if requested_names:
            raise EluteError("Holding out media needs three or more. Name their column with `condition`.")
        names.remove("media")
        notes.append("Media were not held out, which needs three or more (`condition` names their column).")
    return SplitSelection(splits=[Split(name=name, labels=labels[name], seed=seed) for name in names], notes=notes)
