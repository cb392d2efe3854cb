"""The moves that a language model gives as its answer. docs/text.md states the grammar.

Each pattern looks at a bounded stretch, or at each character once, so reading takes linear time.
"""

import re
from typing import NamedTuple

from solitaire_env.files import MAX_TEXT_BYTES
from solitaire_env.game.cards import SUIT_LETTERS, SUIT_SYMBOLS
from solitaire_env.game.text.move_text import PILE

_THINKING = re.compile(r"[<\[](/?)(?:\w{1,20}:)?think(?:ing)?[>\]]", re.I)
# In lower case after a word, as in "possible moves:", it is prose.
_LABEL = re.compile(r"(?<![a-z])(?:(?-i:M)|(?<![a-z] )m)oves?[*_ ]{0,4}[:\uff1a]|\\boxed ?{", re.I)

_ARROW = re.compile(r"(?<!-)-{1,3}>|[=—]>|[→⇒⟶➔➜➡]|\\(?:to|(?:long)?rightarrow)(?![a-z])", re.I)
_MARKUP = re.compile(
    r"""```(?![a-k]{2}\s)[a-z]{2,20}\s|(?<=[\w}])~(?=[\w\\])|\\(?=\.)
    |^[ \t>]{0,20}[-+•>\u2013]|\\(?:begin|end){[a-z*]{1,20}}(?:{[lcr]{1,20}})?
    |\\(?:(?:text|math)[a-z]{0,4}|boxed|q?quad|left|right|displaystyle)(?![a-z])
    |\\[][(){},;:!\ \\]
    |[*_`$\#&"'“”{}\[\]\ufe0f\ufeff\u200b]""",
    re.I | re.M | re.X,
)
_CARD = rf"(?:10|[2-9atjqk])[cdhs{SUIT_SYMBOLS}](?!\w)"
_PLACE = r"(?:column\ (?:10|[1-9])|cell\ [a-ik])"
_NO_CARD = r"(?-i:[Aa][hs]\b|[\da-k,\ ]*\))"  # the words "as" and "ah", or moves in lower case
_REMARK = rf"\(\ ?(?:(?!{_NO_CARD}){_CARD}|not\ possible:)[^()]*\)"
_GAP = re.compile(rf"(?:[\s,;!→\uff0c]|\.(?!\.)|{_REMARK})*", re.I | re.A)
_MOVE = re.compile(
    rf"""(?:(?:(?:move|step)\ |\()?(?P<number>\d{{1,4}})\ ?[.):]\s*)?
    (?:
        (?:(?P<cards>(?:{_CARD}\ ){{1,13}})from\ )?(?P<origin>{_PLACE})
        \ (?:on)?to\ (?:(?P<onto>{_CARD})\ in\ )?(?:the\ )?(?:empty\ )?
        (?P<target>{_PLACE}|foundation|home)
    |   (?!h)(?P<source>{PILE})(?:\ ?(?P<arrow>→)\ ?|\ ?[->\u2013]\ ?|\ to\ |(?<=\d)\ (?=[a-ik]))?
        (?P<destination>home|{PILE})(?P<count>v[0-9a-f]{{1,2}})?
        (?(arrow)(?!\ ?→))  # 1 → a → 2 → h could be two moves or three
    )(?!\w)""",
    re.I | re.X | re.A,
)
_LIKE_A_CARD = re.compile(r"(?:10|[2-9A])[CDH]$")
_RANGE_OF_NUMBERS = re.compile(r"^ ?\d+ ?[-\u2013] ?\d+[.):] ?\S", re.M)
_SUITS = str.maketrans(SUIT_SYMBOLS, SUIT_LETTERS)


class AnswerMove(NamedTuple):
    notation: str  # as `read_move` takes it
    cards: tuple[str, ...] = ()  # those that a sentence says it carries
    onto: str = ""  # the card that a sentence says they land on


def read_answer(reply: str) -> list[AnswerMove]:
    """The answer's moves, legal or not. There are none if the reply is unreadable."""
    if len(reply) > MAX_TEXT_BYTES or len(reply.encode(errors="replace")) > MAX_TEXT_BYTES:
        return []
    answer = _answer_in(_without_thinking(reply))
    return _moves_in(re.sub(r"[^\S\n]+", " ", _MARKUP.sub(" ", _ARROW.sub("→", answer))))


def _without_thinking(reply: str) -> str:
    """A chat template may have opened the first block, and a token limit may cut the last."""
    first, *rest = _THINKING.split(reply)
    kept, is_thinking = [first], False
    for slash, part in zip(rest[::2], rest[1::2], strict=True):
        if slash:
            kept = kept if is_thinking else []
            kept.append(part)
        is_thinking = not slash
    return "\n".join(kept)


def _answer_in(text: str) -> str:
    _, *tagged = re.split("(?i)<answer>", text)
    if tagged:
        content, *after = re.split("(?i)</answer>", tagged[-1])
        return content if after else ""
    labels = list(_LABEL.finditer(text))
    if len(labels) != 1:
        return "" if labels else text
    rest = text[labels[0].end() :]
    is_cut_off = labels[0][0].endswith("{") and rest.count("}") <= rest.count("{")
    return "" if is_cut_off else rest


def _moves_in(answer: str) -> list[AnswerMove]:
    """None, unless it is moves and nothing else, and can be read in only one way."""
    if _RANGE_OF_NUMBERS.search(answer):  # "1-3. 3a 2h 4h" could begin with a move or not
        return []
    moves: list[AnswerMove] = []
    end = number = like_cards = 0
    while (gap := _GAP.match(answer, end)) and gap.end() < len(answer):
        if not (match := _MOVE.match(answer, gap.end())):
            return []
        if match["number"]:
            before, number = number, int(match["number"])
            if number > 10 and number != before + 1:  # "35. 3h" could be one move or two
                return []
        move, end = _move_of(match), match.end()
        like_cards += bool(_LIKE_A_CARD.search(match[0]))
        if not match["number"] and move.notation == str(number + 1):  # or the list's next number
            return []
        last = moves[-1] if moves else move
        if move.notation == last.notation and bool(move.cards) != bool(last.cards):
            return []  # A sentence beside its own notation could be one move or two.
        moves.append(move)
    return [] if "→" in answer and 1 < len(moves) == like_cards else moves  # 7D → 8C may be one


def _move_of(match: re.Match[str]) -> AnswerMove:
    places = match["origin"] or match["source"], match["target"] or match["destination"]
    labels = [place.lower().split()[-1] for place in places]
    notation = "".join(label if len(label) < 3 else "h" for label in labels)
    cards, onto = (
        (match[name] or "").upper().replace("10", "T").translate(_SUITS)
        for name in ("cards", "onto")
    )
    return AnswerMove(notation + (match["count"] or "").lower(), tuple(cards.split()), onto)
