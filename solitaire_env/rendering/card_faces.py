"""Pictures of single cards. Suits are drawn as shapes, and the font comes with Pillow."""

import math
from functools import cache
from typing import Any

from PIL import Image, ImageDraw, ImageFont

from solitaire_env.core.board import rank_of, suit_of
from solitaire_env.game.cards import RANKS, SUIT_LETTERS, is_red

WIDTH, HEIGHT, CORNER = 56, 76, 6
RED, BLACK, PAPER, EDGE = (200, 24, 32), (24, 24, 28), (253, 252, 247), (110, 110, 110)
_SCALE = 4  # Shapes are drawn large and shrunk, which smooths their edges.

Colour = tuple[int, int, int]


@cache
def font(size: int) -> Any:
    return ImageFont.load_default(size)


@cache
def suit_sign(suit: int, size: int, colour: Colour) -> Image.Image:
    side = size * _SCALE
    image = Image.new("RGBA", (side, side), (*colour, 0))
    draw = ImageDraw.Draw(image)

    def polygon(points: list[tuple[float, float]]) -> None:
        draw.polygon([(x * side, y * side) for x, y in points], fill=colour)

    name = SUIT_LETTERS[suit]
    if name == "D":
        polygon([(0.5, 0), (0.9, 0.5), (0.5, 1), (0.1, 0.5)])
    elif name == "H":
        polygon(_heart())
    elif name == "S":
        polygon([(x, 0.8 - 0.82 * y) for x, y in _heart()])
    else:
        for x, y in ((0.5, 0.23), (0.23, 0.58), (0.77, 0.58)):
            draw.circle((x * side, y * side), 0.225 * side, fill=colour)
    if name in "CS":
        polygon([(0.46, 0.4), (0.54, 0.4), (0.55, 0.75), (0.68, 1), (0.32, 1), (0.45, 0.75)])
    return image.resize((size, size), Image.Resampling.LANCZOS)


def _heart() -> list[tuple[float, float]]:
    points = []
    for step in range(60):
        t = step * math.tau / 60
        rise = 13 * math.cos(t) - 5 * math.cos(2 * t) - 2 * math.cos(3 * t) - math.cos(4 * t)
        points.append((0.5 + 0.47 * math.sin(t) ** 3, 0.43 - rise / 30))
    return points


@cache
def card_face(card: int) -> Image.Image:
    colour = RED if is_red(card) else BLACK
    image = Image.new("RGBA", (WIDTH * _SCALE, HEIGHT * _SCALE), (*EDGE, 0))
    draw = ImageDraw.Draw(image)
    box = (0, 0, image.width - 1, image.height - 1)
    draw.rounded_rectangle(box, CORNER * _SCALE, PAPER, EDGE, _SCALE)
    rank = RANKS[rank_of(card) - 1].replace("T", "10")
    draw.text((5 * _SCALE, 18 * _SCALE), rank, colour, font(19 * _SCALE), "ls", stroke_width=2)
    image = image.resize((WIDTH, HEIGHT), Image.Resampling.LANCZOS)
    image.alpha_composite(suit_sign(suit_of(card), 16, colour), (WIDTH - 21, 3))
    image.alpha_composite(suit_sign(suit_of(card), 34, colour), ((WIDTH - 34) // 2, 32))
    return image
