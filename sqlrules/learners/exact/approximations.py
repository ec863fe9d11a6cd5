"""Characteristic sets, and the approximations of each concept that they give.

Comparing every two cases would be quadratic. Instead the cases form a tree with a level for each
attribute that has missing values, and the tree is joined to itself a level at a time. Cases that
agree so far are compared once for all, and two that have disagreed are never compared again.
"""

from collections.abc import Sequence
from fractions import Fraction

from sqlrules.learners.exact.blocks import Blocks
from sqlrules.learners.exact.progress import Progress
from sqlrules.listener import Listener

# A frontier with more pairs of nodes than this goes on in parts, which bounds the memory.
FRONTIER = 2_000_000

_STAGE = "Finding characteristic sets"


def approximate(
    blocks: Blocks, alphas: Sequence[Fraction], approximation: str | None, listener: Listener
) -> None:
    """Fill `approximations(alpha, class, node)`, where `nodes(id, node)` gives each case's node.

    `alpha` there is a place in `alphas`.
    """
    listener.progress(_STAGE)
    _store_alphas(blocks, alphas)
    levels = _plant_tree(blocks)
    progress = Progress(listener, blocks.training)
    done = 0.0
    # Each task takes some of a frontier down one level, and is that share of all the work.
    tasks = [(0, "true", 1.0)]
    while tasks:
        level, part, share = tasks.pop()
        if level == levels:
            blocks.ask("approximate", level=level, approximation=approximation or "singleton")
            done += share
            listener.progress(_STAGE, round(done * 100), 100)
            progress.expect(progress.elapsed / done)
        else:
            ((size,),) = blocks.ask("descend", level=level + 1, above=level, part=part)
            # Splitting by x keeps each characteristic set whole.
            parts = 1 + size // FRONTIER if level + 1 < levels else 1
            for index in range(parts):
                tasks.append((level + 1, f"hash(x, {level}) % {parts} = {index}", share / parts))
        if all(waiting != level for waiting, _, _ in tasks):
            blocks.workspace.run(f"DROP TABLE frontier_{level}")


def approximation_cases(blocks: Blocks) -> dict[tuple[int, int], int]:
    """The size of each approximation that is not empty, by the places of its alpha and class."""
    sizes = blocks.workspace.fetch(
        """SELECT alpha, class, sum(n) FROM (SELECT DISTINCT * FROM approximations)
        JOIN (SELECT node, n FROM leaves) USING (node) GROUP BY alpha, class"""
    )
    return {(alpha, concept): size for alpha, concept, size in sizes}


def _store_alphas(blocks: Blocks, alphas: Sequence[Fraction]) -> None:
    rows = []
    for index, alpha in enumerate(alphas):
        # No P(x) lies strictly between alpha and this, and its terms are small enough to multiply.
        near = alpha.limit_denominator(blocks.training.rows)
        rows.append((index, near.numerator, near.denominator, int(near < alpha)))
    columns = ("alpha", "numerator", "denominator", "margin")
    blocks.workspace.create("alphas", dict.fromkeys(columns, "BIGINT"))
    blocks.workspace.insert("alphas", rows)


def _plant_tree(blocks: Blocks) -> int:
    """Build the tree of cases, and give its number of levels."""
    # Attributes that are seldom missing and have many values tell cases apart soonest.
    incomplete = [
        blocks.codings[number - 1].column
        for (number,) in blocks.workspace.fetch(
            """SELECT attribute FROM histogram_of_cases
            JOIN codes USING (code) JOIN attributes USING (attribute) WHERE code < first_value
            GROUP BY attribute, bins ORDER BY sum(n) * (1 + 1 / bins), attribute"""
        )
    ]
    complete = {coding.column for coding in blocks.codings}.difference(incomplete)
    blocks.ask("agreement", complete=", ".join(sorted(complete)) or "NULL")
    for level, column in enumerate(incomplete, 1):
        blocks.ask("branch", level=level, column=column)
    blocks.workspace.run(
        "CREATE OR REPLACE TABLE leaves AS SELECT node, class, n FROM nodes JOIN cases USING (id)"
    )
    return len(incomplete)
