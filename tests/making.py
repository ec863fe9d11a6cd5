"""Small tables and hand-made models for tests."""

from dataclasses import replace
from pathlib import Path

from sqlrules import Model
from sqlrules.model import (
    Attribute,
    Comparison,
    Concept,
    Condition,
    Operator,
    Origin,
    Outcome,
    Rule,
    StandIn,
)

ROOT = Path(__file__).parent.parent
HOBBY = ROOT / "docs" / "examples" / "hobby.csv"
LENSES = ROOT / "docs" / "examples" / "lenses.csv"

# A noisy table with a number, a symbol, a missing value now and then, and three classes.
CUSTOMERS = """
SELECT
    i AS id,
    (1 + i % 12)::INTEGER AS month,
    CASE WHEN i % 31 > 0 THEN 18 + (i * 37) % 61 END AS age,
    ['north', 'south', 'east', 'west'][1 + (i * 7 + i // 5) % 4] AS region,
    CASE
        WHEN i % 23 = 0 THEN 'pause'
        WHEN age > 60 THEN 'leave'
        WHEN age < 30 AND region = 'east' THEN 'pause'
        ELSE 'stay'
    END AS outcome
FROM range({rows}) AS numbers(i)
"""


def create_customers(con, rows=600, name="customers"):
    con.execute(f"CREATE TABLE {name} AS {CUSTOMERS.format(rows=rows)}")


def create(con, name, columns, rows):
    con.execute(f"CREATE TABLE {name} ({columns})")
    for row in rows:
        con.execute(f"INSERT INTO {name} VALUES ({', '.join('?' * len(row))})", row)


def condition(attribute, *parts):
    """`condition("x", ">=", 1, "<=", 3)`"""
    pairs = zip(parts[::2], parts[1::2], strict=True)
    return Condition(attribute, tuple(Comparison(Operator(op), value) for op, value in pairs))


def make_model(types, labels, rules, algorithm="mlem2", bases=None, **fields):
    """Each rule is (label, conditions, strength[, domain size[, weight]])."""
    built = [
        Rule(i, label, tuple(conditions), strength, *(rest or [strength]))
        for i, (label, conditions, strength, *rest) in enumerate(rules, 1)
    ]
    return Model(
        algorithm,
        Attribute("y", "VARCHAR"),
        tuple(Attribute(name, type_name) for name, type_name in types.items()),
        tuple(Concept(label, 1, (bases or {}).get(label, 0)) for label in labels),
        tuple(built),
        **fields,
    )


def make_list(types, rules, last):
    """An ordered model. Each rule is (label, conditions), and `last` is the last line's label."""
    labels = list(dict.fromkeys([last, *(label for label, _ in rules)]))
    model = make_model(types, labels, [(*rule, 1) for rule in rules], "ordered")
    model = replace(model, last_line=Rule(0, last, (), 1, 1))
    sure = 0.75 if len(labels) > 1 else 1.0
    return model.with_lines(
        replace(line, weight=1, outcome=Outcome({line.label: 1}, {line.label: sure}))
        for line in model.lines
    )


def fit_list(con, table, target, premises, **options):
    """An ordered model with these conditions, and the classes and numbers that the table gives."""
    types = dict(row[:2] for row in con.execute(f"DESCRIBE {table}").fetchall())
    labels = [row[0] for row in con.execute(f"SELECT DISTINCT {target} FROM {table}").fetchall()]
    target = Attribute(target, types.pop(target))
    model = make_list(types, [(labels[0], premise) for premise in premises], labels[0])
    attributes = tuple(replace(a, numeric=a.kind.is_number) for a in model.attributes)
    classes, origin = tuple(map(Concept, labels)), Origin(options=options)
    model = replace(model, target=target, attributes=attributes, classes=classes, origin=origin)
    return model.recount(con, table, refit=True)


def customers_list(con, table="customers"):
    """Its lines answer leave, pause, stay and stay. The third overlaps both of those above it."""
    premises = [
        [condition("age", ">", 60)],
        [condition("age", "<", 30), condition("region", "=", "east")],
        [condition("region", "=", "east", "=", "west")],
    ]
    return fit_list(con, table, "outcome", premises)


def with_stand_ins(model, **stand_ins):
    """`with_stand_ins(model, x=StandIn(3))`"""
    attributes = (replace(a, stand_in=stand_ins.get(a.name)) for a in model.attributes)
    return replace(model, attributes=tuple(attributes))


def loan_model():
    """Weighted rules under which a missing amount or an unseen `owner` would mean `bad`."""
    rules = [
        ("good", [condition("amount", "<=", 990.5)], 90, 90, 500),
        ("good", [condition("owner", "=", "yes")], 60, 62, 200),
    ]
    types = {"amount": "DOUBLE", "owner": "VARCHAR"}
    model = make_model(types, ["good", "bad"], rules, "weighted", {"bad": 600})
    model = replace(model, classes=tuple(replace(c, cases=100) for c in model.classes))
    return with_stand_ins(model, amount=StandIn(500.25), owner=StandIn("yes", seen=("no", "yes")))


def catalog(con):
    """Everything that a connection can see, temporary objects included."""
    return con.execute(
        "SELECT database_name, schema_name, table_name FROM duckdb_tables() UNION ALL"
        " SELECT database_name, schema_name, view_name FROM duckdb_views() WHERE NOT internal"
        " ORDER BY ALL"
    ).fetchall()
