"""What `inspect` shows of a table: its conflicts, blocks and approximations."""

from dataclasses import dataclass
from fractions import Fraction

from sqlglot import exp

from sqlrules.cases.profile import Training
from sqlrules.learners.exact.approximations import approximate, approximation_cases
from sqlrules.learners.exact.blocks import open_blocks
from sqlrules.listener import Listener
from sqlrules.model import Condition, Value
from sqlrules.options import Options
from sqlrules.syntax import nodes


@dataclass(frozen=True)
class BlockSize:
    pair: Condition
    cases: int
    by_class: tuple[int, ...]  # in class order


@dataclass(frozen=True)
class ApproximationSizes:
    label: Value
    cases: int
    lower: int
    probabilistic: int  # at the options' alpha
    upper: int


def count_conflicts(training: Training, options: Options) -> int:
    """The cases that equal a case of another class in every attribute, missing values included."""
    inputs = {}
    for index, attribute in enumerate(training.attributes):
        inputs[f"v{index}"] = training.value(attribute)
        if (mark := training.mark(attribute, options.null_means)) is not None:
            inputs[f"m{index}"] = mark
    if len(training.classes) == 1:
        return 0
    # Not every engine has MIN and MAX of a boolean.
    label = nodes.cast(training.label(), "VARCHAR")
    outputs = nodes.aliased({**inputs, "label": label, "n": training.table.rows()})
    alike = nodes.counted(training.table.select(outputs), inputs, "n")
    mixed = nodes.template("MIN($label) <> MAX($label)", label=nodes.column("label"))
    alike.set("having", exp.Having(this=mixed))
    total = nodes.select([exp.Sum(this=nodes.column("n"))], nodes.subquery(alike, "alike"))
    return int(training.table.engine.fetch(total)[0][0] or 0)


def block_sizes(training: Training, options: Options, listener: Listener) -> list[BlockSize]:
    """Every pair, in pair order, with the size of its block."""
    with open_blocks(training, options, listener) as blocks:
        return [
            BlockSize(blocks.condition([blocks.pair(pair)]), sum(counts), tuple(counts))
            for pair, counts in blocks.ask("block_sizes")
        ]


def approximation_sizes(
    training: Training, options: Options, listener: Listener
) -> list[ApproximationSizes]:
    """The sizes of each class's approximations, of the kind that the options name."""
    alphas = [Fraction(1), options.exact_alpha, Fraction(0)]
    with open_blocks(training, options, listener) as blocks:
        approximate(blocks, alphas, options.approximation, listener)
        sizes = approximation_cases(blocks)
    return [
        ApproximationSizes(c.label, c.cases, *(sizes.get((alpha, k), 0) for alpha in range(3)))
        for k, c in enumerate(training.classes)
    ]
