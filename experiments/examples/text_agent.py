"""Score a language model on a ladder of head starts, move by move and in one turn.

    python experiments/examples/text_agent.py --out a.jsonl --model NAME
    python experiments/examples/text_agent.py --out b.jsonl --function my_module:reply

`--model` needs `pip install transformers`. With neither flag, the moves are guessed. Each finished
game goes to `--out` with its replies, and the same command goes on after a failed call.
"""

import argparse
import json
import pkgutil
import random
import statistics
import sys
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gymnasium as gym

from solitaire_env import DEALS, Position, TextWrapper, solve

Reply = Callable[[str], str]
Record = dict[str, Any]
HEADER = "head start  turns   wins  illegal  unreadable  excess moves"


def guess(prompt: str) -> str:
    return f"Move: {random.choice('12345678abcd')}{random.choice('12345678abcdhhhh')}"


def chat_model(name: str, max_new_tokens: int) -> Reply:
    """A Hugging Face chat model, which takes its likeliest token each time."""
    import torch
    from transformers import pipeline

    dtype = "auto" if torch.cuda.is_available() else "float32"  # Few CPUs are quick at 16 bits.
    generate = pipeline(
        "text-generation", name, dtype=dtype, max_new_tokens=max_new_tokens, do_sample=False
    )

    def reply(prompt: str) -> str:
        chat = generate([{"role": "user", "content": prompt}])[0]["generated_text"]
        return str(chat[-1]["content"])

    return reply


def play(reply: Reply, game: str, head_start: int, turns: int, deal: int) -> Record:
    counted = gym.wrappers.RecordEpisodeStatistics(gym.make(game, head_start=head_start))
    env = TextWrapper(counted, max_turns=turns)
    prompt, info = env.reset(options={"deal": deal})
    replies, answers, is_over = [], [], False
    while not is_over:
        replies.append(reply(prompt))
        prompt, _, terminated, truncated, info = env.step(replies[-1])
        answers.append(info["answer"])
        is_over = terminated or truncated
    excess = None
    if info["is_success"]:
        shortest = solve(Position.deal(game, deal, head_start=head_start), optimal=True)
        if len(shortest.actions) == shortest.lower_bound:
            excess = info["episode"]["l"] - shortest.lower_bound
    return {"won": info["is_success"], "excess": excess, "answers": answers, "replies": replies}


def summary(games: list[Record]) -> str:
    answers = Counter(answer for game in games for answer in game["answers"])
    illegal, unreadable = (answers[kind] / answers.total() for kind in ("illegal", "unreadable"))
    excesses = [game["excess"] for game in games if game["excess"] is not None]
    excess = f"{statistics.mean(excesses):.1f}" if excesses else "-"
    wins = f"{sum(game['won'] for game in games)}/{len(games)}"
    return f"{wins:>7}{illegal:>9.0%}{unreadable:>12.0%}{excess:>14}"


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    player = parser.add_mutually_exclusive_group()
    player.add_argument("--model", help="a Hugging Face chat model's name or folder")
    player.add_argument("--function", help="module:name of a function from a prompt to a reply")
    parser.add_argument("--out", type=Path, required=True, help="a JSON line for each game")
    parser.add_argument("--game", default="HalfCell-v0", help="default: %(default)s")
    parser.add_argument("--head-starts", type=int, nargs="+", default=[12, 11, 10, 8, 6, 4, 0])
    parser.add_argument("--deals", type=int, default=20, help="the first so many validation deals")
    parser.add_argument("--turns", type=int, nargs="+", default=[200, 1], help="replies to a game")
    parser.add_argument("--max-new-tokens", type=int, default=1024)
    options = parser.parse_args(arguments)
    if options.deals < 1:
        parser.error("--deals must be at least 1")
    if options.model:
        name = f"{options.model}, {options.max_new_tokens} tokens"
        reply = chat_model(options.model, options.max_new_tokens)
    else:
        name = options.function or "guess"
        sys.path.insert(0, "")  # for a module in the current folder
        reply = pkgutil.resolve_name(name) if options.function else guess

    with options.out.open("a+b") as file:
        file.seek(0)
        lines = file.readlines()
        if lines and lines[-1].startswith(b'{"task"') and not lines[-1].endswith(b"\n"):
            file.truncate(file.tell() - len(lines.pop()))  # A full disk cut it short.
        finished = {tuple(record["task"]): record for record in map(json.loads, lines)}
        if finished:
            print(f"{len(finished)} games in {options.out} are not played again", file=sys.stderr)
        print(HEADER)
        for head_start in options.head_starts:
            for turns in options.turns:
                deals = DEALS["validation"][: options.deals]
                tasks = [(name, options.game, head_start, turns, deal) for deal in deals]
                for task in tasks:
                    if task not in finished:
                        finished[task] = {"task": task, **play(reply, *task[1:])}
                        file.write(json.dumps(finished[task]).encode() + b"\n")
                        file.flush()
                print(f"{head_start:>10}{turns:>7}{summary([finished[task] for task in tasks])}")


if __name__ == "__main__":
    main()
