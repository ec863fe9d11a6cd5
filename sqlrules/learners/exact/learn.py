"""From a profiled table to a model of exact rules."""

from collections.abc import Mapping, Sequence

from sqlrules.cases.profile import Training
from sqlrules.errors import not_found
from sqlrules.learners.exact import lem2, prism
from sqlrules.learners.exact.approximations import approximate, approximation_cases
from sqlrules.learners.exact.bitmaps import BitmapSearch, RemainingBitmap, fits_bitmaps
from sqlrules.learners.exact.blocks import Blocks, open_blocks
from sqlrules.learners.exact.coverage import Coverage, Draft
from sqlrules.learners.exact.lanes import Cover, cover_classes
from sqlrules.learners.exact.pace import Pace
from sqlrules.learners.exact.peeling import PeelingSearch
from sqlrules.learners.exact.trace import Lem2Trace, PrismTrace
from sqlrules.learners.exact.trimming import trim
from sqlrules.listener import Listener
from sqlrules.model import Kind, Rule, RuleModel, format_value, parse_value
from sqlrules.model.text import value_text
from sqlrules.model.values import to_float32
from sqlrules.options import Options

_CLASSES_NAMED = 5


def learn_exact(training: Training, options: Options, listener: Listener) -> RuleModel:
    """Learn the `mlem2`, `lem2` or `prism` rules of a table."""
    only = _only_concept(training, options)
    concepts = range(len(training.classes)) if only is None else [only]
    pace = Pace(listener, training)
    pace.foresee(options.max_cuts)
    with open_blocks(training, options, listener) as blocks:
        _note_cuts(blocks, options, listener)
        if training.algorithm == "prism":
            drafts, reasons = _prism(blocks, concepts, pace, options, listener), dict[int, str]()
        else:
            drafts, reasons = _lem2(blocks, concepts, pace, options, listener)
        listener.progress("Counting the rules")
        coverage = Coverage(blocks)
        if options.merge:
            drafts = [draft.merged() for draft in drafts]
        drafts, emptied = trim(drafts, coverage, options, listener)
        reasons |= {concept: f"{limit} dropped them" for concept, limit in emptied.items()}
        uncovered = {c: n for c, n in coverage.uncovered(drafts).items() if c in concepts}
        _note_gaps(training, uncovered, reasons, listener)
        return RuleModel(
            training.algorithm,
            training.target,
            blocks.attributes(),
            training.classes,
            _rules(blocks, drafts, coverage),
            marks=training.table.marks,
            missing=options.null_means,
            only_class=None if only is None else training.classes[only].label,
        )


def _lem2(
    blocks: Blocks,
    concepts: Sequence[int],
    pace: Pace,
    options: Options,
    listener: Listener,
) -> tuple[list[Draft], dict[int, str]]:
    """The rules, and why any class has none."""
    approximate(blocks, [options.threshold], options.approximation, listener)
    sizes = approximation_cases(blocks)
    goals = {concept: sizes.get((0, concept), 0) for concept in concepts}
    pace.begin(sum(goals.values()))

    def prepare(blocks: Blocks) -> Cover:
        search: lem2.Search = (
            BitmapSearch(blocks, options.drop_supersets)
            if fits_bitmaps(blocks)
            else PeelingSearch(blocks, options.drop_supersets, pace)
        )
        coverage = Coverage(blocks)

        def cover(concept: int) -> list[Draft]:
            blocks.ask("approximation", concept=concept)
            trace = Lem2Trace(blocks, concept, options, listener)
            return lem2.local_covering(concept, goals[concept], search, coverage, pace, trace)

        return cover

    drafts, reasons = [], {}
    for concept, found in cover_classes(blocks, concepts, prepare, in_order=options.trace).items():
        drafts += found
        if not goals[concept]:
            reasons[concept] = (
                f"conflicts with other classes leave nothing to cover at alpha {options.threshold}"
                "; try --rules possible"
            )
        elif not found:
            reasons[concept] = (
                "missing values leave no pair that tells the cases from others"
                "; try --approximation concept"
            )
    return drafts, reasons


def _prism(
    blocks: Blocks, concepts: Sequence[int], pace: Pace, options: Options, listener: Listener
) -> list[Draft]:
    classes = blocks.training.classes
    pace.begin(sum(classes[concept].cases for concept in concepts))

    def prepare(blocks: Blocks) -> Cover:
        on_bitmaps = fits_bitmaps(blocks) and not options.trace
        remaining = (RemainingBitmap if on_bitmaps else prism.RemainingRows)(
            blocks, options.criterion
        )

        def cover(concept: int) -> list[Draft]:
            trace = PrismTrace(blocks, concept, options, listener)
            p, t = classes[concept].cases, blocks.training.rows
            return prism.cover(concept, p, t, remaining, pace, trace)

        return cover

    found = cover_classes(blocks, concepts, prepare, in_order=options.trace)
    return [draft for drafts in found.values() for draft in drafts]


def _rules(blocks: Blocks, drafts: Sequence[Draft], coverage: Coverage) -> tuple[Rule, ...]:
    rules: list[Rule] = []
    for draft, (strength, domain_size) in zip(drafts, coverage.counts(drafts), strict=True):
        label = blocks.training.classes[draft.concept].label
        conditions = tuple(map(blocks.condition, draft.conditions))
        rules.append(Rule(len(rules) + 1, label, conditions, strength, domain_size))
    return tuple(rules)


def _only_concept(training: Training, options: Options) -> int | None:
    """The place of the class that --class names."""
    if options.only_class is None:
        return None
    text, kind = format_value(options.only_class), training.target.kind
    labels = [concept.label for concept in training.classes]
    try:
        label = parse_value(text, kind)
        return labels.index(to_float32(float(text)) if kind is Kind.FLOAT else label)
    except ValueError:
        place = f"column {training.target.name!r}"
        raise not_found("class", text, map(format_value, labels), place) from None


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
