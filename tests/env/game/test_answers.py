"""Replies as chat models write them. replies.jsonl is model-written and model-labelled."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import DATA, positions

from solitaire_env import Position, format_moves
from solitaire_env.game.text.answer_text import read_answer

THOUGHT = "I could play 2b, or 35. The 4H lies under 8C. Legal moves: 3d, 1a\n"
FRAMES = [
    "%s",
    "<think>Move: 2b <answer>2b</answer></think>%s",
    THOUGHT + "<answer>%s</answer>",
    "Move: 2b\n<answer>2b</answer> or rather <ANSWER>\n%s\n</ANSWER>\nMove: 35 comes next.",
    THOUGHT + "Move: %s",
    THOUGHT + "So I settle on Moves:%s",
    THOUGHT + "**moves**:\n%s\r\n",
    THOUGHT + "### MOVE\uff1a %s",
    THOUGHT + "So it is $\\boxed{%s}$.",
    "Move: 2b</think>\n\nMove: %s\n<think>Move: 2b",
    "[Reasoning]\nThe six.\n<answer>%s</answer>",
    "[THINK]A draft is \\boxed{5a}.[/THINK]Move: %s",
]
ANSWERS = {
    "1a": [
        *(
            "1a",
            "1A.",
            "1 -> a",
            "1 to a",
            "1>a",
            "1 a",
            "1-a",
            "1\u2013a",
            "1 → A",
            "**1** => **a**",
        ),
        *("`1a`", '"1a"', "“1a”", "_1a_!", "```\n1a\n```", "```text\n1a\n```", "> 1a", "\ufeff1a"),
        *(r"\text{1a}", r"\(1 \to \mathrm{a}\)", r"\[ \mathbf{1a} \]", "1.\xa01a"),
        *(
            "1a (6S to a cell, which frees 6D)",
            "1a (**6♠\ufe0f**)",
            "1a (6S from column 1 to cell a)",
        ),
        *("6S from column 1 to cell a", "6♠ from Column 1 to cell A."),
        "column 1 to cell a (not possible: cell a already holds 6S)",
    ],
    "1a 25 a3 3h": [
        *("1a 25 a3 3h", "1A 25 A3 3H", "1a,25,a3,3h,", "1a; 25;\na3\t3h", "1a -> 25 -> a3 -> 3h"),
        *("1A → 25 → A3 → 3H", "1 -> a, 2 -> 5, a -> 3, 3 -> home", '["1a", "25", "a3", "3h"]'),
        *("\n- 1a\n- 25\n- a3\n- 3h", "\n* 1a\n* 25\n\n* a3\n* 3h", "1. 1a 2. 25. 3. a3 4. 3h."),
        *("1) 1a 2) 25 3) a3 4) 3h", "(1) 1a (2) 25 (3) a3 (4) 3h", "1. 1a\n1. 25\n1. a3\n1. 3h"),
        "9. **1a** (6S, to free 4H)\n10. **25**\n11. **a3**\n12. **3h**",
        "Move 1: 1a\nMove 2: 25\n**Step 3:** a3\nStep 4: 3h",
        *(r"1a\ 25\,a3 \quad 3h", r"\text{1a}, \text{25}, \text{a3}, \text{3h}"),
        r"\begin{array}{l} 1a \\ 25 \\ a3 \\ 3h \end{array}",
        "1a\n2 to 5\ncell a to column 3\n3 to home",
    ],
    "3a 2h": [r"3a~2h", r"\displaystyle 3a\ 2h", "1\\. 3a\n2\\. 2h", "```sh\n3a 2h\n```"],
    "4h": ["4H", "7D from column 4 to the foundation"],
    "1h 1h": ["1h 1h", "AS from column 1 to home, 2S from column 1 to home"],
    "10h 110 101 25v2": ["10h 1-10 101 25v2"],
    "": [
        *("", "none", "YOUR MOVES", "Hi", "1a or 2b", "1a?", "not 1a", "1a is illegal", "1a 2x 3c"),
        *("1a, 3", "1a ... 3h", "1a x2", "~~2b~~ 1a", r"\cancel{2b} 1a", "1a/2b", "1\u0131"),
        *("1a\nCorrection: send the 7D home first", "1a (or 2b)", "1a (2b)", "1a (as a draft)"),
        *("1a (6S", "7♦", "7D → Home", "7D → 8C", "1. 4h - 7D", "4h: 7D", "1 → a → 2 → h"),
        *("1. 7D → 8C\n2. 6C → 7D", "10. 1a\n11. 3a\n12.", "1-3. 3a 2h 4h", "35 (4h, 3h) 2a"),
        *("35. 3h", "11. 1a\n12. 25", "1a\n6S from column 1 to cell a", "| 1 | 4h | 7D |"),
    ],
}
UNREADABLE = [
    "I think **1a**.",
    "The best move is 1a.",
    "Possible moves: 1a, 2b",
    "Previous move: 1a",
    "REMOVE: 1a",
    "Move: 1a\nMove: 25",
    "First the six.\nMove: 1a\nThen the nine.\nMove: 25",
    "\\boxed{2b}\nMove: 1a",
    "\\boxed{1a} and then 2b",
    "\\boxed{\\text{1a}",
    "<answer>1a",
    "<answer>1a</answer> No: <answer>2b",
    "<answer></answer>\nMove: 1a",
    "<think>Move: 1a",
    "<mm:think>Move: 1a",
    "<think>\n<answer>1a</answer>\n</think>",
    "Move: 1a\n</think>",
    "<THINKING>\n1a\n</THINKING> I cannot tell.",
]


def notation(text):
    return " ".join(move.notation for move in read_answer(text))


@pytest.mark.parametrize("frame", FRAMES)
def test_an_answer_is_moves_in_any_form_and_nothing_else(frame):
    expected = {answer: moves for moves, answers in ANSWERS.items() for answer in answers}
    assert {answer: notation(frame % answer) for answer in expected} == expected


def test_a_draft_or_a_mention_is_no_answer():
    assert [reply for reply in UNREADABLE if read_answer(reply)] == []


def test_a_reply_is_read_as_it_was_meant_or_not_at_all():
    rows = list(map(json.loads, (DATA / "replies.jsonl").read_text("utf-8").splitlines()))
    read = [row for row in rows if read_answer(row["reply"])]
    assert [notation(row["reply"]) for row in read] == [row["intended"] for row in read]
    assert len(read) == 26


@given(positions(), st.sampled_from(FRAMES))
@settings(max_examples=30)
def test_what_we_write_is_read_back(position, frame):
    mask = [1] * position.variant.num_actions
    for action in position.legal_actions()[::2]:
        for text in (position.describe(action), format_moves(position, [action])):
            assert position.action_for(frame % text, mask) == action
            assert position.action_for(frame % text.upper(), mask) == action


@pytest.mark.parametrize("game", ["HalfCell", "SeahavenTowers"])
def test_no_echo_of_the_prompt_is_an_answer(game):
    prompt = Position.deal(game, 1).prompt()
    assert not any(read_answer(prompt[:end]) for end in range(len(prompt) + 1))


def test_a_sentence_must_name_the_right_cards():
    deal, mask = Position.deal("HalfCell", 1), [1] * 156
    assert deal.action_for("6S from column 1 to cell a", mask) == deal.parse_move("1a")
    assert deal.action_for("9C from column 1 to cell a", mask) == 0
    assert deal.action_for("6S from column 1 onto 7D in cell a", mask) == 0
    assert deal.action_for("Moves: 1a 2b", mask) == 0


def test_the_limit_is_in_bytes():
    end = "\nMove: 1a"
    assert notation("x" * (2**20 - len(end)) + end) == "1a"
    assert notation("x" * (2**20 - len(end) + 1) + end) == ""
    assert notation("é" * 2**19 + end) == ""
    assert notation("\ud800" + end) == "1a"


@pytest.mark.parametrize(
    "part", [" ", "\n", "-", "{", "(2S ", "1", "2S ", "<think>", "<answer>", "\\boxed{", "Move: "]
)
def test_a_long_reply_of_one_repeated_part_is_read(part):
    """A pattern that went back over the text would not finish."""
    long = part * (200_000 // len(part))
    assert notation(long + "<answer>1a</answer>") == "1a" * (part != "<think>")
    assert notation(f"<answer>1a {long}?</answer>") == ""
