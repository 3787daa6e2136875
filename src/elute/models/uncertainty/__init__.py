"""Prediction intervals and joint samples, learned from the residuals of held-out groups.

`error_scale` predicts the magnitude of a residual, and `conformal` converts it to interval half-widths. `calibration`
applies both to an ensemble. `error_correlation` models the dependence of residuals along a curve and within a group;
`group_residuals` does the latter for scalar targets, as a function of the features.
"""
