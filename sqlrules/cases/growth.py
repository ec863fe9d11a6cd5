"""New rules, grown a block at a time towards a goal.

All classes share each query. Paths give a few well-made rules a round. Trees give dozens of
rougher ones for the same number of cases read, which is what a large table needs.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from sqlrules import tuning
from sqlrules.cases.drafts import Draft, Floats
from sqlrules.cases.goal import Gain, Goal, Histograms, Price, goal_of
from sqlrules.cases.splits import Split, Splitter

type Nets = dict[Draft, float]  # drafts with their estimated gains, net of their prices


def grow_paths(goal: Goal, concepts: Iterable[int], price: Price, width: int) -> list[Draft]:
    """Follow each of a class's `width` best first blocks greedily.

    An ordinary beam would fill with variants of one rule. These paths end in different ones.
    """
    roots = _steps(goal, [Draft(concept) for concept in concepts], price, width)
    # A path holds its drafts in the order that they were reached.
    growing = paths = [{draft: net} for nets in roots for draft, net in nets.items()]
    seen = {draft for path in paths for draft in path}
    while growing:
        # Paths may meet, so each has a second choice.
        steps = _steps(goal, [next(reversed(path)) for path in growing], price, 2)
        advanced = []
        for path, nets in zip(growing, steps, strict=True):
            if new := [draft for draft in _ranked(nets) if draft not in seen]:
                seen.add(new[0])
                path[new[0]] = nets[new[0]]
                if _ranked(path)[0] in list(path)[-tuning.PATIENCE :]:
                    advanced.append(path)
        growing = advanced
    return [draft for path in paths for draft in _ranked(path)[: tuning.CANDIDATES_A_PATH]]


def grow_trees(goal: Goal, concepts: Iterable[int], price: Price) -> list[Draft]:
    """Split each goal again and again, and offer the best nodes."""
    nets: dict[int, Nets] = {goal_of(concept, goal.cases.classes): {} for concept in concepts}
    for roots in goal.histograms(list(map(Draft, nets))):
        for node, gain in _descendants(goal, roots, price, depth=1):
            # Of two classes, what speaks against one speaks for the other.
            opposed = gain < 0 and goal.cases.classes == 2
            draft = node._replace(concept=1) if opposed else node
            if (net := (-gain if opposed else gain) - price.of(draft)) > 0:
                nets[node.concept][draft] = net
    return [draft for tree in nets.values() for draft in _ranked(tree)[: tuning.CANDIDATES_A_TREE]]


def grow_pure(goal: Goal, concepts: Iterable[int], price: Price, width: int) -> list[Draft]:
    """Follow paths by FOIL's gain, and give the best rule on each.

    That gain is relative to the draft's own purity, so it leads somewhere even where most cases
    speak against any rule.
    """

    def net(draft: Draft, split: Split) -> float:
        return float(goal.gain(*split.sums)) - price.of(draft)

    def is_hopeful(path: Nets, split: Split) -> bool:
        # Even a flawless rule gains no more than what speaks for this draft.
        best, step = _ranked(path)[0], float(price.first.min())
        room = split.sums[0] - price.of(next(reversed(path))) - step > max(path[best], -step)
        patient = path[best] < 0 or best in list(path)[-tuning.PURE_PATIENCE :]
        return room and patient and len(path) < tuning.LONGEST_PATH

    roots = _narrowings(goal, list(map(Draft, concepts)), price, width, _foil_gain)
    growing = [({d: net(d, split)}, split) for root in roots for d, split in root.items()]
    paths = [path for path, _ in growing]
    seen = {draft for path in paths for draft in path}
    while hopeful := [path for path, split in growing if is_hopeful(path, split)]:
        steps = _narrowings(goal, [next(reversed(p)) for p in hopeful], price, 2, _foil_gain)
        growing = []
        for path, splits in zip(hopeful, steps, strict=True):
            if draft := next((draft for draft in splits if draft not in seen), None):
                seen.add(draft)
                path[draft] = net(draft, splits[draft])
                growing.append((path, splits[draft]))
    return [_ranked(path)[0] for path in paths]


def _steps(goal: Goal, drafts: Sequence[Draft], price: Price, count: int) -> list[Nets]:
    narrowings = _narrowings(goal, drafts, price, count, lambda _: goal.gain)
    return [{d: split.gain - price.of(d) for d, split in each.items()} for each in narrowings]


def _narrowings(
    goal: Goal, drafts: Sequence[Draft], price: Price, count: int, gain: Callable[[Splitter], Gain]
) -> list[dict[Draft, Split]]:
    """The best ways to narrow each draft by one block, best first."""
    steps: dict[Draft, dict[Draft, Split]] = {draft: {} for draft in drafts}
    for histograms in goal.histograms(list(steps)):
        splitter = Splitter(histograms.within(goal.cases.options.max_conditions), _purity, price)
        for split in splitter.best_blocks(gain(splitter), count, goal.least_strength):
            draft = histograms.drafts[split.draft]
            steps[draft][draft.narrowed(split.block)] = split
    return [steps[draft] for draft in drafts]


def _foil_gain(splitter: Splitter) -> Gain:
    def information(pro: Floats, contra: Floats) -> Floats:
        return np.log2((pro + tuning.PURE_SMOOTHING) / (pro + contra + 2 * tuning.PURE_SMOOTHING))

    before = splitter.spread(information(*splitter.totals))
    return lambda pro, contra: pro * (information(pro, contra) - before)


def _descendants(
    goal: Goal, nodes: Histograms, price: Price, depth: int
) -> Iterator[tuple[Draft, float]]:
    """The nodes below these, each with its gain."""
    splitter = Splitter(nodes.within(goal.cases.options.max_conditions), _purity, price)
    # With many classes, a block that only speaks against one of them makes no rule.
    two_sided = goal.cases.classes == 2
    splits = (
        splitter.best_partitions(goal.gain) if two_sided else splitter.best_blocks(goal.gain, 1)
    )
    families: dict[Draft, tuple[Draft, int]] = {}  # the lighter child: its sibling and its parent
    apart: list[Draft] = []  # children that do not add up to their parent
    for split in sorted(splits, key=lambda split: -split.gain):
        parent = nodes.drafts[split.draft]
        before = 0 if two_sided else max(float(goal.gain(*(split.sums + split.rest_sums))), 0)
        worthwhile = tuning.WORTH_SPLITTING * price.first[split.block.attribute]
        if depth > 1 and split.gain - before < worthwhile:
            continue
        children = [parent.narrowed(split.block), parent.narrowed(split.rest)]
        yield children[0], float(goal.gain(*split.sums))
        yield children[1], float(goal.gain(*split.rest_sums))
        if split.leaves_cases:
            apart += children
            continue
        lighter, heavier = children[:: 1 if split.sums.sum() < split.rest_sums.sum() else -1]
        families[lighter] = heavier, split.draft
    if depth < tuning.TREE_DEPTH:
        for queried in goal.histograms(sorted(families, key=lambda draft: draft.concept)):
            siblings, parents = zip(*map(families.__getitem__, queried.drafts), strict=True)
            both = queried.with_siblings(siblings, nodes, parents)
            yield from _descendants(goal, both, price, depth + 1)
        for queried in goal.histograms(sorted(apart, key=lambda draft: draft.concept)):
            yield from _descendants(goal, queried, price, depth + 1)


def _ranked(nets: Nets) -> list[Draft]:
    return sorted(nets, key=lambda draft: -nets[draft])


def _purity(missed: Floats, wrong: Floats) -> Floats:
    return (missed - wrong) / (missed + wrong + 4 * tuning.SMOOTHING)
