"""The DuckDB table macro of a model."""

from sqlglot import exp

from sqlrules.compiler.answers import Answers, check_clashes
from sqlrules.compiler.classifier import Classifier
from sqlrules.compiler.standalone import columns_of_any_table
from sqlrules.engines.table import ALIAS
from sqlrules.errors import InputError
from sqlrules.model import Kind, Model, Operator, format_value
from sqlrules.model.column import Column
from sqlrules.model.values import truth_of
from sqlrules.model.votes import Voting
from sqlrules.syntax import nodes
from sqlrules.syntax.dialects import dialect_named
from sqlrules.syntax.nodes import Node
from sqlrules.syntax.operands import Operands

MACRO_PARAMETER = "sqlrules_table"


class _MacroOperands(Operands):
    """DuckDB reads a file's `yes` and `no` as booleans; this spells them as the rules do."""

    def __init__(self, model: Model) -> None:
        super().__init__(dialect_named("duckdb"), ALIAS, marks=model.marks)
        self._spellings: dict[str, dict[bool, str]] = {}
        conditions = dict.fromkeys(c for rule in model.rules for c in rule.conditions)
        known = [(c.attribute, v) for c in conditions for v in c.values(Operator.EQ, Operator.NE)]
        known += [(name, v) for name, stand_in in model.stand_ins.items() for v in stand_in.seen]
        for name, text in known:
            if isinstance(text, str) and (truth := truth_of(text)) is not None:
                self._spellings.setdefault(name, {}).setdefault(truth, text)

    def value(self, column: Column, kind: Kind | None = None) -> Node:
        value = super().value(column, kind)
        if column.name not in self._spellings:
            return value
        spellings = self._spellings[column.name].items()
        branches = (
            (nodes.string(format_value(truth)), nodes.string(text)) for truth, text in spellings
        )
        is_boolean = nodes.template("typeof($x) = 'BOOLEAN'", x=self.raw(column))
        return nodes.when(is_boolean, nodes.case(branches, value.copy(), of=value.copy()), value)


def macro_parameters(model: Model) -> str:
    """The table's name and, where the model has stand-ins, the option `unknown`."""
    return MACRO_PARAMETER + (", \"unknown\" := 'typical'" if model.stand_ins else "")


def macro_body(model: Model) -> Node:
    """The query of a DuckDB table macro with `macro_parameters`."""
    columns = columns_of_any_table(model, dialect_named("duckdb"))
    classifier = Classifier(
        model,
        columns,
        _MacroOperands(model),
        Voting(),
        round_bounds=False,
        unknown=nodes.column("unknown"),
    )
    outputs = classifier.answers(Answers())
    try:
        check_clashes(outputs, columns, "")
    except InputError:
        outputs = classifier.answers(Answers(prefix="sqlrules_"))
    # With two columns of one name, a query would read the table's and not the model's.
    source = nodes.template(
        f"""SELECT * FROM query_table({MACRO_PARAMETER})
        WHERE CASE
            WHEN list_contains($added, lower(alias(COLUMNS(*))))
            THEN error('the table has a column ' || alias(COLUMNS(*)) || '; rename it in a view')
            ELSE true END""",
        added=exp.Array(expressions=list(map(nodes.string, outputs))),
    )
    return classifier.select(outputs, nodes.subquery(source, ALIAS), None)
