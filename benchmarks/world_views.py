"""Times one 3D view in a process of its own, so that its peak memory is its own."""

import json
import sys
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.harness import THREADS, best_time, peak_mb

request = json.load(sys.stdin)
folder = Path(request["folder"])
embedding = np.load(folder / "embedding.npy")
if request["who"] == "gridlens":
    from benchmarks.world_inputs import cluttered_world
    from gridlens.worlds.isomap import isomap
    from gridlens.worlds.settings import View

    world = cluttered_world(len(embedding))
    seconds, points = best_time(lambda: isomap(world, embedding, View(), THREADS), 2)
else:
    from sklearn.manifold import Isomap
    from sklearn.preprocessing import normalize

    peer = Isomap(n_neighbors=8, n_components=3, n_jobs=THREADS)
    with threadpool_limits(THREADS):
        seconds, points = best_time(lambda: peer.fit_transform(normalize(embedding, copy=False)), 1)
np.save(folder / f"{request['who']}.npy", points)
print(json.dumps({"seconds": seconds, "peak_mb": peak_mb()}))
