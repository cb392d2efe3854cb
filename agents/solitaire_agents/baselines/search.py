"""The `search` agent: best-first search led by the newest weights. It never asks the solver."""

import heapq
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from solitaire_agents.baselines.helps import WITH_HELPS
from solitaire_agents.baselines.pretrained import NEWEST, shipped_network
from solitaire_env import (
    Agent,
    PolicyContext,
    Position,
    Variant,
    checks,
    observation_layout,
    observe,
)
from solitaire_env.aliases import Array

if TYPE_CHECKING:
    from solitaire_agents.networks.card_network import CardNetwork

BUDGET = 1_000  # the expansions that the search track allows in a deal
_DOUBT = 5.0  # the weight of the value beside the policy, chosen on `hard-validation`

Expand: TypeAlias = Callable[[Array, Array], Any]  # as `context.expand`


@dataclass(eq=False, slots=True)
class Node:
    """A position, and the move from its parent."""

    parent: "Node | None"
    action: int
    board: Array
    key: bytes | None  # The start's is known once it has been expanded.
    cost: float  # the sum, over the moves so far, of the gap to the best logit

    def line(self) -> Iterator["Node"]:
        """From this node back to the start."""
        node: Node | None = self
        while node is not None:
            yield node
            node = node.parent


@dataclass
class _Tree:
    """One game's search."""

    row: int
    queue: list[tuple[float, int, Node]]
    expanded: set[bytes | None] = field(default_factory=set)
    win: Node | None = None

    def next_node(self) -> Node | None:
        """The cheapest position that has not been expanded."""
        while self.queue and self.win is None:
            node = heapq.heappop(self.queue)[-1]
            if node.key not in self.expanded:
                return node
        return None


def find_wins(
    network: "CardNetwork", starts: Array, masks: Array, expand: Expand, budget: int
) -> list[Node | None]:
    """The last node of a win from each board. The trees grow side by side, and share each call."""
    trees = [
        _Tree(row, [(0.0, 0, Node(None, 0, board, None, 0.0))]) for row, board in enumerate(starts)
    ]
    order, growing = count(1), trees
    for _ in range(budget):
        taken = [(tree, node) for tree in growing if (node := tree.next_node())]
        if not taken:
            break
        growing, nodes = map(list, zip(*taken, strict=True))
        boards = np.stack([node.board for node in nodes])
        children = expand(np.array([tree.row for tree in growing]), boards)
        for tree, node, key in zip(growing, nodes, children.parent_keys.tolist(), strict=True):
            node.key = key
            tree.expanded.add(key)
        for row, priority, child, is_won in _scored(network, nodes, boards, children):
            if nodes[row].parent is None and not masks[growing[row].row, child.action]:
                continue
            heapq.heappush(growing[row].queue, (priority, next(order), child))
            if is_won:
                growing[row].win = child
    return [tree.win for tree in trees]


def _scored(
    network: "CardNetwork", nodes: list[Node], boards: Array, children: Any
) -> Iterator[tuple[int, float, Node, bool]]:
    """For each child that is new to its line: its parent's row, its priority, itself, and `won`."""
    import torch

    rows, actions, keys = (a.tolist() for a in (children.parents, children.actions, children.keys))
    # As under `no_repeat`, which the network was trained with.
    passed = [{earlier.key for earlier in node.line()} for node in nodes]
    new = [place for place, row in enumerate(rows) if keys[place] not in passed[row]]
    forced = [_forced_move(network.variant, node) for node in nodes]
    new = [place for place in new if forced[rows[place]] in (None, actions[place])]
    masks = np.zeros((len(nodes), network.variant.num_actions), np.bool_)
    masks[children.parents[new], children.actions[new]] = True
    with torch.no_grad():
        logits, values = (output.cpu() for output in network(boards, masks))
    # The best move is free, so a line goes on until its value falls.
    gaps = (logits.amax(dim=1, keepdim=True) - logits).numpy()
    doubts = (-_DOUBT * np.log(_chances(network.variant, boards, values.numpy()[:, 0]))).tolist()
    for place in new:
        row, action = rows[place], actions[place]
        cost = nodes[row].cost + float(gaps[row, action])
        child = Node(nodes[row], action, children.boards[place], keys[place], cost)
        yield row, cost + doubts[row], child, children.won[place]


def _forced_move(variant: Variant, node: Node) -> int | None:
    """What `auto_play` would do next, so that a line holds with that help or without it."""
    safe = Position.from_observation(variant, node.board).safe_actions() if node.parent else []
    return safe[0] if safe else None


def _chances(variant: Variant, boards: Array, values: Array) -> Array:
    """A value is the expected reward, of which a win brings 1 and each card left brings 1/52."""
    ranks_home = boards[:, observation_layout(variant, "board")["foundations"]] // 4
    return np.asarray(np.clip(values / (1 + (52 - ranks_home.sum(axis=1)) / 52), 0.02, 1))


class SearchPolicy:
    """Searches once, at a game's start. With no win to follow, it follows the policy."""

    def __init__(self, network: "CardNetwork", budget: int) -> None:
        self.network, self._budget = network, budget
        self._plans: dict[int, dict[bytes, int]] = {}  # by slot: the action for each board

    def __call__(self, observations: Array, masks: Array, context: PolicyContext) -> Array:
        rows, slots = np.flatnonzero(context.episode_starts), context.slots.tolist()
        shown = observe(context.positions, "board")[0]

        def expand(trees: Array, boards: Array) -> Any:
            return context.expand(rows[trees], boards)

        wins = find_wins(self.network, shown[rows], masks[rows], expand, self._budget)
        for row, win in zip(rows, wins, strict=True):
            line = win.line() if win else ()
            self._plans[slots[row]] = {n.parent.board.tobytes(): n.action for n in line if n.parent}
        plans = zip(slots, shown, strict=True)
        actions = np.array([self._plans[slot].get(board.tobytes(), 0) for slot, board in plans])
        if (unplanned := ~masks[np.arange(len(masks)), actions]).any():  # 0 is never legal.
            actions[unplanned] = self.network.best_actions(shown[unplanned], masks[unplanned])
        return actions

    def state_dict(self) -> dict[str, Any]:
        """All that decides its play. `evaluate` records a digest, which resuming must match."""
        settings = self.network.centre.new_tensor([self._budget, _DOUBT])
        return {**self.network.state_dict(), "search": settings, "with no win": "policy"}


# Stored pickles of `search` name this function, and some give only the game.
def search_policy(
    game: str | Variant, budget: int = BUDGET, weights: str = "pretrained-v2"
) -> SearchPolicy:
    """The policy that expands at most `budget` positions in a deal."""
    return SearchPolicy(shipped_network(weights, Variant.of(game)), budget)


def search_agent(budget: int) -> Agent:
    budget = checks.whole_number("budget", budget, 1)
    policy_for = partial(search_policy, budget=budget, weights=NEWEST)
    name = "search" if budget == BUDGET else f"search (budget {budget})"
    return Agent(name, policy_for, WITH_HELPS, samples=False)


search = search_agent(BUDGET)
