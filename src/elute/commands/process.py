"""Settings of a process that exists to run commands."""

import gc

# A table is millions of small objects that stay alive, so collecting at Python's default of 700 allocations is wasted.
GC_ALLOCATION_THRESHOLD = 200_000


def set_gc_threshold() -> None:
    """Make the garbage collector run less often."""
    gc.set_threshold(GC_ALLOCATION_THRESHOLD)
