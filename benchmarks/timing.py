"""Wall-clock time and peak memory of a whole `elute` command. Requires Linux."""

import subprocess
import sys
import time
from typing import NamedTuple

KILOBYTES_PER_MEGABYTE = 1024

# Linux includes a parent's memory in the peak of its child, so a minimal process launches the command.
_LAUNCHER_SOURCE = """
import os
import subprocess
import sys

child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL)
_, wait_status, usage = os.wait4(child.pid, 0)
print(usage.ru_maxrss)
sys.exit(bool(wait_status))
"""


class ResourceUsage(NamedTuple):
    """Wall-clock time and peak resident memory of a process."""

    seconds: float
    peak_megabytes: float


def measure_command(*arguments: object) -> ResourceUsage:
    """Run `python -m elute` with `arguments`, converted to strings, and return its resource usage."""
    start_time = time.perf_counter()
    command_line = [sys.executable, "-m", "elute", *map(str, arguments)]
    peak_kilobytes = int(subprocess.check_output([sys.executable, "-S", "-c", _LAUNCHER_SOURCE, *command_line]))
    return ResourceUsage(
        seconds=time.perf_counter() - start_time, peak_megabytes=peak_kilobytes / KILOBYTES_PER_MEGABYTE
    )


def benchmark_command(label: str, *arguments: object) -> float:
    """Run `python -m elute` with `arguments`, print its resource usage after `label`, and return its seconds."""
    usage = measure_command(*arguments)
    print(f"{label:52} {usage.seconds:8.2f} s {usage.peak_megabytes:6.0f} MB", flush=True)
    return usage.seconds
