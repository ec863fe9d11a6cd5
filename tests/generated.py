"""Generated tables, and checks that every noise-tolerant model must pass."""

import sqlrules


def create(con, name, rows, columns, seed=0):
    """In `columns`, `u(j)` is the j-th uniform number of the row `i`."""
    con.execute(
        "CREATE OR REPLACE MACRO uniform(i, j) AS hash(hash(i * 4096 + j)) % 1000000 / 1000000"
    )
    columns = columns.replace("u(", f"uniform(2 * i + {seed}, ")
    con.execute(f"CREATE OR REPLACE TABLE {name} AS SELECT {columns} FROM range({rows}) AS _(i)")


def numbers(count):
    return ", ".join(f"u({j}) AS x{j}" for j in range(count))


def noisy(truth, share=0.05):
    return f"({truth}) <> (u(-1) < {share}) AS class"


SLOPE = f"{numbers(4)}, {noisy('x0 + x1 + x2 > 1.5')}"


def learner(algorithm):
    def learn(con, table="t", **options):
        return sqlrules.learn(con, table, target="class", algorithm=algorithm, **options)

    return learn


def notes(model):
    return "\n".join(model.origin.notes)


def thresholds(model):
    return {k.value for rule in model.rules for c in rule.conditions for k in c.comparisons}


def measure(con, model, table, aggregate):
    return model.classify(con, table).aggregate(aggregate).fetchall()[0][0]


def accuracy(con, model, table="t"):
    return measure(con, model, table, "avg((prediction = class)::INTEGER)")


def held_out(learn, con, rows, columns, **options):
    """A model learned on one table, and its accuracy on another."""
    create(con, "t", rows, columns)
    create(con, "test", max(rows, 5_000), columns, seed=1)
    model = learn(con, **options)
    return model, accuracy(con, model, "test")


def predicates(con, model):
    """Each rule's SQL, from the store."""
    model.save(con, "checked", replace=True)
    query = "SELECT predicate FROM sqlrules.rules WHERE model = 'checked' ORDER BY rule_id"
    return [predicate for (predicate,) in con.execute(query).fetchall()]


def decided(con, model, table="t"):
    """For each line of a list, the rows of each class that `classify` gives to it."""
    counts = {line.id: {} for line in model.lines}
    answers = model.classify(con, table, rule_ids=True).filter("class IS NOT NULL")
    for rule_id, label, rows in answers.aggregate("rule_ids, class, count(*)").fetchall():
        counts[int(rule_id or 0)][label] = rows
    return list(counts.values())


def assert_counts_are_true(con, model, table="t"):
    assert [rule.id for rule in model.rules] == list(range(1, len(model.rules) + 1))
    if model.last_line:
        for line, rows in zip(model.lines, decided(con, model, table), strict=True):
            assert line.outcome.cases == rows
            assert (line.strength, line.domain_size) == (rows[line.label], sum(rows.values()))
        return
    shares = {concept.label: concept.cases for concept in model.classes}
    for rule, predicate in zip(model.rules, predicates(con, model), strict=True):
        query = f"SELECT count(*) FILTER (class = ?), count(*) FROM {table} WHERE {predicate}"
        assert con.execute(query, [rule.label]).fetchall() == [(rule.strength, rule.domain_size)]
        assert rule.precision > shares[rule.label] / sum(shares.values())
        assert type(rule.weight) is int
        assert rule.weight > 0
