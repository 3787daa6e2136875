"""Multilayer perceptron."""

from sklearn.neural_network import MLPRegressor

from elute.estimators.base import Regressor
from elute.estimators.predictors import MLPPredictor
from elute.estimators.spec import EstimatorSpec
from elute.estimators.training_rows import TrainingRows
from elute.model_selection.search_space import make_geometric_grid

# Each iteration of L-BFGS uses every row, so these two limits bound the training time.
MAX_ROW_COUNT = 4_000
MAX_ITERATIONS = 150


class MultilayerPerceptronRegressor(Regressor):
    """Two hidden layers of rectified linear units, trained by L-BFGS.

    Parameters
    ----------
    width
        Number of units in the first hidden layer. The second has half as many.
    alpha
        Weight of the L2 penalty.
    random_state
        Seed of the initial weights.
    """

    def __init__(self, *, width: int = 32, alpha: float = 1.0, random_state: int | None = None) -> None:
        self.width = width
        self.alpha = alpha
        self.random_state = random_state

    def fit_predictor(self, rows: TrainingRows) -> MLPPredictor:
        """Fit to at most `MAX_ROW_COUNT` of `rows`."""
        rows = rows.subsample_rows(MAX_ROW_COUNT)
        network = MLPRegressor(
            hidden_layer_sizes=(self.width, self.width // 2),
            alpha=self.alpha,
            solver="lbfgs",
            max_iter=MAX_ITERATIONS,
            random_state=self.resolve_seed(),
        )
        network.fit(rows.features, rows.targets, rows.weights)
        return MLPPredictor(weights=tuple(network.coefs_), biases=tuple(network.intercepts_))


SPEC = EstimatorSpec(
    name="mlp",
    title="multilayer perceptron",
    create_estimator=MultilayerPerceptronRegressor,
    search_space={"width": [8, 16, 32, 64], "alpha": make_geometric_grid(0.01, 30, 8)},
)
