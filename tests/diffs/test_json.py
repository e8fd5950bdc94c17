import json
import random
from decimal import Decimal

import jsonpatch
import pytest
from hypothesis import given
from hypothesis import strategies as st

from syntagma import InputError, diffs

KEYS = st.sampled_from(["a", "b", "c/~", "", "0"])
SCALARS = st.sampled_from([None, True, 0, 1, 1.0, "x y", 'long "text"', "é"])
VALUES = st.recursive(
    SCALARS, lambda items: st.lists(items, max_size=6) | st.dictionaries(KEYS, items), max_leaves=25
)


def serialise(value):
    """Unlike `==`, this tells 1 from 1.0 and from True."""
    return json.dumps(value, sort_keys=True)


def assert_patch_applies(old, new):
    difference = diffs.compare(json.dumps(old), json.dumps(new, indent=1), format="json")
    assert bool(difference) == (serialise(old) != serialise(new))
    # jsonpatch cannot replace a root of every type, so the document gets a parent.
    patch = [
        {key: "/root" + value if key in ("path", "from") else value for key, value in item.items()}
        for item in difference.to_patch()
    ]
    assert serialise(jsonpatch.apply_patch({"root": old}, patch)["root"]) == serialise(new)


def list_containers(value):
    if isinstance(value, dict | list):
        yield value
        for child in value.values() if isinstance(value, dict) else value:
            yield from list_containers(child)


def generate_value(rng, depth):
    if not depth or rng.random() < 0.2:
        return rng.choice([rng.randrange(3), f"text {rng.randrange(99)}"])
    children = [generate_value(rng, depth - 1) for _ in range(rng.randrange(6))]
    return children if rng.random() < 0.5 else dict(zip("abcde", children, strict=False))


def move_random_child(rng, root):
    origin = rng.choice([value for value in list_containers(root) if value])
    child = origin.pop(rng.choice(list(origin if isinstance(origin, dict) else range(len(origin)))))
    target = rng.choice(list(list_containers(root)))
    if isinstance(target, dict):
        target[rng.choice("abcdefg")] = child
    else:
        target.insert(rng.randint(0, len(target)), child)


@given(VALUES, VALUES)
def test_patch_transforms_unrelated_values(old, new):
    assert_patch_applies(old, new)


def test_patch_transforms_rearranged_values():
    rng = random.Random(1)
    for _ in range(400):
        old = {key: generate_value(rng, 3) for key in "uvwxyz"}
        new = json.loads(json.dumps(old))
        for _ in range(rng.randint(1, 5)):
            move_random_child(rng, new)
        assert_patch_applies(old, new)


def test_patch_keeps_digits_and_replaces_object_with_repeated_key():
    patch = diffs.compare('{"a": 1}', '{"a": 0.10000000000000000001}').format_patch()
    assert json.loads(patch, parse_float=Decimal)[0]["value"] == Decimal("0.10000000000000000001")
    assert diffs.compare('[{"a": 1, "a": 2}]', '[{"a": 2, "a": 1}]').to_patch() == [
        {"op": "replace", "path": "/0", "value": {"a": 1}}
    ]


def test_patch_treats_json_lines_as_array():
    difference = diffs.compare('{"a": 1}\n', '{"b": 5}\n{"a": 1}\n', format="jsonl")
    assert difference.to_patch() == [{"op": "add", "path": "/0", "value": {"b": 5}}]
    with pytest.raises(InputError, match="one JSON value on both sides"):
        diffs.compare("[1]", "[1]\n[2]").to_patch()


@pytest.mark.parametrize(
    ("format", "template"), [("yaml", "on: [1, %s]"), ("toml", "on = [1, %s]")]
)
def test_patch_converts_yaml_and_toml(format, template):
    assert diffs.compare(template % 2, template % "2020-01-02", format=format).to_patch() == [
        {"op": "replace", "path": "/on/1", "value": "2020-01-02"}
    ]


@pytest.mark.parametrize("text", ["[&a 1, *a]", "!custom a", "!!int a", "!!set {a}", ".inf"])
def test_patch_rejects_yaml_without_json_form(text):
    with pytest.raises(InputError, match="cannot represent"):
        diffs.compare("a", text, format="yaml").to_patch()


def test_lock_files_report_only_changed_packages(data):
    from syntagma.core.io.files import read_text

    paths = [data / f"diff/package-lock-{name}.json.xz" for name in ("before", "after")]
    old, new = (json.loads(read_text(path)) for path in paths)
    difference = diffs.compare_files(*paths)
    assert len(difference.to_patch()) <= 532
    assert jsonpatch.apply_patch(old, difference.to_patch()) == new
    for change in difference.changes:
        name = (change.new or change.old).path.split("/")[2].replace("~1", "/")
        assert old["packages"].get(name) != new["packages"].get(name)


def test_members_are_matched_by_key():
    package = {"dev": True, "license": "MIT"}
    old = {"alpha": package | {"version": 1}, "beta": package | {"version": 2}}
    new = {"beta": old["beta"], "gamma": package | {"version": 3}}
    changes = diffs.compare(old, new).changes
    assert [(c.kind, (c.old or c.new).path) for c in changes] == [
        ("delete", "/alpha"),
        ("insert", "/gamma"),
    ]


def test_renamed_key_is_one_move():
    assert diffs.compare({"a": {"x": [1]}}, {"b": {"x": [1]}}).to_patch() == [
        {"op": "move", "from": "/a", "path": "/b"}
    ]


def test_record_that_moved_and_changed_is_followed():
    old = [{"id": index, "name": f"part{index}", "count": 1000} for index in range(9)]
    new = [*old[1:], old[0] | {"count": 7}]
    assert str(diffs.compare(old, new)).splitlines() == [
        'move\t{"id": 0, "name": "part0", "count": 7}\t/0 → /8',
        "update\t1000 → 7\t/8/count",
    ]


def test_records_with_different_ids_are_not_paired():
    old = [{"id": 1, "name": "bolt", "count": 5}, {"id": 2, "name": "nut", "count": 9}]
    new = [{"id": 2, "name": "nut", "count": 8}, {"id": 3, "name": "pin", "count": 5}]
    assert [change.kind for change in diffs.compare(old, new).changes] == [
        "delete",
        "update",
        "insert",
    ]


def test_update_escapes_text_that_looks_the_same():
    assert str(diffs.compare(["\xe9"], ["e\u0301"])) == 'update\t"\\xe9" → "e\\u0301"\t/0'


def test_overwritten_numbers_are_updates():
    assert str(diffs.compare([5, 0, 0, 3], [7, 0, 0, 5])) == "update\t5 → 7\t/0\nupdate\t3 → 5\t/3"


def test_compare_rejects_other_objects(tmp_path):
    with pytest.raises(InputError, match="compare_files"):
        diffs.compare(tmp_path, tmp_path)
    with pytest.raises(InputError, match="format"):
        diffs.compare("a", "b", format="pdf")
