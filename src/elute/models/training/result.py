"""The result of `elute.train`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from elute.core.result import Result, add_simulated_column, to_json_compatible
from elute.data.dataset import Dataset
from elute.metrics.anova import ResponseSurfaceFit
from elute.models.base import Model
from elute.models.ensemble.model import EnsembleModel
from elute.models.training.validation import TargetValidation

# The repr names this many targets, so that it stays short.
MAX_REPR_TARGET_COUNT = 3


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Training(Result):
    """A trained model with its scores on held-out data. `elute.train` returns one.

    Attributes
    ----------
    model : Model
        The model, fitted to all the data.
    dataset : Dataset
        The training data. For pulsed release, it has a row for each run.
    targets : mapping of str to TargetValidation
        The validation of each target, by name: `scores`, `baseline`, `beats_baseline`, `comparisons`, `intervals`,
        `forecasts` and `held_out`.
    table : DataFrame
        Every metric, with a row for each target and validation scheme.
    notes : tuple of str
        Assumptions and warnings.
    physics : DataFrame
        The physical parameters that a physics model estimates. Empty for other models.
    regressions : mapping of str to ResponseSurfaceFit
        The coefficients and ANOVA of a quadratic model, by target name. Empty for other models.
    """

    model: Model
    dataset: Dataset
    targets: Mapping[str, TargetValidation]
    notes: tuple[str, ...]
    physics: pd.DataFrame = field(default_factory=pd.DataFrame)
    regressions: Mapping[str, ResponseSurfaceFit] = field(default_factory=dict)

    def __repr__(self) -> str:
        summaries = [
            f"{name!r}: MAE {validation.scores.mae:.3g} (baseline {validation.baseline.mae:.3g})"
            for name, validation in self.targets.items()
        ]
        omitted_count = len(summaries) - MAX_REPR_TARGET_COUNT
        if omitted_count > 0:
            summaries[MAX_REPR_TARGET_COUNT:] = [f"{omitted_count} more"]
        label = ", simulated=True" if self.is_simulated else ""
        return (
            f"Training(model={self.model.provenance.model_name!r}, groups={self.dataset.group_count}, "
            f"targets={{{', '.join(summaries)}}}{label})"
        )

    @property
    def is_simulated(self) -> bool:
        """Whether the training data are simulated."""
        return self.dataset.is_simulated

    @property
    def table(self) -> pd.DataFrame:
        """Every metric, with a row for each target and validation scheme."""
        rows = [
            {"target": name, "validation": label, **scores.to_dict()}
            for name, validation in self.targets.items()
            for label, scores in validation.comparisons.items()
        ]
        return add_simulated_column(pd.DataFrame(rows), self.is_simulated)

    def to_dict(self) -> dict[str, Any]:
        """Return the result as it appears in JSON output."""
        return to_json_compatible(
            {
                "source": self.dataset.source,
                "simulated": self.is_simulated,
                "model": self.model.provenance.model_name,
                "seed": self.model.provenance.seed,
                "n_groups": self.dataset.group_count,
                **self._describe_data(),
                "targets": {name: validation.to_dict() for name, validation in self.targets.items()},
                **self._describe_model(),
                "notes": self.notes,
            }
        )

    def _describe_data(self) -> dict[str, object]:
        """Return the JSON items about the training data that depend on the kind of model."""
        spectra = self.dataset.spectra
        return {
            "n_rows": len(self.dataset),
            "roles": {**self.dataset.roles.to_dict(), "spectra": spectra and spectra.summary},
        }

    def _describe_model(self) -> dict[str, object]:
        """Return the JSON items about the fitted model that depend on its kind."""
        return {
            "mass_balance": _describe_mass_balance(self.model),
            "physics": self.physics,
            "regressions": {name: regression.to_dict() for name, regression in self.regressions.items()},
        }


def _describe_mass_balance(model: Model) -> dict[str, object] | None:
    if not isinstance(model, EnsembleModel) or model.loading_constraint is None:
        return None
    mass_balance = model.loading_constraint.mass_balance
    return {
        "loading_definition": mass_balance.loading_definition,
        "ratio_exponent": mass_balance.ratio_exponent,
        "ratio_factor": mass_balance.ratio_factor,
        "log_residual_sd": mass_balance.log_residual_sd,
    }
