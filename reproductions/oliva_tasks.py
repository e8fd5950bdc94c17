"""The tasks of Oliva's thesis: its data, true machines and generators. Benchmarks share them."""

import os
import re
import tarfile
from functools import cache
from itertools import product
from pathlib import Path
from random import Random
from typing import Any

import numpy as np

from syntagma import InputError, automata, recurrent
from syntagma.automata.automaton import Steps, pad_table, run_traces
from syntagma.core.io import files
from syntagma.core.symbols import Categorical, SymbolSequences, Vocabulary

METHODS = ("elman", "dual", "lstm")
# Where `a` and `b` lead from each state, and the states that accept.
LANGUAGES = {
    "tomita1": ("01 11", "0"),
    "tomita2": ("12 20 22", "0"),
    "tomita3": ("10 02 43 12 44", "013"),
    "tomita4": ("01 02 03 33", "012"),
    "tomita5": ("12 03 30 21", "0"),
    "tomita6": ("12 20 01", "0"),
    "tomita7": ("10 12 32 34 44", "0123"),
    "paridad": ("10 01", "0"),
    "BxA": ("12 11 32 32", "3"),
}
ADDITIONS = {"SUMA": 2, "SUMA4": 4, "SUMA10": 10}
MAX_DEPTH = 5


def get_data_file(name: str) -> Path:
    return Path(os.environ["SYNTAGMA_DATA"], "text", name)


@cache
def _read_archive() -> dict[str, str]:
    with tarfile.open(get_data_file("oliva_regular_languages_and_addition.tar.xz")) as archive:
        members = ((member.name, archive.extractfile(member)) for member in archive)
        return {Path(name).stem: file.read().decode().strip() for name, file in members if file}


def load_stream(task: str, split: str = "train") -> automata.Traces:
    texts = _read_archive()
    if task in ADDITIONS:
        addends = texts[f"{task}_sumando_0"], texts[f"{task}_sumando_1"]
        return recurrent.stream(*addends, outputs=texts[f"{task}_y"])
    return recurrent.stream(texts[f"{task}_{split}_x"], outputs=texts[f"{task}_{split}_y"])


@cache
def build_true_machine(task: str) -> automata.Machine:
    """From the task's definition: for each symbol, each state's next state and output."""
    if task in ADDITIONS:
        base = ADDITIONS[task]
        transitions = {"$,$": [(0, 0), (0, 1)]}
        for a, b in product(range(base), repeat=2):
            transitions[f"{a},{b}"] = [divmod(a + b + carry, base) for carry in (0, 1)]
    else:
        rows, accepting = LANGUAGES[task][0].split(), LANGUAGES[task][1]
        columns = zip("$ab", ["0" * len(rows), *zip(*rows, strict=True)], strict=True)
        transitions = {
            symbol: [(int(n), int(n in accepting)) for n in to] for symbol, to in columns
        }
    table, outputs = np.array(list(transitions.values()), np.int32).T
    labels = Vocabulary(tuple(map(str, range(outputs.max() + 1))))
    outputs = np.pad(outputs, ((0, 0), (0, 1)), constant_values=-1)
    counts = np.zeros(outputs.shape, np.int64)
    symbols = Vocabulary(tuple(transitions))
    return automata.Machine("mealy", symbols, table, labels, outputs, counts).minimise()


def is_exact(machine: automata.Machine | None, task: str) -> bool:
    truth = build_true_machine(task)
    return machine is not None and machine.states == truth.states and not machine.diff(truth)


def try_extract(network: Any, **options: Any) -> Any:
    try:
        return network.extract(**options)
    except InputError:
        return None


def generate_traces(task: str, count: int, length: int) -> automata.Traces:
    """Generate uniformly random strings without a `$`, with the true machine's outputs."""
    truth = build_true_machine(task)
    symbol_count = len(truth.symbols)
    codes = np.random.default_rng(0).integers(1, symbol_count, count * length, np.int32)
    inputs = SymbolSequences(Categorical(truth.symbols, codes), np.arange(count + 1) * length)
    steps = Steps.from_sequences(inputs, truth.symbols)
    transitions = steps.drop_ends(run_traces(truth.table, steps))
    outputs = pad_table(truth.outputs, symbol_count, -1).ravel()[transitions]
    return automata.Traces(inputs, Categorical(truth.labels, outputs))


def generate_expressions(size: int = 200_000) -> list[str]:
    """Generate `size` symbols. A bracket opens, and an operator follows, with probability 0.5."""
    rng = Random(0)

    def generate_expression(depth: int) -> str:
        term = (
            f"({generate_expression(depth + 1)})"
            if depth < MAX_DEPTH and rng.random() < 0.5
            else "a"
        )
        return (
            term + rng.choice("+-*/") + generate_expression(depth) if rng.random() < 0.5 else term
        )

    samples = []
    while size > 0:
        samples.append(generate_expression(0))
        size -= len(samples[-1]) + 1
    return samples


def measure_well_formed(generator: Any) -> float:
    """Return the fraction of well-formed expressions in about 50,000 generated symbols."""

    def is_well_formed(text: str) -> bool:
        while (shorter := re.sub(r"a[-+*/]a|\(a\)", "a", text)) != text:
            text = shorter
        return text == "a"

    samples = generator.sample(count=len(generate_expressions(50_000)))
    return float(np.mean([is_well_formed("".join(trace)) for trace in samples]))


def load_quijote_splits() -> tuple[str, str, str]:
    text = files.read_text(get_data_file("quijote_part1_es.txt.xz"))
    return text[:726_877], text[726_877:882_636], text[882_636:]


def load_reviews(corpus: str, split: str) -> tuple[list[str], list[str]]:
    lines = files.read_text(get_data_file(f"{corpus}_{split}.tsv.xz")).strip().split("\n")
    rows = [line.partition("\t") for line in lines]
    return [row[2] for row in rows], [row[0] for row in rows]


def fit_tf_idf(texts: list[str], labels: list[str]) -> Any:
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline

    features = TfidfVectorizer(sublinear_tf=True, ngram_range=(1, 2), min_df=2)
    return make_pipeline(features, LogisticRegression(alpha=0.1, max_iter=1000)).fit(texts, labels)
