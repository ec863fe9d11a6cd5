"""The SQL learners against the set-based ones, on awkward tables in shuffled order.

SQLRULES_EXAMPLES=500 makes it a long search.
"""

import os
import random
import re
from dataclasses import dataclass
from fractions import Fraction
from unittest.mock import patch

import pytest
from exact import by_sets
from exact.tables import Recorder, assert_counts_hold, create_marked, learn
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from sharing import empty_database

from sqlrules.cases.profile import profile
from sqlrules.learners.exact import approximations, bitmaps, coding, parallel, peeling
from sqlrules.learners.exact.inspection import approximation_sizes, block_sizes, count_conflicts
from sqlrules.listener import Listener
from sqlrules.options import Options


def examples(count):
    count = int(os.environ.get("SQLRULES_EXAMPLES", count))
    return settings(
        max_examples=count, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
    )


@dataclass
class Sample:
    rows: list
    numeric: list

    def table(self, con):
        return create_marked(con, random.Random(0).sample(self.rows, len(self.rows)), self.numeric)

    def sets(self, options):
        null = {"do-not-care": "*", "attribute-concept": "-"}.get(options.missing)
        rows = [[null if value is None else value for value in row] for row in self.rows]
        return by_sets.Sets(
            rows, [] if options.algorithm == "lem2" else self.numeric, options.max_cuts
        )


@st.composite
def samples(draw):
    # Drawing each cell would give mostly tiny and uniform tables, where few things can go wrong.
    rng = random.Random(draw(st.integers(0, 2**32)))
    sizes = [rng.choice([1, 2, 3, 3, 6, 40]) for _ in range(rng.randint(1, 4))]
    numeric = [a for a, size in enumerate(sizes) if size > 6 or rng.random() < 0.5]
    marks = rng.choice([[None], [None], ["*"], ["-"], by_sets.MISSING, by_sets.MISSING])
    share, labels = rng.choice([0, 0.1, 0.1, 0.4]), "abc"[: rng.choice([1, 2, 2, 2, 3, 3])]

    def cell(a, missing):
        value = rng.randrange(sizes[a])
        if rng.random() < missing:
            return rng.choice(marks)
        return value - 2 if a in numeric else "éZa B_"[value]

    # The first row is complete, so no column is left out as empty.
    rows = [
        [*(cell(a, share if index else 0) for a in range(len(sizes))), rng.choice(labels)]
        for index in range(rng.choice([2, 6, 12, 18]))
    ]
    rows += [[*row[:-1], rng.choice([row[-1], *labels])] for row in rng.choices(rows, k=3)]
    return Sample(rows, numeric)


def sometimes(*values):
    return st.sampled_from([None] * len(values) * 2 + list(values))


COMMON = {
    "missing": sometimes("do-not-care", "attribute-concept"),
    "max_conditions": sometimes(1, 2),
    "min_strength": sometimes(2, 3),
    "max_rules": sometimes(1, 4),
    "only_class": sometimes("first"),
}
ROUGH = {
    "alpha": st.sampled_from([None, "0", "1", "2/3", "0.3333333333333333333333333333333334"]),
    "approximation": st.sampled_from([None, "singleton", "subset", "concept"]),
}
CUTS = {"max_cuts": sometimes(1, 2, 5)}
OPTIONS = {
    "lem2": COMMON | ROUGH,
    "mlem2": COMMON | ROUGH | CUTS | {"merge": st.booleans(), "drop_supersets": st.booleans()},
    "prism": COMMON | CUTS | {"criterion": st.sampled_from(["frequency", "gain"])},
}


def as_pairs(condition):
    return tuple((int(condition.attribute[1:]), c.operator, c.value) for c in condition.comparisons)


def check(sample, chosen):
    if chosen["only_class"]:
        chosen["only_class"] = sample.rows[0][-1]
    options, listener = Options(**chosen), Recorder()
    sets = sample.sets(options)
    with empty_database() as con:
        table = sample.table(con)
        model = learn(table, listener, **chosen)
        assert_counts_hold(model, table)
    expected = by_sets.learn(sets, options)
    assert expected == [
        (rule.label, list(map(as_pairs, rule.conditions)), rule.strength, rule.domain_size)
        for rule in model.rules
    ]
    uncovered = {x for x in sets.all if options.only_class in (None, sets.rows[x][-1])}
    for label, conditions, _, _ in expected:
        uncovered -= sets.block_of(sum(conditions, ())) & sets.concept(label)
    noted = re.findall(r"(\d+) case\(s\) are covered by no rule", "\n".join(listener.notes))
    assert noted == ([str(len(uncovered))] if uncovered else [])


@pytest.mark.parametrize("algorithm", OPTIONS)
@examples(25)
@given(sample=samples(), data=st.data())
def test_rules(algorithm, sample, data):
    check(sample, {"algorithm": algorithm, **data.draw(st.fixed_dictionaries(OPTIONS[algorithm]))})


@pytest.mark.parametrize("algorithm", OPTIONS)
@examples(25)
@given(sample=samples(), data=st.data())
def test_rules_by_the_means_that_large_tables_get(algorithm, sample, data):
    chosen = data.draw(st.fixed_dictionaries(OPTIONS[algorithm]))
    with (
        patch.object(bitmaps, "_MOST_PAIRS", 0),
        patch.object(coding, "_ALWAYS_A_CASE", 2),
        patch.object(coding, "_LARGEST_CASE", 5),
        patch.object(peeling, "_FIRST_ROUNDS", 1),
        patch.object(peeling, "_WORTH_RESUMING", 0),
        patch.object(parallel, "_FEWEST_CASES", 0),
    ):
        check(sample, {"algorithm": algorithm, **chosen})


@pytest.mark.parametrize("seed", range(3))
def test_long_runs_of_single_cases(seed):
    """Nearly distinct numbers make one round of the search take many of the paper's steps."""
    rng = random.Random(seed)
    rows = []
    for _ in range(70):
        x, z = rng.randrange(300), rng.randrange(60)
        values = [x, x // 2 + rng.randrange(40), z, rng.choice("uv")]
        label = "ab"[(x + 3 * z > 220) != (rng.random() < 0.1)]
        marked = [rng.choice(by_sets.MISSING) if rng.random() < seed / 30 else v for v in values]
        rows.append([*marked, label])
    with patch.object(bitmaps, "_MOST_PAIRS", 0), patch.object(peeling, "_WORTH_RESUMING", 0):
        check(Sample(rows, [0, 1, 2]), {"algorithm": "mlem2", "only_class": None})


@examples(20)
@given(
    sample=samples(),
    chosen=st.fixed_dictionaries(ROUGH | CUTS | {"missing": COMMON["missing"]}),
    in_parts=st.booleans(),
)
def test_inspection(sample, chosen, in_parts):
    options = Options(algorithm="mlem2", **chosen)
    sets = sample.sets(options)
    with (
        empty_database() as con,
        patch.object(approximations, "FRONTIER", 10 if in_parts else 10**6),
    ):
        training = profile(sample.table(con), "y", options, Recorder())
        blocks = block_sizes(training, options, Listener())
        sizes = approximation_sizes(training, options, Listener())
        conflicts = count_conflicts(training, options)
    assert [(as_pairs(found.pair), found.cases, found.by_class) for found in blocks] == [
        ((pair,), len(block), tuple(len(block & sets.concept(label)) for label in sets.classes))
        for pair, block in sets.block.items()
    ]
    alphas = (Fraction(1), options.exact_alpha, Fraction(0))
    assert [[found.lower, found.probabilistic, found.upper] for found in sizes] == [
        [len(sets.approximation(label, alpha, options.approximation)) for alpha in alphas]
        for label in sets.classes
    ]
    assert conflicts == sum(
        any(row[:-1] == other[:-1] and row[-1] != other[-1] for other in sets.rows)
        for row in sets.rows
    )
