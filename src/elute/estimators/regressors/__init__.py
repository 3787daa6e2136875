"""One module for each value of ``model=``, named after it, with a scikit-learn regressor and its ``SPEC``.

`elute.estimators` describes how to add one. This file must import nothing, because ``--help`` lists these modules.
"""
