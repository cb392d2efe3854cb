import text_agent

from solitaire_env import Position, format_moves, solve


def test_a_text_function_wins_and_its_unreadable_answers_count_as_illegal():
    def answer(prompt):
        asked.append(prompt)
        if len(asked) in (1, 5):
            return "" if len(asked) == 1 else "I would rather not say."
        position = Position.parse("HalfCell", prompt.removeprefix(text_agent.RULES))
        move = format_moves(position, solve(position, shorten=20).actions[:1])[:2]
        last_cell = "abcd"[bytes(position.cells).rfind(0)]  # not the one in the mask
        return f"Not 12.\n**{move[0]}{last_cell if move[1] in 'abcd' else move[1]}**\n"

    asked = []
    report = text_agent.score(answer, [32_001])
    assert (report.win_rate, report.totals["illegal_actions"]) == (1, 2)


def test_the_stand_in_plays():
    assert text_agent.score(text_agent.guess, [32_001]).totals["illegal_actions"] > 0
