"""Randomness derived from the seed and a name, so that adding an analysis changes no other number."""

import hashlib

import numpy as np

from xaireport.arrays import FloatArray, HashArray, IntArray


def _key(seed: int, names: tuple[str, ...]) -> int:
    digest = hashlib.sha256("\0".join((str(seed), *names)).encode()).digest()
    return int.from_bytes(digest[:8], "little")


def generator(seed: int, *names: str) -> np.random.Generator:
    """The random stream that belongs to these names under this seed."""
    return np.random.default_rng(_key(seed, names))


def some_rows(count: int, most: int, rng: np.random.Generator) -> IntArray:
    """Up to `most` of `count` positions, drawn without replacement and sorted. Taking all leaves `rng` as it is."""
    return np.arange(count) if count <= most else np.sort(rng.choice(count, most, replace=False))


def lottery(hashes: HashArray, seed: int, *names: str) -> FloatArray:
    """A uniform number in [0, 1) per hash. Equal hashes draw equal numbers, wherever their rows stand."""
    # The SplitMix64 finaliser: every input bit reaches every output bit.
    mixed = hashes + np.uint64(_key(seed, names))
    mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return ((mixed ^ (mixed >> np.uint64(31))) >> np.uint64(11)).astype(np.float64) / 2.0**53
