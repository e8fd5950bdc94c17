import random
import re
import string

import pytest
from hypothesis import given
from hypothesis import strategies as st

from syntagma import logs
from syntagma.logs.algorithms.matching import align_pattern
from syntagma.logs.algorithms.shapes import WILDCARD, collapse_wildcards

NAMES = ["alice", "bob", "carol", "dave", "erin", "frank"]
PATTERNS = st.lists(st.sampled_from(["a", "b", WILDCARD]), max_size=6).map(collapse_wildcards)


@given(PATTERNS, PATTERNS)
def test_align_pattern_matches_regular_expression(pattern, shape):
    regex = "".join("(.+?)" if word == WILDCARD else word for word in pattern)
    match = re.fullmatch(regex, "".join(word[0] for word in shape))
    assert align_pattern(pattern, shape) == (match and list(match.regs[1:]))


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ([f"hello dear {name}" for name in NAMES], ["hello dear <*>"]),
        (["login for ann", "login for bob"], ["login for <*>"]),
        (["sent to 10.0.0.1", "sent to localhost"], ["sent to <*>"]),
        (["moved 3, 4 rows in 5 ms"], ["moved <*>, <*> rows in <*>"]),
        (["ids 1 2 done", "ids 1 2 3 done"], ["ids <*> done"]),
        (["pay user=ann", "pay user=bob"], ["pay user=<*>"]),
        (["pay status=ok", "pay status=late"], ["pay status=late", "pay status=ok"]),
        (["greet 1", *(f"greet {name} 2" for name in NAMES)], ["greet <*>"]),
        (
            [f"{name} {name}s lib1:{cpu}" for name in NAMES for cpu in ("x86", "all")],
            [f"{name} {name}s <*>" for name in NAMES],
        ),
        (["用户12登录", "用户345登录"], ["用户<*>登录"]),
    ],
)
def test_learn_finds_variables(lines, expected):
    assert logs.learn(lines).texts == expected


def test_learn_keeps_states_apart():
    states = ["queued", "started", "paused", "resumed", "failed", "done"]
    assert len(logs.learn([f"backup job 7 {state}" for state in states]).texts) == len(states)


def test_learn_reuses_known_values():
    lines = [f"greeted guest {name} warmly" for name in NAMES] + ["lost guest bob in the park"]
    assert logs.learn(lines).texts[1] == "lost guest <*> in the park"


def generate_transfers(count):
    rng = random.Random(0)
    names = ["".join(rng.choices(string.ascii_lowercase[6:], k=8)) for _ in range(2 * count)]
    return [f"moved {a} into the {b} queue" for a, b in zip(names[::2], names[1::2], strict=True)]


def test_learn_finds_two_variables_without_recurring_values():
    assert logs.learn(generate_transfers(30)).texts == ["moved <*> into the <*> queue"]


def test_learn_generalises_while_streaming(monkeypatch):
    monkeypatch.setattr("syntagma.logs.learning._MAX_PENDING_SHAPES", 20)
    monkeypatch.setattr("syntagma.logs.io.readers._BLOCK_LENGTH", 1000)
    model = logs.learn(generate_transfers(300))
    assert (model.texts, model.counts.tolist()) == (["moved <*> into the <*> queue"], [300])


def test_predict_does_not_absorb_new_outcome():
    model = logs.learn(["finished backup job 7", "finished backup job 8"])
    lines = ["finished backup job nightly", "finished backup job 9 badly", "finished backup job ok"]
    assert model.predict(lines) == [1, None, None]
