import json
import math
from collections import Counter, defaultdict
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import syntagma
from syntagma import words
from tests.words import samples

PAIRS = samples.generate_pairs()
RELEASED_MODEL = Path(samples.__file__).with_name("dictionary-version-1.syn")
SENTENCES = st.lists(st.sampled_from(["a", "b", "walks", "walked", "c"]), min_size=1, max_size=5)


@pytest.fixture
def dictionary(cli, write):
    write("a.tsv", samples.format_tsv(PAIRS))
    cli("learn", "dictionary", "a.tsv", "-o", "m.syn", "--languages", "en,sv")
    return syntagma.load("m.syn")


def train_reference_model_1(pairs):
    nulls = Counter(word[:4] for _, target in pairs for word in target)
    probabilities = defaultdict(lambda: 1)
    for prefix_length in (4, 4, 4, 4, None):
        counts, totals = Counter(), Counter()
        for source, target in pairs:
            for j, word in enumerate(target):
                position = (j + 0.5) / len(target)
                priors = [
                    math.exp(-5 * abs((i + 0.5) / len(source) - position))
                    for i in range(len(source))
                ]
                weights = [
                    p * probabilities[s[:4], word[:4]] for p, s in zip(priors, source, strict=True)
                ]
                total = sum(weights) + sum(priors) * 0.08 / 0.92 * nulls[word[:4]] / nulls.total()
                for weight, other in zip(weights, source, strict=True):
                    counts[other[:prefix_length], word[:prefix_length]] += weight / total
                    totals[other[:prefix_length]] += weight / total
        probabilities = {link: count / totals[link[0]] for link, count in counts.items()}
    return probabilities


@given(st.lists(st.tuples(SENTENCES, SENTENCES), min_size=1, max_size=6))
def test_em_matches_reference(pairs):
    forward = train_reference_model_1(pairs)
    backward = train_reference_model_1([pair[::-1] for pair in pairs])
    dictionary, word = words.learn_dictionary(pairs).to("target"), pairs[0][0][0]
    scores = {
        t: math.sqrt(probability * backward[t, s])
        for (s, t), probability in forward.items()
        if s == word
    }
    actual = dict(dictionary.nearest(word))
    assert actual == pytest.approx({other: scores[other] for other in actual}, rel=1e-4)
    assert max(actual.values()) == pytest.approx(max(scores.values()), rel=1e-4)


@pytest.mark.parametrize("method", ["em", "ri"])
def test_nearest_translates_in_both_directions(method):
    dictionary = words.learn_dictionary(PAIRS, method=method)
    for english, swedish in samples.SWEDISH.items():
        assert dictionary.nearest(english.upper())[0][0] == swedish
        assert dictionary.nearest(swedish)[0][0] == english


def test_dictionary_supports_all_commands(cli, write, dictionary):
    assert cli("translate", "m.syn", "Cats eat 2 figs!", "--to", "sv") == "katter äter 2 figs!\n"
    assert cli("translate", "m.syn", "-", "--to", "sv", stdin="cats\neat\n") == "katter\näter\n"
    assert dictionary.translate("'cats'eat'") == "'katter äter'"
    assert dictionary.translate("O'Neil, 北京大学, cats") == "O'Neil, 北京大学, katter"
    assert cli("nearest", "m.syn", "möss", "--to", "en").startswith("mice\t")
    cli("export", "m.syn", "-o", "list.tsv")
    assert "bread\tbröd\t" in Path("list.tsv").read_text(encoding="utf-8")
    write("gold", "cats katter\ncats kissar\ndogs katter\nfigs fikon\nfish torsk\n")
    actual = json.loads(cli("evaluate", "m.syn", "gold", "--json"))
    assert (actual["precision@1"], actual["covered"], actual["items"]) == (0.5, 2, 4)
    assert dictionary.evaluate(samples.SWEDISH.items(), to="en")["precision@1"] == 1


@pytest.mark.parametrize(("texts", "query"), [("cats dogs", "hundar"), ("katter hundar", "dogs")])
def test_search_translates_into_document_language(cli, dictionary, texts, query):
    words.learn_index([*texts.split(), "1984"]).save("index.syn")
    assert cli("nearest", "index.syn", query, "--dictionary", "m.syn").startswith("1\t")
    assert syntagma.load("index.syn").through(dictionary).nearest("1984")[0][0] == "2"


def test_learn_dictionary_is_independent_of_input_format(cli, write, dictionary):
    write("en", "lonely\n" + "\n".join(pair[0] for pair in PAIRS))
    write("sv", "\n" + "\n".join(pair[1] for pair in PAIRS) + "\n\n")
    write("bars", samples.format_tsv(PAIRS).replace("\t", " ||| "))
    write("a.csv", samples.format_tsv([("English", "Swedish"), *PAIRS]).replace("\t", ","))
    write("ids", samples.format_tsv((str(n), a, str(n + 500), b) for n, (a, b) in enumerate(PAIRS)))
    write("headed", "id,en,sv\n" + "".join(f"s{n},{a},{b}\n" for n, (a, b) in enumerate(PAIRS)))
    for data in (["en", "sv"], ["bars"], ["a.csv"], ["ids"], ["headed"]):
        cli("learn", "dictionary", *data, "-o", "n.syn", "--languages", "en,sv")
        assert Path("n.syn").read_bytes() == Path("m.syn").read_bytes()


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("learn dictionary two three -o n.syn", "two has 2 lines and three has 3 lines"),
        ("learn dictionary two -o n.syn", "two, line 1: has no tab"),
        ("learn dictionary a.tsv -o n.syn --languages en", "two different languages"),
        ("nearest m.syn zebra", "'zebra' is unknown"),
        ("translate m.syn cats --to fr", "choose en or sv"),
    ],
)
def test_dictionary_commands_reject_invalid_input(cli, write, dictionary, command, message):
    write("two", "a\nb\n")
    write("three", "a\nb\nc\n")
    assert message in cli.error(*command.split())


def test_load_reads_format_version_1():
    dictionary = syntagma.load(RELEASED_MODEL)
    assert dictionary.translate(" ".join(samples.SWEDISH)) == " ".join(samples.SWEDISH.values())
