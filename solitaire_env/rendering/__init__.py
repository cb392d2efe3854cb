"""Positions as text, as pictures and in a window."""

from collections.abc import Sequence
from typing import Any

from solitaire_env.position import Position

RENDER_FPS = 4


class Renderer:
    def __init__(self, mode: str | None) -> None:
        self._mode = mode

    def render(self, position: Position, last_actions: Sequence[int]) -> Any:
        return str(position)

    def close(self) -> None:
        pass
