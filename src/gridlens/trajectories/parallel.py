"""Numbered pieces of work, shared among forks of this process."""

import gc
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context, parent_process
from multiprocessing.process import BaseProcess
from typing import Any, TypeVar, cast

Item = TypeVar("Item")
# In a worker, which inherits it: sending it with each piece would cost more than doing that.
inherited: list[Callable[[int], Iterable[Any]]] = []


def exit_with_parent() -> None:
    """If it were killed, it could not tell its workers to stop."""
    cast(BaseProcess, parent_process()).join()
    os._exit(1)


def adopt(work: Callable[[int], Iterable[Any]]) -> None:
    inherited.append(work)
    # A search for garbage among the parent's objects would copy all their pages.
    gc.freeze()
    threading.Thread(target=exit_with_parent, daemon=True).start()


def do_inherited(piece: int) -> list[Any]:
    return list(inherited[-1](piece))


def in_order(work: Callable[[int], Iterable[Item]], pieces: range, workers: int) -> Iterator[Item]:
    """The items of each piece in turn. A worker hands over a whole piece at once."""
    if (workers := min(workers, len(pieces))) <= 1:
        for piece in pieces:
            yield from work(piece)
        return
    # A spawned worker would run Snakemake's script again.
    pool = ProcessPoolExecutor(workers, get_context("fork"), adopt, (work,))
    try:
        for items in pool.map(do_inherited, pieces):
            yield from items
    finally:
        pool.shutdown(cancel_futures=True)
