"""A model as one SELECT: match its rules, take its vote, and name the answer."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property
from pkgutil import resolve_name
from typing import NamedTuple

from sqlglot import exp

from sqlrules.compiler import answers
from sqlrules.compiler.answers import Answers
from sqlrules.compiler.layers import Step, chain
from sqlrules.compiler.lookups import Lookups
from sqlrules.compiler.matching import Matcher, columns_of_any_table
from sqlrules.compiler.stand_ins import UnknownValues
from sqlrules.engines.table import ALIAS, Table
from sqlrules.errors import OptionError
from sqlrules.model import Rule, RuleModel
from sqlrules.model.column import working_prefix
from sqlrules.model.cut_offs import positive_class
from sqlrules.model.votes import Vote, Voting, vote_of
from sqlrules.syntax import nodes
from sqlrules.syntax.dialects import Dialect
from sqlrules.syntax.labels import label_constant, label_type
from sqlrules.syntax.nodes import Node
from sqlrules.syntax.operands import Operands
from sqlrules.syntax.sets import SHORT_LIST

_LONGEST_READABLE_LIST = 64


class Reason(NamedTuple):
    """Both are NULL where a row has no such reason."""

    text: Node
    points: Node  # what it cost against the average row, if it did


class Classifier(ABC):
    """Compiles one query. Ask for the outputs that it should have, then call `select` once.

    Each vote has a subclass in `sqlrules.votes`. A class `k` is a place in the model's classes,
    and None stands for the predicted one.
    """

    def __init__(self, vote: Vote, matcher: Matcher, commented: bool, unknown: Node | None) -> None:
        self.vote, self.matcher, self.commented = vote, matcher, commented
        self.model, self.dialect = vote.model, matcher.operands.dialect
        self.unknown = UnknownValues(matcher, unknown or vote.voting.policy)

    @staticmethod
    def over(
        table: Table, model: RuleModel, voting: Voting, *, alias: str | None = None
    ) -> Classifier:
        """A classifier of `table`, checked to have the columns that the rules test."""
        columns = {a.name: table.column(a.name) for a in model.used_attributes}
        columns |= {c.name: c for c in table.columns if c.name == model.target.name}
        operands = table.operands
        operands.alias = alias or operands.alias
        prefix = working_prefix([*(c.name for c in table.columns), *columns])
        return _classifier(Matcher(model, columns, operands, prefix=prefix, stand_ins=True), voting)

    @staticmethod
    def over_any_table(
        model: RuleModel,
        dialect: Dialect,
        voting: Voting,
        *,
        commented: bool = False,
        unknown: Node | None = None,
    ) -> Classifier:
        """A classifier of a table that cannot be inspected.

        `unknown` is a macro's parameter, which takes the place of that option in `voting`.
        """
        columns = columns_of_any_table(model, dialect)
        matcher = Matcher(
            model,
            columns,
            Operands(dialect, ALIAS, marks=model.marks),
            prefix=working_prefix(columns),
            round_bounds=False,
            stand_ins=True,
            longest_list=_LONGEST_READABLE_LIST if commented else SHORT_LIST,
        )
        return _classifier(matcher, voting, commented, unknown)

    # -- What each vote supplies

    @abstractmethod
    def steps(self) -> list[Step]:
        """The working columns that the other methods read."""

    @abstractmethod
    def winner(self, answer: Callable[[int], Node]) -> Node:
        """The constant that `answer` gives for the predicted class."""

    @abstractmethod
    def match_kinds(self) -> Mapping[str, Node]:
        """Each match kind but `none`, with its test. The first that holds is the row's."""

    @abstractmethod
    def support(self, k: int | None = None) -> Node:
        """Cast to the type of its column."""

    @abstractmethod
    def tie(self) -> Node: ...

    @abstractmethod
    def rule_ids(self) -> Node:
        """Those of the rules that voted, with commas between them."""

    def probability(self, k: int | None = None) -> Node:
        """Only for a vote that `gives_probabilities`."""
        raise NotImplementedError

    def reasons(self, count: int) -> list[Reason]:
        """The first `count` of a row's reasons, or as many as any row can have."""
        raise OptionError(
            f"--reasons does not apply to {self.model.algorithm} models; use --rule-ids or explain"
        )

    def line(self) -> Node:
        """Only for a vote that `is_ordered`: the deciding one of the model's `lines`, from 1."""
        raise NotImplementedError

    @cached_property
    def lookups(self) -> Lookups | None:
        """The tables of bits that `steps` reads, if it does."""
        return None

    # -- The query

    def select(
        self, outputs: Mapping[str, Node], source: Node | None, keep: Mapping[str, Node] | None
    ) -> exp.Select:
        """See `layers.chain` for `source` and `keep`."""
        first, *rest = self.steps()
        matching = self.lookups.steps() if self.lookups else []
        # Not a step of their own, because SQLite limits how deeply queries nest.
        first = replace(first, columns={**first.columns, **self.unknown.columns})
        steps = [*self.matcher.steps(), *matching, first, *rest]
        return chain(steps, outputs, self.dialect, source, keep)

    def answers(self, wanted: Answers) -> dict[str, Node]:
        """The added columns, each as a cast to its type."""
        model, dialect = self.model, self.dialect
        label = self.winner(lambda k: label_constant(model.labels[k], model, dialect))
        target = self.matcher.columns.get(model.target.name)
        columns = {
            "prediction": exp.Cast(this=label, to=label_type(model, dialect, target)),
            "support": self.support(),
            "match_kind": nodes.cast(self.unknown.match_kind(self.match_kind()), "VARCHAR"),
            "tie": nodes.cast(self.tie(), "BOOLEAN"),
        }
        if self.vote.gives_probabilities:
            columns["probability"] = nodes.cast(self.probability(), "DOUBLE")
        if wanted.rule_ids:
            columns["rule_ids"] = nodes.cast(self.rule_ids(), "VARCHAR")
        suffixes = answers.class_suffixes(model)
        if wanted.supports:
            columns |= {f"support_{suffix}": self.support(k) for k, suffix in enumerate(suffixes)}
        for k, suffix in enumerate(suffixes if self.vote.gives_probabilities else []):
            if wanted.supports or model.labels[k] == positive_class(model):
                columns[f"probability_{suffix}"] = nodes.cast(self.probability(k), "DOUBLE")
        texts = [reason.text for reason in self.reasons(wanted.reasons)] if wanted.reasons else []
        texts += (exp.Null() for _ in range(len(texts), wanted.reasons))
        columns |= {f"reason_{n}": nodes.cast(text, "VARCHAR") for n, text in enumerate(texts, 1)}
        for cast in (cast for name, cast in columns.items() if name != "match_kind"):
            cast.set("this", self.unknown.answer(cast.this))
        return {wanted.prefix + name: node for name, node in columns.items()}

    def class_index(self) -> Node:
        """The prediction's place in the model's classes."""
        return self.winner(nodes.number)

    def match_kind(self) -> Node:
        """How the rules matched, whether or not on stand-ins."""
        branches = [(test, nodes.string(kind)) for kind, test in self.match_kinds().items()]
        return nodes.case(branches, nodes.string("none"))

    def comment(self, rule: Rule) -> str | None:
        return f"rule {rule.id}: {self.vote.line(rule)}" if self.commented else None

    def name(self, role: str, k: int | None = None) -> str:
        """Of a working column."""
        return f"{self.matcher.prefix}{role}" + ("" if k is None else f"_{k + 1}")

    def column(self, role: str, k: int | None = None) -> Node:
        return nodes.column(self.name(role, k))


def _classifier(
    matcher: Matcher, voting: Voting, commented: bool = False, unknown: Node | None = None
) -> Classifier:
    vote = vote_of(matcher.model, voting)
    subclass: type[Classifier] = resolve_name(vote.classifier)
    return subclass(vote, matcher, commented, unknown)
