"""The limits on a finished rule set, each of which says what it lost."""

from collections.abc import Sequence

from sqlrules.learners.exact.coverage import Complex, Coverage
from sqlrules.listener import Listener
from sqlrules.options import Options


def trim(
    rules: list[Complex], coverage: Coverage, options: Options, listener: Listener
) -> tuple[list[Complex], dict[int, str]]:
    """The rules within the limits, and the limit that took the last rule of any class."""
    emptied: dict[int, str] = {}

    def keep(kept: list[Complex], limit: str) -> list[Complex]:
        if len(kept) < len(rules):
            lost = sum(coverage.uncovered(kept).values()) - sum(coverage.uncovered(rules).values())
            listener.note(
                f"{limit} dropped {len(rules) - len(kept):,} of {len(rules):,} rule(s), "
                f"which left {lost:,} more case(s) uncovered"
            )
        gone = {rule.concept for rule in rules} - {rule.concept for rule in kept}
        emptied.update(dict.fromkeys(gone, limit))
        return kept

    if options.max_conditions is not None:
        rules = _shorten(rules, options.max_conditions, coverage, listener)
    if options.min_strength is not None:
        strength = _strengths(rules, coverage)
        strong = [rule for rule in rules if strength[rule] >= options.min_strength]
        rules = keep(strong, f"--min-strength {options.min_strength}")
    if options.max_rules is not None:
        best = _strongest(rules, options.max_rules, _strengths(rules, coverage))
        rules = keep(best, f"--max-rules {options.max_rules}")
    return rules, emptied


def _shorten(
    rules: list[Complex], limit: int, coverage: Coverage, listener: Listener
) -> list[Complex]:
    too_long = sum(len(rule.conditions) > limit for rule in rules)
    if not too_long:
        return rules
    distinct: dict[object, Complex] = {}
    for rule in rules:
        short = Complex(rule.concept, rule.conditions[:limit])
        distinct.setdefault(short.meaning, short)
    shortened = list(distinct.values())
    listener.note(
        f"--max-conditions {limit} shortened {too_long:,} of {len(rules):,} rule(s), leaving "
        f"{len(shortened):,} different one(s); their matches with cases of another class went "
        f"from {_errors(rules, coverage):,} to {_errors(shortened, coverage):,}"
    )
    return shortened


def _errors(rules: Sequence[Complex], coverage: Coverage) -> int:
    return sum(size - strength for strength, size in coverage.counts(rules))


def _strengths(rules: Sequence[Complex], coverage: Coverage) -> dict[Complex, int]:
    return {rule: counts[0] for rule, counts in zip(rules, coverage.counts(rules), strict=True)}


def _strongest(rules: Sequence[Complex], limit: int, strength: dict[Complex, int]) -> list[Complex]:
    """Each class's strongest rule, and then the strongest of the rest. Ties go to the first."""
    ranked = sorted(rules, key=lambda rule: -strength[rule])
    leaders = set({rule.concept: rule for rule in reversed(ranked)}.values())
    chosen = set(sorted(ranked, key=lambda rule: rule not in leaders)[:limit])
    return [rule for rule in rules if rule in chosen]
