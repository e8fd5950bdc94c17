"""Training and scoring n-gram models, beside `nltk.lm` and KenLM."""

import json
import math
import tempfile
from functools import partial
from pathlib import Path
from typing import Any, get_args

import numpy as np

from benchmarks.harness import (
    Case,
    Entry,
    PeerTiming,
    Quality,
    Target,
    get_data_path,
    get_scratch_directory,
    run_command,
    run_peer_script,
)
from syntagma import load, ngrams
from syntagma.core.io import files
from syntagma.ngrams.model import Method

type Sentences = list[list[str]]

_temp_directory = tempfile.TemporaryDirectory()


def _read_texts(name: str) -> list[str]:
    rows = files.read_text(get_data_path(f"text/{name}.tsv.xz")).splitlines()
    return [row.partition("\t")[2] for row in rows]


def _load_splits(corpus: str, test_count: int | None) -> tuple[Sentences, Sentences]:
    training, test = (
        [text.split() for text in _read_texts(f"{corpus}_{split}")] for split in ("train", "test")
    )
    return training, test[:test_count]


def _run_syntagma(data: tuple[Sentences, Sentences]) -> Any:
    return ngrams.learn(data[0], order=3).score(data[1])


def _run_nltk(data: tuple[Sentences, Sentences]) -> list[float]:
    from nltk.lm import KneserNeyInterpolated, preprocessing
    from nltk.util import trigrams

    model = KneserNeyInterpolated(3)
    model.fit(*preprocessing.padded_everygram_pipeline(3, data[0]))
    framed = (["<s>", "<s>", *sentence, "</s>"] for sentence in data[1])
    return [sum(model.logscore(c, (a, b)) for a, b, c in trigrams(words)) for words in framed]


def _make_nltk_case(title: str, corpus: str, test_count: int, targets: list[Target]) -> Case:
    prepare = partial(_load_splits, corpus, test_count)
    entries = [
        Entry("Syntagma", prepare, _run_syntagma),
        Entry("nltk.lm", prepare, _run_nltk, warm_up=False, repeat_count=1),
    ]
    return Case(f"Kneser-Ney trigrams: {title}", entries, targets, needs_data=True)


def _train_model(order: int) -> tuple[ngrams.NgramModel, list[str]]:
    return ngrams.learn(_read_texts("movie_reviews_train"), order=order), _read_texts(
        "movie_reviews_test"
    )


def _score_with_kenlm(data: tuple[ngrams.NgramModel, list[str]]) -> PeerTiming:
    model, texts = data
    arpa_path = Path(_temp_directory.name, "model.arpa")
    text_path = Path(_temp_directory.name, "texts.json")
    model.export(arpa_path)
    text_path.write_text(json.dumps(texts), encoding="utf-8")
    return run_peer_script("kenlm", arpa_path, text_path, Path(_temp_directory.name, "scores.json"))


def _compare_scores(data: tuple[ngrams.NgramModel, list[str]], _: object) -> Quality:
    model, texts = data
    log10_scores = json.loads(Path(_temp_directory.name, "scores.json").read_text(encoding="utf-8"))
    ratios = math.log(10) * np.array(log10_scores) / model.score(texts)
    return {"Largest relative difference": float(np.abs(ratios - 1).max())}


def _make_kenlm_case(order: int) -> Case:
    return Case(
        f"Scoring 400 film reviews with {order}-grams, beside KenLM reading our ARPA file",
        [
            Entry("Syntagma", partial(_train_model, order), lambda data: data[0].score(data[1])),
            Entry(
                "KenLM",
                partial(_train_model, order),
                _score_with_kenlm,
                _compare_scores,
                warm_up=False,
                repeat_count=1,
            ),
        ],
        [Target("the scores agree", lambda _, peer: max(peer.quality.values()) < 1e-6)],
        needs_data=True,
    )


def _make_smoothing_entry(method: Method) -> Entry:
    def prepare() -> tuple[Any, ...]:
        text = files.read_text(get_data_path("text/quijote_part1_es.txt.xz"))
        labelled = (
            get_data_path(f"text/sentence_polarity_{split}.tsv.xz") for split in ("train", "test")
        )
        return text[:726_877], text[726_877:882_636], *map(ngrams.read, labelled)

    def run(data: tuple[Any, ...]) -> Quality:
        characters = ngrams.learn(data[0], chars=True, method=method).evaluate(data[1])
        classes = ngrams.learn(data[2], method=method).evaluate(data[3])
        return {
            "Bits per character": characters["bits_per_symbol"],
            "Accuracy": classes["accuracy"],
        }

    return Entry(method, prepare, run, lambda _, quality: quality, repeat_count=1)


def _make_command_entry(copy_count: int) -> Entry:
    def prepare() -> Path:
        """Give each copy distinct words, so that the model grows with the text."""
        text = "\n".join(_read_texts("movie_reviews_train"))
        path = Path(_temp_directory.name, "reviews.txt")
        path.write_text("\n".join(text.replace(" ", f"{n or ''} ") for n in range(copy_count)))
        return path

    def run(path: Path) -> str:
        return run_command("learn", "ngram", path, "--threads", 1, "-o", path.with_suffix(".syn"))

    return Entry(f"{1.2 * copy_count:g} million words", prepare, run, whole_process=True)


def _split_wikipedia() -> tuple[list[str], list[str]]:
    """Hold out every twentieth paragraph."""
    text = files.read_text(get_data_path("words/wikipedia-vital-5m.txt.gz"))
    lines = list(filter(None, text.split("\n")))
    return [line for index, line in enumerate(lines) if index % 20], lines[::20]


def _write_model(name: str) -> Path:
    """Write a form of the Wikipedia 5-gram model, once for all entries."""
    if not (path := get_scratch_directory("ngrams") / name).exists():
        if name in ("full.syn", "tiny.syn"):
            lines = _split_wikipedia()[0]
            ngrams.learn(lines if name == "full.syn" else lines[:10], order=5).save(path)
        else:
            options = {"quantise": "quantised" in name, "prune": int("pruned" in name)}
            load(_write_model("full.syn")).export(path, **options)
    return path


def _make_serving_entry(name: str) -> Entry:
    def evaluate(data: tuple[Any, list[str]], _: object) -> Quality:
        size = _write_model(name).stat().st_size / 1e6
        return {"Perplexity": data[0].evaluate(data[1])["perplexity"], "File MB": size}

    return Entry(
        name,
        lambda: (load(_write_model(name)), _split_wikipedia()[1]),
        lambda data: data[0].score(data[1]),
        evaluate,
    )


def _serve_with_kenlm(arpa_path: Path) -> PeerTiming:
    text_path = arpa_path.with_name("texts.json")
    text_path.write_text(json.dumps(_split_wikipedia()[1]), encoding="utf-8")
    return run_peer_script("kenlm", arpa_path, text_path, arpa_path.with_name("scores.json"))


def _make_sentence_entry(name: str) -> Entry:
    def prepare() -> tuple[Path, Path]:
        path = get_scratch_directory("ngrams") / "sentence.txt"
        path.write_text("The river flows north into the sea.\n")
        return _write_model(name), path

    return Entry(name, prepare, lambda paths: run_command("score", *paths), whole_process=True)


_SPEEDUP_TARGET = Target(
    "100 times nltk.lm", lambda ours, peer: peer.cpu_seconds > 100 * ours.cpu_seconds
)

CASES = [
    _make_nltk_case(
        "learning 8,530 sentences and scoring 10", "sentence_polarity", 10, [_SPEEDUP_TARGET]
    ),
    _make_nltk_case("learning 1,600 film reviews, without scoring", "movie_reviews", 0, []),
    _make_kenlm_case(3),
    Case(
        "Serving Wikipedia 5-grams: scoring the held-out paragraphs",
        [
            *map(_make_serving_entry, ["full.syn", "quantised.syn", "pruned-quantised.syn"]),
            Entry(
                "KenLM",
                partial(_write_model, "full.arpa"),
                _serve_with_kenlm,
                warm_up=False,
                repeat_count=1,
            ),
        ],
        [
            Target("twice KenLM", lambda *m: 2 * m[0].cpu_seconds <= m[3].cpu_seconds),
            Target("84 MB when quantised", lambda *m: m[1].quality["File MB"] <= 84),
            Target(
                "perplexity within 1%",
                lambda *m: abs(m[1].quality["Perplexity"] / m[0].quality["Perplexity"] - 1) < 0.01,
            ),
        ],
        needs_data=True,
    ),
    Case(
        "Serving Wikipedia 5-grams: one sentence, as a command",
        list(map(_make_sentence_entry, ["tiny.syn", "full.syn", "quantised.syn"])),
        [
            Target("as fast as a tiny model", lambda *m: m[1].cpu_seconds < 1.1 * m[0].cpu_seconds),
            Target("300 MB", lambda *m: m[1].megabytes <= 300),
        ],
        needs_data=True,
    ),
    Case(
        "Smoothing methods, on the characters of Don Quijote and on sentence polarity",
        [_make_smoothing_entry(method) for method in get_args(Method)],
        needs_data=True,
    ),
    Case(
        "learn ngram as a whole process",
        [_make_command_entry(1), _make_command_entry(10)],
        needs_data=True,
    ),
]
