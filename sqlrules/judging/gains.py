"""How well the positive class's probability ranks the rows: KS, and the gains table."""

from dataclasses import dataclass
from decimal import ROUND_FLOOR, Context, Decimal
from typing import Any

from sqlrules.engines.workspace import Workspace
from sqlrules.model.flags import Catch
from sqlrules.queries import load_sql

# Finer at the top, where a rare class's cut-off lies.
_PERCENTS = (1, 2, 3, 5, 10, 15, 20, 25, 30, 40, 50, 60, 70, 80, 90, 100)
_MOST_LINES = 20


@dataclass(frozen=True)
class Gain(Catch):
    """The rows whose probability of the positive class is at least `cut_off`."""

    cut_off: float
    is_model_cut_off: bool  # these are the rows that the model's own cut-off selects

    @property
    def cut_off_text(self) -> str:
        """Rounded down, so that as a `--threshold` it leaves none of the rows out."""
        exact = Decimal(repr(self.cut_off))
        if 0 < self.cut_off < 0.001:
            return f"{Context(2, ROUND_FLOOR).plus(exact):g}"
        return str(exact.quantize(Decimal("0.0001"), ROUND_FLOOR))

    def to_dict(self) -> dict[str, float | None]:
        own = {"is_model_cut_off": self.is_model_cut_off}
        return {"cut_off": self.cut_off, **super().to_dict(), **own}


def count_gains(
    workspace: Workspace, place: int, cut_off: float | None
) -> tuple[float | None, tuple[Gain, ...]]:
    """KS and the gains table of one class in the workspace's table `chances`."""
    parameters: Any = {"class": place}
    workspace.run(load_sql("judging/levels"), parameters)
    ((ks,),) = workspace.fetch("SELECT max(gap) FROM levels")
    shares = [percent / 100 for percent in _PERCENTS]
    parameters = {"shares": shares, "most": _MOST_LINES, "cut_off": cut_off}
    return ks, tuple(Gain(*line) for line in workspace.fetch(load_sql("judging/gains"), parameters))
