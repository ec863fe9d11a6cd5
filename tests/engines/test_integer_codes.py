"""Every engine tells a column of codes from a measurement."""

import random

import sqlrules


def test_only_the_code_is_named(database):
    rng = random.Random(0)
    risky = {zip_code: rng.random() < 0.5 for zip_code in rng.sample(range(10_000, 99_999), 80)}
    rows = []
    for _ in range(1_200):
        zip_code, age = rng.choice(list(risky)), rng.randrange(20, 70)
        label = "yes" if risky[zip_code] and age > 24 else "no"
        rows.append((None if rng.random() < 0.05 else zip_code, age, label))
    database.create("t", {"zip code": "BIGINT", "value": "INTEGER", "y": "VARCHAR"}, rows)
    listener = sqlrules.Listener()
    # With so few cuts the bins cannot be asked, so the engine reads both columns.
    options = {"algorithm": "weighted", "max_cuts": 10, "listener": listener}
    sqlrules.learn(database.connection, "t", "y", **options)
    (note,) = (note for note in listener.notes if "codes" in note)
    assert note.startswith("column 'zip code' may hold codes")
