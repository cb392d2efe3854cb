"""Games as one web page. It is given every position, so its script knows no rules."""

import json
from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path
from string import Template, ascii_letters

from solitaire_env import Position, action_verdicts
from solitaire_env.evaluation.report import format_helps
from solitaire_env.game.cards import DECK
from solitaire_env.jobs.folders import Record
from solitaire_experiments.replays.game import Replay


def write_page(summary: Record, replays: Iterable[Replay], max_states: int) -> str:
    games = [_game(replay, summary["keywords"], max_states) for replay in replays]
    data = {"summary": summary, "helps": format_helps(summary["keywords"]), "games": games}
    html, style, script = (
        Path(__file__).with_suffix(suffix).read_text("utf-8") for suffix in (".html", ".css", ".js")
    )
    # With no "<" in it, nothing in an agent's name can end the element that holds the data.
    text = json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")
    return Template(html).substitute(style=style, script=script, data=text)


def _game(replay: Replay, keywords: Record, max_states: int) -> Record:
    shown = replay.positions[: replay.shown + 1]
    moves: list[Record] = []
    for (before, after), action in zip(pairwise(shown), replay.actions, strict=False):
        # No record says so, but after its first move `auto_play` lets no safe card wait for a step.
        automatic = bool(keywords.get("auto_play") and moves and before.safe_actions())
        words = before.describe(action)
        moves.append({"words": words, "board": _board(after), "automatic": automatic})
    last, loss = replay.positions[-1], replay.losing_move
    return replay.record | {
        "won": replay.is_won,
        "cards_home": last.cards_home,
        "actions": len(replay.actions),
        "start": _board(shown[0]),
        "last": _board(last),
        "moves": moves,
        "others": _other_moves(shown[:loss], max_states) if loss else [],
    }


def _other_moves(history: list[Position], max_states: int) -> list[Record]:
    """The last position's moves that are not known to lose, one for each outcome."""
    position, seen = history[-1], {each.canonical() for each in history}
    others: dict[Position, Record] = {}
    for action, verdict in action_verdicts(position, max_states).items():
        after = position.play(action)
        if verdict != "lost" and (key := after.canonical()) != position.canonical():
            move = {"words": position.describe(action), "board": _board(after)}
            others.setdefault(key, move | {"verdict": verdict, "repeats": key in seen})
    return list(others.values())


def _board(position: Position) -> str:
    """The columns, the cells and the foundations, with a letter for each card of a pile."""
    home = [DECK[suit::4][:rank] for suit, rank in enumerate(position.foundations)]
    rows = position.columns, [(card,) if card else () for card in position.cells], home
    return "/".join(
        "".join("".join(ascii_letters[card - DECK.start] for card in pile) + "," for pile in piles)
        for piles in rows
    )
