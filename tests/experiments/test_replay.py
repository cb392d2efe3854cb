"""The page of games, as data and in a real browser, and the folding of a lost game."""

import json
import re
import shutil
import tarfile
from functools import reduce
from pathlib import Path
from string import ascii_letters

import numpy as np
import pytest
from PIL import Image
from solitaire_agents import greedy
from solitaire_experiments.cli import main
from support import ROOT

from solitaire_env import Agent, Position, Report, Variant, evaluate, solve

DATA = ROOT / "tests" / "data"
DEALS = range(32_001, 32_013)
NAME = "</script><img src=x onerror=alert(1)> <!-- $data & é"
QUIET = [
    f"--{flag}"
    for flag in (
        *("disable-gpu", "disable-quic", "no-first-run", "disable-sync"),
        *("disable-background-networking", "disable-component-update"),
    )
]


def at_random(observations, masks, context):
    return (context.rng.random(masks.shape) + masks).argmax(axis=1)


def data_of(path):
    text = Path(path).read_text("utf-8")
    return json.loads(re.search('type="application/json">(.*?)</script>', text)[1])


def same_cards(board, position):
    columns, cells, home = (
        [[ascii_letters.index(letter) + 4 for letter in pile] for pile in row.split(",")[:-1]]
        for row in board.split("/")
    )
    return (
        columns == list(map(list, position.columns))
        and [sum(cell) for cell in cells] == list(position.cells)
        and tuple(map(len, home)) == position.foundations
    )


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Wins, and losses that wander on, with automatic moves. Its page holds all games but one."""
    folder = tmp_path_factory.mktemp("replay") / "run"
    agent = Agent(NAME, lambda _: at_random, {"auto_play": True})
    evaluate(agent, "HalfCell-v0", DEALS, cells=1, head_start=7, max_episode_steps=60, out=folder)
    page = folder.with_name("games.html")
    assert main(["replay", str(folder), "--out", str(page), "--max-games", "11"]) == 0
    return Report.load(folder), folder, page


def start_of(report, deal):
    return Position.deal(Variant.of("HalfCell", cells=1), deal, head_start=7)


def test_the_page_has_each_position_the_loss_and_the_moves_that_kept_the_win(run):
    report, _, page = run
    games, episodes = data_of(page)["games"], {each.deal: each for each in report.episodes}
    assert [game["deal"] for game in games] == sorted(DEALS, key=lambda d: episodes[d].won)[:11]
    assert {game.get("cause") for game in games} >= {"move", None}
    for game in games:
        actions, position = episodes[game["deal"]].actions, start_of(report, game["deal"])
        assert same_cards(game["start"], position)
        assert same_cards(game["last"], reduce(Position.play, actions, position))
        for number, (move, action) in enumerate(zip(game["moves"], actions, strict=False), 1):
            before, position = position, position.play(action)
            assert same_cards(move["board"], position)
            if number == game.get("losing_move"):
                children = {before.play(each).canonical() for each in before.legal_actions()}
                keeping = {each for each in children if solve(each).verdict == "winnable"}
                assert solve(position).verdict == "lost"
                assert len(game["others"]) == len(keeping - {before.canonical()}) > 0
                assert len(game["moves"]) == number or len(actions) == number + 1
    assert any(game["actions"] > len(game["moves"]) + 20 for game in games)


def test_all_moves_unfolds_and_tells_the_policys_own_from_automatic_ones(solitaire, run):
    report, folder, _ = run
    assert solitaire("replay --all-moves --out games.html", folder)[0] == 0
    games = {game["deal"]: game["moves"] for game in data_of("games.html")["games"]}
    for episode in report.episodes:
        assert len(games[episode.deal]) == len(episode.actions)
        assert sum(not move["automatic"] for move in games[episode.deal]) == episode.steps
    assert sum(map(len, games.values())) > sum(episode.steps for episode in report.episodes)


def test_a_gif_ends_one_frame_after_the_loss_unless_all_is_asked_for(solitaire, refused, run):
    game = max(data_of(run[2])["games"], key=lambda g: g["actions"] * (g.get("cause") == "move"))
    for flag, frames in (("", game["losing_move"] + 2), ("--all-moves", game["actions"] + 1)):
        command = f"replay --deal {game['deal']} --out game{flag}.gif {flag}"
        assert solitaire(command, run[1])[0] == 1
        with Image.open(f"game{flag}.gif") as gif:
            is_red = []
            for frame in range(gif.n_frames):
                gif.seek(frame)
                red, green, _ = gif.convert("RGB").getpixel((2, gif.height - 2))
                is_red.append(red > green)
        assert (len(is_red), np.flatnonzero(is_red).tolist()) == (frames, [game["losing_move"]])
    assert "--force" in refused(command, run[1])


def test_the_folders_of_every_release_make_a_page(solitaire):
    for archive in DATA.glob("v*/benchmark.tar.xz"):
        with tarfile.open(archive) as members:
            wanted = [each for each in members if re.search("/finished/agent-1/test/.", each.name)]
            for member in wanted:
                target = Path(archive.parent.name, Path(member.name).name)
                target.parent.mkdir(exist_ok=True)
                target.write_bytes(members.extractfile(member).read())
    summaries = [*DATA.glob("v*/**/summary.json"), *Path().glob("v*/summary.json")]
    folders = [path.parent for path in summaries if json.loads(path.read_bytes())["complete"]]
    assert len(folders) >= 6
    for folder in folders:
        assert solitaire("replay --out games.html --force --max-games 3", folder.absolute())[0] == 0
        assert data_of("games.html")["games"]


def test_listed_positions_are_numbered_by_their_place(solitaire):
    rules = Variant(5, 0, "suit", "kings", supermoves=False)
    starts = [Position.deal(rules, deal, head_start=rank) for deal, rank in ((1, 12), (2, 0))]
    evaluate(greedy, rules, starts, oracle=True, out="run")
    assert solitaire("replay run --out games.html")[0] == 0
    games = data_of("games.html")["games"]
    assert [(game["number"], game["cause"]) for game in games] == [(2, "unwinnable"), (1, None)]
    assert same_cards(games[0]["start"], starts[1])


def test_one_game_makes_a_page_too(solitaire):
    assert solitaire("replay HalfCell-v0 --deal 32001 --set head_start=10 --out one.html")[0] == 0
    (game,) = data_of("one.html")["games"]
    assert (game["deal"], game["won"], game["cards_home"]) == (32_001, True, 52)


def test_a_bad_request_is_named_and_writes_nothing(refused, run):
    assert "--deal" in refused("replay", run[1])
    assert "--deal" in refused("replay --out game.gif", run[1])
    assert "--deal" in refused("replay HalfCell-v0 --out games.html")
    assert "--max-games must be" in refused("replay --out games.html --max-games 0", run[1])
    assert "not a results folder" in refused("replay no/run --out games.html")
    assert "--force" in refused("replay --out", run[2], run[1])
    assert not list(Path().iterdir())


def test_for_a_scorecard_the_refusal_names_a_folder_that_replays(solitaire, refused):
    shutil.unpack_archive(DATA / "v4" / "benchmark.tar.xz", ".", filter="data")
    folder = refused("replay finished --out games.html").split()[-1]
    assert solitaire("replay --max-games 1 --out games.html", folder)[0] == 0


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def page(browser, run):
    """Any error in the page, and any request but the one for its file, fails the test."""
    page, events = browser.new_page(reduced_motion="reduce", offline=True), []
    page.on("request", lambda request: events.append(request.url))
    for kind in ("pageerror", "console", "dialog"):
        page.on(kind, lambda event: events.append(str(event)))
    page.goto(run[2].as_uri())
    yield page
    page.close()
    assert events == [run[2].as_uri()]


def columns_on_screen(page):
    """The cards under each column's label, from where the browser has put them."""
    return page.evaluate("""() => {
        const box = (each) => each.getBoundingClientRect();
        const cards = [...document.querySelectorAll(".card")].sort((a, b) => box(a).y - box(b).y);
        const slots = [...document.querySelectorAll(".slot")].filter((s) => Number(s.innerText));
        const isIn = (card, slot) => box(card).x == box(slot).x && box(card).y >= box(slot).y;
        return slots.map((slot) => cards.filter((c) => isIn(c, slot)).map((c) => c.dataset.card));
    }""")


def columns_of(position):
    names = [rank + suit for rank in "A23456789TJQK" for suit in "CDHS"]
    return [[names[card - 4] for card in column] for column in position.columns]


def test_a_reader_steps_through_a_game_and_finds_its_loss(page, run):
    report, games = run[0], data_of(run[2])["games"]
    assert (page.inner_text("h1"), page.locator("img").count()) == (NAME, 0)
    assert page.inner_text("#left-out").startswith("1 game left out: 0 lost and 1 won.")
    game = next(each for each in games if (each.get("losing_move") or 0) > 2)
    actions, loss = report.episodes[game["deal"] - DEALS.start].actions, game["losing_move"]

    def shows(moves):
        position = reduce(Position.play, actions[:moves], start_of(report, game["deal"]))
        return columns_on_screen(page) == columns_of(position)

    page.click(f"#games >> text=Deal {game['deal']}")
    assert shows(0)
    page.click("#next")
    assert shows(1)
    page.keyboard.press("ArrowRight")
    assert shows(2)
    page.fill("#slider", "1")
    assert shows(1)
    assert page.is_hidden("#choice")
    page.click("#jump")
    assert shows(loss - 1)
    assert f"Move {loss} is about to lose the game" in page.inner_text("#caption")
    assert page.locator("#others button").count() == len(game["others"])
    assert page.locator("#arrows .keeps").count() == len(game["others"])
    page.click("#others button")
    assert "keeps the win" in page.inner_text("#caption")
    assert not shows(loss - 1)
    page.keyboard.press("ArrowRight")
    assert shows(loss)
    assert "lost the game" in page.inner_text("#moves [aria-current]")
    page.keyboard.press("End")
    assert shows(len(actions))
    assert f"{len(actions) - loss} more moves folded" in page.inner_text("#moves [aria-current]")


def test_a_reader_filters_the_games_on_a_phone(page, run):
    page.set_viewport_size({"width": 320, "height": 640})
    won = [game for game in data_of(run[2])["games"] if game["won"]]
    page.select_option("#filter", "Won")
    assert page.locator("#games b").all_inner_texts() == [f"Deal {game['deal']}" for game in won]
    automatic = sum(move["automatic"] for move in won[0]["moves"])
    assert page.locator("#moves .tag", has_text="auto").count() == automatic > 0
    page.fill("#search", "999")
    assert page.is_visible("#no-games")
    page.click("#last")
    assert not any(columns_on_screen(page))
    assert page.evaluate("""[...document.querySelectorAll(".card, .buttons button, h1")]
        .every((each) => each.getBoundingClientRect().right <= 320)""")
    assert page.evaluate("document.documentElement.scrollWidth") == 320
