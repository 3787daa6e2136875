"""Numerical building blocks that depend only on NumPy.

distances
    Pairwise Euclidean distances, and batching of rows to bound their memory.
kernels
    Stationary covariance functions.
gaussian_process
    The posterior of a Gaussian process, for any covariance function.
interpolation
    Interpolation and smoothing of curves.
"""
