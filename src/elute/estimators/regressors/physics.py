"""The physics-informed network for encapsulation efficiency and loading."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags

from elute.core.typing import FloatArray
from elute.estimators.base import Regressor
from elute.estimators.physics_informed import PHYSICAL_COLUMN_COUNT, PhysicsInformedPredictor
from elute.estimators.physics_training import PENALTY_STRENGTHS, PhysicsNetworkTrainer, build_physics_spec
from elute.estimators.training_rows import TrainingRows


class PhysicsInformedRegressor(Regressor):
    """Langmuir binding and diffusion, trained together with a small network that corrects them.

    The features must end in the columns that `elute.estimators.physics_informed` describes. Targets are fractions.

    Parameters
    ----------
    strength
        Weight λ of the penalties for departing from the physics.
    diffusion
        ``"series"`` or ``"collocation"`` for the solver of the diffusion equation, or None for no physics.
    uses_synthetic_rows
        Whether to fit synthetic rows from the mechanistic model too.
    uses_mass_balance
        Whether to penalize departures of the loading from the mass balance.
    affinity
        A known binding constant in L/mol, to shrink the fitted one toward.
    random_state
        Seed of the initial weights and the synthetic rows.
    """

    def __init__(
        self,
        *,
        strength: float = 1.0,
        diffusion: str | None = "series",
        uses_synthetic_rows: bool = True,
        uses_mass_balance: bool = True,
        affinity: float | None = None,
        random_state: int | None = None,
    ) -> None:
        self.strength = strength
        self.diffusion = diffusion
        self.uses_synthetic_rows = uses_synthetic_rows
        self.uses_mass_balance = uses_mass_balance
        self.affinity = affinity
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        # A physical quantity that the table lacks is NaN.
        tags.input_tags.allow_nan = True
        return tags

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        outcomes: ArrayLike | None = None,
        output_index: int = 0,
    ) -> Self:
        """Fit the regressor.

        Parameters
        ----------
        X, y, sample_weight, groups
            As for `Regressor.fit`.
        outcomes
            Efficiency and loading as fractions, NaN where not measured, with shape (row_count, 2). The network learns
            from both. Column `output_index` is replaced by `y`.
        output_index
            0 if `y` is the efficiency, and 1 if it is the loading.

        Returns
        -------
        PhysicsInformedRegressor
            This regressor.
        """
        rows = self._validate_training_rows(X, y, sample_weight, groups)
        expected_shape = (len(rows), 2)
        outcome_array = np.full(expected_shape, np.nan) if outcomes is None else np.array(outcomes, dtype=float)
        if outcome_array.shape != expected_shape:
            raise ValueError(f"outcomes must have the shape {expected_shape}; got {outcome_array.shape}.")
        outcome_array[:, output_index] = rows.targets
        rows = replace(rows, outcomes=outcome_array, output_index=output_index)
        self.predictor_ = self.fit_predictor(rows[rows.weights > 0])
        return self

    def fit_predictor(self, rows: TrainingRows) -> PhysicsInformedPredictor:
        """Fit to `rows` at each of `PENALTY_STRENGTHS` above `strength`, as tuning does, and then at `strength`."""
        trainer = self._build_trainer(rows)
        for strength in PENALTY_STRENGTHS:
            if strength > self.strength:
                trainer.minimize_loss(strength)
        return trainer.minimize_loss(self.strength)

    def fit_predict_stages(
        self, rows: TrainingRows, query_features: FloatArray, stage_values: Sequence[float]
    ) -> Iterator[FloatArray]:
        """Yield the predictions for `query_features` at each of the descending strengths `stage_values`."""
        trainer = self._build_trainer(rows)
        for strength in stage_values:
            yield trainer.minimize_loss(strength).predict(query_features)

    def _build_trainer(self, rows: TrainingRows) -> PhysicsNetworkTrainer:
        if rows.outcomes is None or rows.features.shape[1] < PHYSICAL_COLUMN_COUNT:
            raise ValueError(
                f"The physics-informed network needs outcomes, and {PHYSICAL_COLUMN_COUNT} final feature columns with "
                "the physical quantities and the ratio indicator."
            )
        return PhysicsNetworkTrainer(
            rows,
            seed=self.resolve_seed(),
            diffusion=self.diffusion,
            uses_synthetic_rows=self.uses_synthetic_rows,
            uses_mass_balance=self.uses_mass_balance,
            affinity=self.affinity,
        )


SPEC = build_physics_spec(name="physics", title="physics-informed network", create_estimator=PhysicsInformedRegressor)
