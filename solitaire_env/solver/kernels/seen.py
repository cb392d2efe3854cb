"""An exact set of positions, up to the order of piles, for the searches.

`keys` holds the positions' keys in the order they came. `index` is an open-addressing table of
row numbers plus one; its length is a power of two, at least twice that of `keys`. Whole keys are
compared, so a hash collision costs time and nothing else.
"""

import numpy as np

from solitaire_env.aliases import Array
from solitaire_env.compiler.decorators import helper, kernel
from solitaire_env.compiler.memory import fill
from solitaire_env.core.board import KEY_WORDS

_MULTIPLIERS = np.array(
    [
        0x1E3779B97F4A7C15,
        0x3F58476D1CE4E5B9,
        0x14D049BB133111EB,
        0x2545F4914F6CDD1D,
        0x5851F42D4C957F2D,
        0x369DEA0F31A53F85,
        0x27BB2EE687B0B0FD,
    ]
)
# A product's low bits ignore its factors' high ones, so high bits are shifted down first.
_FOLD, _HALF_WORD = 29, 32


def index_size(rows: int) -> int:
    """The length of an index for so many keys."""
    return 1 << (2 * rows - 1).bit_length()


@helper
def _term(value: int, word: int) -> int:
    return int((value ^ (value >> _FOLD)) * _MULTIPLIERS[word])


@helper
def hash_of(key: Array) -> int:
    """A sum over the key's words, so that a change to one is cheap to follow."""
    total = 0
    for word in range(KEY_WORDS):
        total += _term(key[word], word)
    return total


@helper
def find_near(keys: Array, index: Array, key: Array, hashed: int, byte: int, flips: int) -> int:
    """`find` for `key` with these bits of one byte flipped, given `hash_of(key)`."""
    changed, flips = (byte >> 3) & 7, flips << (8 * (byte & 7))
    hashed += _term(key[changed] ^ flips, changed) - _term(key[changed], changed)
    bucket = ((hashed ^ (hashed >> _HALF_WORD)) * _MULTIPLIERS[0]) >> _HALF_WORD
    while True:
        bucket &= len(index) - 1
        row, difference = index[bucket] - 1, 0
        if row < 0:
            return int(bucket)
        for word in range(KEY_WORDS):
            difference |= keys[row, word] ^ key[word] ^ (flips if word == changed else 0)
        if difference == 0:
            return int(bucket)
        bucket += 1


@helper
def find(keys: Array, index: Array, key: Array) -> int:
    """The bucket that holds `key`, or else the empty one where it belongs."""
    return find_near(keys, index, key, hash_of(key), 0, 0)


@helper
def add(keys: Array, index: Array, key: Array, bucket: int, row: int) -> None:
    fill(keys[row], key, KEY_WORDS)
    index[bucket] = row + 1


@kernel
def reindex(keys: Array, index: Array, start: int, stop: int) -> None:
    """Enter these rows in a new, larger index."""
    for row in range(start, stop):
        index[find(keys, index, keys[row])] = row + 1
