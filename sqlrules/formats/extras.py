"""Libraries that only some file formats need."""

from importlib import import_module
from typing import Any

from sqlrules.errors import SqlRulesError


def require(module: str, extra: str, package: str) -> Any:
    try:
        return import_module(module)
    except ImportError:
        raise SqlRulesError(
            f"{extra} files need the '{extra}' extra; add it with: pip install {package}"
        ) from None
