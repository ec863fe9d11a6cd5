"""Libraries that only some file formats need."""

from importlib import import_module
from typing import Any

from sqlrules.errors import needs_extra


def require(module: str, extra: str, package: str) -> Any:
    with needs_extra(extra, package):
        return import_module(module)
