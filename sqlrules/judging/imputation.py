"""How many rows hold a value that training gave no evidence about, and telling the user."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from sqlrules.compiler.stand_ins import UnknownValues
from sqlrules.engines.table import Table
from sqlrules.errors import InputError
from sqlrules.listener import Listener
from sqlrules.model import Attribute, RuleModel
from sqlrules.model.text import counted
from sqlrules.model.votes import Unknown
from sqlrules.printing import first_few
from sqlrules.syntax import nodes

# From this share of the rows up, the table is not like the one that the model was learned from.
_MATERIAL_SHARE = 0.05
_COLUMNS_NAMED = 5


@dataclass
class Imputation:
    """A tally of the rows that a model was applied to."""

    policy: Unknown = Unknown.TYPICAL
    rows: int = 0
    imputed: int = 0  # those with such a value, which under `Unknown.NULL` got no answer
    columns: Counter[str] = field(default_factory=Counter)

    def add(self, attributes: Iterable[Attribute], rows: int) -> None:
        """Count rows that hold such a value in just these attributes."""
        names = [attribute.name for attribute in attributes]
        self.rows += rows
        self.imputed += rows if names else 0
        self.columns.update(dict.fromkeys(names, rows))

    def __str__(self) -> str:
        ranked = sorted(self.columns.items(), key=lambda pair: (-pair[1], pair[0]))
        named = first_few([f"{name} {rows:,}" for name, rows in ranked], _COLUMNS_NAMED)
        fate = "no prediction for" if self.policy is Unknown.NULL else "imputed"
        return (
            f"{fate} {self.imputed:,} of {counted(self.rows, 'row')}, with a missing or unseen "
            f"value that training gave no evidence about ({named})"
        )

    def tell(self, listener: Listener, subject: str = "") -> None:
        if self.imputed:
            material = self.imputed >= _MATERIAL_SHARE * self.rows
            guessed = self.policy is Unknown.TYPICAL
            (listener.doubt if material and guessed else listener.note)(f"{subject}{self}")


def count_imputed(model: RuleModel, table: Table, policy: Unknown) -> Imputation:
    """A pass over just the columns that have stand-ins, with no vote."""
    tally, unknown = Imputation(policy), UnknownValues.over(table, model)
    if unknown.attributes:
        flagged = unknown.select({"flags": unknown.flags()}, table.from_clause())
        for flags, rows in table.engine.fetch(nodes.counted(flagged, ["flags"])):
            tally.add(unknown.flagged(flags), rows)
    return tally


def refuse_unknown(model: RuleModel, table: Table, policy: Unknown) -> None:
    """Under `Unknown.ERROR`, raise for such a value, in plainer words than the engine would."""
    if policy is not Unknown.ERROR or not (unknown := UnknownValues.over(table, model)).attributes:
        return
    complaints = unknown.select({"complaint": unknown.complaint()}, table.from_clause())
    first = nodes.select(
        [nodes.column("complaint")],
        nodes.subquery(complaints, "complaints"),
        where=nodes.is_given(nodes.column("complaint")),
        limit=1,
    )
    for (complaint,) in table.engine.fetch(first):
        raise InputError(f"in {table.name}, {complaint}; correct it, or change --unknown")
