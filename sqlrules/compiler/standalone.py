"""Exported SQL: the classifier over a table that cannot be inspected."""

import re
from collections.abc import Sequence
from uuid import uuid4

from sqlglot import exp

from sqlrules.compiler.answers import Answers, check_clashes
from sqlrules.compiler.classifier import Classifier
from sqlrules.engines.table import ALIAS
from sqlrules.model import RuleModel
from sqlrules.model.votes import Voting
from sqlrules.syntax import exports, nodes
from sqlrules.syntax.dialects import Dialect
from sqlrules.syntax.nodes import Node


def export_sql(
    model: RuleModel,
    source: exp.Table,
    dialect: Dialect,
    voting: Voting,
    wanted: Answers,
    *,
    about: Sequence[str] = (),
    upper_case: bool = False,
) -> str:
    """One readable SELECT of all the columns of `source` and the added ones.

    `about` goes into its opening comment. With `upper_case`, plain lower-case names become what
    they would be without quotes.
    """
    classifier = Classifier.over_any_table(model, dialect, voting, commented=True)
    outputs = classifier.answers(wanted)
    check_clashes(outputs, [*model.attribute, model.target.name], "the training table")
    header = [f"Predicts {model.target.name} with {len(model.rules)} {model.algorithm} rules."]
    header += about
    source.set("alias", exp.TableAlias(this=nodes.name(ALIAS)))
    as_typed = {id(part) for part in source.parts}
    query = exports.add_columns(source, outputs, classifier.select, dialect)
    if not exports.hides_working_columns(dialect):
        header.append("The result also has working columns, whose names start with sr__.")
    if upper_case:
        header.append("Names are in upper case; export with --table '\"name\"' to keep theirs.")
        for name in query.find_all(exp.Identifier):
            if id(name) not in as_typed:
                name.set("this", exports.engine_name(name.name))
    exports.respell(query, dialect)
    header += exports.requirements(dialect, is_list=classifier.vote.is_ordered)
    lines = [f"-- {nodes.comment_text(line)}" for line in header]
    return "\n".join([*lines, _laid_out(query, dialect)])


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
