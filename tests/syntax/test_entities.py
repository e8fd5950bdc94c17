import json

import pytest

from syntagma import syntax, words

IOB2 = """\
# sent_id = 1
# text = Ann saw New York # 1
1\tAnn\tB-PER\t-\tannotator
2\tsaw\tO\t-\t-
3\tNew\tB-LOC\t-\tannotator
4\tYork\tI-LOC\t-\tannotator
5\t#\tO\t-\t-
6\t1\tO\t-\t-

"""


@pytest.mark.parametrize("name", ["a.iob2", "a.txt"])
def test_entities_have_offsets_and_scores_by_type(cli, write, name):
    cli("learn", "syntax", write(name, IOB2 * 20), "-o", "a.syn")
    output = cli("predict", "a.syn", "-", "--phrases", "--json", stdin="Ann   saw\tNew York")
    rows = list(map(json.loads, output.splitlines()))
    assert [(row["kind"], row["start"], row["end"]) for row in rows] == [
        ("PER", 0, 3),
        ("LOC", 10, 18),
    ]
    gold = write("gold.iob2", IOB2.replace("B-PER", "B-LOC"))
    for options in ([], ["--raw"]):
        metrics = json.loads(cli("evaluate", "a.syn", gold, "--json", *options))
        assert (metrics["chunk_precision:LOC"], metrics["chunk_recall:LOC"]) == (1, 0.5)
        assert metrics["chunk_f1:PER"] == 0


def test_iob2_file_may_have_plain_columns(write):
    sentences = syntax.read(write("a.iob2", "# sent_id = 1\nAnn\tB-PER\n#\tO\n"))
    assert [(word.form, word.chunk) for word in sentences[0]] == [("Ann", "B-PER"), ("#", "O")]


def test_vectors_give_types_of_unseen_entities(cli, write):
    people, cities = (
        ["ann", "bob", "cyd", "dan", "eve", "fay"],
        ["oslo", "rome", "bern", "kyiv", "lima", "baku"],
    )
    text = [f"dear {name} smiled happily" for name in people]
    text += [f"near {name} airport closed" for name in cities]
    words.learn(text * 20).save("space.syn")
    columns = "".join(
        f"we\tO\nsaw\tO\n{name}\tB-{kind}\n\n"
        for kind, names in (("PER", people), ("LOC", cities))
        for name in names[:-1]
    )
    cli("learn", "syntax", write("a.txt", columns * 3), "--vectors", "space.syn", "-o", "a.syn")
    output = cli("predict", "a.syn", "-", "--phrases", stdin="we saw fay\n\nwe saw baku")
    assert [line.split("\t")[0] for line in output.splitlines()] == ["PER", "LOC"]
