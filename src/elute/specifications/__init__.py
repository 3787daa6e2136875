"""Goals for formulations: quantities of a target or of its curve, acceptance limits, and their syntax."""
