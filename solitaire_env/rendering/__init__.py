"""Positions as text, as pictures and in a window. Nothing heavy loads until it is needed."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from solitaire_env import checks
from solitaire_env.game.position import Position
from solitaire_env.rendering.text import draw_text

RENDER_FPS = 4
_FULL_FRAMES = 16  # All frames of a batch have no more pixels than so many of one game.


class Renderer:
    """An environment's `render`, in one mode."""

    def __init__(self, mode: str | None) -> None:
        self._mode = mode
        self._window: Any = None

    def render(self, position: Position, last_actions: Sequence[int], games: int = 1) -> Any:
        """The position as one of so many `games` that are shown together."""
        if self._mode == "ansi":
            return draw_text(position)
        picture = checks.import_extra("solitaire_env.rendering.picture", "render")
        halvings = math.ceil(math.log2(max(1, games / _FULL_FRAMES)) / 2)
        frame = np.array(picture.draw_picture(position, last_actions).reduce(2**halvings))
        if self._mode == "rgb_array":
            return frame
        if self._window is None:
            self._window = checks.import_extra("solitaire_env.rendering.window", "render").Window()
        self._window.show(frame, RENDER_FPS)
        return None

    def close(self) -> None:
        if self._window is not None:
            self._window.close()
        self._window = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Renderer, (self._mode,)  # A twin opens its own window.
