"""A model as one SELECT: each class's support, then the winner."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from sqlglot import exp

from sqlrules.compiler import answers
from sqlrules.compiler.answers import Answers
from sqlrules.compiler.layers import Step, chain
from sqlrules.compiler.lookups import Lookups
from sqlrules.compiler.matching import Matcher
from sqlrules.compiler.stand_ins import UnknownValues
from sqlrules.compiler.sums import Term, sum_terms
from sqlrules.engines.table import Table
from sqlrules.model import Condition, Rule, RuleModel
from sqlrules.model.column import Column, working_prefix
from sqlrules.model.rules import WEIGHT_SCALE
from sqlrules.model.text import rule_text
from sqlrules.model.votes import Votes, Voting
from sqlrules.syntax import nodes
from sqlrules.syntax.nodes import Node
from sqlrules.syntax.operands import Operands, literal
from sqlrules.syntax.sets import SHORT_LIST

# PostgreSQL raises where EXP underflows, at about -745.
_SMALLEST_EXPONENT = -700 * WEIGHT_SCALE
_LONGEST_READABLE_LIST = 64


class Classifier:
    """Compiles one query. Ask for the outputs that it should have, then call `select` once."""

    def __init__(
        self,
        model: RuleModel,
        columns: Mapping[str, Column],
        operands: Operands,
        voting: Voting,
        *,
        taken: Sequence[str] = (),
        commented: bool = False,
        round_bounds: bool = True,
        unknown: Node | None = None,
    ) -> None:
        """`columns` is by attribute name, and `taken` holds names that working columns avoid.

        `unknown` is a macro's parameter, which takes the place of that option in `voting`.
        """
        self.model = model
        self.dialect = operands.dialect
        self.votes = Votes(model, voting)
        self._target = columns.get(model.target.name)
        self._prefix = working_prefix([*taken, *columns])
        self._matcher = Matcher(
            model,
            columns,
            operands,
            prefix=self._prefix,
            round_bounds=round_bounds,
            stand_ins=True,
            longest_list=_LONGEST_READABLE_LIST if commented else SHORT_LIST,
        )
        self.unknown = UnknownValues(self._matcher, unknown or voting.policy)
        self._commented = commented
        self._combine = nodes.total if voting.support else nodes.greatest
        index = {label: i for i, label in enumerate(model.labels)}
        self._rules: dict[int, list[Rule]] = {}
        for rule in sorted(model.rules, key=lambda rule: index[rule.label]):
            self._rules.setdefault(index[rule.label], []).append(rule)
        # Only these classes can have support. They are in class order.
        self._contenders = list(index.values() if model.is_weighted else self._rules)

    @classmethod
    def over(
        cls, table: Table, model: RuleModel, voting: Voting, *, alias: str | None = None
    ) -> "Classifier":
        """A classifier of `table`, checked to have the columns that the rules test."""
        columns = {a.name: table.column(a.name) for a in model.used_attributes}
        columns |= {c.name: c for c in table.columns if c.name == model.target.name}
        operands = table.operands
        operands.alias = alias or operands.alias
        return cls(model, columns, operands, voting, taken=[c.name for c in table.columns])

    def select(
        self, outputs: Mapping[str, Node], source: Node | None, keep: Mapping[str, Node] | None
    ) -> exp.Select:
        """See `layers.chain` for `source` and `keep`."""
        steps = self._weighted_steps() if self.model.is_weighted else self._lers_steps()
        matching = self._lookups.steps() if self._lookups else []
        # Not a step of their own, because SQLite limits how deeply queries nest.
        steps[0] = replace(steps[0], columns={**steps[0].columns, **self.unknown.columns})
        steps = [*self._matcher.steps(), *matching, *steps]
        return chain(steps, outputs, self.dialect, source, keep)

    # -- The vote

    @cached_property
    def _lookups(self) -> Lookups | None:
        if self._commented or not self.votes.voting.support:
            return None
        # A word of like votes takes the fewest counts to sum.
        rules = [r for own in self._rules.values() for r in sorted(own, key=self.votes.complete)]
        return Lookups.if_faster(rules, self._matcher)

    def _lers_steps(self) -> list[Step]:
        complete = {self._name("complete", k): self._complete(k) for k in self._contenders}
        steps = [Step("complete", complete), self._best("best_complete", "complete")]
        if self.votes.partial_matching:
            # CASE is lazy, so a row that matches completely never pays for partial matching.
            supports = {
                self._name("support", k): nodes.when(
                    self._any("best_complete"), self._column("complete", k), self._partial(k)
                )
                for k in self._contenders
            }
            steps += [Step("supports", supports, list(complete)), self._best("best", "support")]
        return steps

    def _weighted_steps(self) -> list[Step]:
        supports = {}
        for k, concept in enumerate(self.model.classes):
            votes = [self._complete(k)] if k in self._rules else []
            supports[self._name("support", k)] = nodes.total([nodes.number(concept.base), *votes])
        odds = nodes.total([self._odds(k) for k in self._contenders])
        best = self._best("best", "support")
        return [Step("supports", supports), best, Step("odds", {self._name("odds"): odds})]

    def _complete(self, k: int) -> Node:
        def comment(rule: Rule) -> str | None:
            return f"rule {rule.id}: {rule_text(self.model, rule)}" if self._commented else None

        if self._lookups:
            return self._lookups.sum_votes({r.id: self.votes.complete(r) for r in self._rules[k]})
        terms = [Term(r.conditions, self.votes.complete(r), comment(r)) for r in self._rules[k]]
        return sum_terms(terms, self._matcher, self._combine)

    def _partial(self, k: int) -> Node:
        rules = [rule for rule in self._rules[k] if rule.conditions]
        if self.votes.voting.matching_factor and self.votes.voting.support:
            # Each condition met adds its own share of the vote, so a condition is tested once
            # however many rules have it.
            shares: Counter[Condition] = Counter()
            for rule in rules:
                share = self.votes.partial(rule, 1)
                for condition in rule.conditions:
                    shares[condition] += share
            if self._lookups and (summed := self._lookups.sum_shares(shares, len(self._rules))):
                return summed
            return sum_terms([Term((c,), vote) for c, vote in shares.items()], self._matcher)
        return self._combine([self._partial_vote(rule) for rule in rules])

    def _partial_vote(self, rule: Rule) -> Node:
        terms = [Term((condition,), self.votes.partial(rule, 1)) for condition in rule.conditions]
        combine = nodes.total if self.votes.voting.matching_factor else nodes.greatest
        return nodes.cast(sum_terms(terms, self._matcher, combine), "BIGINT")

    def _best(self, name: str, among: str) -> Step:
        best = nodes.greatest([self._column(among, k) for k in self._contenders])
        return Step(name, {self._name(name): best})

    def _odds(self, k: int) -> Node:
        """A class's probability relative to the winner's."""
        behind = exp.Sub(this=self._support(k), expression=self._winning())
        floored = nodes.greatest([behind, nodes.number(_SMALLEST_EXPONENT)])
        return exp.Exp(this=_divided(floored, nodes.number(WEIGHT_SCALE)))

    # -- Outputs

    def answers(self, wanted: Answers) -> dict[str, Node]:
        """The added columns, each as a cast to its type."""
        label_type = answers.prediction_type(self.model, self.dialect, self._target)
        label = self._winner(
            lambda k: answers.prediction(self.model.labels[k], self.model, self.dialect)
        )
        columns = {
            "prediction": exp.Cast(this=label, to=label_type),
            "support": self._shown(self._winning()),
            "match_kind": nodes.cast(self.unknown.match_kind(self.match_kind()), "VARCHAR"),
            "tie": nodes.cast(self.tie(), "BOOLEAN"),
        }
        if self.model.is_weighted:
            columns["probability"] = nodes.cast(self.probability(), "DOUBLE")
        if wanted.rule_ids:
            columns["rule_ids"] = nodes.cast(self._rule_ids(), "VARCHAR")
        suffixes = answers.class_suffixes(self.model) if wanted.supports else []
        columns |= {f"support_{suffix}": self.support(k) for k, suffix in enumerate(suffixes)}
        for k, suffix in enumerate(suffixes if self.model.is_weighted else []):
            columns[f"probability_{suffix}"] = nodes.cast(self.probability(k), "DOUBLE")
        for cast in (cast for name, cast in columns.items() if name != "match_kind"):
            cast.set("this", self.unknown.answer(cast.this))
        return {wanted.prefix + name: node for name, node in columns.items()}

    def class_index(self) -> Node:
        """The prediction's place in the model's classes."""
        return self._winner(nodes.number)

    def support(self, k: int) -> Node:
        return self._shown(self._support(k))

    def probability(self, k: int | None = None) -> Node:
        """Of class `k`, or of the prediction."""
        return _divided(nodes.number(1) if k is None else self._odds(k), self._column("odds"))

    def probability_of(self, label: Node) -> Node:
        """Of the class that each row's `label` names; 0 for one that the model does not have."""
        labels = (literal(v, self.dialect) for v in self.model.labels)
        odds = nodes.case(
            zip(labels, map(self._odds, self._contenders), strict=True), nodes.number(0), of=label
        )
        return _divided(odds, self._column("odds"))

    def match_kind(self) -> Node:
        """How the rules matched, whether or not on stand-ins."""
        if self.model.is_weighted:
            # Weights are positive, so the supports pass the bases exactly where a rule votes.
            bases = nodes.number(sum(concept.base for concept in self.model.classes))
            supports = nodes.total([self._support(k) for k in self._contenders])
            kinds: dict[str, Node] = {"complete": exp.GT(this=supports, expression=bases)}
        else:
            kinds = {"complete": self._any("best_complete")}
            if self.votes.partial_matching:
                kinds["partial"] = self._any("best")
        branches = [(test, nodes.string(kind)) for kind, test in kinds.items()]
        return nodes.case(branches, nodes.string("none"))

    def tie(self) -> Node:
        if len(self._contenders) < 2:
            return exp.false()
        ones = [
            nodes.when(self._wins(k), nodes.number(1), nodes.number(0)) for k in self._contenders
        ]
        tests: list[Node] = [exp.GT(this=nodes.total(ones), expression=nodes.number(1))]
        if not self.model.is_weighted:
            tests.append(exp.GT(this=self._winning(), expression=nodes.number(0)))
        return nodes.when(nodes.all_of(tests), exp.true(), exp.false())

    @cached_property
    def conditions(self) -> list[Condition]:
        return list(dict.fromkeys(c for rule in self.model.rules for c in rule.conditions))

    def conditions_met(self) -> Node:
        """A text with `1` or `0` for each of `conditions`."""
        tests = map(self._matcher.condition, self.conditions)
        return nodes.concat([nodes.when(t, nodes.string("1"), nodes.string("0")) for t in tests])

    def _rule_ids(self) -> Node:
        def listed(matches: Callable[[Sequence[Node]], Node]) -> Node:
            ids = []
            for rule in filter(self.votes.complete, self.model.rules):
                test = matches([self._matcher.condition(c) for c in rule.conditions])
                ids.append(nodes.when(test, nodes.string(f",{rule.id}"), nodes.string("")))
            return nodes.concat(ids)

        ids = listed(nodes.all_of)
        if self.votes.partial_matching:
            ids = nodes.when(self._any("best_complete"), ids, listed(nodes.any_of))
        return exp.Substring(this=ids, start=nodes.number(2))

    def _winner(self, answer: Callable[[int], Node]) -> Node:
        branches = [(self._wins(k), answer(k)) for k in self._contenders]
        if not self.model.is_weighted:
            unsupported = exp.EQ(this=self._winning(), expression=nodes.number(0))
            default = self.model.labels.index(self.model.default_label)
            branches.insert(0, (unsupported, answer(default)))
        return nodes.case(branches[:-1], branches[-1][1])

    def _shown(self, support: Node) -> Node:
        if self.votes.fractional:
            return nodes.cast(_divided(support, nodes.number(self.votes.scale)), "DOUBLE")
        return nodes.cast(support, "BIGINT")

    # -- Working columns

    @property
    def _complete_decides(self) -> bool:
        return not self.model.is_weighted and not self.votes.partial_matching

    def _support(self, k: int) -> Node:
        if not self.model.is_weighted and k not in self._rules:
            return nodes.number(0)
        return self._column("complete" if self._complete_decides else "support", k)

    def _winning(self) -> Node:
        return self._column("best_complete" if self._complete_decides else "best")

    def _wins(self, k: int) -> Node:
        return exp.EQ(this=self._support(k), expression=self._winning())

    def _any(self, best: str) -> Node:
        return exp.GT(this=self._column(best), expression=nodes.number(0))

    def _name(self, role: str, k: int | None = None) -> str:
        return self._prefix + role + ("" if k is None else f"_{k + 1}")

    def _column(self, role: str, k: int | None = None) -> Node:
        return nodes.column(self._name(role, k))


def _divided(numerator: Node, denominator: Node) -> Node:
    return exp.Div(this=nodes.cast(numerator, "DOUBLE"), expression=denominator, typed=True)
