"""Fitting of several laws to every curve of a table."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from elute.core.exceptions import EluteError
from elute.data.profiles import Profiles
from elute.kinetics.batch_fitting import fit_batch
from elute.kinetics.batching import MAX_BATCH_CELLS, IndexedBatch, iterate_batches
from elute.kinetics.law import Law
from elute.kinetics.table_builder import FitTableBuilder
from elute.runtime.parallel import ProgressCallback, run_jobs

# Limits the memory of the result table.
MAX_FIT_COUNT = 1_000_000
# Heuristic: with no more readings than this, threads would mostly wait for the interpreter lock.
MAX_SERIAL_READING_COUNT = MAX_BATCH_CELLS // 10


def fit_laws(
    profiles: Profiles, laws: Sequence[Law], weighting: str, progress: ProgressCallback | None = None
) -> pd.DataFrame:
    """Fit each of `laws` to each curve of `profiles` by bounded least squares, and rank the laws.

    Parameters
    ----------
    profiles
        Cumulative release. Readings at time zero and missing readings are not used.
    laws
        The laws to fit.
    weighting
        A key of `WEIGHTING_EXPONENTS`.
    progress
        Called with the number of batches done and their total, if the table is large enough to use threads.

    Returns
    -------
    DataFrame
        A row for each curve and law, with the laws of a curve in consecutive rows, in the units of `profiles`.
        docs/fit.md lists the columns.

    Raises
    ------
    EluteError
        If there are over `MAX_FIT_COUNT` fits, or `weighting` needs a standard deviation that is missing.
    """
    fit_count = len(profiles.curves) * len(laws)
    if fit_count > MAX_FIT_COUNT:
        raise EluteError(
            f"{len(profiles.curves):,} curves and {len(laws)} laws need {fit_count:,} fits; the limit is "
            f"{MAX_FIT_COUNT:,}. Choose fewer laws with `law`."
        )
    builder = FitTableBuilder(profiles, laws, weighting)

    def fit_and_record(law_index: int, indexed_batch: IndexedBatch) -> None:
        # Trial parameters may overflow. The solver rejects them by their non-finite error.
        with np.errstate(all="ignore"):
            batch_fit = fit_batch(laws[law_index], indexed_batch.batch)
            builder.add_fit(law_index, indexed_batch.curve_indices, batch_fit)

    batches_by_start_count = {
        start_count: list(iterate_batches(profiles, weighting, start_count))
        for start_count in {law.lag_start_count for law in laws}
    }
    jobs = [
        partial(fit_and_record, law_index, indexed_batch)
        for law_index, law in enumerate(laws)
        for indexed_batch in batches_by_start_count[law.lag_start_count]
    ]
    if len(profiles.time) > MAX_SERIAL_READING_COUNT:
        run_jobs(jobs, progress)
    else:
        for job in jobs:
            job()
    return builder.build_table()
