"""Finds and reads stored models. It needs no sqlglot, so that `rules` starts quickly."""

import json
from dataclasses import dataclass, replace
from functools import partial

from sqlrules.engines.base import Engine
from sqlrules.engines.connect import store_for
from sqlrules.errors import EditedModelError, InputError, NotFoundError, not_found
from sqlrules.formats.document import Document, check_version, checksum, from_document
from sqlrules.listener import Listener
from sqlrules.model import RuleModel


@dataclass(frozen=True)
class StoredModel:
    """A row of `sqlrules.models`."""

    model: str
    algorithm: str
    target: str
    rule_count: int
    source: str
    row_count: int
    saved_at: str
    edited: bool


def _records(engine: Engine, table: str, columns: str, **equal: str) -> list[Document]:
    """Some columns of one of the store's tables, from the rows that have these values."""
    where = " AND ".join(f"{column} = ?" for column in equal) or "1 = 1"
    query = f"SELECT {columns} FROM {store_for(engine).table(table)} WHERE {where}"
    rows = engine.fetch(query, [*equal.values()])
    return [dict(zip(columns.split(", "), row, strict=True)) for row in rows]


def model_names(engine: Engine) -> list[str]:
    """Every use of the store starts here, so a newer store is refused before it is touched."""
    if not store_for(engine).exists():
        return []
    rows = _records(engine, "models", "model, format_version")
    for row in rows:
        check_version(row["format_version"], "this database's store")
    return sorted((row["model"] for row in rows), key=str.casefold)


def list_models(engine: Engine) -> list[StoredModel]:
    columns = ", ".join(StoredModel.__annotations__)
    rows = _records(engine, "models", columns) if model_names(engine) else []
    found = [replace(StoredModel(**row), edited=bool(row["edited"])) for row in rows]
    return sorted(found, key=lambda stored: stored.model.casefold())


def find_name(engine: Engine, name: str) -> str | None:
    """A model's name as it is stored. Names are unique ignoring case."""
    return next((n for n in model_names(engine) if n.casefold() == name.casefold()), None)


def name_of(engine: Engine, model: RuleModel) -> str | None:
    """The name under which this very model is stored here, if it is."""
    if not model_names(engine):
        return None
    names = [row["model"] for row in _records(engine, "models", "model", checksum=checksum(model))]
    loaded_as = getattr(model, "name", None)
    return loaded_as if loaded_as in names else min(names, default=None)


def resolve_name(engine: Engine, name: str | None) -> str:
    """The stored name of the model that is meant: the one named, or else the only one."""
    if name is not None and (found := find_name(engine, name)):
        return found
    names = model_names(engine)
    if not names:
        missing = "no models" if name is None else f"no model {name!r}, nor any other"
        raise NotFoundError(f"the database has {missing}; store one with learn or import")
    if name is not None:
        raise not_found("model", name, names, "the database")
    if len(names) > 1:
        raise NotFoundError(f"choose a model with --model: {', '.join(names)}")
    return names[0]


def load(engine: Engine, name: str) -> RuleModel:
    """A stored model, refused if it was edited and not recounted."""
    try:
        model = load_for_recount(engine, name, Listener())
    except InputError as error:
        raise EditedModelError(f"{error}; correct model {name!r}, then run recount") from None
    if model.stale:
        raise EditedModelError(f"model {name!r} was edited, so its numbers are stale; run recount")
    return model


def load_for_recount(engine: Engine, name: str, listener: Listener) -> RuleModel:
    rows = partial(_records, engine, model=name)
    with engine.snapshot():
        heads = rows("models", "definition, checksum")
        rules = rows("rules", "rule_id, class, strength, domain_size, weight, specificity")
        comparisons = rows("conditions", "rule_id, position, attribute, operator, value")
    conditions: dict[int, list[Document]] = {}
    for row in comparisons:
        conditions.setdefault(row.pop("rule_id"), []).append(row)

    records, emptied = [], []
    for rule in rules:
        rule["id"] = rule.pop("rule_id")
        # Deleting all of a rule's conditions is meant to delete it, not to make it match all rows.
        if rule.pop("specificity") and rule["id"] not in conditions:
            emptied.append(rule["id"])
        else:
            records.append(rule | {"conditions": conditions.get(rule["id"], [])})
    orphans = [*conditions.keys() - {rule["id"] for rule in rules}]
    try:
        (head,) = heads
        document = json.loads(head["definition"]) | {"rules": records, "checksum": head["checksum"]}
    except ValueError, TypeError, RecursionError:
        raise InputError("the model's row in sqlrules.models is damaged") from None
    _refuse_half_a_move(emptied, orphans, document)
    for rule_id in emptied:
        listener.note(f"removed rule {rule_id}, which has no conditions left")
    for rule_id in orphans:
        listener.note(f"removed rule {rule_id}, which has no row in the rules table")
    return from_document(document)


def _refuse_half_a_move(emptied: list[int], orphans: list[int], document: Document) -> None:
    """A list's rule with a new id in only one table would pass for two that were deleted."""
    saved = document.get("outcomes")  # by the ids that a list was saved with
    if not (emptied and orphans and isinstance(saved, dict)):
        return
    if any(str(rule_id) not in saved for rule_id in (*emptied, *orphans)):
        raise InputError(
            f"rule {emptied[0]} has no conditions, and those with the id {orphans[0]} have no "
            "rule; to move a rule, change its rule_id in both sqlrules.rules and "
            "sqlrules.conditions"
        )
