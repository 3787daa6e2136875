"""The validation splits of the published studies."""

import numpy as np
import pytest

import elute
from elute.models.observations import Observations
from elute.protocols.coating.splits import select_splits
from elute.protocols.nanocarrier.splits import plan_validation
from elute.protocols.splits import parse_split_names
from elute.protocols.ultrasound.splits import select_untested_powers
from tests.support.pinned_cases import read_table


def read_coating_observations(medium_count):
    table = read_table("coatings")
    table = table[table["Medium"].isin(table["Medium"].unique()[:medium_count])]
    dataset = elute.read(table, spectra=read_table("spectra"))
    return Observations.from_dataset(dataset, dataset.roles.targets[0])


def test_parse_split_names_accepts_lists_aliases_and_any_case():
    actual = parse_split_names(["Groups,rows", "POWERS"], ["runs", "powers", "rows"], {"groups": "runs"})
    assert actual == {"runs", "rows", "powers"}


def test_parse_split_names_suggests_closest_name():
    with pytest.raises(elute.EluteError, match=r"no split 'rowz' in this study\. Did you mean 'rows'"):
        parse_split_names(["rowz"], ["groups", "rows"])


def test_coating_group_split_keeps_each_coating_in_one_fold():
    observations = read_coating_observations(medium_count=2)
    (split,) = select_splits(observations, ["coatings"], seed=0).splits
    coatings = observations.group_index[observations.curve_index]
    coating_fold_pairs = set(zip(coatings, split.assign_outer_folds(), strict=True))
    assert len(coating_fold_pairs) == len(set(coatings))


def test_coating_media_split_is_skipped_with_two_media():
    splits, notes = select_splits(read_coating_observations(medium_count=2), [], seed=0)
    assert [split.name for split in splits] == ["groups", "rows"]
    assert "Media were not held out" in notes[0]


def test_coating_media_split_is_rejected_if_requested_with_two_media():
    with pytest.raises(elute.EluteError, match="three or more"):
        select_splits(read_coating_observations(medium_count=2), ["media"], seed=0)


def test_nanocarrier_folds_and_hold_out_test_each_study_once():
    dataset = elute.read(read_table("carriers"))
    partitions = plan_validation(dataset, ["groups"], seed=0).partitions
    assert [partition.split for partition in partitions] == [*["groups"] * 5, "hold-out"]
    np.testing.assert_array_equal(sum(partition.is_test for partition in partitions), 1)
    hold_out_studies = set(dataset.group_index[partitions[-1].is_test])
    for partition in partitions:
        test_studies = set(dataset.group_index[partition.is_test])
        assert set(dataset.group_index[partition.is_training]).isdisjoint(test_studies | hold_out_studies)


@pytest.mark.parametrize(
    ("tested_powers", "expected"),
    [([6.2, 9, 10], [7.5, 8]), ([1, 2, 5], [3, 4]), ([2, 8, 9], [4, 6])],
    ids=["study powers", "study powers out of range", "study power tested"],
)
def test_untested_powers_lie_between_tested_powers(tested_powers, expected):
    np.testing.assert_allclose(select_untested_powers(np.array(tested_powers)), expected)
