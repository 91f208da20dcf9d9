"""Our timings of language work, set beside those of peers that run in their own environments."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from benchmarks.harness import Comparison, best_time, peer_python, run_apart
from gridlens.language.download import fetch


class Row(NamedTuple):
    work: str
    peer: str  # a key of language_peers.PEERS
    target: float | None
    model: str
    inputs: Any  # for the peer
    seconds: float
    values: Sequence[float]
    batches: Sequence[int] = (16, 32, 96)  # of which the peer gets its best
    note: str = ""


def timed_scores(model, pairs):
    seconds, scores = best_time(partial(model.score, pairs), 2)
    return seconds, [score.logprob for score in scores]


def run_peers(rows, python):
    jobs = [
        {"peer": r.peer, "folder": str(fetch(r.model)[0]), "inputs": r.inputs, "batches": r.batches}
        for r in rows
    ]
    return run_apart("benchmarks.language_peers", {"jobs": jobs}, python)


def compared(row, theirs):
    # Even a plain float32 pass of pythia-70m misses a sentence's float64 score by some thousandths.
    relative = 5e-4 if "pythia" in row.model else 1e-5
    np.testing.assert_allclose(row.values, theirs["values"], relative, 1e-3, err_msg=row.work)
    error = np.abs(np.subtract(row.values, theirs["values"])).max()
    notes = (
        f"{len(row.values)} scores, within {error:.0e}",
        f"the peer's batch is {theirs['batch']}",
    )
    note = "; ".join(filter(None, [*notes, row.note]))
    return Comparison(row.work, row.peer, row.seconds, theirs["seconds"], row.target, note)


def beside_peers(rows, environment="language"):
    return map(compared, rows, run_peers(rows, peer_python(environment)))
