"""The validation splits of the nanocarrier study."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from elute.core.exceptions import EluteError
from elute.core.typing import BoolArray, IntArray
from elute.data.dataset import Dataset
from elute.model_selection.splitters import assign_group_folds
from elute.models.observations import Observations
from elute.protocols.nanocarrier.result import SPLIT_TITLES
from elute.protocols.splits import parse_split_names

# The number of outer and of inner folds, and the fraction of the studies in the hold-out set, as in the study.
FOLD_COUNT = 5
HOLD_OUT_FRACTION = 0.2
# The extrapolation test holds out this fraction of the rows, with the highest values of the first usable quantity.
EXTRAPOLATION_FRACTION = 0.2
EXTRAPOLATION_QUANTITIES = ("ratio", "size", "zeta")
# Heuristic: the metrics of fewer test rows have no meaning.
MIN_EXTRAPOLATION_ROWS = 3


@dataclass(frozen=True, kw_only=True, eq=False)
class Partition:
    """A division of the dataset's rows into a training set and a test set.

    Attributes
    ----------
    split
        A key of `SPLIT_TITLES`.
    fold
        The number of the fold; 0 in a split that has only one.
    is_training, is_test
        Masks of shape (row_count,). A row can be in neither set.
    """

    split: str
    fold: int = 0
    is_training: BoolArray
    is_test: BoolArray


@dataclass(frozen=True, kw_only=True)
class ValidationPlan:
    """All partitions of a run.

    Attributes
    ----------
    partitions
        The cross-validation folds, then the hold-out set, then the extrapolation test if there is one.
    extrapolation_condition
        A description of the rows that the extrapolation test holds out, or an empty string.
    notes
        The reason why the extrapolation test was impossible, if it was.
    """

    partitions: Sequence[Partition]
    extrapolation_condition: str = ""
    notes: Sequence[str] = ()


def plan_validation(dataset: Dataset, split_names: Sequence[str], seed: int) -> ValidationPlan:
    """Partition the rows of `dataset` at random with `seed`.

    The folds and the hold-out set are always included; the extrapolation test, if `split_names` is empty or has it.
    Raises `EluteError` if a split is unknown, or there are too few studies.
    """
    requested_names = parse_split_names(split_names, SPLIT_TITLES)
    _validate_study_count(dataset)
    partitions = _partition_by_study(dataset, seed)
    if requested_names and "extrapolation" not in requested_names:
        return ValidationPlan(partitions=partitions)

    for kind in EXTRAPOLATION_QUANTITIES:
        quantity = dataset.roles.get_quantity(kind)
        if quantity is None:
            continue
        values = dataset.table[quantity.column].to_numpy()
        threshold = np.nanquantile(values, 1 - EXTRAPOLATION_FRACTION, method="lower")
        # A row with a missing value is in neither set.
        partition = Partition(split="extrapolation", is_training=values <= threshold, is_test=values > threshold)
        training_study_count = len(np.unique(dataset.group_index[partition.is_training]))
        if partition.is_test.sum() >= MIN_EXTRAPOLATION_ROWS and training_study_count >= FOLD_COUNT:
            condition = f"'{quantity.column}' above {threshold:g}"
            return ValidationPlan(partitions=[*partitions, partition], extrapolation_condition=condition)
    note = "There is no extrapolation test, which needs a varied ratio, size or zeta potential."
    return ValidationPlan(partitions=partitions, notes=[note])


def find_table_rows(dataset: Dataset, observations: Observations) -> IntArray:
    """Return the row of `dataset` for each of `observations`. The dataset must have one row per formulation."""
    return np.argsort(dataset.curve_index)[observations.dataset_curve_index]


def _validate_study_count(dataset: Dataset) -> None:
    """Raise `EluteError` unless `dataset` has a study for each fold and one for the hold-out set."""
    if dataset.group_count > FOLD_COUNT:
        return
    group_column = dataset.roles.group_column
    group_description = f"studies in {group_column!r}" if group_column else "formulations"
    raise EluteError(
        f"{dataset.source} has {dataset.group_count} {group_description}, but {FOLD_COUNT} folds and a hold-out need "
        f"{FOLD_COUNT + 1}. Add studies, choose another `group`, or use `elute.train`."
    )


def _partition_by_study(dataset: Dataset, seed: int) -> list[Partition]:
    """Set aside whole studies of `dataset` as the hold-out set, and divide the others into folds, using `seed`."""
    study_count = dataset.group_count
    development_study_count = np.clip(round((1 - HOLD_OUT_FRACTION) * study_count), FOLD_COUNT, study_count - 1)
    study_ranks = np.random.default_rng(seed).permutation(study_count)
    is_development = study_ranks[dataset.group_index] < development_study_count

    fold_index = np.full(len(dataset), -1)
    fold_index[is_development] = assign_group_folds(dataset.group_index[is_development], FOLD_COUNT, seed)
    partitions = []
    for fold in range(FOLD_COUNT):
        is_test = fold_index == fold
        partitions.append(Partition(split="groups", fold=fold, is_training=is_development & ~is_test, is_test=is_test))
    partitions.append(Partition(split="hold-out", is_training=is_development, is_test=~is_development))
    return partitions
