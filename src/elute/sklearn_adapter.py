"""A scikit-learn regressor that trains Elute's model of one target."""

from collections.abc import Sequence
from numbers import Integral
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.utils import Tags, check_array, check_consistent_length, column_or_1d
from sklearn.utils.validation import check_is_fitted, validate_data

from elute.core.exceptions import DataError, EluteError, InvalidParameterError
from elute.core.grouping import factorize_rows
from elute.core.messages import format_names
from elute.core.table_grouping import factorize_columns
from elute.core.typing import FloatArray, IntArray
from elute.core.validation import validate_level, validate_seed
from elute.data.dataset import MIN_GROUP_COUNT, Dataset
from elute.data.schema import Roles, Target
from elute.models.base import Model
from elute.models.config import ModelConfig
from elute.models.distribution import Interval
from elute.models.model_choice import DEFAULT_MODEL
from elute.models.training.result import Training
from elute.models.training.trainer import fit_and_validate, fit_model
from elute.runtime.checkpoints import TaskRunner

# The name of the data in messages and in the model's provenance.
SOURCE_NAME = "X"
DEFAULT_TARGET_NAME = "y"
# The results of `pandas.api.types.infer_dtype` for a column that is a numeric feature, and for one that is refused.
NUMERIC_KINDS = ("integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty")
UNSUPPORTED_KINDS = ("complex", "datetime64", "datetime", "date", "time", "timedelta64", "timedelta", "period")


class EluteRegressor(RegressorMixin, BaseEstimator):
    """Elute's model of one target as a scikit-learn regressor, with calibrated prediction intervals.

    Unlike `elute.train`, it infers nothing from the headers: every column of `X` other than `time` is a feature. Text
    and pandas categorical columns are categorical features, whose letter case is ignored. Features may have missing
    values.

    Parameters
    ----------
    model
        ``"auto"`` for the default ensemble, the name of an estimator, several as in ``"xgboost+adaboost"``, or a
        scikit-learn regressor.
    time
        Name or position of the time column of `X`. With it, `y` is a cumulative quantity such as release, which is
        zero at time zero, and rows with the same features and group form one curve.
    upper_bound
        The largest possible value of `y`, such as 100 for a percentage. Predictions then lie between 0 and this
        value, unless more than 5% of `y` exceed it. By default, single values are unbounded, and curves are only
        non-negative.
    level
        Nominal coverage of the intervals in `training_`, and the default of `predict_interval`.
    seed
        Seed of the folds and the estimators.

    Attributes
    ----------
    training_ : Training
        The scores of nested cross-validation on the training data. They take several times as many fits as `fit`, so
        they are computed on first access, and `cross_val_score` and `GridSearchCV` do not pay for them.
    model_ : Model
        ``training_.model``, for `elute.save`, `elute.explain` and the other functions. It predicts as `predict` does.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The column names of `X`. Defined only if they are all strings.
    n_features_in_ : int
        The number of columns of `X`, including the time column.

    Examples
    --------
    >>> from sklearn.model_selection import GroupKFold, cross_val_score
    >>> regressor = EluteRegressor(time="Time (h)", upper_bound=100)
    >>> cross_val_score(regressor, X, y, groups=study, cv=GroupKFold(), params={"groups": study})  # doctest: +SKIP

    Here ``groups=`` goes to the splitter, and ``params=`` to `fit`.
    """

    def __init__(
        self,
        model: str | Sequence[str] | BaseEstimator = DEFAULT_MODEL,
        *,
        time: str | int | None = None,
        upper_bound: float | None = None,
        level: float = 0.9,
        seed: int = 0,
    ) -> None:
        self.model = model
        self.time = time
        self.upper_bound = upper_bound
        self.level = level
        self.seed = seed

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Fit the model, and calibrate its intervals on held-out groups.

        Parameters
        ----------
        X : DataFrame or array of shape (n_samples, n_features)
            The features and, if `time` is set, the time.
        y : Series or array of shape (n_samples,)
            The target, without missing values. It is matched to `X` by position.
        groups : array of shape (n_samples,), optional
            Labels of the rows that are held out together, such as their study. By default, rows with the same
            features are a group.

        Returns
        -------
        EluteRegressor
            This estimator.

        Raises
        ------
        ValueError
            If a parameter or the data are invalid, or there are fewer than three groups.
        """
        config = ModelConfig.from_options(clone(self.model, safe=False))
        validate_level(self.level)
        validate_seed(self.seed)
        if self.upper_bound is not None and not 0 < self.upper_bound < np.inf:
            raise InvalidParameterError(parameter="upper_bound", value=self.upper_bound, requirement="above zero")
        if y is None:
            raise EluteError("EluteRegressor requires y to be passed, but the target y is None.")
        table = self._convert_to_table(X, reset=True)
        values = column_or_1d(check_array(y, dtype=float, ensure_2d=False, input_name="y"), warn=True)
        check_consistent_length(table, values, groups)

        roles = self._assign_roles(table, _choose_target_name(y, list(table)))
        dataset = _build_dataset(table, roles, values=values, groups=groups)
        _validate_training_data(dataset)
        self._fitted = _FittedModel(dataset, config, level=self.level, seed=int(self.seed))
        return self

    def predict(self, X: ArrayLike) -> FloatArray:
        """Predict the target.

        Parameters
        ----------
        X : DataFrame or array of shape (n_samples, n_features)
            Rows with the columns of the training data.

        Returns
        -------
        ndarray of shape (n_samples,)
            The prediction of each row, in order.
        """
        return self._compute_interval(X, self.level).predicted

    def predict_interval(self, X: ArrayLike, level: float | None = None) -> FloatArray:
        """Predict the interval that contains a new measurement from a new group with probability `level`.

        Parameters
        ----------
        X : DataFrame or array of shape (n_samples, n_features)
            Rows with the columns of the training data.
        level
            Nominal coverage, between 0 and 1. By default, the estimator's `level`. With few training groups the
            actual coverage may be lower; ``training_.notes`` then says so.

        Returns
        -------
        ndarray of shape (n_samples, 2)
            The lower and upper limit of each row, in order.
        """
        interval = self._compute_interval(X, self.level if level is None else level)
        return np.column_stack([interval.lower, interval.upper])

    @property
    def training_(self) -> Training:
        """The result of nested cross-validation on the training data, computed on first access."""
        check_is_fitted(self)
        return self._fitted.get_training()

    @property
    def model_(self) -> Model:
        """The model of `training_`."""
        return self.training_.model

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_fitted")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        return tags

    def _compute_interval(self, X: ArrayLike, level: float) -> Interval:
        check_is_fitted(self)
        validate_level(level)
        model = self._fitted.model
        table = self._convert_to_table(X, reset=False).set_axis(self._fitted.column_names, axis=1)
        (interval,) = model.predict_distribution(_build_dataset(table, model.roles)).get_intervals(level).values()
        return interval

    def _convert_to_table(self, X: ArrayLike, *, reset: bool) -> pd.DataFrame:
        """Return `X` with string column names. Record its columns if `reset`, and otherwise check them."""
        if isinstance(X, pd.DataFrame):
            table = X.reset_index(drop=True)
            if table.empty:
                raise EluteError(f"X needs at least one row and one column; got shape {table.shape}.")
        else:
            # NumPy would convert the numbers in a list to text if it also holds text.
            array = np.array(X, dtype=object) if isinstance(X, list | tuple) else X
            table = pd.DataFrame(check_array(array, dtype=None, ensure_all_finite=False, input_name="X"))
        if table.columns.has_duplicates:
            repeated_names = format_names(table.columns[table.columns.duplicated()].unique())
            raise EluteError(f"X has several columns called {repeated_names}. Give them distinct names.")
        validate_data(self, table, reset=reset, skip_check_array=True)
        if all(isinstance(name, str) for name in table.columns):
            return table
        return table.set_axis([f"x{index}" for index in range(table.shape[1])], axis=1)

    def _assign_roles(self, table: pd.DataFrame, target_name: str) -> Roles:
        """Return roles in which every column of `table` other than `time` is a feature."""
        column_names = [str(name) for name in table]
        time_column = _find_time_column(self.time, column_names)
        feature_names = [name for name in column_names if name != time_column]
        numeric_names = [name for name in feature_names if _is_numeric_column(table[name])]
        is_non_negative = time_column is not None or self.upper_bound is not None
        target = Target(
            name=target_name,
            is_curve=time_column is not None,
            lower_bound=0.0 if is_non_negative else None,
            upper_bound=None if self.upper_bound is None else float(self.upper_bound),
        )
        return Roles(
            targets=(target,),
            time_column=time_column,
            id_column=None,
            group_column=None,
            numeric_features=tuple(numeric_names),
            categorical_features=tuple(name for name in feature_names if name not in numeric_names),
            condition_features=(),
            measured_features=(),
            ignored=(),
        )


class _FittedModel:
    """The `model` of `config` fitted to `dataset`, with what its deferred validation at `level` needs."""

    def __init__(self, dataset: Dataset, config: ModelConfig, *, level: float, seed: int) -> None:
        self.model = fit_model(dataset, config, seed, TaskRunner())
        # The columns of X, which the target follows.
        self.column_names = list(dataset.table)[:-1]
        self._dataset = dataset
        self._config = config
        self._level = level
        self._seed = seed
        self._training: Training | None = None

    def get_training(self) -> Training:
        """Return the validated training, which the first call computes."""
        if self._training is None:
            self._training = fit_and_validate(self._dataset, self._config, self._level, self._seed, TaskRunner())
        return self._training


def _choose_target_name(y: ArrayLike, column_names: Sequence[object]) -> str:
    """Return the name of `y` or a default, with underscores appended until it is not in `column_names`."""
    name = y.name if isinstance(y, pd.Series) and isinstance(y.name, str) else DEFAULT_TARGET_NAME
    while name in column_names:
        name += "_"
    return name


def _find_time_column(time: str | int | None, column_names: Sequence[str]) -> str | None:
    """Return the one of `column_names` that `time` gives by name or position."""
    if time is None or (isinstance(time, str) and time in column_names):
        return time
    is_position = isinstance(time, Integral) and not isinstance(time, bool)
    if is_position and -len(column_names) <= int(time) < len(column_names):
        return column_names[int(time)]
    raise InvalidParameterError(
        parameter="time",
        value=time,
        requirement="the name or position of a column of X",
        remedy=f"The columns are {format_names(column_names)}.",
    )


def _is_numeric_column(column: pd.Series) -> bool:
    """Return whether `column` holds numbers and not categories. Raise `DataError` if it holds neither."""
    kind = pd.api.types.infer_dtype(column.dropna())
    if kind in UNSUPPORTED_KINDS:
        raise _make_column_error(column, f"holds {kind} values. Convert them to real numbers or text")
    return kind in NUMERIC_KINDS


def _convert_to_numbers(column: pd.Series) -> FloatArray:
    """Return `column` as floats, with NaN for a missing value. Raise `DataError` for text or an infinite value."""
    if not _is_numeric_column(column.astype(object) if isinstance(column.dtype, pd.CategoricalDtype) else column):
        raise _make_column_error(column, "must hold numbers")
    numbers = column.to_numpy(dtype=float, na_value=np.nan)
    if np.isinf(numbers).any():
        raise _make_column_error(column, "holds infinity. Replace it with a finite number or NaN")
    return numbers


def _convert_to_labels(column: pd.Series) -> pd.Series:
    """Return `column` as text, keeping its missing values."""
    return column.astype(object).map(str).where(column.notna()).astype("str")


def _make_column_error(column: pd.Series, problem: str) -> DataError:
    location = f"'{column.name}' of {SOURCE_NAME}"
    return DataError(f"Column {location} {problem}.", location=f"column {location}")


def _build_dataset(
    table: pd.DataFrame, roles: Roles, *, values: FloatArray | None = None, groups: ArrayLike | None = None
) -> Dataset:
    """Build the dataset of the rows of `table` in their order, with the target `values` and `groups` of training."""
    tidy_table = pd.DataFrame(
        {
            name: _convert_to_labels(column) if name in roles.categorical_features else _convert_to_numbers(column)
            for name, column in table.items()
        }
    )
    if roles.time_column is not None and not (tidy_table[roles.time_column] >= 0).all():
        raise _make_column_error(table[roles.time_column], "is the time, so it cannot be negative or missing")
    formulation_index = factorize_columns(tidy_table, roles.features)
    group_index = formulation_index
    if groups is not None:
        group_index = _factorize_groups(groups)
        formulation_index = factorize_rows([group_index, formulation_index], len(table))
    if values is not None:
        tidy_table[roles.targets[0].name] = values
    return Dataset(
        _table=tidy_table,
        roles=roles,
        curve_index=np.arange(len(table)) if roles.time_column is None else formulation_index,
        formulation_index=formulation_index,
        group_index=group_index,
        source=SOURCE_NAME,
    )


def _factorize_groups(groups: ArrayLike) -> IntArray:
    group_index, _ = pd.factorize(column_or_1d(groups), sort=True)
    if (group_index < 0).any():
        raise EluteError("`groups` has missing values. Give every row a group.")
    return group_index


def _validate_training_data(dataset: Dataset) -> None:
    """Raise `EluteError` if `dataset` has too few groups, or curves that decrease."""
    table = dataset.table
    time_column = dataset.roles.time_column
    is_informative = np.ones(len(table), bool) if time_column is None else table[time_column].to_numpy() > 0
    group_count = len(np.unique(dataset.group_index[is_informative]))
    if group_count < MIN_GROUP_COUNT:
        raise EluteError(
            f"Calibration on held-out groups needs at least {MIN_GROUP_COUNT} groups; got {group_count} in "
            f"n_samples={len(table)}. Without `groups`, rows with the same features are one group."
        )
    if time_column is None:
        return
    values = table.sort_values(time_column)[dataset.roles.targets[0].name]
    curves = values.groupby(dataset.curve_index[values.index])
    if (curves.last() - curves.first()).median() < 0:
        raise EluteError(
            f"y decreases with '{time_column}' in most curves, but `time` is for a cumulative quantity such as "
            "release. Convert y to the amount released, or leave out `time` to treat the column as a feature."
        )
