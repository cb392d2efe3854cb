"""A position as a card table. All frames of one game's rules have the same size."""

from collections.abc import Sequence

from PIL import Image, ImageDraw

from solitaire_env.game.cards import card_code, pile_label
from solitaire_env.game.position import Position
from solitaire_env.game.variants import Variant
from solitaire_env.rendering.card_faces import CORNER, HEIGHT, WIDTH, card_face, font, suit_sign

FELT, OUTLINE, LABEL = (22, 101, 62), (64, 140, 100), (196, 226, 206)
MARK, ALARM = (255, 200, 40), (255, 72, 72)
_PITCH, _MARGIN, _FAN, _TIGHTEST_FAN = 64, 16, 25, 20
_TOP_ROW, _COLUMN_ROW, _CAPTION = 28, 136, 32


def frame_size(variant: Variant) -> tuple[int, int]:
    """Multiples of 16, which video codecs take as they are."""
    across = max(variant.columns, variant.cells + 4.5, 8)
    height = _COLUMN_ROW + (variant.tallest_column - 1) * _TIGHTEST_FAN + HEIGHT + _CAPTION
    return int(across * _PITCH) + 2 * _MARGIN, -(-height // 16) * 16


def draw_picture(
    position: Position, last_actions: Sequence[int] = (), caption: str = "", alarm: bool = False
) -> Image.Image:
    """The piles that `last_actions` left and reached are marked, in red with `alarm`."""
    table = _Table(position)
    for pile, cards in enumerate(table.piles):
        table.draw_pile(pile, cards)
    colour = ALARM if alarm else MARK
    if last_actions:
        table.mark(*position.variant.pair(last_actions[0]), colour)
    home = f"{position.cards_home} of 52 home" if not position.is_won else "Won"
    width, height = table.image.size
    if alarm:
        table.draw.rectangle((0, height - _CAPTION + 4, width, height), (150, 20, 20))
    table.draw.text((_MARGIN + 4, height - 9), caption, "white", font(15), "ls")
    table.draw.text((width - _MARGIN - 4, height - 9), home, LABEL, font(15), "rs")
    return table.image


class _Table:
    """Columns, then cells, then the four foundations, each as a pile."""

    def __init__(self, position: Position) -> None:
        self.variant = position.variant
        self.image = Image.new("RGB", frame_size(self.variant), FELT)
        self.draw = ImageDraw.Draw(self.image)
        home = [rank and card_code(rank, suit) for suit, rank in enumerate(position.foundations)]
        singles = [(card,) if card else () for card in (*position.cells, *home)]
        self.piles = [*position.columns, *singles]

    def corner(self, pile: int, level: int = 0) -> tuple[int, int]:
        variant, width, inset = self.variant, self.image.width, (_PITCH - WIDTH) // 2
        if pile >= variant.piles:
            return width - _MARGIN - (variant.piles + 4 - pile) * _PITCH + inset, _TOP_ROW
        if pile >= variant.columns:
            return _MARGIN + (pile - variant.columns) * _PITCH + inset, _TOP_ROW
        pitch = min((width - 2 * _MARGIN) // variant.columns, _PITCH * 3 // 2)
        room = self.image.height - _COLUMN_ROW - HEIGHT - _CAPTION
        fan = min(_FAN, room // max(1, len(self.piles[pile]) - 1))
        left = (width - pitch * variant.columns + pitch - WIDTH) // 2
        return left + pile * pitch, _COLUMN_ROW + level * fan

    def draw_pile(self, pile: int, cards: tuple[int, ...]) -> None:
        x, y = self.corner(pile)
        label = pile_label(self.variant, min(pile, self.variant.piles))
        self.draw.text((x + WIDTH // 2, y - 9), label, LABEL, font(14), "ms")
        self.draw.rounded_rectangle((x, y, x + WIDTH - 1, y + HEIGHT - 1), CORNER, None, OUTLINE, 2)
        if pile >= self.variant.piles:
            sign = suit_sign(pile - self.variant.piles, 28, OUTLINE)
            self.image.paste(sign, (x + (WIDTH - 28) // 2, y + (HEIGHT - 28) // 2), sign)
        for level, card in enumerate(cards):
            self.image.paste(card_face(card), self.corner(pile, level), card_face(card))

    def mark(self, source: int, destination: int, colour: tuple[int, int, int]) -> None:
        """A bar where the card was, and a frame round where it went."""
        x, y = self.corner(source, max(0, len(self.piles[source]) - 1))
        self.draw.rounded_rectangle(
            (x + 8, y + HEIGHT + 3, x + WIDTH - 9, y + HEIGHT + 7), 2, colour
        )
        x, y = self.corner(destination, max(0, len(self.piles[destination]) - 1))
        right = self.corner(destination + 3)[0] if destination == self.variant.piles else x
        box = (x - 3, y - 3, right + WIDTH + 2, y + HEIGHT + 2)
        self.draw.rounded_rectangle(box, CORNER + 2, None, colour, 3)
