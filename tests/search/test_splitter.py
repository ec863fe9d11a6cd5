"""The splitter against trying every block."""

from itertools import combinations

import numpy as np
import pytest

from sqlrules.cases.cuts import roundest
from sqlrules.cases.drafts import Draft, Language
from sqlrules.cases.goal import Histograms, Price
from sqlrules.cases.scales import Scale
from sqlrules.cases.splits import Splitter
from sqlrules.model.column import Column

BINS = 6
VALUES = list(range(0, 10 * BINS, 10))
NUMERIC = Scale(Column("x", "BIGINT"), VALUES, VALUES, roundest)
SYMBOLIC = Scale.of_symbols(Column("s", "BIGINT"), VALUES)


def splitter(scale, sums, each=0.0):
    """Over one histogram, whose code 0 is the missing value if it has a sum for it."""
    codes = np.arange(BINS + 1)[-sums.shape[1] :]
    zeros = np.zeros_like(codes)
    price = Price(Language([scale]), np.array([1.0]), np.array([each]))
    return Splitter(Histograms([Draft(0)], zeros, zeros, codes, sums), np.subtract, price), codes


def every_block(scale, codes):
    given = [code for code in codes if code]
    if scale.numeric:
        parts = [given[:i] for i in range(BINS + 1)] + [given[i:] for i in range(BINS)]
    else:
        parts = [part for size in range(BINS + 1) for part in combinations(given, size)]
    blocks = [{*part, *absent} for part in parts for absent in ([], [*{0} & {*codes}])]
    return [block for block in blocks if block and block != {*codes}]


@pytest.mark.parametrize("scale", [NUMERIC, SYMBOLIC], ids=["numeric", "symbolic"])
@pytest.mark.parametrize("entries", [BINS, BINS + 1], ids=["complete", "missing"])
def test_it_finds_the_best_block_and_its_sums(scale, entries):
    for seed in range(30):
        sums = np.random.default_rng(seed).uniform(0, 10, (2, entries))
        found, codes = splitter(scale, sums)
        (split,) = found.best_blocks(np.subtract, 1)
        nets = dict(zip(codes, sums[0] - sums[1], strict=True))
        best = max(sum(map(nets.get, block)) for block in every_block(scale, codes))
        inside = np.array([split.block.codes >> int(code) & 1 for code in codes], bool)
        assert split.gain == pytest.approx(best)
        assert split.sums == pytest.approx(sums[:, inside].sum(axis=1))
        assert split.rest_sums == pytest.approx(sums[:, ~inside].sum(axis=1))
        assert not split.block.codes & split.rest.codes


@pytest.mark.parametrize(("each", "codes"), [(0.5, 0b100110), (2, 0b100010), (6, 0b10)])
def test_each_value_of_a_set_must_pay_its_price(each, codes):
    sums = np.array([[9.0, 1, 0, 0, 5, 0], [0, 0, 4, 4, 0, 4]])
    (split,) = splitter(SYMBOLIC, sums, each)[0].best_blocks(np.subtract, 1)
    assert split.block.codes == codes
