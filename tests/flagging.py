"""Hand-made one-class models."""

from dataclasses import replace

from making import condition, fit_list

PREMISES = [
    [condition("age", "<", 30), condition("region", "=", "east")],
    [condition("age", "<", 25)],
    [condition("month", "=", 7), condition("region", "<>", "west")],
]
TESTS = ["age < 30 AND region = 'east'", "age < 25", "month = 7 AND region <> 'west'"]


def fit_flags(con, table, target, label, premises, **options):
    """Rules with these conditions that flag `label`, with the numbers that the table gives."""
    listed = fit_list(con, table, target, premises, **options)
    other = next(each for each in listed.labels if each != label)
    model = replace(listed, only_class=label, stale=True).with_lines(
        replace(line, label=label if line.id else other) for line in listed.lines
    )
    return replace(model.recount(con, table, refit=True), edited=False)


def customers_flags(con, table="customers", premises=PREMISES, **options):
    """Flags `pause`, one of three classes. The second and third rules overlap those above."""
    return fit_flags(con, table, "outcome", "pause", premises, **options)


def by_hand(con, table, where="TRUE"):
    """The figures of each of `TESTS`, by the keys that they have in JSON."""

    def count(test):
        query = f"SELECT count(*), count_if(outcome = 'pause') FROM {table}"
        rows, cases = con.sql(f"{query} WHERE {where} AND ({test})").fetchall()[0]
        return rows, cases or 0

    (all_rows, all_cases), above = count("TRUE"), (0, 0)
    for place, test in enumerate(TESTS, 1):
        (rows, cases), running = count(test), count(" OR ".join(TESTS[:place]))
        yield {
            "alone_rows": rows,
            "alone_cases": cases,
            "alone_precision": cases / rows if rows else None,
            "alone_lift": cases * all_rows / (rows * all_cases) if rows else None,
            "added_rows": running[0] - above[0],
            "added_cases": running[1] - above[1],
            "running_recall": running[1] / all_cases,
            "running_precision": running[1] / running[0] if running[0] else None,
            "running_share_flagged": running[0] / all_rows,
        }
        above = running
