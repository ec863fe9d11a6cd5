"""The coded cases and their blocks, in a private DuckDB. See sql/exact/blocks.sql."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import dataclass, replace
from string import Template

from sqlrules.cases.profile import Training
from sqlrules.cases.scales import complete_scales
from sqlrules.engines.base import Row
from sqlrules.engines.connect import open_workspace
from sqlrules.engines.workspace import Workspace
from sqlrules.learners.exact.coding import Coding, assign_codes, coded_cases
from sqlrules.listener import Listener
from sqlrules.model import Attribute, Comparison, Condition, Operator, Value
from sqlrules.options import Options
from sqlrules.queries import load_sql

# Pairs are looked up a page at a time, since a large table has millions and its rules use few.
_PAGE = 4096
# DuckDB gives each thread whole row groups, so on a smaller table more threads only cost time.
_ONE_ROW_GROUP = 122_880


@dataclass(frozen=True)
class Pair:
    """An attribute with a value or a half-interval. Its block is the cases with these codes."""

    id: int
    chain: int  # pairs of one chain have nested blocks, and the larger id is the narrower
    attribute: int
    operator: str
    low: int
    high: int
    marks: tuple[int, ...]
    size: int


def query(name: str, **parts: object) -> str:
    """One of sql/exact/, filled in. The parts are our own numbers and SQL, never a user's text."""
    return Template(load_sql(f"exact/{name}")).substitute(
        parts, supports=load_sql("exact/supports")
    )


def listed(numbers: Iterable[int]) -> str:
    return ", ".join(map(str, numbers))


def narrowest(pairs: Iterable[Pair]) -> list[Pair]:
    """The pairs that no other one makes needless, each where its chain first appears."""
    found: dict[int, Pair] = {}
    for pair in pairs:
        if pair.id >= found.get(pair.chain, pair).id:
            found[pair.chain] = pair
    return list(found.values())


def in_block(pairs: Iterable[Pair], code: str = "a{}") -> str:
    """SQL for whether a case lies in the block of all these pairs. `code` reads an attribute."""
    tests = []
    for pair in narrowest(pairs):
        value = code.format(pair.attribute)
        test = f"{value} BETWEEN {pair.low} AND {pair.high}"
        marked = f"({test} OR {value} IN ({listed(pair.marks)}))"
        tests.append(marked if pair.marks else test)
    return " AND ".join(tests) or "true"


class Blocks:
    def __init__(self, workspace: Workspace, training: Training, codings: Sequence[Coding]) -> None:
        self.workspace = workspace
        self.training = training
        self.codings = codings
        self._stopped = False
        self._pairs: dict[int, Pair] = {}
        self.cases, self.pair_count = workspace.fetch(
            "SELECT count(*), (SELECT count(*) FROM pairs) FROM cases"
        )[0]

    def ask(self, name: str, **parts: object) -> list[Row]:
        """Run a file of sql/exact/, and give the rows of its last statement."""
        if self._stopped:
            raise CancelledError
        return self.workspace.fetch(query(name, **parts))

    def for_thread(self, schema: str) -> Blocks:
        """The same blocks for another thread, whose tables go to a new schema."""
        workspace = self.workspace.branch(schema)
        workspace.run("CREATE TABLE cases AS FROM main.cases")
        return Blocks(workspace, self.training, self.codings)

    def stop(self) -> None:
        """Make another thread's work on these blocks fail soon."""
        self._stopped = True
        self.workspace.connection.interrupt()

    def pair(self, pair_id: int) -> Pair:
        if pair_id not in self._pairs:
            first = pair_id - pair_id % _PAGE
            for *fields, marks, size in self.workspace.fetch(
                "SELECT pair, chain, attribute, operator, low, high, marks, size FROM pairs"
                f" WHERE pair BETWEEN {first} AND {first + _PAGE - 1}"
            ):
                self._pairs[fields[0]] = Pair(*fields, marks=tuple(marks), size=size)  # type: ignore[misc]
        return self._pairs[pair_id]

    def condition(self, pairs: Sequence[Pair]) -> Condition:
        """One pair, or the two ends of an interval, in the table's own values."""
        coding = self.codings[pairs[0].attribute - 1]
        comparisons = []
        for pair in sorted(pairs, key=lambda pair: pair.operator == Operator.LE):
            low, high = pair.low - coding.first_value, pair.high - coding.first_value
            if pair.operator == Operator.LE:
                value = coding.scale.cut(high).below.value
            elif pair.operator == Operator.GE:
                value = coding.scale.cut(low - 1).above.value
            else:
                value = coding.scale.lows[low]
            comparisons.append(Comparison(Operator(pair.operator), value))
        return Condition(coding.attribute.name, tuple(comparisons))

    def attributes(self) -> tuple[Attribute, ...]:
        """The attributes, with V for each class that has a `-`."""
        held: dict[int, dict[Value, tuple[Value, ...]]] = defaultdict(dict)
        for number, concept, codes in self.workspace.fetch(
            "SELECT attribute, class, if(numeric, [min(value), max(value)], list(value))"
            " FROM concept_values GROUP BY attribute, numeric, class ORDER BY attribute, class"
        ):
            coding = self.codings[number - 1]
            bins = sorted(code - coding.first_value for code in codes)
            values = [coding.scale.lows[index] for index in bins[:-1]]
            label = self.training.classes[concept].label
            held[number][label] = (*values, coding.scale.highs[bins[-1]])
        return tuple(replace(c.attribute, concept_values=held[c.number]) for c in self.codings)


@contextmanager
def open_blocks(training: Training, options: Options, listener: Listener) -> Iterator[Blocks]:
    listener.progress("Finding values and cutpoints")
    engine = training.table.engine
    scales = complete_scales(training, options.max_cuts)
    codings = assign_codes(training, scales, options.null_means)
    with open_workspace(engine) as workspace:
        listener.progress("Coding the cases")
        columns = {coding.column: "INTEGER" for coding in codings}
        types = {"class": "INTEGER", "n": "BIGINT", **columns}
        engine.pull(coded_cases(training, codings, options.null_means), workspace, "coded", types)
        # Counting reads the list of codes, and selecting a block reads just its own columns.
        workspace.run(
            f"""CREATE TABLE cases AS
            SELECT rowid::INTEGER AS id, [{", ".join(columns)}]::INTEGER[] AS codes, * FROM coded;
            DROP TABLE coded"""
        )
        if workspace.fetch("SELECT count(*) FROM cases")[0][0] <= _ONE_ROW_GROUP:
            workspace.use_one_thread()
        _describe(workspace, codings)
        workspace.run(query("blocks"))
        yield Blocks(workspace, training, codings)


def _describe(workspace: Workspace, codings: Sequence[Coding]) -> None:
    attributes = [
        (c.number, c.attribute.numeric, c.lost, c.first_value, c.scale.bins) for c in codings
    ]
    places = [
        (c.first_value + index, c.first_value + place)
        for c in codings
        if not c.attribute.numeric
        for place, index in enumerate(c.pair_order())
        if place != index
    ]
    integers = dict.fromkeys(("lost", "first_value", "bins"), "INTEGER")
    workspace.create("attributes", {"attribute": "INTEGER", "numeric": "BOOLEAN", **integers})
    workspace.create("places", {"code": "INTEGER", "place": "INTEGER"})
    for table, rows in (("attributes", attributes), ("places", places)):
        if rows:
            workspace.insert(table, rows)
