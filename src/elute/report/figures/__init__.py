"""Figures as Vega-Lite specifications. `charts` has the `Figure` class and the parts that the other modules share."""
