import random
import re

from hypothesis import given
from hypothesis import strategies as st

from syntagma.logs.algorithms.session_key import compile_key, extract_keys, find_session_key

KEYS = [r"\ba=(\d+)", r"\b(a\d)\b", r"\bab?(\d)", r"\b(a|b)", r"\ba(1)|b(1)", r"\b(a)?1"]


@given(st.sampled_from(KEYS), st.lists(st.text("ab=1 ", max_size=8)))
def test_compile_key_keeps_matches(key, lines):
    assert extract_keys(compile_key(key), lines) == extract_keys(re.compile(key), lines)


def test_find_session_key_prefers_ordered_sessions():
    rng = random.Random(0)
    steps = [(job, step) for job in range(100) for step in range(4)]
    lines = [f"worker={rng.randrange(60)} job={job} text" for job, _ in steps]
    assert find_session_key(lines, [step for _, step in steps]).startswith(r"\bjob=")
    assert find_session_key(lines, [rng.randrange(4) for _ in steps]) is None


def test_find_session_key_prefers_qualified_name_to_shared_version():
    steps = [(number, step) for number in range(90) for step in range(4)]
    packages = ["".join(random.Random(number).choices("mnopqrst", k=8)) for number in range(90)]
    names = [f"{packages[number]}:{'amd64' if number % 3 else 'all'}" for number, _ in steps]
    lines = [f"status {name} 1.{index // 12}-1" for index, name in enumerate(names)]
    key = find_session_key(lines, [step for _, step in steps])
    assert extract_keys(compile_key(key), lines) == names


def test_find_session_key_accepts_session_field_without_order():
    template_ids = random.Random(0).choices(range(4), k=400)
    lines = [f"worker={index % 7} session_id=s{index // 4} text" for index in range(400)]
    assert find_session_key(lines, template_ids).startswith(r"\bsession_id=")
