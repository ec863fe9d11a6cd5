"""Weighted rules: gradient boosting of a logistic model, with stepwise selection of its rules.

`search` lists the steps, and `boosting` holds the loop. Its rules go through `smoothing` and
`compression`, or else through `pruning`. `learn` fits the result to the whole table.
"""
