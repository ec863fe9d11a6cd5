"""A model as SQL for an engine that we have no connection to."""

import re
from pkgutil import resolve_name
from uuid import uuid4

from sqlglot import exp

from sqlrules.algorithms import LEARNERS
from sqlrules.api.headers import header
from sqlrules.api.inputs import as_asked
from sqlrules.api.keywords import Call
from sqlrules.compiler.answers import Answers
from sqlrules.compiler.standalone import export_sql
from sqlrules.errors import OptionError
from sqlrules.model import RuleModel
from sqlrules.model.votes import Unknown, vote_of, vote_type
from sqlrules.sources.tables import parse_path
from sqlrules.syntax import nodes
from sqlrules.syntax.dialects import dialect_named


def to_sql(model: RuleModel, name: str | None, table: str, dialect: str, call: Call) -> str:
    path = parse_path(table, dialect_named(dialect).name)
    # Whoever made a table whose own name needs quotes has quoted its columns too.
    keeps_case = path[-1] != dialect_named(dialect).folded(path[-1])
    return _export(model, name, nodes.table(path), dialect, call, keeps_case=keeps_case)


def to_dbt(model: RuleModel, name: str | None, table: str, dialect: str, call: Call) -> str:
    if not re.fullmatch(r"[\w -]+(\.[\w -]+)?", table):
        raise OptionError("for dbt, --table is a model's name or source_name.table_name")
    arguments = ", ".join(f"'{part}'" for part in table.split("."))
    reference = f"{{{{ {'source' if '.' in table else 'ref'}({arguments}) }}}}"
    slot = f"slot_{uuid4().hex}"
    sql = _export(model, name, exp.Table(this=exp.Var(this=slot)), dialect, call)
    # dbt runs the file as a Jinja template, in which every tag starts with a brace.
    return sql.replace("{", "{{ '{' }}").replace(slot, reference)


def to_expression(model: RuleModel, style: str, dialect: str, call: Call) -> str:
    """One bare expression, in a `style` that the model's vote has."""
    if style not in vote_of(model).expressions:
        if style == "where":
            raise OptionError(
                "--format where is for rules that flag one class; learn with --class VALUE "
                "--algorithm ordered, or use --format sql"
            )
        able = (name for name in LEARNERS if style in vote_type(name).expressions)
        raise OptionError(
            f"--format {style} is not available for {model.algorithm} rules; use --format sql, "
            f"or learn with --algorithm {' or '.join(able)}"
        )
    vote = vote_of(*as_asked(model, call))
    if vote.voting.policy is Unknown.ERROR:
        raise OptionError("a bare CASE cannot raise an error; use --unknown null, or --format sql")
    sql: str = resolve_name(vote.expressions[style])(vote, dialect_named(dialect), call.listener)
    return sql


def _export(
    model: RuleModel,
    name: str | None,
    source: exp.Table,
    engine: str,
    call: Call,
    *,
    keeps_case: bool = False,
) -> str:
    applied, voting = as_asked(model, call)
    dialect, answers = dialect_named(engine), call.pick(Answers)
    upper_case = dialect.folds == "upper" and not keeps_case
    about = header(model, name)
    return export_sql(applied, source, dialect, voting, answers, about=about, upper_case=upper_case)
