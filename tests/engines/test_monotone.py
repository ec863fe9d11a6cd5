"""A monotone score on each engine."""

import sqlrules


def test_points_never_fall(database):
    rows = [(i % 50, "ab"[i * 37 % 101 < i % 50 + 30 * (20 < i % 50 < 26)]) for i in range(2_000)]
    database.create("t", {"x": "INTEGER", "y": "VARCHAR"}, rows)
    model = sqlrules.learn(database.connection, "t", "y", monotone="x:+")
    scored = f"(SELECT DISTINCT x, {model.to_case(database.name)} AS points FROM t)"
    pairs = f"{scored} AS a JOIN {scored} AS b ON a.x < b.x WHERE a.points"
    assert database.count(f"{pairs} < b.points")
    assert not database.count(f"{pairs} > b.points")
