"""What becomes of a row that holds a value that training gave no evidence about."""

from collections.abc import Mapping, Sequence

from sqlglot import exp

from sqlrules.compiler.layers import Step, chain
from sqlrules.compiler.matching import Matcher
from sqlrules.engines.table import Table
from sqlrules.errors import OptionError
from sqlrules.model import Attribute, RuleModel
from sqlrules.model.votes import Unknown
from sqlrules.syntax import nodes
from sqlrules.syntax.nodes import Node

IMPUTED, UNKNOWN = "imputed", "unknown"
MATCH_KINDS = {Unknown.TYPICAL: IMPUTED, Unknown.NULL: UNKNOWN}  # of such a row


class UnknownValues:
    """Finds such rows. `policy` is what they get, or a macro's parameter that names it."""

    def __init__(self, matcher: Matcher, policy: Unknown | Node) -> None:
        self._matcher = matcher
        self._policy = policy
        self.attributes = list(filter(matcher.imputes, matcher.model.used_attributes))
        self.columns: dict[str, Node] = {}  # the working columns that were asked for

    @classmethod
    def over(cls, table: Table, model: RuleModel) -> UnknownValues:
        """For a query of its own, which `select` gives."""
        names = [*model.stand_ins, *(c.attribute for r in model.kept_first for c in r.conditions)]
        columns = {name: table.column(name) for name in names}
        matcher = Matcher(model, columns, table.operands, prefix="sr__", stand_ins=True)
        return cls(matcher, Unknown.TYPICAL)

    def select(self, outputs: Mapping[str, Node], source: Node) -> exp.Select:
        steps = [*self._matcher.steps(), Step("unknown", self.columns)]
        return chain(steps, outputs, self._matcher.operands.dialect, source, {})

    def match_kind(self, otherwise: Node) -> Node:
        if not self.attributes:
            return otherwise
        return exp.Coalesce(this=self._fate(), expressions=[otherwise])

    def answer(self, node: Node) -> Node:
        """An output, withheld from the rows that the policy gives none."""
        if not self.attributes or self._policy is Unknown.TYPICAL:
            return node
        answered = [nodes.is_null(self._fate())]
        if not isinstance(self._policy, Unknown):
            answered.append(nodes.is_in(self._fate(), [nodes.string(IMPUTED)]))
        return nodes.when(nodes.any_of(answered), node)

    def flags(self) -> Node:
        """A text with `1` or `0` for each of `attributes`, or NULL where all would be `0`."""
        if not self.attributes:
            return nodes.cast(exp.Null(), "VARCHAR")
        name = f"{self._matcher.prefix}unknown_flags"
        self.columns[name] = nodes.when(nodes.any_of(self._tests()), nodes.digits(self._tests()))
        return nodes.column(name)

    def flagged(self, flags: str | None) -> Sequence[Attribute]:
        """The attributes that a value of `flags` points to."""
        return [self.attributes[place] for place, flag in enumerate(flags or "") if flag == "1"]

    def complaint(self) -> Node:
        """A text that names a row's first such column and its value, or NULL."""

        def about(attribute: Attribute) -> Node:
            return nodes.template(
                "$column || COALESCE($before || CAST($x AS VARCHAR) || $after, $missing)",
                column=nodes.string(f"column {attribute.name} "),
                x=self._matcher.given(attribute),
                before=nodes.string("holds "),
                after=nodes.string(", which training never saw"),
                missing=nodes.string("is missing, which training gave no evidence about"),
            )

        return nodes.case(zip(self._tests(), map(about, self.attributes), strict=True))

    def _tests(self) -> list[Node]:
        return list(map(self._matcher.is_imputed, self.attributes))

    def _fate(self) -> Node:
        """The row's `match_kind` if it holds such a value, and otherwise NULL."""
        name = f"{self._matcher.prefix}unknown"
        if name not in self.columns:
            if isinstance(self._policy, Unknown):
                self.columns[name] = self._fate_under(self._policy)
            else:
                fates = ((nodes.string(policy), self._fate_under(policy)) for policy in Unknown)
                misspelt = self._raise(nodes.string("unknown must be 'typical', 'null' or 'error'"))
                self.columns[name] = nodes.case(fates, misspelt, of=self._policy.copy())
        return nodes.column(name)

    def _fate_under(self, policy: Unknown) -> Node:
        if policy is Unknown.ERROR:
            fate = self._raise(self.complaint())
        else:
            fate = nodes.string(MATCH_KINDS[policy])
        return nodes.when(nodes.any_of(self._tests()), fate)

    def _raise(self, message: Node) -> Node:
        dialect = self._matcher.operands.dialect
        if not dialect.raises:
            raise OptionError(
                f"--unknown error is not available in {dialect.name} SQL; use --unknown null, "
                f"and test for the match_kind {UNKNOWN!r}"
            )
        return nodes.cast(dialect.apply(dialect.raises, message), "VARCHAR")
