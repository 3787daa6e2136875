"""Choice of formulations to make: design spaces, suggested runs and classical designs.

A `problem.PlanningProblem` combines a model, goals and a `search_space.SearchSpace`. Its
`acquisition.AcquisitionEvaluator` scores candidate runs by sampling the model's predictive distribution, and
`optimizer` searches with those scores. `design_space` and `suggestion` build the results of `elute.design` and
`elute.suggest`. `classical_designs` needs no model.
"""
