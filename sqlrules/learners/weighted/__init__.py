"""Weighted covering: few rules with fitted votes, from large and noisy tables.

`learn` lists the steps, `covering` holds the loop, and `cases` runs the queries that feed it.
"""

from sqlrules.learners.weighted.learn import learn_weighted
from sqlrules.learners.weighted.stand_ins import with_stand_ins
from sqlrules.learners.weighted.whole_table import refit

__all__ = ["learn_weighted", "refit", "with_stand_ins"]
