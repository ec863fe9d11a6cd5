"""The DuckDB table macro of a model."""

from sqlglot import exp

from sqlrules.compiler.answers import Answers, check_clashes
from sqlrules.compiler.classifier import Classifier
from sqlrules.compiler.macro_source import rows_named
from sqlrules.engines.table import ALIAS
from sqlrules.errors import InputError
from sqlrules.model import RuleModel
from sqlrules.model.votes import Voting
from sqlrules.syntax import nodes
from sqlrules.syntax.dialects import dialect_named
from sqlrules.syntax.nodes import Node

MACRO_PARAMETER = "sqlrules_table"


def macro_parameters(model: RuleModel) -> str:
    """The table's name and, where the model has stand-ins, the option `unknown`."""
    return MACRO_PARAMETER + (", \"unknown\" := 'typical'" if model.stand_ins else "")


def macro_body(model: RuleModel) -> Node:
    """The query of a DuckDB table macro with `macro_parameters`."""
    classifier = Classifier.over_any_table(
        model, dialect_named("duckdb"), Voting(), unknown=nodes.column("unknown")
    )
    outputs = classifier.answers(Answers())
    try:
        check_clashes(outputs, classifier.matcher.columns, "")
    except InputError:
        outputs = classifier.answers(Answers(prefix="sqlrules_"))
    # With two columns of one name, a query would read the table's and not the model's.
    source = nodes.template(
        """SELECT * FROM $rows
        WHERE CASE
            WHEN list_contains($added, lower(alias(COLUMNS(*))))
            THEN error('the table has a column ' || alias(COLUMNS(*)) || '; rename it in a view')
            ELSE true END""",
        rows=exp.Subquery(this=rows_named(MACRO_PARAMETER, model)),
        added=exp.Array(expressions=list(map(nodes.string, outputs))),
    )
    return classifier.select(outputs, nodes.subquery(source, ALIAS), None)
