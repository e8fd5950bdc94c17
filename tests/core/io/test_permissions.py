import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import syntagma
from syntagma import logs, ngrams, trees, words
from syntagma.core.io import files
from syntagma.core.io.permissions import ReadAccess, ignore_earlier_inputs


@pytest.fixture(autouse=True)
def inputs(cli, write):
    previous_umask = os.umask(0o022)
    write("public.txt", "a(b)\n")
    write("private.txt", "a(c)\n").chmod(0o600)
    with ignore_earlier_inputs():
        yield
    os.umask(previous_umask)


def get_mode(path):
    return Path(path).stat().st_mode & 0o777


@pytest.mark.parametrize(
    ("by_group", "by_others", "group_id", "expected"),
    [
        (True, True, 2, 0o664),
        (True, False, 1, 0o660),
        (True, False, 2, 0o600),
        (False, True, 2, 0o600),
        (False, False, 1, 0o600),
    ],
)
def test_group_bits_count_only_for_same_group(by_group, by_others, group_id, expected):
    assert ReadAccess(1, by_group, by_others).restrict_mode(0o664, group_id) == expected


@pytest.mark.parametrize(
    "command",
    [
        "learn ngram public.txt private.txt -o out",
        "learn ngram public.txt --update private.syn -o out",
        "merge public.syn private.syn -o out",
        "show private.syn -o out",
        "export private.syn --format arpa -o out",
        "compress private.txt -o out",
    ],
)
def test_command_output_is_as_private_as_its_input(cli, command):
    for name in ("private", "public"):
        cli("learn", "ngram", f"{name}.txt", "-o", f"{name}.syn")
    cli(*command.split())
    assert [get_mode(name) for name in ("public.syn", "out")] == [0o644, 0o600]


def test_private_directory_restricts_output():
    Path("notes").mkdir(0o700)
    Path("public.txt").rename("notes/a.txt")
    files.write_file("out", files.read_text(*files.list_files("notes")))
    assert get_mode("out") == 0o600


def test_python_outputs_follow_input_read_in_other_thread():
    with ThreadPoolExecutor(1) as pool:
        model = ngrams.learn(pool.submit(ngrams.read, "private.txt").result())
    model.save("m.syn")
    with ignore_earlier_inputs():
        syntagma.load("m.syn").show("m.html")
    assert [get_mode("m.syn"), get_mode("m.html")] == [0o600, 0o600]


@pytest.mark.parametrize(("source", "existing"), [("private.txt", 0o666), ("public.txt", 0o600)])
def test_replaced_file_takes_stricter_mode(write, source, existing):
    write("out", "earlier").chmod(existing)
    files.write_file("out", files.read_text(source))
    assert get_mode("out") == 0o600


@pytest.mark.parametrize("has_tmpfile", [True, False])
def test_temp_file_is_private_until_complete(monkeypatch, has_tmpfile):
    if not has_tmpfile:
        monkeypatch.delattr(os, "O_TMPFILE", raising=False)
    with files.open_output("out") as stream:
        assert os.fstat(stream.fileno()).st_mode & 0o777 == 0o600
    assert get_mode("out") == 0o644
    assert not list(Path().glob(".*"))


def test_compress_restricts_each_file_separately_and_preserves_executable_bits(cli):
    Path("public.txt").chmod(0o755)
    cli("compress", "private.txt", "public.txt")
    assert [get_mode("private.txt.synz"), get_mode("public.txt.synz")] == [0o600, 0o755]


def test_python_output_follows_only_its_own_inputs():
    private, public = ngrams.read("private.txt"), ngrams.read("public.txt")
    ngrams.learn(private).save("private.syn")
    ngrams.learn(public).save("public.syn")
    loaded = syntagma.load("public.syn")
    loaded.show("public.html")
    loaded.export("public.arpa", prune=1)
    ngrams.learn(public, update=syntagma.load("private.syn")).save("updated.syn")
    loaded.merge(syntagma.load("private.syn")).save("merged.syn")
    assert {get_mode(f"public.{suffix}") for suffix in ("syn", "html", "arpa")} == {0o644}
    assert {get_mode(f"{name}.syn") for name in ("private", "updated", "merged")} == {0o600}


def test_untraced_data_counts_as_every_input_so_far():
    earlier = ngrams.learn(["a b"])
    texts = list(words.read_documents("private.txt").values())
    earlier.save("earlier.syn")
    ngrams.learn(texts).save("list.syn")
    ngrams.learn(ngrams.read("public.txt"), texts).save("labels.syn")
    documents = words.read_documents("public.txt")
    documents["added"] = texts[0]
    words.learn_index(documents, method="bm25").save("index.syn")
    assert get_mode("earlier.syn") == 0o644
    assert {get_mode(f"{name}.syn") for name in ("list", "labels", "index")} == {0o600}


def test_lazily_read_corpus_restricts_model():
    words.learn(words.read("private.txt"), method="ri", min_count=1).save("m.syn")
    assert get_mode("m.syn") == 0o600


@pytest.mark.parametrize("area", [logs, trees])
def test_other_areas_trace_their_inputs(area):
    private = area.read("private.txt")
    area.learn(private).save("private.syn")
    area.learn(area.read("public.txt")).save("public.syn")
    assert [get_mode("private.syn"), get_mode("public.syn")] == [0o600, 0o644]
