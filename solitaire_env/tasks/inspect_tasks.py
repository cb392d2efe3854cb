"""The text tasks in Inspect, which finds this module through an entry point."""

from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessageUser, get_model
from inspect_ai.scorer import Score, Scorer, Target, ci_wilson, grouped, mean, scorer, stderr
from inspect_ai.solver import Generate, Solver, TaskState, generate, solver

from solitaire_env import checks
from solitaire_env.tasks.puzzles import FROZEN_SPLITS
from solitaire_env.tasks.rows import text_tasks
from solitaire_env.tasks.scoring import TASK_VERSION, Attempt, score_reply

_BY_RUNG = [grouped(m, "rung", name_template="rung {group_name}") for m in (mean(), ci_wilson())]
_FAULTS = ("illegal", "unreadable")


@task
def win(split: str = "test", turns: int = 1) -> Task:
    """Win a game in one reply, or move by move in up to `turns` replies."""
    return _task("win", split, checks.whole_number("turns", turns, 1, 10**9))


@task
def fork(split: str = "test") -> Task:
    """Choose the one of two moves that keeps the win."""
    return _task("fork", split, 1)


def _task(kind: str, split: str, turns: int) -> Task:
    samples = [
        Sample(row["prompt"], id=row["id"], target=row["solution"], metadata=row)
        for row in text_tasks(kind, checks.one_of("split", split, FROZEN_SPLITS))
    ]
    player = generate() if turns == 1 else move_by_move(turns)
    return Task(samples, solver=player, scorer=replay(turns), version=TASK_VERSION)


@solver
def move_by_move(turns: int) -> Solver:
    """Each prompt stands alone, so the model is sent only the latest. The log keeps them all."""

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        attempt, state.messages = Attempt(state.metadata, turns), []
        while not attempt.is_over:
            state.output = await get_model().generate(attempt.prompt)
            state.messages.extend([ChatMessageUser(content=attempt.prompt), state.output.message])
            attempt.play(state.output.message.text)
        return state

    return solve


@scorer({"solved": _BY_RUNG, "reward": [mean(), stderr()]} | {name: [mean()] for name in _FAULTS})
def replay(turns: int) -> Scorer:
    """It needs only the logged replies, so a game that a limit stopped is scored as it stands."""

    async def score(state: TaskState, target: Target) -> Score:
        if turns == 1:
            result = score_reply(state.metadata, state.output.completion)
            answers = [result.answer]
        else:
            attempt = Attempt(state.metadata, turns)
            replies = [message.text for message in state.messages if message.role == "assistant"]
            answers, result = [attempt.play(reply) for reply in replies or [""]], attempt.score()
        shares = {name: answers.count(name) / len(answers) for name in _FAULTS}
        return Score(value={"solved": int(result.solved), "reward": result.reward, **shares})

    return score
