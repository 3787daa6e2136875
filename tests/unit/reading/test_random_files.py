"""A quick sample of the property test that `benchmarks/reading.py` runs on 2,000 files."""

from dataclasses import replace

import pytest

from elute.reading.builders.profiles import read_profiles
from tests.support.random_files import oracle
from tests.support.random_files.oracle import Outcome, check_random_file

SEEDS = range(80)
# Summaries beside replicates, names in lists of settings, and captions that resemble headers.
RARE_LAYOUT_SEEDS = (
    200094,
    200238,
    200357,
    200375,
    200632,
    200713,
    200860,
    201157,
    211546,
    211742,
    220271,
    221259,
    221486,
    221588,
)
# The limit is 10% in 2,000 files. At that rate, a sample of this size exceeds twice the limit once in 500 times.
MAX_QUESTION_FRACTION = 0.2


@pytest.mark.slow
def test_random_files_give_their_data_or_a_question(tmp_path):
    verdicts = {seed: check_random_file(seed, tmp_path) for seed in SEEDS}
    failures = {seed: item for seed, item in verdicts.items() if item.outcome in (Outcome.WRONG, Outcome.REFUSED)}
    assert failures == {}
    question_count = sum(verdict.outcome is Outcome.QUESTION for verdict in verdicts.values())
    assert question_count <= MAX_QUESTION_FRACTION * len(SEEDS)


@pytest.mark.slow
@pytest.mark.parametrize("seed", RARE_LAYOUT_SEEDS)
def test_rare_layouts_give_their_data(tmp_path, seed):
    verdict = check_random_file(seed, tmp_path)
    assert verdict.outcome in (Outcome.CORRECT, Outcome.QUESTION), verdict.detail


@pytest.mark.parametrize(
    "corrupt_profiles",
    [
        lambda profiles: replace(profiles, value=profiles.value + 0.01),
        lambda profiles: replace(profiles, time=2 * profiles.time),
        lambda profiles: replace(profiles, time_unit="s"),
        lambda profiles: replace(profiles, dose=7.0),
        lambda profiles: replace(
            profiles, curves=replace(profiles.curves, profile_index=0 * profiles.curves.profile_index)
        ),
        lambda profiles: profiles.select_rows(profiles.time < profiles.time.max()),
    ],
    ids=["values", "times", "time unit", "scale", "pooled products", "lost rows"],
)
def test_oracle_detects_a_wrong_reading(tmp_path, monkeypatch, corrupt_profiles):
    seed = next(seed for seed in SEEDS if len(oracle.render_study(seed).all_series) > 1)
    assert check_random_file(seed, tmp_path).outcome is not Outcome.WRONG
    monkeypatch.setattr(oracle, "read_profiles", lambda *arguments: corrupt_profiles(read_profiles(*arguments)))
    assert check_random_file(seed, tmp_path).outcome is Outcome.WRONG
