"""Covers several classes at once, since no class's rules depend on another's.

DuckDB runs a query over a small table on one thread. So there each thread gets a worker: a
connection of its own to the same blocks, with a schema of its own for its working tables.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import ExitStack, closing, suppress
from queue import Empty, SimpleQueue

from sqlrules.learners.exact.blocks import Blocks
from sqlrules.learners.exact.coverage import Complex

type Cover = Callable[[int], list[Complex]]

# Each worker copies the cases and prepares its own search, which tiny tables do not repay.
_FEWEST_CASES = 200
_MOST_WORKERS = 8


def cover_classes(
    blocks: Blocks, concepts: Sequence[int], prepare: Callable[[Blocks], Cover], *, in_order: bool
) -> dict[int, list[Complex]]:
    """The rules of each class. `prepare` is called once a worker, and gives what covers a class."""
    count = min(blocks.workspace.idle_threads + 1, len(concepts), _MOST_WORKERS)
    if in_order or count == 1 or blocks.cases < _FEWEST_CASES:
        cover = prepare(blocks)
        return {concept: cover(concept) for concept in concepts}

    waiting: SimpleQueue[int] = SimpleQueue()
    for concept in concepts:
        waiting.put(concept)
    found: dict[int, list[Complex]] = {}

    def work(worker: Blocks) -> None:
        cover = prepare(worker)
        with suppress(Empty):
            while True:
                concept = waiting.get_nowait()
                found[concept] = cover(concept)

    with ExitStack() as stack:
        workers = [blocks.for_thread(f"thread{number}") for number in range(count)]
        for worker in workers:
            stack.enter_context(closing(worker.workspace.connection))
        pool = stack.enter_context(ThreadPoolExecutor(count))
        try:
            done, _ = wait([pool.submit(work, worker) for worker in workers], None, FIRST_EXCEPTION)
            for future in done:
                future.result()
        finally:
            for worker in workers:
                worker.stop()
    return {concept: found[concept] for concept in concepts}
