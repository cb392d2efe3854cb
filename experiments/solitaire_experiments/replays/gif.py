"""A game as an animated GIF."""

import io

import numpy as np
from PIL import Image

from solitaire_env.rendering.picture import draw_picture
from solitaire_experiments.replays.game import Replay

_MOVE_MS, _HOME_MS, _PAUSE_MS = 500, 160, 2500


def animate(replay: Replay) -> bytes:
    """A frame for each move that is shown, and the end. The losing move is red and stays longer."""
    positions, actions, losing_move = replay.positions, replay.actions, replay.losing_move
    variant, last = positions[0].variant, len(actions)
    numbers = sorted({*range(replay.shown + 1), last})

    def draw(number: int, alarm: bool) -> Image.Image:
        if number == 0:
            return draw_picture(positions[0], alarm=alarm)
        if number > replay.shown:
            folded = f"the end, after {last - replay.shown:,} more moves"
            return draw_picture(positions[number], caption=folded, alarm=alarm)
        action = actions[number - 1]
        words = "this move lost the game" if alarm else positions[number - 1].describe(action)
        if len(words) > 44:
            words = f"{words[:2]} ... {words[words.index(' from') - 2 :]}"
        return draw_picture(positions[number], [action], f"{number}. {words}", alarm)

    def duration(number: int) -> int:
        if number in (losing_move, replay.shown, last):
            return _PAUSE_MS
        goes_home = variant.pair(actions[number])[1] == variant.piles
        return _HOME_MS if goes_home and number else _MOVE_MS

    # One palette for all frames, so that only what changes is stored.
    samples = [draw(0, False), draw(replay.shown // 2, False), draw(last, True), draw(last, False)]
    sheet = np.vstack([np.asarray(sample) for sample in samples])
    palette = Image.fromarray(sheet).quantize(48, Image.Quantize.FASTOCTREE)
    frames = (
        draw(number, number == losing_move).quantize(palette=palette, dither=Image.Dither.NONE)
        for number in numbers
    )
    content = io.BytesIO()
    durations = list(map(duration, numbers))
    next(frames).save(
        content, "GIF", save_all=True, append_images=frames, duration=durations, loop=0
    )
    return content.getvalue()
