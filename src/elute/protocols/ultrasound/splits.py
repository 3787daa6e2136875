"""The validation splits of the ultrasound study, each of which is made separately for each ligand and power."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np

from elute.core.grouping import find_first_rows
from elute.core.typing import BoolArray, FloatArray
from elute.models.pulsed.runs import PulsedRuns
from elute.protocols.ultrasound.result import SPLIT_TITLES, UNTESTED_SPLIT

SPLIT_ALIASES = {"groups": "runs"}
# The fraction of the rows, or of the runs, in a test set. The study holds out this fraction of the rows.
TEST_FRACTION = 0.2
# The untested powers at which the study plots its predictions, in mW/cm².
STUDY_UNTESTED_POWERS = (7.5, 8.0)


@dataclass(frozen=True, kw_only=True, eq=False)
class Partition:
    """The training and test points of one fit.

    Attributes
    ----------
    split
        A key of `SPLIT_TITLES`, or `UNTESTED_SPLIT`.
    first_run
        The index of the ligand's first run.
    powers
        The powers at which to predict complete curves: the test power, or two untested powers.
    is_training, is_test
        Masks of shape (point_count,), over the points of all runs.
    """

    split: str
    first_run: int
    powers: FloatArray
    is_training: BoolArray
    is_test: BoolArray


def make_partitions(runs: PulsedRuns, split_names: Collection[str], seed: int) -> list[Partition]:
    """List the partitions of `runs` for `split_names`, drawn with `seed`, followed by those for untested powers.

    A partition is omitted if the ligand has too few runs or powers for it.
    """
    first_runs = find_first_rows(runs.dataset.formulation_index)
    partitions: list[Partition] = []
    for split in SPLIT_TITLES:
        if split in split_names:
            for first_run in first_runs:
                partitions.extend(_iterate_test_partitions(runs, split, first_run, seed))

    for first_run in first_runs:
        is_ligand_run = _select_ligand_runs(runs, first_run)
        tested_powers = np.unique(runs.power[is_ligand_run])
        if len(tested_powers) > 1:
            is_training = is_ligand_run[runs.traces.run_index]
            partitions.append(
                Partition(
                    split=UNTESTED_SPLIT,
                    first_run=first_run,
                    powers=select_untested_powers(tested_powers),
                    is_training=is_training,
                    is_test=np.zeros_like(is_training),
                )
            )
    return partitions


def select_untested_powers(tested_powers: FloatArray) -> FloatArray:
    """Return two powers between the ascending `tested_powers`.

    These are the study's if they are untested and within the range, and otherwise the thirds of the widest interval.
    """
    study_powers = np.array(STUDY_UNTESTED_POWERS)
    is_within_range = tested_powers[0] < study_powers.min() and study_powers.max() < tested_powers[-1]
    if is_within_range and not np.isin(study_powers, tested_powers).any():
        return study_powers
    widest_index = np.diff(tested_powers).argmax()
    return np.linspace(tested_powers[widest_index], tested_powers[widest_index + 1], 4)[1:-1]


def _select_ligand_runs(runs: PulsedRuns, first_run: int) -> BoolArray:
    """Return a mask of the `runs` that have the same ligand as the run with index `first_run`."""
    return runs.dataset.formulation_index == runs.dataset.formulation_index[first_run]


def _iterate_test_partitions(runs: PulsedRuns, split: str, first_run: int, seed: int) -> Iterator[Partition]:
    """Yield the partition of `split` at each power of the ligand of `first_run`, if one is possible."""
    run_index = runs.traces.run_index
    is_ligand_run = _select_ligand_runs(runs, first_run)
    for power in np.unique(runs.power[is_ligand_run]):
        is_power_run = is_ligand_run & (runs.power == power)
        # The partition divides the points of `is_included` into `is_test` and the rest.
        if split == "rows":
            is_included = is_power_run[run_index]
            is_test = is_included & (np.random.default_rng(seed).random(len(run_index)) < TEST_FRACTION)
        elif split == "runs":
            groups = np.unique(runs.dataset.group_index[is_power_run])
            if len(groups) < 2:
                continue
            test_group_count = max(round(TEST_FRACTION * len(groups)), 1)
            test_groups = np.random.default_rng([seed, first_run]).permutation(groups)[:test_group_count]
            is_included = is_power_run[run_index]
            is_test = is_included & np.isin(runs.dataset.group_index, test_groups)[run_index]
        else:
            # Control runs alone, at zero power, carry no information on the effect of the pulses.
            if not (runs.power[is_ligand_run & ~is_power_run] > 0).any():
                continue
            is_included = is_ligand_run[run_index]
            is_test = is_power_run[run_index]
        yield Partition(
            split=split,
            first_run=first_run,
            powers=np.array([power]),
            is_training=is_included & ~is_test,
            is_test=is_test,
        )
