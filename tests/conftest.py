"""Process settings and fixtures that all tests share."""

import os
from pathlib import Path

import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

import elute
from elute.commands.process import set_gc_threshold
from elute.datasets.microspheres import simulate_microspheres

LAST_TRAINING_STUDY = "S20"

settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("quick")
set_gc_threshold()
# pytest-xdist runs one process per core, so each uses one thread. Tests of parallel execution override this.
os.environ.update(LOKY_MAX_CPU_COUNT="1", OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
threadpool_limits(1)


@pytest.fixture(scope="session")
def shared():
    """Return the directory of the public data sets, which ELUTE_DATA names, or skip the test."""
    data_directory = Path(os.environ.get("ELUTE_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not data_directory.is_dir():
        pytest.skip("The public data sets were not found. Set ELUTE_DATA to their directory.")
    return data_directory


@pytest.fixture(scope="session")
def depots():
    """Return two tables of simulated microsphere studies: 20 for training, and 40 for testing."""
    table = simulate_microspheres(study_count=60, formulations_per_study=3, seed=7)
    is_training_row = table["Study"] <= LAST_TRAINING_STUDY
    return table[is_training_row], table[~is_training_row].reset_index(drop=True)


@pytest.fixture(scope="session")
def trained(depots):
    """Return the result of training the default model on the training studies, for release and EE."""
    training_table, _ = depots
    return elute.train(training_table, target=["Release (%)", "EE (%)"])


@pytest.fixture(scope="session")
def model_file(trained, tmp_path_factory):
    """Return the path of a file with the model of `trained`."""
    path = tmp_path_factory.mktemp("model") / "depots.elute"
    elute.save(trained.model, path)
    return path


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Redirect the cache directory, so that tests neither read nor delete the user's checkpoints."""
    cache_directory = tmp_path_factory.mktemp("cache")
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr("platformdirs.user_cache_path", lambda _: cache_directory)
        yield
