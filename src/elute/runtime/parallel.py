"""Execution of independent jobs in a thread pool."""

import warnings
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import TypeVar

# Called with the number of completed jobs and the total number.
ProgressCallback = Callable[[int, int], None]
ResultT = TypeVar("ResultT")

# Jobs hold the global interpreter lock (GIL) part of the time, so more threads only use more memory.
MAX_THREAD_COUNT = 4


def run_jobs(
    jobs: Sequence[Callable[[], ResultT]], progress: ProgressCallback | None = None, *, sequential: bool = False
) -> list[ResultT]:
    """Call each job, in parallel threads.

    Parameters
    ----------
    jobs
        Independent functions without arguments.
    progress
        Called after each job with the number completed and the total.
    sequential
        Use one thread. This is faster for small jobs, which hold the GIL for most of their run time.

    Returns
    -------
    list
        The return value of each job, in the order of `jobs`.
    """
    from joblib import Parallel, cpu_count, delayed
    from threadpoolctl import threadpool_limits

    thread_count = 1 if sequential else min(cpu_count(), MAX_THREAD_COUNT)
    results: list[ResultT] = []
    # Single-threaded linear algebra makes the results independent of the number of cores.
    with threadpool_limits(1):
        pool = Parallel(thread_count, require="sharedmem", return_as="generator")
        for result in pool(delayed(job)() for job in jobs):
            results.append(result)
            if progress is not None:
                progress(len(results), len(jobs))
    return results


def ignore_convergence_warnings() -> AbstractContextManager[None]:
    """Return a context that suppresses scikit-learn's `ConvergenceWarning`.

    An estimator that stops before convergence is evaluated like any other, by its held-out error.
    """
    from sklearn.exceptions import ConvergenceWarning

    return warnings.catch_warnings(action="ignore", category=ConvergenceWarning)
