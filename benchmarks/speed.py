"""Time and peak memory of the commands, compared with a LightGBM search of 1,000 fits.

python benchmarks/speed.py [--draws N]

Requires Linux and an idle machine.
"""

import argparse
import tempfile
import time
from pathlib import Path

from sets import DATASETS
from timing import benchmark_command

from elute.datasets.microspheres import TIME_COLUMN, simulate_microspheres

# Bannigan et al. (2023) drew 100 candidates and scored each on 10 grouped folds. The ranges are not from that study.
SEARCH_CANDIDATE_COUNT = 100
SEARCH_FOLD_COUNT = 10
SEARCH_SPACE = {
    "n_estimators": [100, 150, 200, 250, 300, 400, 500, 600],
    "num_leaves": [16, 32, 64, 128, 256],
    "learning_rate": [0.1, 0.01, 0.001],
    "min_child_samples": [2, 10, 20, 40, 100],
    "reg_alpha": [0, 0.005, 0.01],
    "reg_lambda": [0, 0.005, 0.01],
}

SIMULATED_STUDY_COUNTS = (5, 1000)
FORECAST_CUTOFF_DAYS = 7


def time_lightgbm_search(candidate_count: int) -> float:
    """Return the seconds that a random search of `candidate_count` LightGBM candidates takes on the injectables."""
    from lightgbm import LGBMRegressor
    from sklearn.model_selection import GroupKFold, RandomizedSearchCV

    dataset = DATASETS["injectables"]
    table = dataset.load_table()
    search = RandomizedSearchCV(
        LGBMRegressor(n_jobs=1, verbose=-1),
        SEARCH_SPACE,
        n_iter=candidate_count,
        cv=GroupKFold(SEARCH_FOLD_COUNT),
        scoring="neg_mean_absolute_error",
        n_jobs=-1,
        random_state=0,
    )
    start_time = time.perf_counter()
    search.fit(dataset.select_features(table).to_numpy(), table[dataset.target], groups=table[dataset.group])
    return time.perf_counter() - start_time


def benchmark_public_data(output_directory: Path) -> float:
    """Time commands on the public data, writing to `output_directory`. Return the injectables' training time."""
    model_path = output_directory / "model.elute"
    injectables_path = DATASETS["injectables"].path
    train_arguments = ("train", injectables_path, "--out", model_path)
    training_seconds = benchmark_command("train injectables", *train_arguments)
    benchmark_command(
        "train injectables, with the report", *train_arguments, "--report", output_directory / "report.html"
    )
    benchmark_command(
        "predict injectables", "predict", model_path, injectables_path, "--out", output_directory / "out.csv"
    )
    for name in ("liposomes", "coatings", "nanoparticles EE"):
        dataset = DATASETS[name]
        benchmark_command(f"train {dataset.relative_path}", "train", dataset.path, "--out", model_path)
    return training_seconds


def benchmark_simulated_data(study_count: int, output_directory: Path) -> None:
    """Time training, prediction and forecasting on `study_count` simulated studies, writing to `output_directory`."""
    model_path = output_directory / "model.elute"
    table_path = output_directory / "all.csv"
    early_readings_path = output_directory / "early.csv"
    predictions_path = output_directory / "out.csv"
    table = simulate_microspheres(study_count).drop(columns="EE (%)")
    table.to_csv(table_path, index=False)
    table[table[TIME_COLUMN] <= FORECAST_CUTOFF_DAYS].to_csv(early_readings_path, index=False)

    size_label = f"{len(table):,} simulated rows"
    predict_arguments = ("predict", model_path, table_path, "--out", predictions_path)
    benchmark_command(f"train {size_label}", "train", table_path, "--out", model_path)
    benchmark_command(f"predict {size_label}", *predict_arguments)
    benchmark_command(f"forecast {size_label}", *predict_arguments, "--given", early_readings_path)


def main() -> None:
    """Print the time and peak memory of each command, and then the time of the LightGBM search."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--draws", type=int, default=SEARCH_CANDIDATE_COUNT, help="number of candidates in the search; 0 skips it"
    )
    candidate_count = parser.parse_args().draws

    benchmark_command("--help", "--help")
    with tempfile.TemporaryDirectory() as temporary_directory:
        elute_seconds = benchmark_public_data(Path(temporary_directory))
        for study_count in SIMULATED_STUDY_COUNTS:
            benchmark_simulated_data(study_count, Path(temporary_directory))

    if candidate_count:
        reference_seconds = time_lightgbm_search(candidate_count)
        print(
            f"LightGBM search of {SEARCH_FOLD_COUNT * candidate_count:,} fits: {reference_seconds:.1f} s, "
            f"{reference_seconds / elute_seconds:.1f} times Elute's train"
        )


if __name__ == "__main__":
    main()
