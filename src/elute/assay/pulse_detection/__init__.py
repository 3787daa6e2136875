"""Detection of the intervals in which a pulsed source was on, from the steps in release signals.

Pulses are arrays of shape (pulse_count, 2) with the start and end time of each. Times are in the unit of the runs.
The entry point is `detector.PulseDetector`. Each module uses only those listed before it:

- `pulse_train`: the parameters of periodic pulses.
- `run_signal`: one run on a uniform grid, and its least-squares fit for given pulses.
- `candidates`: initial estimates of the pulses.
- `fitting`: nonlinear refinement of those estimates.
- `criteria`: tests of whether the signal supports them.
- `smooth_curve`: the comparison with a curve without pulses.
- `single_run`: the search within one run.
- `shared_patterns`: pooling of runs that have the same pulse train, which reduces the noise.
- `stated_schedule`: the check of the user's schedule against the steps.
- `detector`: the choice between the user's schedule, recorded pulses and the search.
"""
