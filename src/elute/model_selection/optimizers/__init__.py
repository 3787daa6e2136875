"""Derivative-free optimizers, each of which minimizes an objective over the unit cube."""
