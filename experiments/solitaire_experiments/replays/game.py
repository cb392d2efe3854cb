"""One game's positions, and what became of it."""

from itertools import accumulate

from solitaire_env import Position
from solitaire_env.jobs.folders import Record
from solitaire_env.solver.losses import explain_loss


class Replay:
    """A record's moves, played from its start. The solver explains a loss if the record does not.

    Attributes:
        shown: How many moves to show one by one. Those after a loss are folded, unless `all_moves`.
    """

    def __init__(self, start: Position, record: Record, max_states: int, all_moves: bool) -> None:
        self.actions: list[int] = record["actions"]
        self.positions = list(accumulate(self.actions, Position.play, initial=start))
        self.is_won, self.shown = self.positions[-1].is_won, len(self.actions)
        if not self.is_won and record.get("cause") in (None, "unknown"):
            record = record | explain_loss(start, self.actions, max_states)
        self.record, self.losing_move = record, record.get("losing_move")
        lost_at = 0 if record.get("cause") == "unwinnable" else self.losing_move
        if lost_at is not None and lost_at + 1 < self.shown and not all_moves:
            self.shown = lost_at
