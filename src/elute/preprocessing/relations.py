"""Detection of constraints among a table's settings, so that a proposed run is physically consistent."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import permutations

import numpy as np
import pandas as pd

from elute.core.arrays import select_evenly_spaced_indices
from elute.core.table_grouping import count_codes, factorize_columns
from elute.core.typing import BoolArray, FloatArray, IntArray

# Relative error of a value that was calculated and then typed with two or three digits.
ROUNDING_TOLERANCE = 0.012
# With fewer rows, a relation among columns can hold by coincidence.
MIN_ROW_COUNT = 5

# In the least-squares sum of a mixture, the components have equal weights and other columns almost none.
MIN_RELATIVE_COMPONENT_WEIGHT = 0.5
# The total must vary much less than any of its components (heuristic).
MAX_TOTAL_TO_COMPONENT_RANGE = 0.2
NNLS_ITERATIONS_PER_COLUMN = 1_000

# The search for formulas is cubic in the number of columns, and linear in the number of rows.
MAX_FORMULA_COLUMNS = 30
MAX_FORMULA_ROWS = 300
# A column with up to three levels is a factor of a design, and could match a formula by coincidence.
MIN_FORMULA_LEVELS = 4
# Fractions of a calculated column's range: the rounding allowed near zero, and the most allowed anywhere.
ABSOLUTE_TOLERANCE_FRACTION = 0.002
MAX_ERROR_FRACTION = 0.05
OPERATIONS = {"+": np.add, "−": np.subtract, "×": np.multiply, "/": np.divide}
# A product or ratio may be a percentage, or change a unit's prefix.
UNIT_FACTORS = (1.0, 100.0, 0.01, 1000.0, 0.001)

# A column depends on a key only if agreement among the key's repeats is less probable than this by chance.
MAX_COINCIDENCE_PROBABILITY = 0.002
# Tolerated fraction of the disagreements that chance would give: two papers may report two melting points for a drug.
MAX_EXCEPTION_FRACTION = 0.06


@dataclass(frozen=True, kw_only=True)
class Mixture:
    """The columns `names` add up to `total` in every row."""

    names: tuple[str, ...]
    total: float

    @property
    def equation(self) -> str:
        """The constraint as text."""
        return f"{' + '.join(self.names)} = {self.total:g}"

    def is_violated(self, table: pd.DataFrame) -> BoolArray:
        """Return a mask of the rows of `table` whose total differs by more than rounding in either table explains."""
        totals = table[list(self.names)].to_numpy(float).sum(axis=1)
        return np.abs(totals / self.total - 1) > 2 * ROUNDING_TOLERANCE


@dataclass(frozen=True, kw_only=True)
class Formula:
    """The column `name` equals `factor` × (`first` `operator` `second`), such as a ratio or a total."""

    name: str
    first: str
    operator: str
    second: str
    factor: float

    @property
    def equation(self) -> str:
        """The formula as text."""
        prefix = "" if self.factor == 1 else f"{self.factor:g} × "
        return f"{self.name} = {prefix}{self.first} {self.operator} {self.second}"

    def compute_values(self, table: pd.DataFrame) -> FloatArray:
        """Evaluate the formula for each row of `table`. Division by zero gives a non-finite value."""
        operation = OPERATIONS[self.operator]
        with np.errstate(all="ignore"):
            return self.factor * operation(table[self.first].to_numpy(), table[self.second].to_numpy())


def find_mixtures(table: pd.DataFrame) -> Iterator[Mixture]:
    """Yield disjoint sets of columns of `table` that have a constant total."""
    candidates = _select_varying_numeric(table)
    candidates = candidates.loc[:, (candidates >= 0).all()]
    while candidates.shape[1] > 1:
        values = candidates.to_numpy()
        ones = np.ones(len(values))
        residuals = values @ np.linalg.lstsq(values, ones)[0] - 1
        if np.sqrt(np.mean(residuals**2)) > ROUNDING_TOLERANCE:
            return  # No linear combination is constant, so SciPy need not be imported.
        from scipy.optimize import nnls

        weights, _ = nnls(values, ones, maxiter=NNLS_ITERATIONS_PER_COLUMN * values.shape[1])
        components = candidates.loc[:, weights > MIN_RELATIVE_COMPONENT_WEIGHT * weights.max()]
        if components.shape[1] < 2:
            return
        totals = components.sum(axis=1)
        tolerance = min(
            ROUNDING_TOLERANCE * totals.mean(), MAX_TOTAL_TO_COMPONENT_RANGE * np.ptp(components, axis=0).min()
        )
        if np.ptp(totals) > tolerance:
            return
        total = float(f"{totals.median():.3g}") if np.ptp(totals) else float(totals.iloc[0])
        yield Mixture(names=tuple(components.columns), total=total)
        candidates = candidates.drop(columns=components.columns)


def find_formulas(table: pd.DataFrame, independent: Collection[str], preferred: Collection[str]) -> list[Formula]:
    """Return the columns of `table` that are calculated from two others, in an order in which they can be evaluated.

    A column in `independent` is never the result of a formula, and one in `preferred` only if a relation would
    otherwise be lost.
    """
    numeric_table = _select_varying_numeric(table).iloc[:, :MAX_FORMULA_COLUMNS]
    numeric_table = numeric_table.iloc[select_evenly_spaced_indices(len(numeric_table), MAX_FORMULA_ROWS)]
    columns = {str(name): column.to_numpy() for name, column in numeric_table.items()}
    level_counts = numeric_table.nunique()
    candidates = {
        name: list(_find_column_formulas(name, columns))
        for name in columns
        if name not in independent and level_counts[name] >= MIN_FORMULA_LEVELS
    }
    other_candidates = {name: formulas for name, formulas in candidates.items() if name not in preferred}
    return max(_order_formulas(other_candidates, level_counts), _order_formulas(candidates, level_counts), key=len)


def find_dependent_columns(table: pd.DataFrame) -> list[list[str]]:
    """Return sets of columns in which the first determines the others, as a drug determines its properties."""
    codes = {str(name): factorize_columns(table, [str(name)]) for name in table}
    level_counts = {name: count_codes(column_codes) for name, column_codes in codes.items()}
    # A key has at least as many levels as its dependents. Among equals, a text column is the better key.
    remaining = [name for name in codes if level_counts[name] > 1]
    remaining.sort(key=lambda name: (-level_counts[name], table[name].dtype != "str"))
    column_sets = []
    while remaining:
        key = remaining.pop(0)
        dependents = [name for name in remaining if _is_determined_by(codes[name], codes[key])]
        remaining = [name for name in remaining if name not in dependents]
        if dependents:
            column_sets.append([key, *dependents])
    return column_sets


def _is_determined_by(codes: IntArray, key_codes: IntArray) -> bool:
    """Return whether rows with equal `key_codes` have equal `codes`, with few exceptions and not by coincidence."""
    row_count = len(codes)
    repeat_count = row_count - count_codes(key_codes)
    agreement_probability = ((np.bincount(codes) / row_count) ** 2).sum()
    if agreement_probability**repeat_count >= MAX_COINCIDENCE_PROBABILITY:
        return False
    pair_counts = pd.DataFrame({"key": key_codes, "value": codes}).value_counts()
    exception_count = row_count - pair_counts.groupby("key").max().sum()
    return bool(exception_count <= MAX_EXCEPTION_FRACTION * (1 - agreement_probability) * repeat_count)


def _order_formulas(candidates: dict[str, list[Formula]], level_counts: pd.Series) -> list[Formula]:
    """Choose at most one of the `candidates` for each column, such that none uses the result of a later one."""

    def rank_result(name: str) -> tuple[int, int]:
        # A result is in few relations, so that removing it breaks no other, and it has many distinct values.
        operand_pairs = {frozenset((formula.first, formula.second)) for formula in candidates[name]}
        return len(operand_pairs), -level_counts[name]

    chosen = []
    while any(candidates.values()):
        result = min((name for name in candidates if candidates[name]), key=rank_result)
        chosen.append(candidates[result][0])
        candidates = {
            name: [formula for formula in formulas if result not in (formula.first, formula.second)]
            for name, formulas in candidates.items()
            if name != result
        }
    return chosen[::-1]


def _find_column_formulas(name: str, columns: dict[str, FloatArray]) -> Iterator[Formula]:
    """Yield every formula that gives the column `name` from two others of `columns`."""
    expected = columns[name]
    tolerances = ROUNDING_TOLERANCE * np.abs(expected) + ABSOLUTE_TOLERANCE_FRACTION * np.ptp(expected)
    pairs = list(permutations([other for other in columns if other != name], 2))
    first_values = np.array([columns[first] for first, _ in pairs]).reshape(-1, len(expected))
    second_values = np.array([columns[second] for _, second in pairs]).reshape(-1, len(expected))
    for operator, operation in OPERATIONS.items():
        for factor in UNIT_FACTORS if operator in "×/" else (1.0,):
            with np.errstate(all="ignore"):
                errors = np.abs(factor * operation(first_values, second_values) - expected)
            is_match = (errors <= tolerances).all(axis=1) & (errors.max(axis=1) < MAX_ERROR_FRACTION * np.ptp(expected))
            for pair_index in np.flatnonzero(is_match):
                first, second = pairs[pair_index]
                yield Formula(name=name, first=first, operator=operator, second=second, factor=factor)


def _select_varying_numeric(table: pd.DataFrame) -> pd.DataFrame:
    """Return the complete, non-constant numeric columns of `table`; none if it has too few rows."""
    numeric_table = table.select_dtypes("number").dropna(axis=1)
    return numeric_table.loc[:, (numeric_table.nunique() > 1) & (len(table) >= MIN_ROW_COUNT)]
