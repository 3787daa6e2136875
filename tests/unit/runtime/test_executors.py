"""Execution of tasks in local processes and on a Dask cluster."""

import pytest
from distributed import LocalCluster

import elute
from tests.support.tables import simulate_tablets


@pytest.mark.slow
def test_cluster_and_local_processes_give_identical_results(monkeypatch):
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "2")
    options = {"model": "xgboost", "tune": "grid", "iterations": 1, "population": 2}
    dataset = elute.read(simulate_tablets(4))
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
        actual = elute.train(dataset, scheduler=cluster.scheduler_address, **options)
    assert actual.to_dict() == elute.train(dataset, **options).to_dict()
