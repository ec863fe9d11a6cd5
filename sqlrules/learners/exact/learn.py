"""From a profiled table to a model of exact rules."""

from collections.abc import Mapping, Sequence

from sqlrules.cases.profile import Training
from sqlrules.learners.exact import lem2, prism
from sqlrules.learners.exact.approximations import approximate, approximation_cases
from sqlrules.learners.exact.bitmaps import BitmapSearch, RemainingBitmap, fits_bitmaps
from sqlrules.learners.exact.blocks import Blocks, open_blocks
from sqlrules.learners.exact.coverage import Complex, Coverage, trim
from sqlrules.learners.exact.parallel import Cover, cover_classes
from sqlrules.learners.exact.peeling import PeelingSearch
from sqlrules.learners.exact.progress import Progress
from sqlrules.learners.exact.trace import Lem2Trace, PrismTrace
from sqlrules.listener import Listener
from sqlrules.model import Rule, RuleModel
from sqlrules.model.text import value_text
from sqlrules.options import Options

_CLASSES_NAMED = 5


def learn_exact(training: Training, options: Options, listener: Listener) -> RuleModel:
    """Learn the `mlem2`, `lem2` or `prism` rules of a table."""
    only = _only_concept(training, options)
    concepts = range(len(training.classes)) if only is None else [only]
    progress = Progress(listener, training)
    progress.foresee(options.max_cuts)
    with open_blocks(training, options, listener) as blocks:
        _note_cuts(blocks, options, listener)
        reasons: dict[int, str] = {}
        if training.algorithm == "prism":
            complexes = _prism(blocks, concepts, progress, options, listener)
        else:
            complexes, reasons = _lem2(blocks, concepts, progress, options, listener)
        listener.progress("Counting the rules")
        coverage = Coverage(blocks)
        if options.merge:
            complexes = [rule.merged() for rule in complexes]
        complexes, emptied = trim(complexes, coverage, options, listener)
        reasons |= {concept: f"{limit} dropped them" for concept, limit in emptied.items()}
        uncovered = {c: n for c, n in coverage.uncovered(complexes).items() if c in concepts}
        _note_gaps(training, uncovered, reasons, listener)
        return RuleModel(
            training.algorithm,
            training.target,
            blocks.attributes(),
            training.classes,
            _rules(blocks, complexes, coverage),
            marks=training.table.marks,
            missing=options.null_means,
            only_class=None if only is None else training.classes[only].label,
        )


def _lem2(
    blocks: Blocks,
    concepts: Sequence[int],
    progress: Progress,
    options: Options,
    listener: Listener,
) -> tuple[list[Complex], dict[int, str]]:
    """The rules, and why any class has none."""
    approximate(blocks, [options.exact_alpha], options.approximation, listener)
    sizes = approximation_cases(blocks)
    goals = {concept: sizes.get((0, concept), 0) for concept in concepts}
    progress.begin(sum(goals.values()))

    def prepare(blocks: Blocks) -> Cover:
        search: lem2.Sets = (
            BitmapSearch(blocks, options.drop_supersets)
            if fits_bitmaps(blocks)
            else PeelingSearch(blocks, options.drop_supersets, progress)
        )
        coverage = Coverage(blocks)

        def cover(concept: int) -> list[Complex]:
            blocks.ask("approximation", concept=concept)
            trace = Lem2Trace(blocks, concept, options, listener)
            return lem2.local_covering(concept, goals[concept], search, coverage, progress, trace)

        return cover

    complexes, reasons = [], {}
    for concept, found in cover_classes(blocks, concepts, prepare, in_order=options.trace).items():
        complexes += found
        if not goals[concept]:
            reasons[concept] = (
                "conflicts with other classes leave nothing to cover "
                f"at alpha {options.exact_alpha}"
                "; try --rules possible"
            )
        elif not found:
            reasons[concept] = (
                "missing values leave no pair that tells the cases from others"
                "; try --approximation concept"
            )
    return complexes, reasons


def _prism(
    blocks: Blocks,
    concepts: Sequence[int],
    progress: Progress,
    options: Options,
    listener: Listener,
) -> list[Complex]:
    classes = blocks.training.classes
    progress.begin(sum(classes[concept].cases for concept in concepts))

    def prepare(blocks: Blocks) -> Cover:
        on_bitmaps = fits_bitmaps(blocks) and not options.trace
        search = RemainingBitmap if on_bitmaps else prism.RemainingRows
        remaining = search(blocks, options.criterion)

        def cover(concept: int) -> list[Complex]:
            trace = PrismTrace(blocks, concept, options, listener)
            p, t = classes[concept].cases, blocks.training.rows
            return prism.cover(concept, p, t, remaining, progress, trace)

        return cover

    found = cover_classes(blocks, concepts, prepare, in_order=options.trace)
    return [rule for complexes in found.values() for rule in complexes]


def _rules(blocks: Blocks, complexes: Sequence[Complex], coverage: Coverage) -> tuple[Rule, ...]:
    rules: list[Rule] = []
    for rule, (strength, domain_size) in zip(complexes, coverage.counts(complexes), strict=True):
        label = blocks.training.classes[rule.concept].label
        conditions = tuple(map(blocks.condition, rule.conditions))
        rules.append(Rule(len(rules) + 1, label, conditions, strength, domain_size))
    return tuple(rules)


def _only_concept(training: Training, options: Options) -> int | None:
    """The place of the class that --class names."""
    if options.only_class is None:
        return None
    return training.blank.labels.index(training.class_named(options.only_class))


def _note_cuts(blocks: Blocks, options: Options, listener: Listener) -> None:
    thinned = [c.scale for c in blocks.codings if c.scale.bins < c.scale.distinct]
    if thinned:
        kept = sum(scale.bins - 1 for scale in thinned)
        possible = sum(scale.distinct - 1 for scale in thinned)
        listener.note(
            f"--max-cuts {options.max_cuts} kept {kept:,} of the {possible:,} cutpoints "
            f"of {len(thinned):,} column(s)"
        )


def _note_gaps(
    training: Training, uncovered: Mapping[int, int], reasons: Mapping[int, str], listener: Listener
) -> None:
    def named(concepts: Sequence[int], counts: Mapping[int, int] | None = None) -> str:
        names = [
            value_text(training.classes[c].label) + (f": {counts[c]:,}" if counts else "")
            for c in concepts[:_CLASSES_NAMED]
        ]
        more = len(concepts) - len(names)
        return ", ".join(names) + (f" and {more:,} more" if more else "")

    if uncovered:
        listener.note(
            f"{sum(uncovered.values()):,} case(s) are covered by no rule of their own class "
            f"({named(sorted(uncovered), uncovered)})"
        )
    for reason in dict.fromkeys(reasons.values()):
        concepts = sorted(concept for concept in reasons if reasons[concept] == reason)
        listener.note(f"no rules for {training.target.name} = {named(concepts)}: {reason}")
