"""The formulation that the form of the what-if page describes, and its prediction."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

import elute
from elute.commands.options.conversion import parse_times
from elute.core.exceptions import EluteError
from elute.core.result import add_simulated_column
from elute.core.validation import validate_level
from elute.data.spectra import SPECTRUM_COLUMN
from elute.models.prediction import Prediction, build_prediction
from elute.reading.builders.query import read_given, read_query
from elute.web.items import Entries
from elute.web.model_summary import ModelSummary

FORMULATION_NAME = "What if"
DEFAULT_LEVEL = "0.9"
# Heuristic: the server predicts on each keystroke, so a longer list of times belongs in a job.
MAX_TIMES = 200
# Heuristic: enough for a few early time points. The page can add rows.
MIN_MEASUREMENT_ROWS = 3


@dataclass(frozen=True, kw_only=True)
class Scenario:
    """The contents of the what-if form. Texts are unparsed, so that the form can show invalid input again.

    Attributes
    ----------
    start_index
        Index of the training curve that provides the initial descriptor values and the spectrum.
    descriptor_values
        One text for each of `model_summary.descriptors`.
    measurement_rows
        Early measurements. Each row has a time, and a value for each of `model_summary.curve_targets`.
    times, level, pulse
        The options of `elute.predict`.
    """

    model_summary: ModelSummary
    start_index: int
    descriptor_values: list[str]
    measurement_rows: list[list[str]]
    times: str
    level: str
    pulse: str

    @classmethod
    def from_entries(cls, model_summary: ModelSummary, entries: Entries) -> Self:
        """Read the form's `entries` for the model in `model_summary`, with defaults for missing fields."""
        start_text = _get_entry(entries, "start")
        curve_count = len(model_summary.model.dataset.curve_table)
        start_index = int(start_text) if start_text in map(str, range(curve_count)) else 0

        descriptor_values = entries.get("value", [])
        if len(descriptor_values) != len(model_summary.descriptors):
            descriptor_values = _get_initial_values(model_summary, start_index)

        default_times = ", ".join(f"{time:g}" for time in model_summary.default_times)
        return cls(
            model_summary=model_summary,
            start_index=start_index,
            descriptor_values=descriptor_values,
            measurement_rows=_split_measurements(entries.get("measurement", []), 1 + len(model_summary.curve_targets)),
            times=_get_entry(entries, "times") or default_times,
            level=_get_entry(entries, "level", DEFAULT_LEVEL),
            pulse=_get_entry(entries, "pulse"),
        )

    @property
    def predict_entries(self) -> Entries:
        """The entries for the form of `predict` that reproduce this scenario, without its files."""
        return {"times": [self.times.replace(", ", ",")], "level": [self.level], "pulse": [self.pulse]}

    def build_formulation_table(self) -> pd.DataFrame:
        """Return the formulation as a table of one row."""
        model = self.model_summary.model
        row: dict[str, str | float] = {model.roles.id_column or "Formulation": FORMULATION_NAME}
        for descriptor, text in zip(self.model_summary.descriptors, self.descriptor_values, strict=True):
            row[descriptor.name] = _parse_number(text, descriptor.name) if descriptor.levels is None else text
        return add_simulated_column(pd.DataFrame([row]), model.provenance.is_simulated)

    def build_given_table(self) -> pd.DataFrame | None:
        """Return the formulation with each measurement row that has a time and a value, or None if no row has both."""
        column_names = [str(self.model_summary.model.roles.time_column)]
        column_names += [target.name for target in self.model_summary.curve_targets]
        complete_rows = [row for row in self.measurement_rows if row[0] and any(row[1:])]
        if not complete_rows:
            return None
        values = [list(map(_parse_number, row, column_names)) for row in complete_rows]
        return self.build_formulation_table().merge(pd.DataFrame(values, columns=column_names), how="cross")

    def predict(self) -> Prediction:
        """Predict the formulation. Raise `EluteError` if an entry is invalid."""
        model = self.model_summary.model
        times = parse_times(self.times)
        level = _parse_number(self.level, "The level")
        if len(times) > MAX_TIMES:
            raise EluteError(f"This page takes up to {MAX_TIMES} times. Predict a table for more.")
        formulation = self.build_formulation_table()
        given = self.build_given_table()
        if model.roles.spectral_preprocessing is not None:
            return self._predict_with_training_spectrum(formulation, given, times, level)
        return elute.predict(model, formulation, given=given, level=level, times=times, pulse=self.pulse or None)

    def _predict_with_training_spectrum(
        self, formulation: pd.DataFrame, given: pd.DataFrame | None, times: Sequence[float], level: float
    ) -> Prediction:
        """Predict `formulation` at `times`, conditioned on `given`, with the spectrum of the starting curve.

        A model stores only preprocessed spectra. The tables are therefore read without spectra, and the stored
        spectrum is attached afterwards, so that it is not preprocessed twice.
        """
        validate_level(level)
        model = self.model_summary.model
        roles = replace(model.roles, spectral_preprocessing=None)
        spectrum_digest = model.dataset.curve_table[SPECTRUM_COLUMN][self.start_index]
        query = read_query(formulation, roles, times=times)
        observations = None
        if given is not None:
            observations = read_given(given, roles, query.dataset).with_spectrum(model.dataset, spectrum_digest)
        query_dataset = query.dataset.with_spectrum(model.dataset, spectrum_digest)
        distribution = model.predict_distribution(query_dataset, given=observations)
        return build_prediction(model, distribution, query.input_table, level=level, whole_curve=False)


def _get_entry(entries: Entries, field_name: str, default: str = "") -> str:
    return entries.get(field_name, [default])[0].strip()


def _get_initial_values(model_summary: ModelSummary, curve_index: int) -> list[str]:
    """Return the descriptors of the training curve `curve_index` as text. Measured descriptors are left empty."""
    curve_table = model_summary.model.dataset.curve_table
    return [
        "" if descriptor.is_measured else _format_value(curve_table[descriptor.name][curve_index])
        for descriptor in model_summary.descriptors
    ]


def _format_value(value: Any) -> str:
    if isinstance(value, str):
        return value
    return "" if pd.isna(value) else f"{value:.12g}"


def _split_measurements(cells: list[str], column_count: int) -> list[list[str]]:
    """Split `cells` into full rows of `column_count` cells, and pad with empty rows to `MIN_MEASUREMENT_ROWS`."""
    starts = range(0, len(cells) - column_count + 1, column_count)
    rows = [cells[start : start + column_count] for start in starts]
    return rows + [[""] * column_count for _ in range(MIN_MEASUREMENT_ROWS - len(rows))]


def _parse_number(text: str, field_label: str) -> float:
    """Return the number in `text`, or NaN if it is blank. An error names `field_label`."""
    if not text.strip():
        return np.nan
    try:
        return float(text)
    except ValueError:
        raise EluteError(f"{field_label} must be a number, not '{text}'.") from None
