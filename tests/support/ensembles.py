"""Ensembles for tests, fitted without the validation that only scores them."""

from dataclasses import replace

import elute
from elute.models.config import ModelConfig
from elute.models.training.trainer import fit_model
from elute.runtime.checkpoints import TaskRunner


def fit_and_reload_ensemble(table, estimator_name, output_directory):
    """Fit the estimator `estimator_name` to `table`, and return the model after a round trip through its file."""
    model = fit_model(elute.read(table), ModelConfig(estimator_names=(estimator_name,)), 0, TaskRunner())
    # A model file requires a validation result for each target. It affects only notes.
    provenance = replace(model.provenance, beats_baseline={target.name: True for target in model.roles.targets})
    elute.save(replace(model, provenance=provenance), output_directory / "model.elute")
    return elute.load(output_directory / "model.elute")
