"""Wrong numbers, refusals and questions in reading simulated files in random layouts, and real and demo files.

python benchmarks/reading.py [--count 2000] [--first-seed 100000]

The exit code is 1 if a random file is misread or refused, or if 10% or more of them cause a question. The real files
are those in ELUTE_DATA. Nothing is known about their values here, so only their questions and refusals are counted.
"""

import argparse
import sys
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from sets import DATA_DIRECTORY

import elute
from elute.core.exceptions import AmbiguousInputError, EluteError
from elute.datasets.examples import EXAMPLE_GENERATORS
from elute.reading.builders.profiles import read_profiles

sys.path.append(str(Path(__file__).parents[1]))
from tests.support.random_files.oracle import Outcome, check_random_file

MAX_QUESTION_FRACTION = 0.1
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx")


def check_random_files(seeds, directory):
    """Print the outcomes for the files of `seeds`, which are written to `directory`; return whether they pass."""
    outcome_counts = Counter()
    question_counts = Counter()
    for seed in seeds:
        outcome, detail, parameter = check_random_file(seed, directory)
        outcome_counts[outcome] += 1
        if outcome is Outcome.QUESTION:
            question_counts[parameter] += 1
        elif outcome is not Outcome.CORRECT:
            print(f"  seed {seed}, {outcome.value}: {detail}")
    print(f"{len(seeds):,} simulated files, from seed {seeds[0]}")
    for outcome in Outcome:
        print(f"  {outcome.value:<10}{outcome_counts[outcome]:>6,}{outcome_counts[outcome] / len(seeds):>8.1%}")
    print(f"  questions by parameter: {dict(question_counts.most_common())}")
    failure_count = outcome_counts[Outcome.WRONG] + outcome_counts[Outcome.REFUSED]
    return not failure_count and outcome_counts[Outcome.QUESTION] < MAX_QUESTION_FRACTION * len(seeds)


def count_questions(label, paths):
    """Print how many of `paths` cause a question in `inspect` or as curves, and how many `inspect` refuses."""
    question_count = refusal_count = 0
    for path in paths:
        inspection_error = catch_error(elute.inspect, path)
        errors = (inspection_error, catch_error(read_profiles, path, {}))
        question = next((error for error in errors if isinstance(error, AmbiguousInputError)), None)
        question_count += question is not None
        refusal_count += question is None and inspection_error is not None
        if question or inspection_error:
            print(f"  {'question' if question else 'refused'}: {question or inspection_error}")
    print(f"{len(paths)} {label} files: {question_count} questions, {refusal_count} refused")


def catch_error(function, *arguments):
    """Return the `EluteError` that `function` raises for `arguments`, or None."""
    try:
        function(*arguments)
    except EluteError as error:
        return error
    return None


def write_demo_files(directory):
    """Write the tables of `elute demo` to `directory`, and return their paths."""
    table_by_name = {name: table for generate in EXAMPLE_GENERATORS.values() for name, table in generate().items()}
    for name, table in table_by_name.items():
        table.to_csv(directory / name, index=False)
    return [directory / name for name in table_by_name]


def list_real_files():
    """Return the paths of the tables in `DATA_DIRECTORY`, without its licences."""
    paths = (path for path in sorted(DATA_DIRECTORY.rglob("*")) if path.suffix in TABLE_SUFFIXES)
    return [path for path in paths if path.stem not in ("LICENSE", "COPYING")]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--count", type=int, default=2000)
    parser.add_argument("--first-seed", type=int, default=100_000)
    arguments = parser.parse_args()
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.count)
    with TemporaryDirectory() as directory_name:
        is_passed = check_random_files(seeds, Path(directory_name))
        count_questions("demo", write_demo_files(Path(directory_name)))
    count_questions("real", list_real_files())
    return 0 if is_passed else 1


if __name__ == "__main__":
    sys.exit(main())
