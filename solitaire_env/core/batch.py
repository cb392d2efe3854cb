"""The kernels that environments call, over arrays with a row for each game.

Each writes a mask and an observation: `codes` or `features`, whichever is not zero wide.
"""

from solitaire_env.core.board import Array, Board, load, store
from solitaire_env.core.compiler import helper, kernel
from solitaire_env.core.deal import deal
from solitaire_env.core.episode import (
    PLAYING,
    Episode,
    advance,
    begin,
    draw_deal,
    move_for,
)
from solitaire_env.core.features import write_features
from solitaire_env.core.rules import NO_MOVE, write_mask

DRAW, HANDED_IN = -1, 0  # in place of a deal number
KEEP = -2  # in place of an action: only show the game
TERMINATED, TRUNCATED, IS_SUCCESS, ILLEGAL_ACTION = range(4)  # the rows of `flags`
DEAL, CARDS_HOME = range(2)  # the rows of `counts`


@helper
def _show(board: Board, episode: Episode, codes: Array, features: Array, mask: Array) -> None:
    write_mask(board, episode.moves, episode.listed, mask)
    store(board, codes)
    if len(features):
        write_features(board, features)


@kernel
def start_games(
    tasks: Array,
    boards: Array,
    episodes: Array,
    keys: Array,
    index: Array,
    games: Array,
    deals: Array,
    positions: Array,
    listed_deals: Array,
    dealt_cells: Array,
) -> None:
    """Start `games[row]` from `deals[row]`, or from `positions[row]` where that is HANDED_IN."""
    task = tasks[0]
    for row in range(len(games)):
        game, number = games[row], deals[row]
        board, episode = boards[game], episodes[game]
        if number == DRAW:
            number = draw_deal(task, listed_deals, episode)
        if number == HANDED_IN:
            load(board, positions[row])
        else:
            deal(board, number, task.head_start, dealt_cells, episode.actions)
        begin(task, board, episode, keys[game], index[game], number)


@kernel
def step_game(
    tasks: Array,
    boards: Array,
    episodes: Array,
    keys: Array,
    index: Array,
    action: int,
    codes: Array,
    features: Array,
    mask: Array,
) -> tuple[float, bool, int, bool, int]:
    """Step a batch of one. Scalars come back directly, since arguments are most of the cost."""
    board, episode = boards[0], episodes[0]
    reward = 0.0
    if action != KEEP:
        reward = advance(tasks[0], board, episode, keys[0], index[0], action)
    _show(board, episode, codes, features, mask)
    return reward, episode.is_over, board.cards_home, episode.was_illegal, episode.remembered


@kernel
def step_games(
    tasks: Array,
    boards: Array,
    episodes: Array,
    keys: Array,
    index: Array,
    games: Array,
    actions: Array,
    start: int,
    stop: int,
    codes: Array,
    features: Array,
    masks: Array,
    rewards: Array,
    flags: Array,
    counts: Array,
) -> int:
    """Step `games[start:stop]`, or only show those whose action is KEEP.

    Returns the size of the largest `no_repeat` set.
    """
    task = tasks[0]
    most_remembered = 0
    for row in range(start, stop):
        game = games[row]
        board, episode = boards[game], episodes[game]
        rewards[row] = 0
        if actions[row] != KEEP:
            rewards[row] = advance(task, board, episode, keys[game], index[game], actions[row])
        _show(board, episode, codes[row], features[row], masks[row])
        flags[TERMINATED, row] = episode.status != PLAYING
        flags[TRUNCATED, row] = episode.steps >= task.step_limit
        flags[IS_SUCCESS, row] = board.cards_home == 52
        flags[ILLEGAL_ACTION, row] = episode.was_illegal
        counts[DEAL, row] = episode.deal
        counts[CARDS_HOME, row] = board.cards_home
        most_remembered = max(most_remembered, episode.remembered)
    return most_remembered


@kernel
def first_illegal(boards: Array, episodes: Array, games: Array, actions: Array) -> int:
    """The first row whose action would count as illegal, or -1."""
    for row in range(len(games)):
        board, episode = boards[games[row]], episodes[games[row]]
        is_checked = actions[row] != KEEP and episode.listed > 0
        if is_checked and move_for(board, episode, actions[row]) == NO_MOVE:
            return row
    return -1


@kernel
def write_masks(boards: Array, episodes: Array, masks: Array) -> None:
    for game in range(len(boards)):
        write_mask(boards[game], episodes[game].moves, episodes[game].listed, masks[game])


@kernel
def first_outside(actions: Array, ignored: Array, action_count: int) -> int:
    """The first row, of those not ignored, whose action is outside the space, or -1."""
    for row in ignored:
        actions[row] = 0
    for row in range(len(actions)):
        if not 0 <= actions[row] < action_count:
            return row
    for row in ignored:
        actions[row] = KEEP
    return -1
