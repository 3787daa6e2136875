"""Time of the commands `design` and `suggest`, compared with `train`, on eight simulated factors.

python benchmarks/planning_speed.py

Requires Linux and an idle machine.
"""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from timing import benchmark_command

FACTOR_NAMES = [f"Factor {letter} (mg)" for letter in "ABCDEFGH"]
RUN_COUNT = 100
CANDIDATE_COUNT = 100_000
TARGET_ARGUMENTS = ("--target", "EE (%)", "--target", "Size (nm)")
GOAL_ARGUMENTS = ("--goal", "EE>=80", "--goal", "80<=Size<=150")


def write_simulated_tables(runs_path: Path, candidates_path: Path) -> None:
    """Write runs with simulated results to `runs_path`, and settings without results to `candidates_path`."""
    rng = np.random.default_rng(0)
    amounts = rng.uniform(1, 10, (RUN_COUNT + CANDIDATE_COUNT, len(FACTOR_NAMES))).round(2)
    settings = pd.DataFrame(amounts, columns=FACTOR_NAMES).assign(Simulated="yes")
    X = amounts[:RUN_COUNT] / 10
    results = {
        "EE (%)": 100 / (1 + np.exp(1 - 3 * X[:, 0] * X[:, 1] - X[:, 2] + rng.normal(0, 0.15, RUN_COUNT))),
        "Size (nm)": 200 * np.exp(X[:, 0] - X[:, 3] - X[:, 4] ** 2 + rng.normal(0, 0.08, RUN_COUNT)),
    }
    settings[:RUN_COUNT].assign(**results).to_csv(runs_path, index=False)
    settings[RUN_COUNT:].to_csv(candidates_path, index=False)


def main() -> None:
    """Print the time and peak memory of each command."""
    with tempfile.TemporaryDirectory() as temporary_directory:
        runs_path = Path(temporary_directory, "runs.csv")
        candidates_path = Path(temporary_directory, "candidates.csv")
        model_path = Path(temporary_directory, "model.elute")
        write_simulated_tables(runs_path, candidates_path)

        suggest_arguments = ("suggest", model_path, *GOAL_ARGUMENTS)
        benchmark_command(f"train on {RUN_COUNT} runs", "train", runs_path, *TARGET_ARGUMENTS, "--out", model_path)
        benchmark_command(
            f"suggest from {CANDIDATE_COUNT:,} candidates", *suggest_arguments, "--candidates", candidates_path
        )
        benchmark_command("suggest from the ranges", *suggest_arguments)
        benchmark_command("design", "design", model_path, *GOAL_ARGUMENTS)


if __name__ == "__main__":
    main()
