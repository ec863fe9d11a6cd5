"""The DuckDB table macro of a model, whose argument names a table or a file.

Left to itself, DuckDB guesses a CSV file's types from its first rows: the code `1.10` becomes 1.1,
and a late `1.7` among integers becomes 2. So the columns that the model uses are read as text, and
then given the model's types.
"""

import re

from sqlglot import exp

from sqlrules.compiler.answers import Answers, check_clashes
from sqlrules.compiler.classifier import Classifier
from sqlrules.compiler.matching import known_values
from sqlrules.engines.table import ALIAS
from sqlrules.errors import InputError
from sqlrules.model import Attribute, Kind, RuleModel
from sqlrules.model.column import Column
from sqlrules.model.cut_offs import positive_class
from sqlrules.model.reasons import USUAL_REASONS
from sqlrules.model.values import CAPITAL_BOOLEANS, LOST
from sqlrules.model.votes import Voting, vote_of
from sqlrules.syntax import nodes, written
from sqlrules.syntax.dialects import dialect_named
from sqlrules.syntax.labels import fits_a_decimal
from sqlrules.syntax.nodes import Node
from sqlrules.syntax.operands import Operands
from sqlrules.syntax.retyping import fits_a_double

MACRO_PARAMETER = "sqlrules_table"

_OPERANDS = Operands(dialect_named("duckdb"), None)

# Only `query` can choose between two table functions, and it takes text. The argument, which is a
# name or a list of names, enters that text as a quoted string.
_QUOTED = "'''' || replace(CAST($name AS VARCHAR), '''', '''''') || ''''"
_ARGUMENT = f"""CASE WHEN typeof($name) = 'VARCHAR[]' THEN 'CAST(' || {_QUOTED} || ' AS VARCHAR[])'
    ELSE {_QUOTED} END"""
_CHOICE = f"""SELECT * FROM query(CASE
    WHEN regexp_matches(lower(CAST($name AS VARCHAR)), '[.][ct]sv([.](gz|zst))?(''?])?$')
    THEN $before || {_ARGUMENT} || $after
    ELSE 'FROM query_table(' || {_ARGUMENT} || ')' END)"""

# Tidying is slow, and ASCII with no space at either end needs none.
_TEXT = """CASE WHEN $x >= '!' AND STRLEN($x) = LENGTH($x)
    AND NOT (SUFFIX($x, ' ') OR SUFFIX($x, CHR(9))) THEN $x ELSE NULLIF($tidied, '') END"""


def macro_parameters(model: RuleModel) -> str:
    """The table's name and, where the model has stand-ins, the option `unknown`."""
    return MACRO_PARAMETER + (", \"unknown\" := 'typical'" if model.stand_ins else "")


def macro_bodies(model: RuleModel | None) -> dict[str, Node | None]:
    """By the start of its name, each macro that a model can have, or None if it lacks that one.

    Reasons have a macro of their own, so that a plain call does not pay for planning them.
    """
    scored = model and vote_of(model).gives_probabilities and positive_class(model) is not None
    return {
        "classify_": macro_body(model) if model else None,
        "reasons_": macro_body(model, USUAL_REASONS) if model and scored else None,
    }


def macro_body(model: RuleModel, reasons: int = 0) -> Node:
    """The query of a DuckDB table macro with `macro_parameters`."""
    classifier = Classifier.over_any_table(
        model, _OPERANDS.dialect, Voting(), unknown=nodes.column("unknown")
    )
    outputs = classifier.answers(Answers(reasons=reasons))
    try:
        check_clashes(outputs, classifier.matcher.columns, "")
    except InputError:
        outputs = classifier.answers(Answers(prefix="sqlrules_", reasons=reasons))
    # With two columns of one name, a query would read the table's and not the model's.
    source = nodes.template(
        """SELECT * FROM $rows
        WHERE CASE
            WHEN list_contains($added, lower(alias(COLUMNS(*))))
            THEN error('the table has a column ' || alias(COLUMNS(*)) || '; rename it in a view')
            ELSE true END""",
        rows=exp.Subquery(this=_rows(model)),
        added=exp.Array(expressions=[exp.Lower(this=nodes.string(name)) for name in outputs]),
    )
    return classifier.select(outputs, nodes.subquery(source, ALIAS), None)


def _rows(model: RuleModel) -> Node:
    """A query of all rows and columns of what the macro's argument names."""
    # The model converts a column that may hold marks or intervals itself, from any type.
    untyped = model.marks or model.imported
    attributes = [a for a in model.used_attributes if a.kind is Kind.TEXT or not untyped]
    name = exp.column(MACRO_PARAMETER)
    if not attributes:
        return nodes.template("SELECT * FROM query_table($name)", name=name)
    known, render = known_values(model), _OPERANDS.dialect.render
    typed = {a.name: _typed(a, fits_a_double(a, known[a.name])) for a in attributes}
    select = render(nodes.select([exp.Star(replace=nodes.aliased(typed))], None))
    types = ", ".join(f"{render(nodes.name(column))}: 'VARCHAR'" for column in typed)
    return nodes.template(
        _CHOICE,
        name=name,
        before=nodes.string(f"{select} FROM read_csv("),
        after=nodes.string(f", header = true, comment = '', types = {{{types}}})"),
    )


def _typed(attribute: Attribute, fits: bool) -> Node:
    column, kind = Column(attribute.name, "VARCHAR"), attribute.kind
    raw = _OPERANDS.raw(column)
    cell = nodes.template(written.tidy("$x"), x=raw)
    if kind is Kind.TEXT and set(attribute.levels) == set(CAPITAL_BOOLEANS):
        return exp.Upper(this=_given(cell))
    if kind is Kind.TEXT:
        return nodes.template(_TEXT, x=raw, tidied=cell)
    value = _OPERANDS.converted(_given(cell), column, kind)
    if kind.is_number and not fits:
        return _exact(attribute, cell, value)
    # Nearly every cell is plain, and then needs no tidying.
    type_name = "DOUBLE" if kind in (Kind.INTEGER, Kind.DECIMAL) else kind.name
    plain: Node = exp.TryCast(this=raw, to=nodes.data_type(type_name))
    if kind.is_time:
        plain = nodes.when(nodes.template(written.PLAIN_MOMENT, x=raw), plain)
    # DuckDB would lift the tidying out of a COALESCE, and do it for every row.
    return nodes.when(nodes.is_null(plain.copy()), value, plain)


def _exact(attribute: Attribute, cell: Node, double: Node) -> Node:
    """A number with more digits than a double has. A cast alone would round a fraction."""
    exact = attribute.type if fits_a_decimal(attribute.type) else "DECIMAL(38,18)"
    exact = "HUGEINT" if attribute.kind is Kind.INTEGER else exact
    unrounded = f"""CASE WHEN $double IS NULL THEN NULL
        WHEN CAST(CAST(TRY_CAST($x AS {exact}) AS VARCHAR) AS DOUBLE) = $double
        THEN CAST($x AS {exact}) ELSE CAST($refusal AS {exact}) END"""
    complaint = f"holds a value that does not fit {exact}"
    refusal = _OPERANDS.fail(Column(attribute.name, "VARCHAR"), complaint)
    return nodes.template(unrounded, x=cell, double=double, refusal=refusal)


def _given(cell: Node) -> Node:
    # DuckDB would make a join of an `IN` list, which every row then pays for.
    absent = "|".join(map(re.escape, ("", LOST, *written.ABSENT_WORDS)))
    test = "CASE WHEN NOT REGEXP_FULL_MATCH(LOWER($x), $absent) THEN $x END"
    return nodes.template(test, x=cell, absent=nodes.string(absent))
