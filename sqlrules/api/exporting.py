"""A model as SQL for an engine that we have no connection to."""

import re
from typing import Any
from uuid import uuid4

from sqlglot import exp

from sqlrules.api.inputs import refuse_rest, refuse_stale, take
from sqlrules.compiler.answers import Answers
from sqlrules.compiler.standalone import export_sql
from sqlrules.errors import OptionError
from sqlrules.model import RuleModel
from sqlrules.model.votes import Voting
from sqlrules.sources.tables import parse_path
from sqlrules.syntax import nodes
from sqlrules.syntax.dialects import dialect_named


def to_sql(model: RuleModel, table: str, dialect: str, options: dict[str, Any]) -> str:
    path = parse_path(table, dialect_named(dialect).name)
    # Whoever made a table whose own name needs quotes has quoted its columns too.
    keeps_case = path[-1] != dialect_named(dialect).folded(path[-1])
    return _export(model, nodes.table(path), dialect, options, keeps_case=keeps_case)


def to_dbt(model: RuleModel, table: str, dialect: str, options: dict[str, Any]) -> str:
    if not re.fullmatch(r"[\w -]+(\.[\w -]+)?", table):
        raise OptionError("for dbt, --table is a model's name or source_name.table_name")
    arguments = ", ".join(f"'{part}'" for part in table.split("."))
    reference = f"{{{{ {'source' if '.' in table else 'ref'}({arguments}) }}}}"
    slot = f"slot_{uuid4().hex}"
    sql = _export(model, exp.Table(this=exp.Var(this=slot)), dialect, options)
    # dbt runs the file as a Jinja template, in which every tag starts with a brace.
    return sql.replace("{", "{{ '{' }}").replace(slot, reference)


def _export(
    model: RuleModel,
    source: exp.Table,
    name: str,
    options: dict[str, Any],
    *,
    keeps_case: bool = False,
) -> str:
    refuse_stale(model)
    voting, answers = take(options, Voting), take(options, Answers)
    refuse_rest(options)
    dialect, applied = dialect_named(name), voting.applied_to(model)
    upper_case = dialect.folds == "upper" and not keeps_case
    return export_sql(applied, source, dialect, voting, answers, upper_case=upper_case)
