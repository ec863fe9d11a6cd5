"""Exported SQL: the classifier over a table that cannot be inspected."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from uuid import uuid4

from sqlglot import exp

from sqlrules.compiler.answers import Answers, check_clashes
from sqlrules.compiler.classifier import Classifier
from sqlrules.compiler.matching import assumed_columns
from sqlrules.engines.table import ALIAS
from sqlrules.model import Attribute, Kind, RuleModel
from sqlrules.model.column import Column
from sqlrules.model.votes import Voting
from sqlrules.syntax import nodes
from sqlrules.syntax.dialects import Dialect
from sqlrules.syntax.names import check_lengths
from sqlrules.syntax.nodes import Node
from sqlrules.syntax.operands import Operands

_ANSWERS = "sqlrules_answers"
_JSON_ITEMS = 100  # SQLite's functions take at most 127 arguments

# A large model needs these, and one SELECT cannot set them for itself.
_SPARK_SETTING = "SET spark.sql.codegen.wholeStage = false, or generating its code exhausts memory"
_SETTINGS = {
    "postgres": "SET jit = off, or compiling it takes longer than running it",
    "spark": _SPARK_SETTING,
    "spark2": _SPARK_SETTING,
    "databricks": _SPARK_SETTING,
    "clickhouse": "raise max_query_size and max_ast_elements to fit it",
}
_NEEDS = {
    "spark": "Needs Spark 4 or later; the spark2 dialect is for earlier versions.",
    "mysql": "Needs MySQL 8.0.17 or later, and a utf8mb4 connection.",
    "oracle": "Needs Oracle 23 or later, for BOOLEAN.",
    "tsql": "Needs SQL Server 2022 or later, for GREATEST. Text compares without trailing spaces.",
    "teradata": "Text must be CASESPECIFIC, as it is in ANSI mode.",
}


def export_sql(
    model: RuleModel,
    source: exp.Table,
    dialect: Dialect,
    voting: Voting,
    wanted: Answers,
    *,
    upper_case: bool = False,
) -> str:
    """One readable SELECT of all the columns of `source` and the added ones.

    With `upper_case`, plain lower-case names become what they would be without quotes.
    """
    operands = Operands(dialect, ALIAS, marks=model.marks)
    columns = columns_of_any_table(model, dialect)
    classifier = Classifier(model, columns, operands, voting, commented=True, round_bounds=False)
    outputs = classifier.answers(wanted)
    check_clashes(outputs, [*model.attribute, model.target.name], "the training table")
    check_lengths(outputs, dialect.name, "shorten --prefix")
    header = [f"Predicts {model.target.name} with {len(model.rules)} {model.algorithm} rules."]
    source.set("alias", exp.TableAlias(this=nodes.name(ALIAS)))
    as_typed = {id(part) for part in source.parts}
    if dialect.name == "sqlite":
        query = _through_json(classifier, outputs, source)
    elif dialect.lateral:
        row = nodes.subquery(classifier.select(outputs, None, {}), _ANSWERS)
        answers = [nodes.column(name, _ANSWERS) for name in outputs]
        query = _beside(source, answers, row, dialect)
    else:
        query = classifier.select(outputs, source, None)
        if not dialect.star_except:
            _qualify_stars(query)
            header.append("The result also has working columns, whose names start with sr__.")
    if upper_case:
        header.append("Names are in upper case; export with --table '\"name\"' to keep theirs.")
        for name in query.find_all(exp.Identifier):
            if id(name) not in as_typed and re.fullmatch("[a-z_][a-z0-9_$]*", name.name):
                name.set("this", name.name.upper())
    _respell(query, dialect)
    if dialect.name in _NEEDS:
        header.append(_NEEDS[dialect.name])
    if dialect.name in _SETTINGS:
        header.append(f"With hundreds of rules, first {_SETTINGS[dialect.name]}.")
    lines = [f"-- {nodes.comment_text(line)}" for line in header]
    return "\n".join([*lines, _laid_out(query, dialect)])


def _qualify_stars(query: Node) -> None:
    """Standard SQL allows no bare `*` beside other columns."""
    for select in list(query.find_all(exp.Select)):
        alias = nodes.name(select.args["from_"].this.alias_or_name)
        select.expressions[0].replace(exp.Column(this=exp.Star(), table=alias))


def _respell(query: Node, dialect: Dialect) -> None:
    for cast in list(query.find_all(exp.Cast)) if dialect.types else ():
        if spelling := dialect.types.get(cast.to.this.name):
            cast.set("to", exp.DataType(this=exp.DType.USERDEFINED, kind=spelling))
    if dialect.name in ("tsql", "fabric", "teradata"):
        # They have no TRUE, and a comparison cannot stand in for it as a value.
        for truth in list(query.find_all(exp.Boolean)):
            truth.replace(nodes.number(int(truth.this)))
    if dialect.name == "tsql":
        # Without N, a character outside the database's code page becomes a question mark.
        for text in [node for node in query.find_all(exp.Literal) if not node.name.isascii()]:
            text.replace(exp.National(this=text.name))


def _laid_out(query: Node, dialect: Dialect) -> str:
    """sqlglot prints a sum on one line; this gives each rule a line, under its comment."""
    slot = f"slot_{uuid4().hex}_"
    rules: list[tuple[str, str]] = []
    for node in [node for node in query.dfs() if node.comments]:
        (comment,) = node.pop_comments()
        node.replace(exp.Var(this=f"{slot}{len(rules)}"))
        rules.append((comment, dialect.render(node)))

    def lines(match: re.Match[str]) -> str:
        comment, sql = rules[int(match[2])]
        line = text[text.rfind("\n", 0, match.end()) + 1 : match.end()]
        start = "\n" + line.removesuffix(line.lstrip()) + "  "
        return f"{start}/* {comment} */{start}{'+ ' if '+' in match[1] else ''}{sql}"

    text = dialect.render(query, pretty=True)
    return re.sub(rf"(\s*\+?\s*){slot}([0-9]+)", lines, text)


def _beside(source: Node, answers: Sequence[Node], row: Node, dialect: Dialect) -> exp.Select:
    query = nodes.select([exp.Column(this=exp.Star(), table=nodes.name(ALIAS)), *answers], source)
    if dialect.name in ("tsql", "fabric"):
        join = exp.Join(this=exp.Lateral(this=row, cross_apply=True))
    else:
        join = exp.Join(this=exp.Lateral(this=row) if dialect.lateral else row, kind="CROSS")
    query.set("joins", [join])
    return query


def _through_json(classifier: Classifier, outputs: Mapping[str, Node], source: Node) -> exp.Select:
    """SQLite's only lateral join is a table-valued function, so the answers pass through one."""

    def call(function: str, *arguments: Node) -> Node:
        return exp.Anonymous(this=function, expressions=list(arguments))

    def exact(cast: Node) -> Node:
        # JSON would round a real number to 15 digits.
        real = cast.args["to"].is_type(*exp.DataType.REAL_TYPES)
        return call("JSON", call("LOWER", call("QUOTE", cast))) if real else cast

    items = list(map(exact, outputs.values()))
    starts = range(0, len(items), _JSON_ITEMS)
    groups = [call("JSON_ARRAY", *items[start : start + _JSON_ITEMS]) for start in starts]
    packed = call("JSON_ARRAY", call("JSON_ARRAY", *groups))
    row = exp.Subquery(this=classifier.select({"answers": packed}, None, {}))
    each = exp.Table(this=call("JSON_EACH", row), alias=exp.TableAlias(this=nodes.name(_ANSWERS)))
    places = ("$[{}][{}]".format(*divmod(index, _JSON_ITEMS)) for index in range(len(items)))
    unpacked = {
        name: call("JSON_EXTRACT", nodes.column("value", _ANSWERS), nodes.string(place))
        for name, place in zip(outputs, places, strict=True)
    }
    return _beside(source, nodes.aliased(unpacked), each, classifier.dialect)


def columns_of_any_table(model: RuleModel, dialect: Dialect) -> dict[str, Column]:
    """The table may have other types than the training table: an ENUM for text, a NaN for 3."""
    columns = {name: replace(c, assumed=True) for name, c in assumed_columns(model).items()}
    for attribute in model.attributes:
        column = columns[attribute.name]
        if column.kind is Kind.TEXT:
            columns[attribute.name] = replace(column, native="unknown")
        elif dialect.without_nan != "$x" and _fits_a_double(attribute):
            columns[attribute.name] = replace(column, type="FLOAT")
    return columns


def _fits_a_double(attribute: Attribute) -> bool:
    ends = [end for end in (attribute.low, attribute.high) if isinstance(end, int)]
    small = len(ends) == 2 and all(abs(end) < 2**53 for end in ends)
    return attribute.kind is Kind.DOUBLE or (attribute.kind is Kind.INTEGER and small)
