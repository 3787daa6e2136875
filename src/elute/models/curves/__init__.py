"""The two axes on which a target is modeled.

`time_grid` defines log time and the nodes at which curves are stored. `target_transform` defines the bounds of a
target and the link scale on which its errors are measured. `monotonicity` decides whether its curves may fall.
"""
