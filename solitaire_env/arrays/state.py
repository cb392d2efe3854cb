"""A position as facts about each card, which a move can update without any search."""

import sys
from typing import Any, NamedTuple, TypeAlias

import array_api_compat

Tensor: TypeAlias = Any  # an array of NumPy, JAX or PyTorch
Namespace: TypeAlias = Any  # the Array API standard's functions, for one of those

# The kernels have these too, but to import them would load Numba.
CARDS, SUITS, KING = 52, 4, 13
FIRST_CODE = 4  # A card's row is its code less this.
TO_HOME, TO_CELL, TO_EMPTY_COLUMN, TO_PARENT, TO_OTHER_PARENT, KINDS = range(6)


class State(NamedTuple):
    """Integer arrays, each with one axis after the leading ones. All but `roots` are by card."""

    piles: Tensor  # columns, then cells, then home
    levels: Tensor  # how many cards lie beneath it
    covering: Tensor  # how many lie above it
    breaks: Tensor  # how many of those are not on a parent
    on_parent: Tensor  # 1 if it lies on a parent
    gaps: Tensor  # its rank less its foundation's: 1 if it is the next to go home
    moves: Tensor  # a bit for each kind of action that is legal
    roots: Tensor  # by pile: the code of its bottom card, or 0 if it is empty


def namespace_of(array: Tensor) -> Namespace | None:
    """The functions of its library, or None if it is no array."""
    # `torch.compile` gives a warning for each of the caches in array-api-compat's own test.
    if "torch" in sys.modules and isinstance(array, sys.modules["torch"].Tensor):
        from array_api_compat import torch

        return torch
    is_array = array_api_compat.is_array_api_obj(array)
    return array_api_compat.array_namespace(array) if is_array else None


def is_jax(xp: Namespace) -> bool:
    return bool(xp.__name__ == "jax.numpy")


def integers(xp: Namespace, wide: bool = False) -> Any:
    """The type of a state's arrays, or a `wide` one for numbers past 127."""
    if xp.__name__.endswith("torch"):
        return xp.int32  # On narrower ones, `torch.compile` 2.13 gave wrong masks on a CPU.
    return xp.int16 if wide else xp.int8


def device_of(xp: Namespace, like: Tensor) -> Any:
    """Where to put a constant. JAX moves one by itself, also to arrays on several devices."""
    return None if is_jax(xp) else getattr(like, "device", None)


def count_to(xp: Namespace, stop: int, like: Tensor) -> Tensor:
    """0 to `stop` - 1 on a last axis, with the type, device and number of axes of `like`."""
    numbers = xp.arange(stop, dtype=like.dtype, device=device_of(xp, like))
    return numbers[(None,) * (like.ndim - 1)]


def indices(xp: Namespace, numbers: Tensor) -> Tensor:
    """In the library's own type for indices, which has 32 bits in JAX and 64 in PyTorch."""
    return xp.astype(numbers, xp.arange(0, device=device_of(xp, numbers)).dtype)


def pick(xp: Namespace, values: Tensor, places: Tensor) -> Tensor:
    """Each game's values at its own places along the last axis."""
    return xp.take_along_axis(values, indices(xp, places), axis=-1)


def count(xp: Namespace, flags: Tensor) -> Tensor:
    """How many along the last axis are true, as an axis of length 1."""
    return xp.sum(xp.astype(flags, integers(xp)), axis=-1, dtype=integers(xp), keepdims=True)
