"""Forecasts of the rest of a release curve from points that were measured on it.

`features` summarizes the given points. `trees` and `time_scaling` continue a curve by regression and by matching
other curves, and `forecaster` assembles them as ensemble members. `backtest` forecasts truncated held-out curves, to
weight and calibrate those members. `late_phase` raises the upper limit after a flat start, and `contradiction` handles
points that the prior cannot explain. `group_posterior` and `group_conditioner` predict a curve from its group's others.

The *prior* of a curve is its prediction from the formulation features alone. The *origin* of a forecast is the last
given time. Unless stated otherwise, values are fractions of the target's plateau.
"""
