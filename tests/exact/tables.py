"""Small tables for the exact learners' tests."""

from dataclasses import replace

from sqlrules.cases.counts import firing_patterns
from sqlrules.cases.profile import profile
from sqlrules.compiler.lookups import RULES_A_WORD
from sqlrules.engines.duckdb import DuckDBEngine
from sqlrules.learners.exact.learn import learn_exact
from sqlrules.listener import Listener
from sqlrules.model.text import rule_text
from sqlrules.model.values import from_engine
from sqlrules.options import Options
from sqlrules.sources.tables import open_relation


class Recorder(Listener):
    def __init__(self):
        super().__init__()
        self.warnings, self.lines, self.stages = [], [], []

    def warn(self, text):
        self.warnings.append(text)

    def trace(self, line):
        self.lines.append(line)

    def progress(self, stage, done=0, total=None):
        self.stages.append((stage, done, total))


def create(con, columns, rows):
    """The table `t`, from its column definitions and rows."""
    con.execute(f"CREATE OR REPLACE TABLE t ({columns})")
    DuckDBEngine(con).insert("t", rows)
    return open_relation(DuckDBEngine(con), "t")


def create_marked(con, rows, numeric):
    """A table as a LERS file gives it: numbers are typed, and a hidden column keeps the marks."""
    width = len(rows[0]) - 1
    columns = [f"x{a} {'INTEGER' if a in numeric else 'VARCHAR'}" for a in range(width)]
    columns += ["y VARCHAR", *(f"written{a} VARCHAR" for a in numeric)]
    cells = [
        [None if a in numeric and v in ("*", "-") else v for a, v in enumerate(row)]
        + [row[a] for a in numeric]
        for row in rows
    ]
    table = create(con, ", ".join(columns), cells)
    visible = [
        replace(column, written=f"written{a}" if a in numeric else None)
        for a, column in enumerate(table.columns[: width + 1])
    ]
    return replace(table, columns=tuple(visible), marks=True)


def learn(table, listener=None, target="y", **options):
    options = Options(**{"algorithm": "mlem2", **options})
    listener = listener or Recorder()
    return learn_exact(profile(table, target, options, listener), options, listener)


def texts(model):
    return [rule_text(model, rule) for rule in model.rules]


def assert_counts_hold(model, table):
    """The compiled conditions select, on the table itself, the rows that the learner counted."""
    label = table.operands.label(table.column(model.target.name))
    patterns = table.engine.fetch(firing_patterns(model, table, {"label": label}))
    for index, rule in enumerate(model.rules):
        word, bit = divmod(index, RULES_A_WORD)
        fired = [
            (from_engine(found, model.target.kind), n)
            for found, *words, n in patterns
            if found is not None and words[word] >> bit & 1
        ]
        assert sum(n for found, n in fired if found == rule.label) == rule.strength
        assert sum(n for _, n in fired) == rule.domain_size
