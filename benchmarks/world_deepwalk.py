"""Times gensim's DeepWalk (skip-gram, one epoch) on walks that are already in a file."""

import json
import sys

from gensim.models import Word2Vec

from benchmarks.harness import THREADS, best_time

request = json.load(sys.stdin)
seconds, model = best_time(
    lambda: Word2Vec(**request, sg=1, min_count=1, sample=0, epochs=1, workers=THREADS), 1
)
print(json.dumps({"seconds": seconds, "cells": len(model.wv)}))
