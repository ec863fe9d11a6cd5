"""MLEM2, LEM2 and PRISM, as docs/algorithms.md defines them.

The user's engine describes each column and codes the rows (`coding`). In a private
DuckDB, `blocks` holds the coded cases, `approximations` finds what to cover, and the loops of
`lem2` and `prism` cover it. `learn` joins these steps.
"""

from sqlrules.learners.exact.inspection import (
    ApproximationSizes,
    BlockSize,
    approximation_sizes,
    block_sizes,
    count_conflicts,
)
from sqlrules.learners.exact.learn import learn_exact

__all__ = [
    "ApproximationSizes",
    "BlockSize",
    "approximation_sizes",
    "block_sizes",
    "count_conflicts",
    "learn_exact",
]
