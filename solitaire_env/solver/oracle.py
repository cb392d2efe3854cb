"""What the solver can tell about play: which moves keep a win, and which one threw it away."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Literal, get_args

from solitaire_env.game.position import Position, require_position
from solitaire_env.jobs.folders import Record
from solitaire_env.solver.search import DEFAULT_MAX_STATES, Verdict, checked_limits, solve

Cause = Literal["move", "unwinnable", "still_winnable", "unknown"]
CAUSES = get_args(Cause)
_UNDECIDED_PROBES = 6  # Each costs a search to the state limit.


def action_verdicts(position: Position, max_states: int = DEFAULT_MAX_STATES) -> dict[int, Verdict]:
    """For each legal action, whether the game can still be won after it.

    It calls `solve` on each distinct outcome. For many positions, `action_labels` is far faster.

    Args:
        position: Any position, under any rules.
        max_states: The positions that one search may store.

    Returns:
        "winnable", "lost" or "unknown", by action.

    Raises:
        ValueError: `position` is not a `Position`, or `max_states` is out of range.

    Example:
        >>> from solitaire_env import Position
        >>> set(action_verdicts(Position.deal("EightOff", 465)).values())
        {'lost'}
    """
    checked_limits(max_states)
    after = {a: position.play(a).canonical() for a in require_position(position).legal_actions()}
    verdicts = {child: solve(child, max_states).verdict for child in set(after.values())}
    return {action: verdicts[child] for action, child in after.items()}


def explain_loss(start: Position, actions: Sequence[int], max_states: int) -> Record:
    """The deal's verdict, the cause of the loss, and the number of the move that caused it."""
    verdict = solve(start, max_states).verdict
    if verdict == "lost":
        return {"verdict": verdict, "cause": "unwinnable", "losing_move": None}

    # A lost position stays lost, so bisect. The last one is probed first.
    positions = list(accumulate(actions, Position.play, initial=start))
    last_winnable, first_lost = 0 if verdict == "winnable" else -1, len(positions)
    undecided = set() if verdict == "winnable" else {0}
    while len(undecided) < _UNDECIDED_PROBES:
        between = [n for n in range(last_winnable + 1, first_lost) if n not in undecided]
        if not between:
            break
        probe = between[-1] if between[-1] == len(actions) else between[len(between) // 2]
        found = solve(positions[probe], max_states).verdict
        if found == "winnable":
            last_winnable, verdict = probe, "winnable"
        elif found == "lost":
            first_lost = probe
        else:
            undecided.add(probe)

    if last_winnable == len(actions):
        return {"verdict": verdict, "cause": "still_winnable", "losing_move": None}
    if first_lost == last_winnable + 1:
        return {"verdict": verdict, "cause": "move", "losing_move": first_lost}
    return {"verdict": verdict, "cause": "unknown", "losing_move": None}
