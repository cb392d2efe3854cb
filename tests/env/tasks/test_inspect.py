"""The tasks in Inspect, found by name, with its own mock provider."""

import pytest

from solitaire_env import text_tasks
from solitaire_env.evaluation.totals import wilson_interval

inspect_ai = pytest.importorskip("inspect_ai")
from inspect_ai.model import ModelOutput, ModelUsage, get_model  # noqa: E402


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))

    def run(kind, reply, limit, turns=None, **options):
        def output(messages, *_):
            (prompt,) = messages
            # Without a usage, the mock downloads a tokenizer to count one.
            usage = ModelUsage(input_tokens=1, total_tokens=1)
            given = ModelOutput.from_content("mockllm", reply(prompt.text))
            return given.model_copy(update={"usage": usage})

        (log,) = inspect_ai.eval(
            f"solitaire_env/{kind}",
            get_model("mockllm/model", custom_outputs=output),
            task_args={"split": "validation"} | ({"turns": turns} if turns else {}),
            limit=limit,
            log_dir=str(tmp_path),
            display="none",
            **options,
        )
        assert log.status == "success", log.error
        scores = log.results.scores
        return {(s.name, m.name): m.value for s in scores for m in s.metrics.values()}, log

    return run


def test_right_wrong_cut_off_and_empty_replies_are_reported(run):
    tasks = text_tasks("win", "validation")[:12]
    replies = [task["solution"] for task in tasks]
    replies[1:4] = ["<answer>11</answer>", replies[2][:-3], ""]
    replies[7] = "<answer>11</answer>"
    script = {task["prompt"]: reply for task, reply in zip(tasks, replies, strict=True)}
    metrics, _ = run("win", script.get, 12)
    assert [metrics["solved", f"rung {n}"] for n in range(1, 7)] == [1, 0, 0.5, 0.5, 1, 1]
    interval = [metrics["solved", f"rung 3-{end}"] for end in ("lower", "upper")]
    assert interval == pytest.approx(wilson_interval(1, 2))
    means = [metrics[name, "mean"] for name in ("reward", "illegal", "unreadable")]
    assert means == pytest.approx([8 / 12, 2 / 12, 2 / 12])


def test_forks_are_reported_by_rung(run):
    tasks = text_tasks("fork", "validation")[:4]
    script = {t["prompt"]: t["solution"] if t["rung"] == 1 else t["losing_move"] for t in tasks}
    metrics, _ = run("fork", script.get, 4)
    assert [metrics["solved", name] for name in ("rung 1", "rung 2", "all")] == [1, 0, 0.5]
    assert (metrics["illegal", "mean"], metrics["unreadable", "mean"]) == (0, 0)


@pytest.mark.parametrize("token_limit", [None, 5])
def test_turns_plays_move_by_move_until_the_end_or_a_limit(run, token_limit):
    moves = text_tasks("win", "validation")[0]["solution"][8:-9].split()
    replies = iter(["Hmm", "11", *moves])
    metrics, log = run("win", lambda _: next(replies), 1, turns=200, token_limit=token_limit)
    prompts = [message.text for message in log.samples[0].messages[::2]]
    assert "You have 200 replies" in prompts[0]
    assert "11, failed" in prompts[2]
    assert len(prompts) == (token_limit or len(moves) + 2)
    assert metrics["illegal", "mean"] == metrics["unreadable", "mean"] == 1 / len(prompts)
    assert metrics["solved", "all"] == (metrics["reward", "mean"] == 1) == (not token_limit)
