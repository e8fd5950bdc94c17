"""Tagging, lemmatisation, chunking and parsing, beside UDPipe 1 and python-crfsuite.

Quality is measured on the test files by the official scorer, or by seqeval for chunks.
"""

import io
from functools import partial
from itertools import chain, groupby
from pathlib import Path
from statistics import mean
from typing import Any

import syntagma
from benchmarks.harness import (
    Case,
    Entry,
    Measurement,
    Quality,
    Target,
    get_data_path,
    get_scratch_directory,
    run_command,
)
from syntagma import syntax
from syntagma.syntax.surface_tokens import SurfaceTokens

FILES = {
    "EWT": ("syntax/en_ewt-ud-train.conllu.xz", "trees/en_ewt-ud-test.conllu.xz"),
    "Taiga": ("syntax/ru_taiga-2020-ud-train.conllu.xz", "syntax/ru_taiga-ud-test.conllu.xz"),
    "Turkish": ("syntax/tr_imst-ud-train.conllu.xz", "syntax/tr_imst-ud-test.conllu.xz"),
    "Greek": ("syntax/grc_perseus-ud-dev.conllu.xz", "syntax/grc_perseus-ud-test.conllu.xz"),
    "Hebrew": ("syntax/he_htb-ud-dev.conllu.xz", "syntax/he_htb-ud-test.conllu.xz"),
    "Chinese": ("syntax/zh_gsdsimp-ud-dev.conllu.xz", "syntax/zh_gsdsimp-ud-test.conllu.xz"),
    "WNUT17": ("syntax/wnut17-train.txt.xz", "syntax/wnut17-test.txt.xz"),
    "CoNLL-2000": ("syntax/conll2000-train.txt.xz", "syntax/conll2000-test.txt.xz"),
}
MILLION_COPIES = 40
# UDPipe's full training takes hours, so it trains for one iteration on a 24th of the sentences. Its
# networks have their default size, so its speed is comparable and its accuracy is not.
_UDPIPE_OPTIONS = ("epochs=1", "iterations=1", "iterations=1")
_RAW_MEASURES = ("Words", "Lemmas", "UFeats", "LAS", "MLAS", "BLEX")


def _get_training_file(corpus: str) -> Path:
    return get_data_path(FILES[corpus][0])


def _get_test_file(corpus: str) -> Path:
    return get_data_path(FILES[corpus][1])


def _run_official_scorer(gold: str, predicted: str, *measures: str) -> Quality:
    from udtools import udeval

    scorer_options = {"multiple_roots_okay": False}
    treebanks = (
        udeval.load_conllu(io.StringIO(text), "text", scorer_options) for text in (gold, predicted)
    )
    scores = udeval.evaluate(*treebanks)
    return {name: 100 * scores[name].f1 for name in measures or ("UPOS", "UAS", "LAS")}


def _evaluate_parser(corpus: str, _: Path, path: Path) -> Quality:
    model, gold = syntagma.load(path), syntax.read(_get_test_file(corpus))
    quality = _run_official_scorer(str(gold), str(model.predict(gold)))
    assert abs(quality["LAS"] - 100 * model.evaluate(gold)["las"]) < 1e-6
    raw = _run_official_scorer(
        str(gold), str(model.predict(_reconstruct_text(gold))), *_RAW_MEASURES
    )
    metrics = model.evaluate(gold, raw=True)
    assert all(abs(raw[name] - 100 * metrics[name.lower()]) < 1e-6 for name in ("MLAS", "BLEX"))
    return quality | {f"{name}, raw": raw[name] for name in raw} | {"MB": path.stat().st_size / 1e6}


def _reconstruct_text(gold: syntax.Sentences) -> str:
    surface = SurfaceTokens.from_table(gold.table)
    return "".join(map(str.__add__, surface.forms, surface.infer_gaps("\n\n")))


def _evaluate_chunker(corpus: str, _: Path, path: Path) -> Quality:
    from seqeval.metrics import f1_score

    model, gold = syntagma.load(path), syntax.read(_get_test_file(corpus))
    metrics = {
        name: 100 * value
        for name, value in model.evaluate(gold).items()
        if name.endswith(("_f1", "_f1_from_words"))
    }
    if "chunk_f1" in metrics:
        labels = (
            [[word.chunk for word in s] for s in side] for side in (gold, model.predict(gold))
        )
        assert abs(metrics["chunk_f1"] - 100 * f1_score(*labels)) < 1e-6
    return metrics


def _build_training_entry(name: str, corpus: str, **options: Any) -> Entry:
    def prepare() -> Path:
        # Load the kernels.
        syntax.learn(syntax.read(_get_training_file(corpus))[:20], **options)
        return _get_training_file(corpus)

    def run(source: Path) -> Path:
        path = get_scratch_directory("syntax") / f"{corpus}-{name}.syn"
        syntax.learn(syntax.read(source), **options).save(path)
        return path

    evaluate = _evaluate_parser if "conllu" in FILES[corpus][0] else _evaluate_chunker
    return Entry(name, prepare, run, partial(evaluate, corpus), warm_up=False, repeat_count=1)


def _prepare_english_model() -> Path:
    path = get_scratch_directory("syntax") / "EWT-greedy.syn"
    if not path.exists():
        syntax.learn(syntax.read(_get_training_file("EWT"))).save(path)
    return path


def _write_english_input(copies: int) -> Path:
    path = get_scratch_directory("syntax") / f"{copies}.txt"
    path.write_text(f"{_reconstruct_text(syntax.read(_get_test_file('EWT')))}\n\n" * copies)
    return path


def _count_words(data: tuple[Any, Path], _: object) -> Quality:
    copies = int(data[1].stem)
    return {"Words": copies * len(syntax.read(_get_test_file("EWT")).words.symbols)}


def _build_parser_entry(name: str, copies: int, threads: int = 1) -> Entry:
    def prepare() -> tuple[Any, Path]:
        return syntagma.load(_prepare_english_model()), _write_english_input(copies)

    def run(data: tuple[Any, Path]) -> str:
        return str(data[0].predict(syntax.read(data[1])))

    return Entry(
        name, prepare, run, _count_words, thread_count=threads, repeat_count=5 if copies == 1 else 1
    )


def _build_udpipe_entry(name: str, parser_options: str) -> Entry:
    def prepare() -> tuple[Any, Path]:
        from ufal import udpipe

        path = get_scratch_directory("syntax") / "ewt.udpipe"
        if not path.exists():
            reader, sentences = udpipe.InputFormat.newConlluInputFormat(), udpipe.Sentences()
            reader.setText(str(syntax.read(_get_training_file("EWT"))[::24]))
            while reader.nextSentence(sentence := udpipe.Sentence()):
                sentences.append(sentence)
            options = udpipe.Sentences(), *_UDPIPE_OPTIONS
            path.write_bytes(udpipe.Trainer.train("morphodita_parsito", sentences, *options))
        return udpipe.Model.load(str(path)), _write_english_input(1)

    def run(data: tuple[Any, Path]) -> str:
        from ufal import udpipe

        pipeline = udpipe.Pipeline(data[0], "tokenize", "", parser_options, "conllu")
        return pipeline.process(data[1].read_text())

    return Entry(name, prepare, run, _count_words, warm_up=False, repeat_count=2)


def _read_tagged_words(path: Path) -> list[list[tuple[str, str]]]:
    return [[word[:2] for word in sentence] for sentence in syntax.read(path)]


def _read_english_sentences() -> syntax.Sentences:
    return syntax.read(_get_training_file("EWT")).strip_annotation(with_tags=True)


def _train_syntagma_tagger(sentences: syntax.Sentences) -> Any:
    model = syntax.learn(sentences)
    return lambda words: [[word.tag for word in sentence] for sentence in model.predict(words)]


def _extract_crfsuite_features(forms: list[str]) -> list[list[str]]:
    def compute_shape(form: str) -> str:
        marks = (
            "X" if c.isupper() else "x" if c.isalpha() else "9" if c.isdigit() else c for c in form
        )
        return "".join(mark for mark, _ in groupby(marks))

    words = ["", "", *map(str.lower, forms), "", ""]
    shapes, rows = ["", *map(compute_shape, forms), ""], []
    for index, form in enumerate(forms):
        (left, word, right), nearby_shapes = words[index + 1 : index + 4], shapes[index : index + 3]
        values = [
            "",
            form,
            *words[index : index + 5],
            f"{left} {word}",
            f"{word} {right}",
            nearby_shapes[1],
        ]
        values += [word[-n:] for n in range(1, 6)] + [word[:n] for n in (1, 2, 3, 5)]
        values += [left[-3:], right[-3:], f"{left[-2:]} {word[-2:]}", f"{word[-2:]} {right[-2:]}"]
        values += [" ".join(nearby_shapes[:2]), " ".join(nearby_shapes[1:])]
        rows.append([f"{number}={value}" for number, value in enumerate(values)])
    return rows


def _train_crfsuite_tagger(sentences: list[list[tuple[str, str]]]) -> Any:
    import pycrfsuite

    trainer = pycrfsuite.Trainer("ap", {"max_iterations": 10}, verbose=False)
    for sentence in sentences:
        forms, tags = zip(*sentence, strict=True)
        trainer.append(_extract_crfsuite_features(list(forms)), tags)
    trainer.train(path := str(get_scratch_directory("syntax") / "ewt.crfsuite"))
    tagger = pycrfsuite.Tagger()
    tagger.open(path)
    return lambda words: [tagger.tag(_extract_crfsuite_features(forms)) for forms in words]


def _evaluate_tagger(_: object, tag: Any) -> Quality:
    gold = _read_tagged_words(_get_test_file("EWT"))
    predicted = chain.from_iterable(tag([[form for form, _ in sentence] for sentence in gold]))
    return {"UPOS": 100 * mean(a == b for (_, a), b in zip(chain(*gold), predicted, strict=True))}


def _read_english_tags() -> list[list[tuple[str, str]]]:
    return _read_tagged_words(_get_training_file("EWT"))


def _require_minimum(entry: int, measure: str, minimum: float) -> Target:
    return Target(
        f"{measure} {minimum} in row {entry + 1}",
        lambda *rows: rows[entry].quality[measure] >= minimum,
    )


def _compute_words_per_second(measurement: Measurement) -> float:
    return measurement.quality["Words"] / measurement.cpu_seconds


CASES = [
    Case(
        "English EWT: reading, learning and saving",
        [_build_training_entry("greedy", "EWT"), _build_training_entry("beam 8", "EWT", beam=8)],
        [
            _require_minimum(0, "UPOS", 95.8),
            _require_minimum(0, "LAS", 83.5),
            _require_minimum(1, "LAS", 85),
            Target("about 15 CPU seconds", lambda greedy, _: greedy.cpu_seconds < 16.5),
            Target("under 5 MB", lambda greedy, _: greedy.quality["MB"] < 5),
        ],
        needs_data=True,
    ),
    Case(
        "Russian Taiga: reading, learning and saving",
        [
            _build_training_entry("greedy", "Taiga"),
            _build_training_entry("beam 8", "Taiga", beam=8),
        ],
        [_require_minimum(0, "UPOS", 92.6), _require_minimum(0, "LAS", 68)],
        needs_data=True,
    ),
    *(
        Case(
            f"{corpus}: reading, learning and saving",
            [_build_training_entry("default", corpus)],
            [_require_minimum(0, *target) for target in targets.items()],
            needs_data=True,
        )
        for corpus, targets in {
            "Turkish": {"Lemmas, raw": 93, "UFeats, raw": 89.5, "LAS, raw": 61},
            "Greek": {"LAS": 61},
            "Hebrew": {"Words, raw": 80},
            "Chinese": {"Words, raw": 85},
            "WNUT17": {"chunk_f1": 30},
        }.items()
    ),
    Case(
        "CoNLL-2000: reading, learning and saving",
        [
            _build_training_entry(method, "CoNLL-2000", method=method)
            for method in ("perceptron", "convolution", "unsupervised")
        ],
        [
            _require_minimum(0, "chunk_f1", 94.2),
            _require_minimum(1, "boundary_f1", 96),
            _require_minimum(2, "segment_f1", 83.5),
            _require_minimum(2, "boundary_f1", 92.8),
        ],
        needs_data=True,
    ),
    Case(
        "Speed of the whole pipeline, from a text file to CoNLL-U",
        [
            _build_parser_entry("Syntagma", 1),
            _build_udpipe_entry("UDPipe 1", ""),
            _build_udpipe_entry("UDPipe 1 without its beam", "beam_search=1"),
            Entry(
                "syntagma predict, a million words",
                lambda: (_prepare_english_model(), _write_english_input(MILLION_COPIES)),
                lambda data: run_command("predict", *data, "--threads", 1),
                _count_words,
                warm_up=False,
                repeat_count=2,
                whole_process=True,
            ),
        ],
        [
            Target(
                "30 times UDPipe",
                lambda ours, peer, *_: (
                    _compute_words_per_second(ours) >= 30 * _compute_words_per_second(peer)
                ),
            ),
            Target(
                "a process at half that rate",
                lambda ours, *rest: (
                    _compute_words_per_second(rest[-1]) >= _compute_words_per_second(ours) / 2
                ),
            ),
        ],
        needs_data=True,
    ),
    Case(
        "Threads, on a million words",
        [_build_parser_entry("Syntagma", MILLION_COPIES, threads) for threads in (1, 2)],
        [Target("1.5 times as fast on two", lambda one, two: one.seconds >= 1.5 * two.seconds)],
        needs_data=True,
    ),
    Case(
        "Learning a tagger from EWT's words and tags",
        [
            Entry(
                "Syntagma, with its splitter",
                _read_english_sentences,
                _train_syntagma_tagger,
                _evaluate_tagger,
                repeat_count=1,
            ),
            Entry(
                "python-crfsuite",
                _read_english_tags,
                _train_crfsuite_tagger,
                _evaluate_tagger,
                False,
                1,
            ),
        ],
        [Target("4 times as fast", lambda ours, peer: peer.cpu_seconds >= 4 * ours.cpu_seconds)],
        needs_data=True,
    ),
]
