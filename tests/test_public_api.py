"""A program written against a release keeps working."""

import hashlib
import json

import pytest
from public_api import accepts_every_call, arguments, breaks, public_api
from support import DATA, python

RECORDS = sorted(DATA.glob("public_api*.json"))
HOMES = json.loads((DATA / "v1" / "homes.json").read_text())


@pytest.mark.parametrize("record", RECORDS, ids=lambda record: record.name)
def test_exports_signatures_and_flags_have_only_grown(record):
    recorded = json.loads(record.read_text())
    assert breaks(recorded, public_api()) == {}
    commands = {path.split()[1] for path in recorded if " " in path}
    required = {path for path, action in arguments() if action.required}
    assert {path for path in required if path.split()[1] in commands} <= set(recorded)


def test_the_first_record_is_as_it_was_released():
    content = json.dumps(json.loads((DATA / "public_api.json").read_text()))
    digest = "3e3138005f1482cda5b5ce4fc432b8bdf0a95e71a043cda0009866b18d95dd86"
    assert hashlib.sha256(content.encode()).hexdigest() == digest


@pytest.mark.parametrize(
    ("old", "new", "is_growth"),
    [
        ("(a, b=<factory>)", "(a, b=<factory>, c=2, *, d=<E.X: 'x'>)", True),
        ("(a, *, b=1)", "(a=0, b=1, **more)", True),
        ("(a, /, *rest)", "(a, *others, b=1)", True),
        ("(a, b=1)", "(a)", False),
        ("(a, *, b=1)", "(a, **more)", False),
        ("(a, b)", "(b, a)", False),
        ("(a, b=1)", "(a, c=2, b=1)", False),
        ("(a, b=1)", "(a, c=1)", False),
        ("(a, b=1)", "(a, b=2)", False),
        ("(a, *, b=None)", "(a, *, b=False)", False),
        ("(a, b=1)", "(a, b)", False),
        ("(a, b=1)", "(a, *, b=1)", False),
        ("(a, b=1)", "(a, /, b=1)", False),
        ("(a)", "(a, b)", False),
        ("(a)", "(a, *, b)", False),
        ("(a, *rest)", "(a)", False),
        ("(a, *rest)", "(a, b=1, *rest)", False),
        ("(a, **more)", "(a, *, b=1)", False),
    ],
)
def test_the_guard_tells_growth_from_a_break(old, new, is_growth):
    assert accepts_every_call(old, new) == is_growth


@pytest.mark.parametrize(
    ("new", "is_growth"),
    [
        ("(a, *, b=1, c=None)", True),
        ("(a, *, b=1, **others)", True),
        ("(a, *, b=1)", False),
        ("(a, *, b=2, c=None)", False),
        ("(a, *, b=2, **others)", False),
        ("(a, *, b=1, c)", False),
    ],
)
def test_the_guard_lets_keywords_be_named(new, is_growth):
    assert accepts_every_call("(a, **more)", new, {"b": "1", "c": None}) == is_growth


def test_the_guard_sees_lost_names_and_changed_flags():
    recorded = {"kept": "attribute", "lost": "(a)", "flag": "default 0", "method": "(self)"}
    found = {"kept": "attribute", "new": "(a)", "flag": "default 1", "method": "attribute"}
    assert set(breaks(recorded, found)) == {"lost", "flag", "method"}


def imports_from_home(name):
    home = HOMES[name]
    return (
        f"from {home} import {name} as old\n"
        f"from {home.partition('.')[0]} import {name} as new\n"
        f"assert old is new, {name!r}\n"
    )


@pytest.mark.parametrize("name", HOMES)
def test_a_name_imports_from_the_module_that_defined_it(name):
    exec(imports_from_home(name), {})


def test_those_imports_work_before_anything_else_is_loaded():
    needs_torch = ("CardPolicy", "PilePolicy", "SolitaireVecEnv")
    python("".join(imports_from_home(name) for name in HOMES if name not in needs_torch))
