"""The stored models of a database, and models from files."""

from dataclasses import replace
from os import PathLike
from pathlib import Path

from sqlrules.api.model import Model
from sqlrules.engines.connect import engine_for, writer_for
from sqlrules.errors import InputError
from sqlrules.formats.document import from_json
from sqlrules.listener import Listener
from sqlrules.model import Origin
from sqlrules.store import read
from sqlrules.version import VERSION
lazy from sqlrules.formats.files import read_text
lazy from sqlrules.formats.lers_rules import read_lers_rules
lazy from sqlrules.store import write


def load(connection: object, name: str | None = None) -> Model:
    """The stored model of that name, or the only one.

    >>> model.save(con, "churn")
    >>> sqlrules.load(con) == model
    True
    """
    engine = engine_for(connection)
    name = read.resolve_name(engine, name)
    return Model.of(read.load(engine, name), name)


def models(connection: object) -> list[read.StoredModel]:
    """What the database has stored.

    >>> model.save(con, "churn")
    >>> [(stored.model, stored.rule_count) for stored in sqlrules.models(con)]
    [('churn', 2)]
    """
    return read.list_models(engine_for(connection))


def drop(connection: object, name: str, *, listener: Listener | None = None) -> None:
    """Delete a stored model and its macro. Its tables stay, and its views, which a warning names.

    >>> model.save(con, "churn")
    >>> sqlrules.drop(con, "churn")
    >>> sqlrules.models(con)
    []
    """
    engine = engine_for(connection)
    name = read.resolve_name(engine, name)
    views = writer_for(engine).our_views(name)
    write.drop(engine, name)
    for view in views:
        text = f"view {view.name} still serves the rules of model {name!r}; DROP VIEW removes it"
        (listener or Listener()).doubt(text)


def import_model(path: str | PathLike[str], *, encoding: str | None = None) -> Model:
    """Read a model from our JSON or from a LERS rule file. Nothing is stored until `Model.save`.

    >>> with open("churn.json", "w", encoding="utf-8") as file:
    ...     _ = file.write(model.to_json())
    >>> sqlrules.import_model("churn.json") == model
    True
    """
    text = read_text(Path(path), encoding)
    try:
        if text.lstrip().startswith("{") or Path(path).suffix.lower() == ".json":
            return Model.of(from_json(text))
        return Model.of(replace(read_lers_rules(text), origin=Origin(str(path), version=VERSION)))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
