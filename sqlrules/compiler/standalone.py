"""The classifier over a table that cannot be inspected: exported SQL and the DuckDB macro."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from uuid import uuid4

from sqlglot import exp

from sqlrules.compiler.answers import Answers, check_clashes
from sqlrules.compiler.classifier import Classifier
from sqlrules.compiler.matching import assumed_columns
from sqlrules.engines.table import ALIAS
from sqlrules.errors import InputError
from sqlrules.model import Attribute, Kind, Model
from sqlrules.model.votes import Voting
from sqlrules.syntax import nodes
from sqlrules.syntax.dialects import Dialect, dialect_named
from sqlrules.syntax.nodes import Node
from sqlrules.syntax.operands import Operands

MACRO_PARAMETER = "sqlrules_table"
_ANSWERS = "sqlrules_answers"

# A large model needs these, and one SELECT cannot set them for itself.
_SETTINGS = {
    "postgres": "SET jit = off, or compiling it takes longer than running it",
    "spark": "SET spark.sql.codegen.wholeStage = false, or generating its code exhausts memory",
    "clickhouse": "raise max_query_size and max_ast_elements to fit it",
}


def export_sql(
    model: Model, source: exp.Table, dialect: Dialect, voting: Voting, wanted: Answers
) -> str:
    """One readable SELECT of all the columns of `source` and the added ones."""
    operands = Operands(dialect, ALIAS, marks=model.marks)
    classifier = Classifier(
        model, assumed_columns(model), operands, voting, commented=True, round_bounds=False
    )
    outputs = classifier.answers(wanted)
    check_clashes(outputs, [*model.attribute, model.target.name], "the training table")
    source.set("alias", exp.TableAlias(this=nodes.name(ALIAS)))
    if dialect.name == "sqlite":
        query = _through_json(classifier, outputs, source)
    elif dialect.lateral:
        row = nodes.subquery(classifier.select(outputs, None, {}), _ANSWERS)
        answers = [nodes.column(name, _ANSWERS) for name in outputs]
        query = _beside(source, answers, exp.Lateral(this=row))
    else:
        query = classifier.select(outputs, source, None)
    header = [f"Predicts {model.target.name} with {len(model.rules)} {model.algorithm} rules."]
    if dialect.name in _SETTINGS:
        header.append(f"With hundreds of rules, first {_SETTINGS[dialect.name]}.")
    lines = [f"-- {nodes.comment_text(line)}" for line in header]
    return "\n".join([*lines, _laid_out(query, dialect)])


def _laid_out(query: Node, dialect: Dialect) -> str:
    """sqlglot prints a sum on one line; this gives each rule a line, under its comment."""
    slot, rules = f"slot_{uuid4().hex}_", []
    for node in [node for node in query.dfs() if node.comments]:
        (comment,) = node.pop_comments()
        node.replace(exp.Var(this=f"{slot}{len(rules)}"))
        rules.append((comment, dialect.render(node)))

    def lines(match: re.Match[str]) -> str:
        comment, sql = rules[int(match[2])]
        return f"\n      /* {comment} */\n      {'+ ' if '+' in match[1] else ''}{sql}"

    return re.sub(rf"(\s*\+?\s*){slot}([0-9]+)", lines, dialect.render(query, pretty=True))


def _beside(source: Node, answers: Sequence[Node], lateral: Node) -> exp.Select:
    query = nodes.select([exp.Column(this=exp.Star(), table=nodes.name(ALIAS)), *answers], source)
    query.set("joins", [exp.Join(this=lateral, kind="CROSS")])
    return query


def _through_json(classifier: Classifier, outputs: Mapping[str, Node], source: Node) -> exp.Select:
    """SQLite's only lateral join is a table-valued function, so the answers pass through one."""

    def call(function: str, *arguments: Node) -> Node:
        return exp.Anonymous(this=function, expressions=list(arguments))

    packed = call("JSON_ARRAY", call("JSON_ARRAY", *outputs.values()))
    row = exp.Subquery(this=classifier.select({"answers": packed}, None, {}))
    each = exp.Table(this=call("JSON_EACH", row), alias=exp.TableAlias(this=nodes.name(_ANSWERS)))
    unpacked = {
        name: call("JSON_EXTRACT", nodes.column("value", _ANSWERS), nodes.string(f"$[{index}]"))
        for index, name in enumerate(outputs)
    }
    return _beside(source, nodes.aliased(unpacked), each)


def macro_body(model: Model) -> Node:
    """The query of a DuckDB table macro whose one parameter names the table."""
    columns = assumed_columns(model)
    for attribute in model.attributes:
        column = columns[attribute.name]
        # The macro takes any table, so it cannot count on the training table's exact types.
        if column.kind is Kind.TEXT:
            columns[attribute.name] = replace(column, native="unknown")
        elif _fits_a_double(attribute):
            columns[attribute.name] = replace(column, type="FLOAT")
    operands = Operands(dialect_named("duckdb"), ALIAS, marks=model.marks)
    classifier = Classifier(model, columns, operands, Voting(), round_bounds=False)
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


def _fits_a_double(attribute: Attribute) -> bool:
    ends = [end for end in (attribute.low, attribute.high) if isinstance(end, int)]
    small = len(ends) == 2 and all(abs(end) < 2**53 for end in ends)
    return attribute.kind is Kind.DOUBLE or (attribute.kind is Kind.INTEGER and small)
