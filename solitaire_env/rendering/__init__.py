"""Positions as text, as pictures and in a window. Nothing heavy loads until it is needed."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from solitaire_env import checks
from solitaire_env.game.position import Position
from solitaire_env.rendering.text import draw_text

RENDER_FPS = 4


class Renderer:
    """An environment's `render`, in one mode."""

    def __init__(self, mode: str | None) -> None:
        self._mode = mode
        self._window: Any = None

    def render(self, position: Position, last_actions: Sequence[int]) -> Any:
        if self._mode == "ansi":
            return draw_text(position)
        picture = checks.import_extra("solitaire_env.rendering.picture", "render")
        frame = np.array(picture.draw_picture(position, last_actions))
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
