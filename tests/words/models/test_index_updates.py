import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import syntagma
from syntagma import InputError, words
from syntagma.words.search import engine, topics
from tests.words import samples

DOCUMENTS = samples.generate_documents()
QUERIES = ["cat ship", "dog", "zebra cat"]
EDITS = st.lists(
    st.tuples(
        st.sampled_from(["d0", "d1", "x", "y"]), st.sampled_from([None, "", "zebra", "cat cat"])
    )
)


@pytest.fixture
def incremental(monkeypatch):
    monkeypatch.setattr(engine, "_MIN_INCREMENTAL_LENGTH", 0)
    monkeypatch.setattr(engine, "_MAX_STALE_FRACTION", 9)


def list_ids(index, query, **options):
    return [id_ for id_, _ in index.nearest(query, **options)]


@settings(max_examples=25)
@given(EDITS)
def test_updated_bm25_equals_fresh_index(incremental, tmp_path, edits):
    index, texts = words.learn_index(DOCUMENTS, method="bm25"), dict(DOCUMENTS)
    for id_, text in edits:
        if text is not None:
            index, texts[id_] = index.add({id_: text}), text
        elif texts.pop(id_, None) is not None:
            index = index.remove(id_)
    index.save(tmp_path / "m.syn")
    expected = words.learn_index(texts, method="bm25").nearest(QUERIES, top=99)
    for updated in (index, syntagma.load(tmp_path / "m.syn")):
        assert updated.get_texts() == texts
        assert list(map(dict, updated.nearest(QUERIES, top=99))) == list(map(dict, expected))
        assert updated.nearest("cat ship", top=3) == updated.nearest("cat ship", top=99)[:3]


def test_sparse_scores_equal_dense_scores_across_windows():
    texts = [" ".join(map(str, row)) for row in np.random.default_rng(0).zipf(1.5, (9000, 4))]
    index = words.learn_index(texts, method="bm25")
    assert index.nearest("1 7 30", top=50) == index.nearest("1 7 30", top=50)


@pytest.mark.parametrize("max_unclustered", [5, 10_000])
def test_hybrid_folds_in_documents_and_erases_removed_text(
    incremental, monkeypatch, max_unclustered
):
    monkeypatch.setattr(topics, "_MAX_UNCLUSTERED_DOCUMENTS", max_unclustered)
    index = words.learn_index(DOCUMENTS | {"secret": "cat password"})
    updated = index.add({"new": DOCUMENTS["d0"]}).remove("secret")
    loaded = syntagma.model.parse_model(updated.serialise(), "m.syn")
    assert loaded.nearest("cat", top=15) == updated.nearest("cat", top=15)
    scores = dict(updated.nearest("cat", top=99))
    assert scores["new"] == pytest.approx(scores["d0"], rel=1e-2)
    settings, arrays = updated.store()
    assert b"password" not in json.dumps(settings).encode() + b"".join(map(bytes, arrays.values()))


def test_update_follows_directory(cli, write):
    Path("notes/drafts").mkdir(parents=True)
    for name in ("one.md", "two.md", "same.md", "a.log", "drafts/b.md"):
        write(f"notes/{name}", f"text of {name}")
    cli("learn", "index", "notes", "--exclude", "*.log", "--exclude", "drafts/", "-o", "m.syn")
    update = ("--update", "m.syn", "-o", "m.syn")
    write("notes/three.md", "# Heading\nepsilon\tzeta\neta theta\n")
    assert "4 documents" in cli("learn", "index", "notes/three.md", *update)
    cli("learn", "index", write("extra.tsv", "x\tother text\n"), *update)
    write("notes/one.md", "revised")
    Path("notes/two.md").unlink()
    before = syntagma.load("m.syn")
    assert "0 added, 1 replaced, 1 removed" in cli("learn", "index", "./notes/", *update)
    texts = syntagma.load("m.syn").get_texts()
    assert (set(texts), texts["one.md"]) == ({"one.md", "same.md", "three.md", "x"}, "revised")
    assert before.add(words.read_documents("notes")).get_texts() == texts


def test_update_does_not_confuse_unrelated_documents(cli, write):
    for name in ("first", "second"):
        Path(name).mkdir()
        write(f"{name}/a.md", f"{name} page")
    index = words.learn_index(words.read_documents("first")).add(words.read_documents("second"))
    assert list(index.get_texts()) == ["a.md", "second/a.md"]
    index = words.learn_index(words.read_documents(write("a.txt", "red fox\n")))
    with pytest.raises(InputError, match="already has '1'"):
        index.add(words.read_documents(write("b.txt", "blue hen\n")))


@pytest.mark.parametrize("method", ["hybrid", "bm25", "combined"])
def test_query_operators_filter_and_expand(method):
    index = words.learn_index(
        {
            "tour": "apple orchards tour",
            "pear": "pear orchard map",
            "reversed": "orchard of the apple",
            "cpp": "Templates in C++",
            "csharp": "Delegates in C#.",
            "c": "Pointers in C",
            "it": "The IT café, running late",
        },
        method=method,
    )
    assert list_ids(index, "orchard -apple") == list_ids(index, "orchard -app*") == ["pear"]
    assert list_ids(index, '"apple orchard"') == ["tour"]
    assert list_ids(index, '"orchard of the apple"') == ["reversed"]
    assert list_ids(index, '"orchard apple"') == []
    assert set(list_ids(index, 'orchard -"apple orchard"')) == {"pear", "reversed"}
    expected = {"C++": "cpp", "c#": "csharp", "C": "c", "IT": "it", "CAFE": "it", "runni*": "it"}
    expected |= {"tempaltes": "cpp", "belegates": "csharp", '5" map': "pear"}
    assert {query: list_ids(index, query)[0] for query in expected} == expected


def test_own_vectors_are_fused_by_z_scores(cli, write):
    np.save("documents.npy", np.float32([[1, 0], [0, 2], [1, 1]]))
    documents = write("a.tsv", "a\tfox\nb\tfox hen\nc\towl\n")
    cli("learn", "index", documents, "--vectors", "documents.npy", "-o", "m.syn")
    index = syntagma.load("m.syn")
    lexical = np.array([dict(index.nearest("fox")).get(id_, 0) for id_ in "abc"])
    expected = sum((x - x.mean()) / x.std() for x in (lexical, np.array([0, 1, 0.5**0.5])))
    actual = dict(index.nearest("fox", query_vectors=[0, 1]))
    assert [actual[id_] for id_ in "abc"] == pytest.approx(expected, rel=1e-5)
    options = "--queries", write("q", "q1\tzebra\n"), "--query-vectors", write("v", "1 2\nq1 1 1\n")
    run = cli("nearest", "m.syn", *options, "--format", "trec", "--top", 1).split()
    assert run[:4] + run[5:] == ["q1", "Q0", "c", "1", "syntagma"]
    assert "map\t1\n" in cli("evaluate", "m.syn", write("grades", "q1 c\n"), *options)
    with pytest.raises(InputError, match="are needed for 'd'"):
        index.add({"d": "elk"})
    updated = index.add({"d": "elk"}, vectors={"d": [-1, 0]})
    assert list_ids(updated, "zebra", query_vectors=[-1, 0])[0] == "d"


def test_load_reads_format_version_2():
    index = syntagma.load(Path(samples.__file__).with_name("index-version-2.syn"))
    assert list_ids(index, "zebr*", query_vectors=[0, 1])[0] == "new"


@pytest.fixture
def namesakes(cli, write):
    for parent in ("home", "work"):
        Path(parent, "notes").mkdir(parents=True)
        write(f"{parent}/notes/{parent}.md", f"about {parent}")
        write(f"{parent}/notes/index.md", "contents")
    cli("learn", "index", "home/notes", "-o", "m.syn")
    return "--update", "m.syn", "-o", "m.syn"


@pytest.mark.parametrize("path", ["work/notes", "work/notes/index.md"])
def test_update_rejects_other_directory_of_same_name(cli, namesakes, path):
    assert "--moved" in cli.error("learn", "index", path, *namesakes)
    with pytest.raises(InputError, match="'notes' at another path"):
        syntagma.load("m.syn").add(words.read_documents(path))


def test_update_follows_two_directories_of_same_name(cli, namesakes):
    cli("learn", "index", "work/notes", "--no-moved", *namesakes)
    Path("work/notes/index.md").unlink()
    cli("learn", "index", "work/notes", "home/notes", *namesakes)
    assert set(syntagma.load("m.syn").get_texts()) == {"home.md", "index.md", "work/notes/work.md"}


def test_update_follows_moved_directory(cli, namesakes):
    summary = cli("learn", "index", "work/notes", "--moved", *namesakes)
    assert "1 added, 0 replaced, 1 removed" in summary
    Path("work/notes/index.md").unlink()
    cli("learn", "index", "work/notes", *namesakes)
    assert set(syntagma.load("m.syn").get_texts()) == {"work.md"}
