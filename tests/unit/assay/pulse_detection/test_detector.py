"""Detection of pulses whose true times are known."""

import numpy as np
import pytest
from scipy.signal import lfilter

import elute
from elute.assay.pulse_detection.detector import PulseDetector
from elute.data.pulse_schedule import PulseTiming, build_periodic_pulses, compute_cumulative_on_time
from elute.datasets.ultrasound import UltrasoundSimulator
from tests.support.pulsed_runs import simulate_nine_runs, simulate_stepped_fluorescence


@pytest.mark.slow
@pytest.mark.parametrize(
    "simulator", [UltrasoundSimulator(), UltrasoundSimulator(on_seconds=5, off_seconds=5)], ids=["20/20", "5/5"]
)
def test_detector_finds_edges_of_periodic_pulses(simulator: UltrasoundSimulator):
    runs = simulator.simulate_runs(9, np.random.default_rng(5))
    end_time = simulator.duration_seconds

    pulses_by_run = PulseDetector((simulator.times, fractions) for fractions in runs.fractions).detect_pulses()

    for actual, start_time in zip(pulses_by_run, runs.start_times, strict=True):
        expected = build_periodic_pulses(start_time, simulator.on_seconds, simulator.off_seconds, end_time)
        np.testing.assert_allclose(actual.clip(max=end_time), expected.clip(max=end_time), atol=1.2)


@pytest.mark.slow
def test_detector_separates_schedules_with_same_period():
    rng = np.random.default_rng(0)
    times = np.arange(0, 300, 0.5)
    expected = [build_periodic_pulses(30, on_duration, 40 - on_duration, 300) for on_duration in (20, 20, 10) * 3]
    runs = [
        (times, rng.normal(1 - np.exp(-0.012 * compute_cumulative_on_time(pulses, times)), 0.004))
        for pulses in expected
    ]
    np.testing.assert_allclose(PulseDetector(runs).detect_pulses(), expected, atol=1.5)


def test_detector_finds_irregular_pulses():
    times = np.arange(0, 200, 0.1)
    expected = np.array([[15.0, 25], [60, 90], [105, 112], [160, 185]])
    noise = np.random.default_rng(0).normal(0, 0.003, len(times))
    fractions = 1 - np.exp(-0.012 * compute_cumulative_on_time(expected, times)) + noise
    np.testing.assert_allclose(PulseDetector([(times, fractions)]).detect_pulses()[0], expected, atol=1)


def simulate_burst_and_sigmoid(fractions):
    return 0.3 * (1 - np.exp(-30 * fractions)) + 0.1 * fractions + 0.6 / (1 + np.exp(14 * (0.5 - fractions)))


def simulate_burst_and_decay(fractions):
    return 1 - 0.4 * np.exp(-40 * fractions) - 0.6 * np.exp(-fractions)


@pytest.mark.parametrize("simulate_curve", [simulate_burst_and_sigmoid, simulate_burst_and_decay, np.sqrt])
@pytest.mark.parametrize(("noise_sd", "correlation"), [(0.001, 0), (0.005, 0.8), (0.005, 0.95)])
def test_smooth_signal_has_no_pulses(simulate_curve, noise_sd, correlation):
    times = np.arange(0, 1800, 6.0)
    noise = lfilter([1], [1, -correlation], np.random.default_rng(0).normal(0, noise_sd, len(times)))
    assert len(PulseDetector([(times, simulate_curve(times / times[-1]) + noise)]).detect_pulses()[0]) == 0


def test_pulse_in_progress_at_time_zero_starts_at_zero():
    times = np.arange(0, 200, 0.5)
    pulses = build_periodic_pulses(-6, 20, 20, 190)
    fractions = 1 - np.exp(-0.012 * compute_cumulative_on_time(pulses, times))
    noise = np.random.default_rng(0).normal(0, 0.002, len(times))
    (actual,) = PulseDetector([(times, fractions + noise)]).detect_pulses()
    assert actual[0, 0] == 0
    np.testing.assert_allclose(actual[:5], pulses.clip(min=0), atol=1)


@pytest.mark.parametrize("pulse", ["0.33/0.33", "1200/1200", "10/10", "30/10", "20/0", "20/20x2"])
def test_trace_refuses_schedule_that_contradicts_steps(pulse):
    table = simulate_stepped_fluorescence(build_periodic_pulses(30, 20, 20, 300), rate=0.01)
    with pytest.raises(elute.EluteError, match=rf"`pulse='{pulse}'` disagrees .* 7 pulses"):
        elute.trace(table, plateau=500, pulse=pulse)


def test_train_refuses_schedule_in_wrong_unit():
    with pytest.raises(elute.EluteError, match="disagrees with the steps"):
        elute.train(simulate_nine_runs(), pulse="0.33/0.33", pulse_start=60)


@pytest.mark.parametrize("noise_sd", [0.003, 0.03])
def test_correct_schedule_is_accepted_with_noise_and_control(noise_sd):
    simulator = UltrasoundSimulator(noise_sd=noise_sd)
    rng = np.random.default_rng(0)
    signals = [*simulator.simulate_runs(9, rng, 1).fractions, *simulator.simulate_runs(0, rng, 1).fractions]
    detector = PulseDetector([(simulator.times, values) for values in signals], PulseTiming(20, 20), start=7)
    assert [len(pulses) for pulses in detector.detect_pulses()] == [4] * 6
