"""The exact algorithms on Python sets, as plainly as docs/algorithms.md states them.

A row is its values and then its class. A value is a number, a text, None (lost), `*` or `-`.
A pair is (column, operator, value), and a rule is (class, conditions, strength, domain size),
where each condition is a tuple of pairs.
"""

from collections import Counter
from fractions import Fraction
from itertools import pairwise
from math import log2

MISSING = (None, "*", "-")


class Sets:
    def __init__(self, rows, numeric, max_cuts=None):
        self.rows, self.numeric = rows, numeric
        self.all = set(range(len(rows)))
        counts = Counter(row[-1] for row in rows)
        self.classes = sorted(counts, key=lambda label: (-counts[label], label))
        self.columns = range(len(rows[0]) - 1)
        self.cuts = {a: cutpoints(self.given(a, self.all), max_cuts) for a in numeric}
        self.may_hold = [[self._may_hold(x, a) for a in self.columns] for x in range(len(rows))]
        self.block = {}  # in pair order
        for a in self.columns:
            values = sorted(set(self.given(a, self.all)))
            if a not in numeric:
                self.block |= {(a, "=", v): self.holding(a, {v}) for v in values}
            for c in self.cuts.get(a, ()):
                self.block[a, "<=", c] = self.holding(a, {v for v in values if v <= c})
                self.block[a, ">=", c] = self.holding(a, {v for v in values if v >= c})

    def given(self, a, cases):
        return [self.rows[x][a] for x in cases if self.rows[x][a] not in MISSING]

    def concept(self, label):
        return {x for x in self.all if self.rows[x][-1] == label}

    def _may_hold(self, x, a):
        value, everything = self.rows[x][a], set(self.given(a, self.all))
        if value in (None, "*"):
            return everything if value else set()
        held = set(self.given(a, self.concept(self.rows[x][-1]))) if value == "-" else {value}
        if a not in self.numeric or not held:
            return held

        def interval(v):
            return sum(c < v for c in self.cuts[a])

        return {v for v in everything if interval(min(held)) <= interval(v) <= interval(max(held))}

    def holding(self, a, values):
        return {x for x in self.all if self.may_hold[x][a] & values}

    def block_of(self, pairs):
        return self.all.intersection(*(self.block[pair] for pair in pairs))

    def characteristic_set(self, x):
        narrowing = [a for a in self.columns if self.may_hold[x][a] and self.rows[x][a] != "*"]
        return self.all.intersection(*(self.holding(a, self.may_hold[x][a]) for a in narrowing))

    def approximation(self, label, alpha, kind):
        concept, K = self.concept(label), {x: self.characteristic_set(x) for x in self.all}
        P = {x: Fraction(len(concept & K[x]), len(K[x])) for x in self.all}
        qualifying = {x for x in self.all if P[x] > 0 and P[x] >= alpha}
        if kind in (None, "singleton"):
            return qualifying
        return set().union(*(K[x] for x in qualifying if kind == "subset" or x in concept))


def cutpoints(values, most):
    values, distinct = sorted(values), sorted(set(values))
    cuts = {u: (u + v) / 2 for u, v in pairwise(distinct)}
    if most is None or len(cuts) <= most:
        return list(cuts.values())
    quantiles = (values[-(-i * len(values) // (most + 1)) - 1] for i in range(1, most + 1))
    return sorted({cuts[min(q, distinct[-2])] for q in quantiles})


def contains(wide, narrow):
    if wide[:2] != narrow[:2]:
        return False
    return {"=": wide == narrow, "<=": wide[2] >= narrow[2], ">=": wide[2] <= narrow[2]}[wide[1]]


def lem2(sets, label, options):
    B = sets.approximation(label, options.exact_alpha, options.approximation)
    G, rules = set(B), []
    while G:
        T, g = [], set(G)
        while not sets.block_of(T) <= B:
            candidates = [t for t in sets.block if t not in T and sets.block[t] & g]
            if options.drop_supersets:
                candidates = [t for t in candidates if not any(contains(t, u) for u in T)]
            if not candidates:
                G -= g
                break
            T.append(min(candidates, key=lambda t: (-len(sets.block[t] & g), len(sets.block[t]))))
            g &= sets.block[T[-1]]
        else:
            for t in list(T):
                if sets.block_of(u for u in T if u != t) <= B:
                    T.remove(t)
            rules.append(T)
            G -= sets.block_of(T)
    for T in list(rules):
        if sets.block_of(T) <= set().union(*(sets.block_of(U) for U in rules if U is not T)):
            rules.remove(T)
    return rules


def prism(sets, label, options):
    E, concept, rules = set(sets.all), sets.concept(label), []
    while E & concept:
        T, S = [], set(E)
        while S - concept:
            p0, t0, scores = len(S & concept), len(S), {}
            for pair, block in sets.block.items():
                p, t = len(block & S & concept), len(block & S)
                if p and (pair[0] not in [u[0] for u in T] if pair[1] == "=" else t < t0):
                    gain = p * (log2(p / t) - log2(p0 / t0))
                    scores[pair] = gain if options.criterion == "gain" else p / t
            if not scores:
                break
            best = [pair for pair in scores if scores[pair] >= max(scores.values()) - 1e-9]
            T.append(max(best, key=lambda pair: len(sets.block[pair] & S & concept)))
            S &= sets.block[T[-1]]
        rules.append(T)
        E -= S
    return rules


def merge(T):
    groups = {}
    for pair in T:
        group = groups.setdefault(pair if pair[1] == "=" else pair[0], [])
        if not any(other != pair and contains(pair, other) for other in T):
            group.append(pair)
    return [tuple(sorted(group, key=lambda pair: pair[1] == "<=")) for group in groups.values()]


def learn(sets, options):
    rules = {}
    for label in sets.classes:
        if options.only_class not in (None, label):
            continue
        for T in (prism if options.algorithm == "prism" else lem2)(sets, label, options):
            conditions = (merge(T) if options.merge else [(t,) for t in T])[
                : options.max_conditions
            ]
            pairs = frozenset(pair for condition in conditions for pair in condition)
            block = sets.block_of(pairs)
            rule = (label, conditions, len(block & sets.concept(label)), len(block))
            rules.setdefault((label, pairs), rule)
    kept = [rule for rule in rules.values() if rule[2] >= (options.min_strength or 0)]
    ranked = sorted(kept, key=lambda rule: -rule[2])
    leaders = [r for i, r in enumerate(ranked) if all(r[0] != other[0] for other in ranked[:i])]
    chosen = (leaders + [rule for rule in ranked if rule not in leaders])[: options.max_rules]
    return [rule for rule in kept if rule in chosen]
