"""A game as an animated GIF."""

import io
from collections.abc import Sequence

from PIL import Image

from solitaire_env import Position
from solitaire_env.rendering.picture import draw_picture

_MOVE_MS, _HOME_MS, _PAUSE_MS = 500, 160, 2500


def animate(
    positions: Sequence[Position], actions: Sequence[int], losing_move: int | None
) -> bytes:
    """A frame for each position. The losing move is red, and stays longer."""
    variant = positions[0].variant

    def draw(number: int, alarm: bool) -> Image.Image:
        if number == 0:
            return draw_picture(positions[0], alarm=alarm)
        action = actions[number - 1]
        words = "this move lost the game" if alarm else positions[number - 1].describe(action)
        if len(words) > 44:
            words = f"{words[:2]} ... {words[words.index(' from') - 2 :]}"
        return draw_picture(positions[number], [action], f"{number}. {words}", alarm)

    def duration(number: int) -> int:
        if number in (losing_move, len(actions)):
            return _PAUSE_MS
        goes_home = variant.pair(actions[number])[1] == variant.piles
        return _HOME_MS if goes_home and number else _MOVE_MS

    # One palette for all frames, so that only what changes is stored.
    last = len(actions)
    palette = _palette(
        [draw(0, False), draw(last // 2, False), draw(last, True), draw(last, False)]
    )
    frames = (
        draw(number, number == losing_move).quantize(palette=palette, dither=Image.Dither.NONE)
        for number in range(len(positions))
    )
    content = io.BytesIO()
    durations = list(map(duration, range(len(positions))))
    next(frames).save(
        content, "GIF", save_all=True, append_images=frames, duration=durations, loop=0
    )
    return content.getvalue()


def _palette(samples: list[Image.Image]) -> Image.Image:
    width, height = samples[0].size
    sheet = Image.new("RGB", (width, height * len(samples)))
    for row, sample in enumerate(samples):
        sheet.paste(sample, (0, row * height))
    return sheet.quantize(48, Image.Quantize.FASTOCTREE)
