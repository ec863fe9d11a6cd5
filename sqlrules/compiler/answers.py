"""The columns that classification adds: their names, their types, and a class as a constant."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import takewhile

from sqlrules import limits
from sqlrules.errors import InputError, OptionError
from sqlrules.model import RuleModel, format_value
from sqlrules.model.column import Column

_ROLES = ("prediction", "support", "match_kind", "tie", "probability", "rule_ids")
_MANY = re.compile("(support|probability)_.*|reason_[0-9]+", re.DOTALL)


@dataclass(frozen=True, kw_only=True)
class Answers:
    """Which columns to add. Each field is the option of that name."""

    prefix: str = ""
    rule_ids: bool = False
    supports: bool = False
    reasons: int = 0

    def __post_init__(self) -> None:
        if not hasattr(self.reasons, "__index__") or not 0 <= self.reasons <= limits.REASONS:
            raise OptionError(f"--reasons must be a whole number, at most {limits.REASONS}")
        object.__setattr__(self, "reasons", int(self.reasons))  # a view records it as JSON

    def owns(self, name: str) -> bool:
        """Whether some classification with this prefix could have added a column of this name."""
        role = name.removeprefix(self.prefix)
        return name.startswith(self.prefix) and (role in _ROLES or bool(_MANY.fullmatch(role)))


def added_columns(columns: Sequence[Column]) -> set[str]:
    """The columns that classification added.

    A copy of a classified table loses their marks, but has them side by side under one prefix.
    """
    added = {column.name for column in columns if column.added}
    names = [column.name for column in columns]
    for start, name in enumerate(names):
        answers = Answers(prefix=name.removesuffix("prediction"))
        always = [answers.prefix + role for role in _ROLES[:4]]
        if name not in added and names[start : start + 4] == always:
            run = list(takewhile(answers.owns, names[start:]))
            roles = [name.removeprefix(answers.prefix) for name in run]
            added.update(answers.prefix + role for role in roles if _fits(role, roles))
    return added


def _fits(role: str, roles: Sequence[str]) -> bool:
    """Supports come one to a class, so a single `support_calls` is the table's own."""
    if role.startswith("support_"):
        return sum(other.startswith("support_") for other in roles) > 1
    return "probability" in roles or not _MANY.fullmatch(role)


def class_suffixes(model: RuleModel) -> list[str]:
    """What tells the classes apart in column names, which engines compare ignoring case.

    PostgreSQL keeps only 63 bytes of a name, so long labels are cut. Spark takes `${` in a name
    for a variable, and has no escape for it.
    """
    texts = [format_value(label).encode()[:36].decode(errors="ignore") for label in model.labels]
    texts = [text.replace("${", "$_{") for text in texts]
    uses = Counter(text.casefold() for text in texts)
    return [t if uses[t.casefold()] == 1 else f"{t}#{i + 1}" for i, t in enumerate(texts)]


def check_clashes(added: Iterable[str], existing: Iterable[str], table: str) -> None:
    taken = {name.casefold(): name for name in existing}
    for name in added:
        if name.casefold() in taken:
            raise InputError(
                f"{table} already has a column {taken[name.casefold()]!r}; "
                "rename the added columns with --prefix"
            )
