"""Work that engines or words of bits limit, in parts."""

from collections.abc import Sequence


def batches[T](items: Sequence[T], size: int) -> list[Sequence[T]]:
    return [items[start : start + size] for start in range(0, len(items), size)]
