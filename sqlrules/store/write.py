"""Saves and drops models, each in one transaction."""

import json
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

import sqlglot

from sqlrules import limits
from sqlrules.compiler.macro import macro_bodies, macro_parameters
from sqlrules.compiler.matching import Matcher, assumed_columns
from sqlrules.compiler.plain import PlainTests
from sqlrules.engines.base import Engine, Row
from sqlrules.engines.connect import store_for
from sqlrules.engines.stores import Store
from sqlrules.errors import ExistsError, OptionError
from sqlrules.formats.document import FORMAT_VERSION, Document, to_document
from sqlrules.model import RuleModel
from sqlrules.model.votes import vote_of
from sqlrules.queries import load_sql
from sqlrules.store.read import find_name
from sqlrules.syntax.operands import Operands

_LONGEST_NAME = 200


def check_name(engine: Engine | None, name: str, *, replace: bool) -> str | None:
    """Refuse a name that cannot be saved; return the stored name that it would replace."""
    is_text = isinstance(name, str) and name.strip() and name.isprintable()
    if not is_text or len(name) > _LONGEST_NAME:
        raise OptionError(
            f"a model's name is 1 to {_LONGEST_NAME} printable characters; see --model"
        )
    previous = find_name(engine, name) if engine else None
    if previous is not None and not replace:
        raise ExistsError(f"model {previous!r} exists; use --replace, or another name with --model")
    return previous


def save(engine: Engine, model: RuleModel, name: str, *, replace: bool) -> None:
    limits.check(len(model.rules), limits.RULES, "rules", "use --max-rules or --min-strength")
    document = to_document(model)
    rows = {
        "conditions": [
            (name, rule["id"], *row.values())
            for rule in document["rules"]
            for row in rule["conditions"]
        ],
        "rules": _rule_rows(engine, model, document, name),
        "models": [_model_row(model, document, name)],
    }
    with _changing(engine) as store:
        store.replace(check_name(engine, name, replace=replace) or name, name, rows)
        _set_macro(store, name, None if model.stale else model)


def drop(engine: Engine, name: str) -> None:
    with _changing(engine) as store:
        store.replace(name, name, {})
        _set_macro(store, name, None)


@contextmanager
def _changing(engine: Engine) -> Iterator[Store]:
    statements = sqlglot.parse(re.sub("--.*", "", load_sql("store/schema")), dialect="duckdb")
    tables, store = [statement.this for statement in statements if statement], store_for(engine)
    with engine.transaction():
        store.begin({t.this.name: ", ".join(map(engine.sql, t.expressions)) for t in tables})
        yield store


def _model_row(model: RuleModel, document: Document, name: str) -> Row:
    definition = {key: value for key, value in document.items() if key not in ("rules", "checksum")}
    return (
        name,
        FORMAT_VERSION,
        model.algorithm,
        model.target.name,
        len(model.rules),
        model.origin.source,
        model.origin.rows,
        json.dumps(document["origin"]["options"], ensure_ascii=False),
        model.origin.version,
        datetime.now(UTC).isoformat(timespec="seconds"),
        model.edited,
        json.dumps(definition, ensure_ascii=False),
        document["checksum"],
    )


def _predicates(engine: Engine, model: RuleModel) -> list[str]:
    if vote_of(model).is_ordered:
        return list(map(PlainTests(model, engine.dialect).premise, model.rules))
    operands = Operands(engine.dialect, None, marks=model.marks)
    columns = assumed_columns(model)
    matcher = Matcher(
        model, columns, operands, by_blocks=True, round_bounds=False, longest_list=math.inf
    )
    conditions = {condition for rule in model.rules for condition in rule.conditions}
    tests = {condition: engine.sql(matcher.condition(condition)) for condition in conditions}
    return [" AND ".join(tests[c] for c in rule.conditions) or "TRUE" for rule in model.rules]


def _rule_rows(engine: Engine, model: RuleModel, document: Document, name: str) -> list[Row]:
    rows = zip(model.rules, document["rules"], _predicates(engine, model), strict=True)
    return [
        (
            name,
            rule.id,
            record["class"],
            record["text"],
            rule.specificity,
            rule.strength,
            rule.domain_size,
            rule.precision,
            rule.vote,
            predicate,
        )
        for rule, record, predicate in rows
    ]


def _set_macro(store: Store, name: str, model: RuleModel | None) -> None:
    if not store.has_macros:
        return
    engine = store.engine
    for start, body in macro_bodies(model).items():
        macro = store.table(engine.quote(start + name))
        engine.run(f"DROP MACRO TABLE IF EXISTS {macro}")
        if model and body:
            parameters = macro_parameters(model)
            engine.run(f"CREATE MACRO {macro}({parameters}) AS TABLE {engine.sql(body)}")
