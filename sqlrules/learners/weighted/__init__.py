"""Weighted rules: gradient boosting of a logistic model, with stepwise selection of its rules.

`search` lists the steps, `boosting` holds the loop, and `learn` fits the result to the whole table.
"""
