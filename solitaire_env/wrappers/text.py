"""An environment as a conversation: a prompt for each position, and moves from each answer."""

import copy
import string
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, SupportsFloat

import gymnasium as gym
import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.utils import RecordConstructorArgs
from gymnasium.vector.utils import read_from_shared_memory

from solitaire_env import checks
from solitaire_env.envs.observations import card_actions
from solitaire_env.envs.single import SolitaireEnv
from solitaire_env.files import MAX_TEXT_BYTES
from solitaire_env.game.position import answered_action, stack_codes
from solitaire_env.game.text import move_text
from solitaire_env.game.text.answer_text import AnswerMove, read_answer
from solitaire_env.game.text.prompt import write_prompt

_LONGEST_PROMPT = 4096


class PromptSpace(gym.spaces.Text):
    """`Text` that works in `AsyncVectorEnv`, which reads its shared memory only once."""


@dataclass
class _SharedPrompts(Sequence[str]):
    """A live view of the workers' prompts. The copy that the user gets is a tuple."""

    space: PromptSpace
    memory: Any
    n: int = 1

    def __len__(self) -> int:
        return self.n

    def __getitem__(self, index: Any) -> Any:
        return copy.deepcopy(self)[index]

    def __deepcopy__(self, _: object) -> Any:
        return read_from_shared_memory.dispatch(gym.spaces.Text)(self.space, self.memory, self.n)


read_from_shared_memory.register(PromptSpace, _SharedPrompts)  # type: ignore[arg-type]


class TextWrapper(gym.Wrapper[str, str, Any, Any], RecordConstructorArgs):
    """The game as text, for language models. Observations are prompts, and actions are answers.

    Each prompt is complete: the rules, the helps, the board, and why the last answer failed. An
    answer's moves are played in order up to the first that fails, and their rewards add up. A move
    that fails never reaches the environment, so it costs the turn and nothing else.

    `info` is the environment's latest. `info["answer"]` is "played", "illegal" if a move failed,
    "unreadable" if the reply has no answer, or "" at a reset.

    Args:
        env: A `SolitaireEnv`, bare or wrapped, with either kind of actions.
        max_turns: The episode is truncated after so many answers. With 1, the task is to give a
            whole solution. The environment's own limit still counts the moves.

    Raises:
        TypeError: `env` is another kind of environment.
        ValueError: `max_turns` is not a positive integer.

    Example:
        >>> import gymnasium as gym
        >>> from solitaire_env import TextWrapper
        >>> env = TextWrapper(gym.make("HalfCell-v0"))
        >>> prompt, info = env.reset(options={"deal": 1})
        >>> prompt, *_, info = env.step("The six is in the way. <answer>1a</answer>")
        >>> info["answer"], "Cell a: 6S" in prompt
        ('played', True)
    """

    env: gym.Env[Any, Any]

    def __init__(self, env: gym.Env[Any, Any], max_turns: int = 200) -> None:
        core = getattr(env, "unwrapped", env)
        if not isinstance(core, SolitaireEnv):
            raise TypeError(
                f"expected a SolitaireEnv, not {type(core).__name__}: TextWrapper goes around "
                "gym.make(id), and several go into a SyncVectorEnv or an AsyncVectorEnv"
            )
        self._core, self._max_turns = core, checks.whole_number("max_turns", max_turns, 1, 10**9)
        RecordConstructorArgs.__init__(self, max_turns=self._max_turns)
        gym.Wrapper.__init__(self, env)
        self.observation_space = PromptSpace(_LONGEST_PROMPT, charset=string.printable)
        self.action_space = gym.spaces.Text(MAX_TEXT_BYTES, min_length=0, charset=string.printable)
        self._turns_left = 0
        self._info: dict[str, Any] = {}

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[str, dict[str, Any]]:
        """Reset the environment, and give the first prompt."""
        _, self._info = self.env.reset(seed=seed, options=options)
        self._turns_left = self._max_turns
        return self._prompt(""), copy.deepcopy(self._info) | {"answer": ""}

    def step(self, action: str) -> tuple[str, SupportsFloat, bool, bool, dict[str, Any]]:
        """Play the moves of an answer. Any that follow the end of the episode are dropped.

        Args:
            action: The whole reply, reasoning included. It may hold any characters.

        Raises:
            ResetNeeded: There is no game yet, or it has ended.
            ValueError: The answer is not a string. That costs no turn.
        """
        if not self._turns_left:
            raise ResetNeeded("no game is running; call reset() before the next step()")
        if not isinstance(action, str):
            raise ValueError(f"an answer is text, not {type(action).__name__}")
        moves = read_answer(action)
        answer = "played" if moves else "unreadable"
        news = "" if moves else "No move could be read from your last reply."
        total, terminated, truncated = 0.0, False, False
        places = list(range(self._core.variant.piles + 1))
        for number, move in enumerate(moves, 1):
            try:
                chosen = self._action_for(move, places)
            except ValueError as error:
                answer = "illegal"
                news = f"Move {number} of your last reply, {move.notation}, failed: {error}."
                news += " The moves before it were played." * (number > 1)
                break
            _, reward, terminated, truncated, self._info = self.env.step(chosen)
            total += float(reward)
            if terminated or truncated:
                break
        if not (terminated or truncated or self._core.action_masks().any()):
            # A first position with no move ends at its first step, whatever the action.
            _, _, terminated, truncated, self._info = self.env.step(0)
        self._turns_left = 0 if terminated or truncated else self._turns_left - 1
        truncated = truncated or not (terminated or self._turns_left)
        info = copy.deepcopy(self._info) | {"answer": answer}
        return self._prompt(news), total, terminated, truncated, info

    def _action_for(self, move: AnswerMove, places: list[int]) -> int:
        """The action in the mask, or a `ValueError` with the reason.

        The mask may have only another empty pile than the one named. The two then change
        `places`, so that the answer's later moves find their cards.
        """
        position, variant = self._core.position, self._core.variant
        wanted = answered_action(position, move, places)
        in_mask = np.flatnonzero(self._core.action_masks())
        pairs = in_mask
        if self._core._settings.actions == "cards":
            pairs = card_actions(variant, stack_codes([position]))[0, in_mask]
        allowed = dict(zip(pairs.tolist(), in_mask.tolist(), strict=True))
        for pair in [wanted, *move_text.twins(variant, position._piles(), wanted)]:
            if pair in allowed:
                named, taken = (places.index(variant.pair(each)[1]) for each in (wanted, pair))
                places[named], places[taken] = places[taken], places[named]
                return int(allowed[pair])
        is_idle = position.play(wanted).canonical() == position.canonical()
        if is_idle and self._core._settings.prune_symmetric:
            raise ValueError("a whole column may not move to an empty column")
        raise ValueError("it would bring back an earlier position")

    def _prompt(self, failure: str) -> str:
        if self._turns_left > 1:
            turns = f"You have {self._turns_left} replies left."
        elif self._turns_left:
            turns = "You have only this reply, so give every move up to the win."
        else:
            turns = "The game is won." if self._core.position.is_won else "The game is over."
        news = f"{failure} {turns}".strip()
        return write_prompt(self._core.variant, self._core.position._piles(), self._helps(), news)

    def _helps(self) -> list[str]:
        settings, helps = self._core._settings, []
        if settings.auto_play and settings.variant.build == "suit":
            helps.append("After each move, every card that can go home goes there by itself.")
        elif settings.auto_play:
            helps.append(
                "After each move, every card that can go home goes there by itself if it is an A "
                "or a 2, or if both cards of the other colour and one rank lower are home."
            )
        if settings.prune_symmetric or settings.actions == "cards":
            helps.append(
                "Empty piles of a kind are alike, so the next position may show your cards in "
                "other ones than those you named."
            )
        if settings.prune_symmetric:
            helps.append("A whole column may not move to an empty column.")
        if settings.no_repeat:
            helps.append("No move may bring back an earlier position, in any order of the piles.")
        return helps
