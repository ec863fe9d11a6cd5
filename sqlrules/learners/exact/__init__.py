"""MLEM2, LEM2 and PRISM, as docs/algorithms.md defines them.

The user's engine describes each column and codes the rows (`coding`). In a private
DuckDB, `blocks` holds the coded cases, `approximations` finds what to cover, and the loops of
`lem2` and `prism` cover it. `learn` joins these steps.
"""
