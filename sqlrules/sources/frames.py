"""Data frames, DuckDB relations and dictionaries of arrays as tables."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from duckdb import DuckDBPyRelation
from sqlglot import exp
lazy import numpy as np
lazy import pandas  # type: ignore[import-untyped]

from sqlrules.engines.duckdb import FRAME, DuckDBEngine
from sqlrules.engines.table import Table
from sqlrules.errors import EngineError, InputError
from sqlrules.model import Attribute, Kind
from sqlrules.model.column import UNTYPED, Column
from sqlrules.syntax import nodes
from sqlrules.syntax.nodes import Node
lazy from sqlrules.sources.objects import is_given, typed_cells


def library_of(frame: object) -> str:
    """`pandas`, `polars` or `pyarrow` for their frames and for subclasses of them, or else ``."""
    packages = (base.__module__.partition(".")[0] for base in type(frame).__mro__)
    return next((name for name in packages if name in ("pandas", "polars", "pyarrow")), "")


def is_pandas(frame: object) -> bool:
    return library_of(frame) == "pandas" and hasattr(frame, "columns")


def open_frame(engine: DuckDBEngine, frame: Any) -> Table:
    types: dict[int, str] = {}
    if hasattr(frame, "read_next_batch"):
        # An Arrow stream can be read only once, and every use takes more than one pass.
        frame = frame.read_all()
    elif is_pandas(frame):
        frame, types = _without_objects(frame)
    elif isinstance(frame, dict):
        frame, types = _arrays_without_objects(frame)
    engine.frame = frame
    source: Node = nodes.table([FRAME])
    try:
        columns = engine.columns_of(nodes.select([exp.Star()], source.copy()))
    except EngineError as error:
        if isinstance(frame, DuckDBPyRelation):
            raise InputError("the relation belongs to another connection; pass that one") from None
        raise InputError(
            f"cannot read this {type(frame).__name__} as a table; pass a name, a path, a DuckDB "
            "relation, or a pandas, Polars or Arrow table that has columns"
        ) from error
    if types:
        names = {columns[place].name: type_name for place, type_name in types.items()}
        casts = {name: nodes.cast(nodes.column(name), to) for name, to in names.items()}
        source = nodes.select([exp.Star(replace=nodes.aliased(casts))], source)
        columns = engine.columns_of(source.copy())
    return Table(engine, "the data frame", source, columns)


def with_blanks_untyped(table: Table, expect: Sequence[Attribute]) -> Table:
    """A column of only NaN is a number, and one of only NaT a time, whatever it stands for."""
    is_time = {a.name.casefold(): a.kind.is_time for a in expect if a.kind is not Kind.TEXT}

    def checked(column: Column) -> Column:
        fits = is_time.get(column.name.casefold(), column.kind.is_time) == column.kind.is_time
        if fits or column.kind is Kind.TEXT:
            return column
        values = table.engine.scalar(table.select([table.total(table.operands.raw(column))]))
        return column if values else replace(column, type=UNTYPED)

    return replace(table, columns=tuple(map(checked, table.columns)))


def _without_objects(frame: Any) -> tuple[Any, dict[int, str]]:
    """A frame in which DuckDB has no type to guess, and by place, the types to cast columns to."""
    plain, types = frame.copy(deep=False), {}
    for place, dtype in enumerate(frame.dtypes):
        if dtype != "object" or pandas.api.types.infer_dtype(frame.iloc[:, place]) == "string":
            continue
        cells = frame.iloc[:, place].to_numpy()
        if typed := typed_cells(cells, ~pandas.isna(cells)):
            values, types[place] = typed
            plain.isetitem(place, pandas.Series(values, index=plain.index, dtype=values.dtype))
    return plain, types


def _arrays_without_objects(arrays: dict[str, Any]) -> tuple[Any, dict[int, str]]:
    plain, types = dict(arrays), {}
    for place, (name, cells) in enumerate(arrays.items()):
        if isinstance(cells, np.ndarray) and cells.dtype == object:
            given = np.fromiter(map(is_given, cells), dtype=bool, count=len(cells))
            if typed := typed_cells(cells, given):
                plain[name], types[place] = typed
    return plain, types
