import numpy as np


def random_digests(count, seed=0):
    return np.random.default_rng(seed).integers(0, 2**64, (count, 2), dtype=np.uint64)


def as_tuples(digests):
    return [tuple(row) for row in digests.tolist()]
