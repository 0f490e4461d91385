"""Embeddings for clustering, with an LRU cache because errors and common questions repeat."""

from collections.abc import Sequence
from threading import Lock

import numpy as np
from cachetools import LRUCache

from evals.triage.clustering import Vector

_vector_cache: LRUCache[int, Vector] = LRUCache(maxsize=5000)
_cache_lock = Lock()


def embed_with_cache(texts: Sequence[str]) -> Vector:
    from evals.judges.local.runtime.inference import embed_for_clustering

    with _cache_lock:
        vectors = {text: _vector_cache.get(hash(text)) for text in texts}
        if uncached_texts := [text for text, vector in vectors.items() if vector is None]:
            for text, vector in zip(
                uncached_texts, embed_for_clustering(uncached_texts), strict=True
            ):
                vectors[text] = _vector_cache[hash(text)] = vector
    return np.array([vectors[text] for text in texts], dtype=np.float32)
