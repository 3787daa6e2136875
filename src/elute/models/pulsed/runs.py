"""Runs of release under pulses, aligned at their first pulse."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from typing import NamedTuple, Self

import numpy as np

from elute.assay.pulse_detection.detector import PulseDetector, select_median_pulses
from elute.core.arrays import select_evenly_spaced_indices
from elute.core.exceptions import EluteError
from elute.core.grouping import compute_group_means, factorize_rows
from elute.core.messages import format_names
from elute.core.parameters import format_parameter
from elute.core.typing import BoolArray, FloatArray, IntArray
from elute.data.dataset import MIN_GROUP_COUNT, Dataset
from elute.data.pulse_schedule import PulseTiming
from elute.data.schema import Target
from elute.data.traces import Traces, downsample_trace, format_row_labels
from elute.models.pulsed.run_dataset import build_release_target, build_run_dataset
from elute.preprocessing.features import Features

# Neighboring readings are strongly correlated, so this many points of each run are scored.
MAX_SCORED_POINTS = 80
# Heuristic: steps in fewer runs may be noise. A third of the runs with a power suffices, if that is fewer.
MIN_RUNS_WITH_PULSES = 3
# The note on runs without detected pulses names this many, to stay short.
MAX_NAMED_RUNS = 3
# Heuristic: if more of the rise precedes the stated start, the start is not that of the first pulse.
MAX_RISE_BEFORE_START = 0.25
# That rise is measured on runs averaged down to this many points, which suppresses noise.
RISE_POINT_COUNT = 50
# The time grid resolves each pulse with its pause, within limits on its resolution and on the cost of a fit.
GRID_STEPS_PER_PULSE = 16
MIN_GRID_STEPS = 240
MAX_GRID_STEPS = 6_000
# Heuristic: two schedules are equal if their edges agree within this fraction of the run's duration.
SCHEDULE_TOLERANCE = 0.003
# Edges after this fraction of the run are not compared, since the end of the recording may have cut the pulse.
COMPARED_DURATION_FRACTION = 0.99


class ScheduleCount(NamedTuple):
    """A schedule of `pulses`, and the number of runs that have it."""

    pulses: FloatArray
    run_count: int


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class PulsedRuns:
    """Runs with the timing of their pulses. Times are in the unit of the time column.

    Attributes
    ----------
    traces
        The readings.
    dataset
        A row for each run. Its groups are the batches, or else the runs.
    onset : ndarray of shape (run_count,)
        Time of each run's first pulse.
    pulses : list of ndarray of shape (pulse_count, 2)
        Start and end of each run's pulses, relative to its onset. Runs with equal schedules share one array object.
    condition_index : ndarray of shape (run_count,)
        Index of each run's combination of formulation, power and schedule.
    is_training : ndarray of shape (run_count,)
        The runs that determine the time grid and the timing of the others.
    pulse_detector
        The detector that found the pulses.
    """

    traces: Traces
    dataset: Dataset
    onset: FloatArray
    pulses: list[FloatArray]
    condition_index: IntArray
    is_training: BoolArray
    pulse_detector: PulseDetector

    @classmethod
    def from_traces(
        cls,
        traces: Traces,
        *,
        schedule: PulseTiming | None,
        start: float | None,
        group_names: Sequence[str] = (),
        descriptor_names: Sequence[str] = (),
    ) -> Self:
        """Detect the pulses of `traces`, and assign the roles of their labels.

        Parameters
        ----------
        traces
            Release as a function of time, with a power for each run.
        schedule, start
            The pulse timing and the time of the first pulse, if the user states them.
        group_names, descriptor_names
            The columns that the user chose as the group, and as descriptors.

        Raises
        ------
        EluteError
            If there is no power, there are too few runs, or the pulses cannot be located.
        """
        if traces.power_column is None:
            raise EluteError(f"{traces.source} has no power column. Add one, or name it with `power`.")
        if len(traces) < MIN_GROUP_COUNT:
            raise EluteError(
                f"{traces.source} has {len(traces)} runs; testing on held-out runs needs at least {MIN_GROUP_COUNT}."
            )
        target = build_release_target(traces)
        if start is not None:
            _validate_pulse_start(traces, start)
        is_powered = traces.run_labels[traces.power_column].to_numpy(float) > 0
        if not is_powered.any():
            raise EluteError(f"Every run in {traces.source} has a power of zero. Add runs that had pulses.")

        detector = PulseDetector(traces, schedule, start, traces.recorded_pulses)
        detected_pulses = detector.detect_pulses()
        has_pulses = np.array([len(pulses) > 0 for pulses in detected_pulses])
        if has_pulses[is_powered].sum() < min(MIN_RUNS_WITH_PULSES, is_powered.sum() / 3):
            raise EluteError(_describe_failed_detection(traces.source, schedule))
        notes = list(traces.notes)
        is_undetected = is_powered & ~has_pulses
        if is_undetected.any():
            run_names = format_names(np.array(traces.run_names)[is_undetected], MAX_NAMED_RUNS)
            notes.append(f"No steps show in {run_names}, so the median pulse schedule was assumed.")
        dataset = build_run_dataset(
            traces, target, group_names=group_names, descriptor_names=descriptor_names, notes=notes
        )
        return cls._from_detected_pulses(traces, dataset, detector, detected_pulses, np.ones(len(traces), bool))

    @classmethod
    def _from_detected_pulses(
        cls,
        traces: Traces,
        dataset: Dataset,
        detector: PulseDetector,
        detected_pulses: Sequence[FloatArray],
        is_training: BoolArray,
    ) -> Self:
        """Align the runs. One without `detected_pulses` gets the median pulses of the runs in `is_training`."""
        default_pulses = select_median_pulses([detected_pulses[run] for run in np.flatnonzero(is_training).tolist()])
        if not len(default_pulses):
            # No training run shows a step, which is how continuous exposure looks.
            default_pulses = np.array([[traces.time.min(), traces.time.max()]])
        absolute_pulses = [pulses if len(pulses) else default_pulses for pulses in detected_pulses]
        onset = np.array([pulses[0, 0] for pulses in absolute_pulses])
        relative_pulses = [pulses - pulses[0, 0] for pulses in absolute_pulses]
        durations = traces.time[traces.run_offsets[1:] - 1] - onset
        schedules, schedule_index = _factorize_schedules(relative_pulses, durations, is_training)
        power = dataset.table[str(traces.power_column)].to_numpy()
        return cls(
            traces=traces,
            dataset=dataset,
            onset=onset,
            pulses=[schedules[index] for index in schedule_index],
            condition_index=factorize_rows([dataset.formulation_index, power, schedule_index], len(traces)),
            is_training=is_training,
            pulse_detector=detector,
        )

    def retime_from_runs(self, run_mask: BoolArray) -> Self:
        """Return a copy whose schedules come from the runs in `run_mask`. Another run's steps give only its onset."""
        detected_pulses = self.pulse_detector.detect_pulses(run_mask)
        return self._from_detected_pulses(self.traces, self.dataset, self.pulse_detector, detected_pulses, run_mask)

    def retime_from_points(self, point_mask: BoolArray) -> Self:
        """Return a copy whose schedules come from the points in `point_mask`, which may be parts of runs."""
        traces = self.traces
        run_mask = np.bincount(traces.run_index[point_mask], minlength=len(self)) > 0
        is_hidden = run_mask[traces.run_index] & ~point_mask
        if not is_hidden.any():
            return self.retime_from_runs(run_mask)
        detector = PulseDetector(
            traces.select_points(~is_hidden),
            self.pulse_detector.schedule,
            self.pulse_detector.start,
            traces.recorded_pulses,
        )
        return self._from_detected_pulses(traces, self.dataset, detector, detector.detect_pulses(run_mask), run_mask)

    def select_scored_points(self, run_mask: BoolArray) -> IntArray:
        """Return the `scored_points` of the runs in `run_mask`."""
        return self.scored_points[run_mask[self.traces.run_index[self.scored_points]]]

    def find_runs_with_same_schedule(self, run: int) -> BoolArray:
        """Return a mask of the runs whose schedule equals that of `run`."""
        return np.array([pulses is self.pulses[run] for pulses in self.pulses])

    def __len__(self) -> int:
        return len(self.traces)

    @property
    def target(self) -> Target:
        """The release that the runs measure."""
        return self.dataset.roles.targets[0]

    @property
    def full_scale(self) -> float:
        """The value of complete release: 1 or 100."""
        return self.target.upper_bound or 1.0

    @cached_property
    def power(self) -> FloatArray:
        """The power of each run."""
        return self.dataset.table[str(self.traces.power_column)].to_numpy()

    @cached_property
    def features(self) -> Features:
        """The features of each run, of which the first is the power."""
        return Features.from_dataset(self.dataset)

    @cached_property
    def formulation_names(self) -> list[str]:
        """A label for each run, from its features other than the power."""
        descriptors = self.dataset.table[list(self.dataset.roles.features[1:])]
        return [label or "All runs" for label in format_row_labels(descriptors)]

    @cached_property
    def condition_names(self) -> list[str]:
        """A label for each run, from all its features."""
        return format_row_labels(self.dataset.table[list(self.dataset.roles.features)])

    @cached_property
    def schedules(self) -> list[ScheduleCount]:
        """The distinct schedules, from the most to the least frequent."""
        pulses_by_id = {id(pulses): pulses for pulses in self.pulses}
        return [
            ScheduleCount(pulses=pulses_by_id[object_id], run_count=run_count)
            for object_id, run_count in Counter(map(id, self.pulses)).most_common()
        ]

    @property
    def fingerprint(self) -> str:
        """SHA-256 digest of the labels and the readings."""
        content = self.dataset.fingerprint.encode() + self.traces.time.tobytes() + self.traces.value.tobytes()
        return sha256(content).hexdigest()

    @cached_property
    def time_since_onset(self) -> FloatArray:
        """Each point's time since the first pulse of its run."""
        return self.traces.time - self.onset[self.traces.run_index]

    @cached_property
    def duration(self) -> float:
        """The longest time since the onset among the training runs."""
        return float(self.time_since_onset[self.is_training[self.traces.run_index]].max())

    @cached_property
    def grid(self) -> FloatArray:
        """Uniform times since the onset, from one step up to `duration`."""
        max_pulse_count = max(len(self.pulses[run]) for run in np.flatnonzero(self.is_training))
        step_count = int(np.clip(GRID_STEPS_PER_PULSE * max_pulse_count, MIN_GRID_STEPS, MAX_GRID_STEPS))
        return np.linspace(0, self.duration, step_count + 1)[1:]

    @cached_property
    def gridded_release(self) -> FloatArray:
        """The mean fraction released near each grid time, of shape (run_count, step_count); NaN without a reading."""
        step_count = len(self.grid)
        step_index = np.rint(self.time_since_onset / self.grid[0]).astype(int) - 1
        is_on_grid = (step_index >= 0) & (step_index < step_count)
        cell_index = (self.traces.run_index * step_count + step_index)[is_on_grid]
        means = compute_group_means(cell_index, self.traces.value[is_on_grid] / self.full_scale, len(self) * step_count)
        has_reading = np.bincount(cell_index, minlength=len(means)) > 0
        return np.where(has_reading, means, np.nan).reshape(-1, step_count)

    @cached_property
    def scored_points(self) -> IntArray:
        """Indices of evenly spaced points of each run, after its onset."""
        points = np.flatnonzero(self.time_since_onset > 0)
        run_starts = np.searchsorted(self.traces.run_index[points], np.arange(1, len(self)))
        return np.concatenate(
            [
                run_points[select_evenly_spaced_indices(len(run_points), MAX_SCORED_POINTS)]
                for run_points in np.split(points, run_starts)
            ]
        )


def _validate_pulse_start(traces: Traces, start: float) -> None:
    """Raise `EluteError` if `start` is too late to be the time of the first pulse of `traces`."""
    reference = format_parameter("pulse_start", int(start) if float(start).is_integer() else float(start))
    if start >= traces.time.max():
        raise EluteError(f"{reference} is past the last reading, at {traces.time.max():g}.")
    if _compute_rise_fraction(traces, start) > MAX_RISE_BEFORE_START:
        raise EluteError(
            f"By {reference}, most runs have made over a quarter of their rise. Give the time of the first pulse, in "
            "the time column's unit."
        )


def _compute_rise_fraction(traces: Traces, start: float) -> float:
    """Return the median fraction of the rise that precedes `start`, over the half of `traces` that rise most."""
    values = np.array(
        [
            np.interp([time[0], start, time[-1]], *downsample_trace(time, value, RISE_POINT_COUNT))
            for time, value in traces
        ]
    )
    initial_values, start_values, final_values = values.T
    total_rises = final_values - initial_values
    fractions = (start_values - initial_values) / np.maximum(total_rises, 1e-12)
    return float(np.median(fractions[total_rises >= np.median(total_rises)]))


def _describe_failed_detection(source: str, schedule: PulseTiming | None) -> str:
    if schedule is None:
        return (
            f"Found no pulses in most runs of {source}. Give them with `pulse` (ON/OFF) and `pulse_start`; an OFF of 0 "
            "is continuous exposure."
        )
    return (
        f"The runs of {source} are too sparse or noisy to show when the pulses began. "
        "Give that time with `pulse_start`."
    )


def _factorize_schedules(
    pulses_by_run: Sequence[FloatArray], durations: FloatArray, is_training: BoolArray
) -> tuple[list[FloatArray], IntArray]:
    """Return the distinct schedules in `pulses_by_run`, and the index of each run's schedule.

    Schedules that agree for the `durations` of their runs are represented by that of the longest training run.
    """
    schedules: list[FloatArray] = []
    schedule_index = np.zeros(len(pulses_by_run), int)
    for run in np.lexsort([-durations, ~is_training]):
        for index, schedule in enumerate(schedules):
            if _is_same_schedule(pulses_by_run[run], schedule, durations[run]):
                schedule_index[run] = index
                break
        else:
            schedule_index[run] = len(schedules)
            schedules.append(pulses_by_run[run])
    return schedules, schedule_index


def _is_same_schedule(pulses: FloatArray, reference_pulses: FloatArray, duration: float) -> bool:
    """Return whether the edges of `pulses` and `reference_pulses` agree within a run of `duration`."""
    end_time = COMPARED_DURATION_FRACTION * duration
    edges = pulses[pulses < end_time]
    reference_edges = reference_pulses[reference_pulses < end_time]
    if len(edges) != len(reference_edges):
        return False
    return np.allclose(edges, reference_edges, rtol=0, atol=SCHEDULE_TOLERANCE * duration)
