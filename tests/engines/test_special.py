"""`--special` and `--cuts` on each engine."""

import sqlrules
from sqlrules.listener import Listener


def test_a_code_is_pointed_out_and_then_in_no_range(database):
    incomes = [-999 if i % 8 == 0 else i * 37 % 200 / 2 for i in range(400)]
    rows = [(x, i % 60, "ab"[0 <= x < 50 and i % 60 >= 25]) for i, x in enumerate(incomes)]
    database.create("t", {"income": "DOUBLE", "age": "INTEGER", "y": "VARCHAR"}, rows)
    for command in (sqlrules.inspect, sqlrules.learn):
        command(database.connection, "t", "y", listener=(listener := Listener()))
        assert any(note.endswith("--special income=-999") for note in listener.notes)
    options = {"special": "income=-999", "cuts": "age=18,25,65"}
    model = sqlrules.learn(database.connection, "t", "y", **options)
    assert {value for c in model.conditions_on["age"] for value in c.values("<", ">=")} == {25}
    assert database.count(f"t WHERE y = {model.to_case(database.name)}") == len(rows)
