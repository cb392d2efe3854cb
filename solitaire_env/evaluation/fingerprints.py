"""A digest of a policy's weights, by which a results folder knows what began it."""

import hashlib
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np


def fingerprint(policy: Any) -> str | None:
    """A digest of the weights, if the policy has a `state_dict` or is a method of what has one."""
    owner = getattr(policy, "__self__", policy)
    network = getattr(owner, "policy", owner)
    if not callable(getattr(network, "state_dict", None)):
        return None
    digest = hashlib.sha256()
    for part in _contents(network.state_dict()):
        digest.update(part)
    return digest.hexdigest()


def _contents(state: Any) -> Iterator[bytes]:
    """Numbers and text, however nested. Other objects have no form that outlasts a process."""
    if isinstance(state, Mapping):
        for key, part in state.items():  # Stored digests leave out the keys of tensors.
            yield from _contents(part if hasattr(part, "is_quantized") else (key, part))
    elif isinstance(state, list | tuple):
        for part in state:
            yield from _contents(part)
    elif callable(getattr(state, "state_dict", None)):
        yield from _contents(state.state_dict())
    elif hasattr(state, "is_quantized"):  # a PyTorch tensor
        plain = state.dequantize() if state.is_quantized else state.to_dense()
        yield plain.detach().cpu().double().numpy().tobytes()
    elif hasattr(state, "__array__"):
        array = np.asarray(state)
        yield from _contents(list(array.flat)) if array.dtype == object else [array.tobytes()]
    elif isinstance(state, int | float | str | bytes):
        yield f"{state!r},".encode()
