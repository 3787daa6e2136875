"""Reading of the tables that a trained model is applied to."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from elute.core.exceptions import InvalidParameterError
from elute.core.typing import FloatArray
from elute.core.validation import validate_seed
from elute.data.dataset import Dataset
from elute.data.query import Query
from elute.models.base import Model, PulsePattern
from elute.reading.builders.query import read_given, read_query
from elute.reading.io.grid import TableSource
from elute.reading.schema.overrides import TableOptions

# 400 MB of samples for each target.
MAX_SAMPLED_VALUES = 50_000_000


class ModelInputs(NamedTuple):
    """The rows to predict, and any observations on which to condition."""

    query: Query
    given: Dataset | None


def read_model_inputs(
    model: Model,
    data: TableSource | Dataset,
    given: TableSource | Dataset | None,
    *,
    times: Sequence[float],
    spectra: TableSource | None,
    pulse_start: float | None,
    reading: TableOptions | None = None,
    given_sheet: str | None = None,
) -> ModelInputs:
    """Read `data` and `given` with the roles of `model`. The other arguments are those of `elute.predict`."""
    if given is not None:
        model.validate_given_support()
    roles = model.roles
    default_times = model.get_default_times(pulse_start)
    reading = reading or TableOptions()
    query = read_query(data, roles, reading.get("sheet"), times, spectra, default_times=default_times, options=reading)
    if given is None:
        return ModelInputs(query=query, given=None)
    observations = read_given(given, roles, query.dataset, sheet=given_sheet, spectra=spectra, options=reading)
    return ModelInputs(query=query, given=observations)


def sample_model(
    model: Model,
    data: TableSource | Dataset,
    sample_count: int,
    *,
    given: TableSource | Dataset | None,
    times: Sequence[float],
    spectra: TableSource | None,
    pulse: PulsePattern | None,
    pulse_start: float | None,
    seed: int,
) -> dict[str, FloatArray]:
    """Implement `Model.sample`, whose `n` is `sample_count`."""
    validate_seed(seed)
    inputs = read_model_inputs(model, data, given, times=times, spectra=spectra, pulse_start=pulse_start)
    row_count = len(inputs.query.dataset)
    max_sample_count = MAX_SAMPLED_VALUES // row_count
    if not 1 <= sample_count <= max_sample_count:
        raise InvalidParameterError(
            parameter="n",
            value=sample_count,
            requirement=f"from 1 to {max_sample_count:,} for {row_count:,} rows",
            remedy="Change `n`, or split the table.",
        )
    distribution = model.predict_distribution(
        inputs.query.dataset, given=inputs.given, pulse=pulse, pulse_start=pulse_start
    )
    return distribution.draw_samples(int(sample_count), np.random.default_rng(seed))
