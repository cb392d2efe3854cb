"""The single Gymnasium environment."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.error import ResetNeeded
from typing_extensions import Unpack

from solitaire_env import checks
from solitaire_env.aliases import Array
from solitaire_env.core import batch
from solitaire_env.core.board import DECK_SIZE
from solitaire_env.core.episode import UNLISTED
from solitaire_env.envs.base import BaseEnv
from solitaire_env.envs.batch import Games, reset_options
from solitaire_env.envs.settings import HELPS, EnvKeywords, Settings
from solitaire_env.game.position import Position
from solitaire_env.game.variants import Variant
from solitaire_env.rendering import Renderer

_INT8 = np.dtype(np.int8)  # quicker for `np.empty` than the type


class SolitaireEnv(BaseEnv, gym.Env[Any, Any]):
    """One game of an open solitaire, such as Eight Off or HalfCell. All 52 cards are face up.

    Actions:
        `Discrete(P * (P + 1))` for P piles, which are the columns and then the cells: 272 in Eight
        Off and 156 in HalfCell. An action is `source * (P + 1) + destination`, and destination P
        is the card's foundation ("home"). Few are legal at a time: see `info["action_mask"]`.

        With `actions="cards"` it is `Discrete(260)` under all rules: `5 * row + kind`, where a
        card's row is its code less 4. The kinds are home, to a cell, to an empty column, and onto
        its first and its second parent.

    Observations:
        "features" is a float32 `Box` in [0, 1], of 487 numbers in Eight Off and 455 in HalfCell.
        "board" is an int8 `Box` of 156 or 160 card codes, each `4 * rank + suit`, or 0 for no card.
        "cards" is a float32 `Box` in [0, 1] of shape (52, 20), with a row for each card.
        Each holds the whole position, and `observation_layout` names its fields.

    Rewards:
        1/52 for each card that goes home, and 1 more for the win.

    Endings:
        `terminated` when the game is won or the mask is empty. `gym.make` adds a time limit of
        1,000 steps, which sets `truncated`; `max_episode_steps=-1` removes it.

    Info:
        `action_mask` (int8), `deal` (0 for a position that was handed in), `cards_home`,
        `is_success` and `illegal_action`. An episode that was drawn from a list of positions
        also has `start_index`, its place in that list, from 0.

    Limits:
        A first position with an empty mask ends at its first step, with reward 0. `no_repeat` takes
        10 to 27 bytes a game for each step of the longest stretch with no card going home, and
        refuses a step past 640 MiB, though never before a stretch of 1,023.

    Notes:
        A refused call leaves the game as it was, though Gymnasium's own step counter restarts at
        any `reset`. After Ctrl-C in a step the game can be played on. A call from a second thread
        waits for the first. `pickle` and `copy.deepcopy` give an independent twin in mid-episode.
        `spec` holds the keywords as they were given, without the changes of `configure`.

    Args:
        game: A name such as "EightOff", an id, or a `Variant`. `gym.make` fills it in.
        columns: From 4 to 10. This and the next four rules default to the game's own.
        cells: From 0 to 8, and no fewer than the game deals to. If a dealt cell no longer exists,
            the first cells take the dealt cards.
        build: Columns build down in "suit", or in "alternate" colours.
        empty_column: An empty column takes "kings", or "any" card.
        supermoves: Whether a built run moves in one action, if single moves could carry it.
        auto_play: After each move, safe cards go home. Off by default, like the next two helps.
        prune_symmetric: The mask keeps only the first empty cell and the first empty column.
        no_repeat: The mask drops moves to positions seen before in this episode.
        deals: What `reset` draws from: a named set ("train" by default), a range, or a sequence
            of deal numbers or of `Position`s, which take no `head_start`.
        head_start: Ranks up to this one, from 0 to 12, start home.
        observation: "features" (the default), "board" or "cards".
        actions: "pairs" (the default) or "cards".
        mask_keys: Two names. The observation becomes a `Dict` of itself and the mask.
        reward: "cards" (the default), or "win" for only the 1 at the end.
        on_illegal: For an action outside the mask: "ignore" (the default), "terminate" or "raise".
            An action outside the space always raises.
        illegal_reward: The reward of such a step, 0 by default.
        render_mode: None, "ansi", "rgb_array" or "human".

    Raises:
        TypeError: A keyword is unknown.
        ValueError: The game is unknown, or a keyword's value is not allowed.

    Example:
        >>> import gymnasium as gym
        >>> env = gym.make("solitaire_env:EightOff-v0")
        >>> observation, info = env.reset(options={"deal": 1})
        >>> observation.shape, int(info["action_mask"].sum())
        ((487,), 33)
        >>> action = env.action_space.sample(info["action_mask"])
        >>> observation, reward, terminated, truncated, info = env.step(action)
    """

    def __init__(self, game: str | Variant, **keywords: Unpack[EnvKeywords]) -> None:
        self._settings = settings = Settings.of(game, keywords)
        self._games = Games(settings, 1)
        self._renderer = Renderer(settings.render_mode)
        self._num_actions = settings.num_actions
        self._is_running, self._start_index = False, UNLISTED
        self._last_info: dict[str, Any] = {}
        self.render_mode = settings.render_mode
        self.observation_space = settings.observation_space()
        self.action_space = settings.action_space()

    @property
    def position(self) -> Position:
        """The game as it stands.

        Raises:
            ResetNeeded: There is no game yet.
        """
        self._require_reset("position")
        with self._games.lock:
            return self._games.position(0)

    def action_masks(self) -> Array:
        """Which actions are allowed, as bools. All false once the game has ended.

        Raises:
            ResetNeeded: There is no game yet.
        """
        self._require_reset("action_masks()")
        with self._games.lock:
            return np.asarray(self._games.masks()[0])

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Start a game.

        Args:
            seed: Restarts the stream of deals. Assigning to `np_random` does so too.
            options: `{"deal": number}` or `{"position": Position}`, in place of the next deal. It
                lasts one episode; to keep to some positions, give them as `deals`.

        Returns:
            The observation and the info.

        Raises:
            ValueError: The seed or an option is not allowed. The game then stays as it was.
        """
        games = self._games
        options = reset_options(options, ("deal", "position"))
        start = games.checked_start(options.get("deal"), options.get("position"))
        if seed is not None:
            seed = checks.whole_number("seed", seed, 0)
        with games.lock:
            # SB3's `Monitor` has put its record of the episode in the last info. A saved model
            # keeps its latest records, and so knows the helps of its last training.
            if isinstance(episode := self._last_info.get("episode"), dict):
                episode.update({name: getattr(self._settings, name) for name in HELPS})
            super().reset(seed=seed)
            if seed is not None:
                games.seed({0: seed})
            self._follow_assigned_generator(games.everyone)
            games.start(games.everyone, [start])
            self._deal = int(games.episodes["deal"][0])
            self._start_index = int(games.episodes["start_index"][0])
            observation, _, _, _, info = self._advance(batch.KEEP)
        return observation, info

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Play an action, and then any automatic moves.

        Args:
            action: `source * (P + 1) + destination` for P piles, or a card action.

        Returns:
            The observation, the reward, `terminated`, `truncated` and the info.

        Raises:
            ResetNeeded: There is no game yet, or it has ended.
            ValueError: The action is outside the space, or illegal under `on_illegal="raise"`, or
                `no_repeat` can remember no more. The game then stays as it was.
        """
        games = self._games
        with games.lock:
            if not self._is_running:
                self._require_reset("step()")
                raise ResetNeeded("the game has ended; call reset() before the next step()")
            if type(action) is not int or not 0 <= action < self._num_actions:
                action = checks.whole_number("action", action, 0, self._num_actions - 1)
            if self._settings.on_illegal == "raise":
                games.refuse_illegal(games.everyone, np.array([action], np.int64))
            if games.histories is not None:
                games.make_room()
            return self._advance(action)

    def _advance(self, action: int) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        games, mask = self._games, np.empty(self._num_actions, _INT8)
        observation = np.empty(games.observation_shape, games.observation_dtype)
        reward, terminated, cards_home, illegal = games.kernels.step_game(
            games.tasks, games.boards, games.episodes, games.histories, action, observation, mask
        )
        self._is_running = not terminated
        if self.render_mode == "human":
            self.render()
        self._last_info = info = {
            "action_mask": mask,
            "deal": self._deal,
            "cards_home": cards_home,
            "is_success": cards_home == DECK_SIZE,
            "illegal_action": illegal,
        }
        if self._start_index != UNLISTED:
            info["start_index"] = self._start_index
        for referee in games.referees:  # Each adds to `info`.
            if referee(info) and action != batch.KEEP:  # A new game gets its first move.
                self._is_running, terminated = False, True
        if self._settings.mask_keys:
            observation = self._settings.with_mask(observation, mask)
        return observation, reward, terminated, False, info

    def render(self) -> Any:
        """Text for "ansi", an RGB array for "rgb_array", and else None.

        Raises:
            ResetNeeded: There is no game yet.
        """
        if self.render_mode is None:
            return None
        with self._games.lock:
            return self._renderer.render(self.position, self._games.last_actions(0))

    def close(self) -> None:
        """Close the "human" window, if one is open."""
        self._renderer.close()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_last_info": {}}  # Wrappers may have put anything in it.

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__({"_start_index": UNLISTED, "_last_info": {}} | state)
