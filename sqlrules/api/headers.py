"""What an export says about its model."""

from sqlrules.formats.document import checksum
from sqlrules.model import RuleModel
from sqlrules.model.cut_offs import cut_off_text
from sqlrules.model.text import counted
from sqlrules.model.votes import vote_of
from sqlrules.version import VERSION


def header(model: RuleModel, name: str | None) -> list[str]:
    """Sentences that trace deployed SQL to the model. Its checksum is the store's."""
    origin = model.origin
    source = origin.source or "not recorded"
    source += f" ({counted(origin.rows, 'row')})" if origin.rows else ""
    source += f" where {origin.options['where']}" if origin.options.get("where") else ""
    made = f"made by sqlrules {origin.version}, " if origin.version else ""
    cut_off = cut_off_text(model)
    # Each ends in a full stop: in Spark, a last backslash carries a comment on to the next line.
    lines = [
        f"Model: {name or 'unnamed'}.",
        f"Source: {source}.",
        f"Version: checksum {checksum(model)}, {made}exported by sqlrules {VERSION}.",
        cut_off and f"{cut_off}.",
        vote_of(model).assumption,
    ]
    return list(filter(None, lines))
