"""Generated inputs for every kind of model. Each function gives files by name, for a size."""

import io
import json
from collections.abc import Iterable
from itertools import pairwise, product

import numpy as np

from benchmarks._problems import generate_inputs, generate_stochastic_machine

Files = dict[str, str | bytes]

_SYLLABLES = ["".join(pair) for pair in product("bdfgklmnprstvz", "aeiou")]
_TOPIC_COUNT = 8


def _join_lines(lines: Iterable[str]) -> str:
    return "".join(f"{line}\n" for line in lines)


def _format_word(number: int) -> str:
    rest, last = divmod(number, len(_SYLLABLES))
    return (_format_word(rest - 1) if rest else "") + _SYLLABLES[last]


def _sample_sentences(count: int, length: int) -> tuple[list[int], np.ndarray]:
    """Topics and words. The vocabulary grows with the text, and a topic shifts the rarer words."""
    random = np.random.default_rng(count)
    topics = random.integers(_TOPIC_COUNT, size=count)
    ranks = random.zipf(1.25, (count, length)) % 1_000_003
    distinct, codes = np.unique(ranks + topics[:, None] * (ranks > 10), return_inverse=True)
    return topics.tolist(), np.array(list(map(_format_word, distinct.tolist())), object)[codes]


def generate_traces(count: int) -> Files:
    return {
        "data.txt": _join_lines(
            generate_stochastic_machine(30, 12, 41).sample(count=count).format_lines()
        )
    }


def generate_event_log(count: int) -> Files:
    sampled = generate_stochastic_machine(30, 12, 42).sample(count=count)
    events = [(case, symbol) for case, trace in enumerate(sampled) for symbol in trace]
    times = (np.datetime64("2020-01-01T00:00:00") + 7 * np.arange(len(events))).astype(str)
    rows = (f"c{case},step {s},{time}" for (case, s), time in zip(events, times, strict=True))
    return {"data.csv": "case,activity,time\n" + _join_lines(rows)}


def generate_log(count: int) -> Files:
    """Sessions whose events are messages with variables."""
    random = np.random.default_rng(count)
    sampled = generate_stochastic_machine(30, 12, 44).sample(count=count)
    events = [(case, symbol) for case, trace in enumerate(sampled) for symbol in trace]
    times = (np.datetime64("2020-01-01T00:00:00") + np.arange(len(events)) // 9).astype(str)
    symbols = sorted({symbol for _, symbol in events})
    messages = dict(zip(symbols, map(" ".join, _sample_sentences(12, 5)[1]), strict=False))
    values = random.integers(1, 5_000, len(events)).tolist()
    lines = (
        f"{time} INFO session=s{case} {messages[symbol]} from 10.0.{case % 256}.7 in {value} ms"
        for (case, symbol), time, value in zip(events, times, values, strict=True)
    )
    return {"data.log": _join_lines(lines)}


def generate_records(count: int) -> Files:
    records = (
        {"id": 37 * index, "shop": words[0], "items": list(words[1:]), "paid": topic > 1}
        for index, (topic, words) in enumerate(zip(*_sample_sentences(count, 4), strict=True))
    )
    return {"data.jsonl": _join_lines(map(json.dumps, records))}


_ADAPTER = """
import sys
state = 0
for line in sys.stdin:
    is_reset = line.strip() == "RESET"
    state = 0 if is_reset else TABLE[state][int(line)]
    print("OK" if is_reset else state % 4, flush=True)
"""


def generate_system(count: int) -> Files:
    """A program that runs a random Mealy machine of `count` states and five inputs."""
    table = np.random.default_rng(count).integers(count, size=(count, 5)).tolist()
    return {"adapter.py": f"TABLE = {table}{_ADAPTER}", "inputs.txt": _join_lines("01234")}


def generate_labelled_traces(count: int) -> Files:
    def get_label(trace: list[str]) -> str:
        return "yes" if trace.count("a") % 3 and "bbb" not in "".join(trace) else "no"

    sampled = generate_inputs("abc", count, 43)
    return {"data.txt": _join_lines(f"{get_label(trace)}\t{' '.join(trace)}" for trace in sampled)}


def generate_text(count: int) -> Files:
    pairs = pairwise(map(_format_word, range(1, 60)))
    return {
        "data.txt": _join_lines(map(" ".join, _sample_sentences(count, 20)[1])),
        "pairs.tsv": _join_lines(f"{a}\t{b}\t{score % 10}" for score, (a, b) in enumerate(pairs)),
    }


def generate_labelled_documents(count: int) -> Files:
    rows = zip(*_sample_sentences(count, 40), strict=True)
    return {
        "data.tsv": _join_lines(
            f"topic-{_format_word(topic)}\t{' '.join(text)}" for topic, text in rows
        )
    }


def generate_documents(count: int) -> Files:
    texts = _sample_sentences(count, 100)[1]
    return {
        "data.tsv": _join_lines(f"d{n}\t{' '.join(text)}" for n, text in enumerate(texts)),
        "other.tsv": _join_lines(f"e{n}\t{' '.join(text)}" for n, text in enumerate(texts[::10])),
        "queries.tsv": _join_lines(
            f"q{n}\t{' '.join(text[:6])}" for n, text in enumerate(texts[:50])
        ),
        "qrels.tsv": _join_lines(f"q{n}\td{n}\t1" for n in range(50)),
    }


def generate_sentence_pairs(count: int) -> Files:
    texts = _sample_sentences(count, 10)[1]
    return {
        "data.tsv": _join_lines(f"{' '.join(text)}\t{' '.join(text)[::-1]}" for text in texts),
        "list.tsv": _join_lines(
            f"{word}\t{word[::-1]}" for word in map(_format_word, range(1, 60))
        ),
    }


def _sample_trees(count: int) -> list[tuple[int, str]]:
    random = np.random.default_rng(count)

    def format_phrase(words: list[str], topic: int) -> str:
        if len(words) == 1:
            return f"(T{len(words[0])} {words[0]})"
        split_index = 1 + int(random.random() ** (1 + topic / 4) * (len(words) - 1))
        left = format_phrase(words[:split_index], topic)
        right = format_phrase(words[split_index:], topic)
        return f"(P{len(words) % 5} {left} {right})"

    rows = zip(*_sample_sentences(count, 12), strict=True)
    return [(topic, format_phrase(words.tolist(), topic)) for topic, words in rows]


def generate_treebank(count: int) -> Files:
    trees = [tree for _, tree in _sample_trees(count)]
    return {
        "data.ptb": _join_lines(trees),
        "queries.ptb": _join_lines(trees[:20]),
        "queries.txt": _join_lines(map(" ".join, _sample_sentences(20, 12)[1])),
    }


def generate_labelled_trees(count: int) -> Files:
    lines = [f"topic-{_format_word(topic)}\t{tree}" for topic, tree in _sample_trees(count + 20)]
    return {"data.txt": _join_lines(lines[20:]), "queries.txt": _join_lines(lines[:20])}


def generate_json_versions(count: int) -> Files:
    records = [
        {"id": n, "tags": list(words)} for n, words in enumerate(_sample_sentences(count, 3)[1])
    ]
    edited = [{"id": "new"}, *records[: count // 2], *records[count // 2 + 1 :]]
    return {"old.json": json.dumps({"items": records}), "new.json": json.dumps({"items": edited})}


def generate_table(count: int) -> Files:
    random = np.random.default_rng(count)
    groups = random.integers(_TOPIC_COUNT, size=count)
    values = 3 * random.normal(size=(_TOPIC_COUNT, 20))[groups] + random.normal(size=(count, 20))
    cells = zip(values.round(3).tolist(), groups.tolist(), strict=True)
    rows = (f"{','.join(map(str, row))},{_format_word(group)}" for row, group in cells)
    return {"data.csv": _join_lines([",".join([*map(_format_word, range(20)), "label"]), *rows])}


def generate_world(count: int) -> Files:
    random = np.random.default_rng(count)
    events = list(map(_format_word, range(100, 130)))
    observations = (random.random((5_000, len(events))) < 0.4).astype(int).tolist()
    parts = [random.choice(events, 3, replace=False) for _ in range(count)]
    texts = [f"{a} and {b} but not {c}" for a, b, c in parts]
    meanings = [f"{a} & {b} & !{c}" for a, b, c in parts]
    return {
        "observations.csv": _join_lines(
            [",".join(events), *(",".join(map(str, row)) for row in observations)]
        ),
        "sentences.tsv": _join_lines(
            ["sentence\tmeaning", *map("\t".join, zip(texts, meanings, strict=True))]
        ),
        "data.txt": _join_lines(texts),
    }


def generate_situation_pairs(count: int) -> Files:
    random = np.random.default_rng(count)
    events = list(map(_format_word, range(100, 130)))
    situations = random.random((count, len(events))).argsort(axis=1) < 3
    texts = [" and ".join(np.compress(row, events)) for row in situations]
    rows = zip(texts, situations.astype(int).astype(str), strict=True)
    lines = ("\t".join([text, *values]) for text, values in [("sentence", events), *rows])
    return {"data.tsv": _join_lines(lines), "data.txt": _join_lines(texts)}


def generate_terrain(count: int) -> np.ndarray:
    """Rolling ground with noise, sampled at random, so that the order of its points is no help."""
    random = np.random.default_rng(count)
    x, y = random.random((2, count), np.float32) * count**0.5
    z = 30 * np.sin(x / 90) * np.cos(y / 70) + random.standard_normal(count, np.float32) / 20
    return np.stack((x, y, z), axis=1)


def generate_scan(count: int) -> Files:
    rows = (
        f"{x:.3f} {y:.3f} {z:.3f} {128 + 4 * z:.0f}" for x, y, z in generate_terrain(count).tolist()
    )
    return {"data.xyz": _join_lines(rows)}


def generate_mesh(count: int) -> Files:
    from scipy.spatial import Delaunay

    vertices = generate_terrain(count)
    faces = Delaunay(vertices[:, :2]).simplices + 1
    vertex_lines = (f"v {x:.3f} {y:.3f} {z:.3f}" for x, y, z in vertices.tolist())
    face_lines = (f"f {a} {b} {c}" for a, b, c in faces.tolist())
    return {"data.obj": _join_lines([*vertex_lines, *face_lines])}


def generate_word_images(count: int) -> Files:
    """Twenty made-up words, each a wavering line through 24 points, and a page of them."""
    from PIL import Image, ImageDraw

    def encode_png(image: Image.Image) -> bytes:
        image.save(contents := io.BytesIO(), "PNG")
        return contents.getvalue()

    random, files = np.random.default_rng(count), {}
    page = Image.new("L", (1_300, 700), 230)
    words = random.uniform(0, 50, (20, 24, 2)) + np.linspace((10, 20), (180, 20), 24)
    for number in range(count + len(words)):
        image, word = Image.new("L", (250, 90), 230), number % len(words)
        ImageDraw.Draw(image).line(random.normal(words[word], 2).ravel().tolist(), 30, 3)
        page.paste(image, (50 + 300 * (word % 4), 50 + 120 * (word // 4)))
        directory = "test" if number < len(words) else "train"
        files[f"{directory}/{_format_word(word)}/{number}.png"] = encode_png(image)
    return files | {"page.png": encode_png(page)}


def generate_dependency_treebank(count: int) -> Files:
    """Sentences of 15 words. A word's tag follows from its ending, and decides its head."""

    def format_rows(words: list[str]) -> Iterable[str]:
        tags = [sum(word[-2:].encode()) % 12 for word in words]
        for number, (word, tag) in enumerate(zip(words, tags, strict=True), 1):
            head = next((index for index in range(number - 1, 0, -1) if tags[index - 1] < tag), 1)
            arc = f"{head}\tr{tags[head - 1] + tag}" if number > 1 else "0\troot"
            yield f"{number}\t{word}\t_\tT{tag}\t_\t_\t{arc}\t_\t_"

    sentences = [[*words, "."] for words in _sample_sentences(count, 14)[1].tolist()]
    return {
        "data.conllu": _join_lines(_join_lines(format_rows(words)) for words in sentences),
        "data.txt": _join_lines(map(" ".join, sentences)),
    }
