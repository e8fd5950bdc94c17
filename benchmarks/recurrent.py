"""Training networks beside PyTorch and JAX, extracting machines, and modelling text.

PyTorch and JAX are too large for the `peers` group. Install their CPU builds to include them.
"""

import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks._network_peers import WINDOW, Shape, make_jax_trainer, make_pytorch_trainer
from benchmarks.harness import Case, Entry, Quality, Target, run_command
from reproductions import oliva_tasks
from syntagma import recurrent
from syntagma.core.symbols import Categorical
from syntagma.recurrent.algorithms.sequence_batch import SequenceBatch
from syntagma.recurrent.algorithms.trainer import Trainer, TrainingConfig
from syntagma.recurrent.algorithms.weights import Weights

_PEERS = {"PyTorch": ("torch", make_pytorch_trainer), "JAX": ("jax", make_jax_trainer)}
# The defaults for text were chosen on the validation part.
_SCORED_SPLITS = ("validation", "test")
_make_single_run_entry = partial(Entry, warm_up=False, repeat_count=1)
_temporary_directory = tempfile.TemporaryDirectory()


def _make_trainer(shape: Shape) -> Callable[[int], float]:
    method: Any = shape.method
    codes, targets = (
        array.reshape(-1, shape.batch_size).T.ravel() for array in shape.generate_batches()
    )
    batch = SequenceBatch.from_codes(codes, np.array([0, len(codes)]))
    rng = np.random.default_rng(0)
    noise = 0 if method == "lstm" else 0.5
    config = TrainingConfig(
        10**6, lanes=shape.batch_size, window=WINDOW, rate=0.003, state_noise=noise
    )
    weights = Weights.initialise(
        method, shape.symbol_count, shape.unit_count, shape.output_count, rng
    )
    trainer = Trainer(weights, batch.with_targets(batch.symbol_mask, targets), config, rng)

    def run(updates: int) -> float:
        trainer.run(updates)
        return trainer.curve[-1][1]

    return run


def _make_update_case(shape: Shape, count: int, speedups: dict[str, float]) -> Case:
    peers = {name: make for name, (module, make) in _PEERS.items() if find_spec(module)}
    entries = [
        Entry(name, partial(make, shape), lambda run: run(count), lambda _, loss: {"loss": loss})
        for name, make in {"Syntagma": _make_trainer, **peers}.items()
    ]
    targets = [
        Target(
            f"{speedups[name]} times {name}",
            lambda *measurements, index=index, name=name: (
                measurements[index].cpu_seconds >= speedups[name] * measurements[0].cpu_seconds
            ),
        )
        for index, name in enumerate(peers, 1)
        if name in speedups
    ]
    title = (
        f"{count} updates: {shape.method}, {shape.unit_count} units, batch size {shape.batch_size}"
    )
    return Case(title, entries, targets)


def _load_streams(tasks: list[str]) -> dict[str, Any]:
    streams = {task: oliva_tasks.load_stream(task) for task in tasks}
    recurrent.learn(streams[tasks[0]], starts=1).extract()
    return streams


def _extract_all(run_count: int, label_noise: float, streams: dict[str, Any]) -> Quality:
    results = []
    for task, stream in streams.items():
        for seed in range(100, 100 + run_count):
            rng, labels = np.random.default_rng(seed), stream.outputs
            size, classes = len(labels), len(labels.vocabulary)
            shifts = rng.integers(1, classes, size) * (rng.random(size) < label_noise)
            changed = Categorical(
                labels.vocabulary, ((labels.codes + shifts) % classes).astype(np.int32)
            )
            start = time.process_time()
            machine = oliva_tasks.try_extract(
                recurrent.learn(replace(stream, outputs=changed), seed=seed)
            )
            seconds = time.process_time() - start
            is_certified = bool(machine and machine.certificate)
            results.append((oliva_tasks.is_exact(machine, task), is_certified, seconds))
    exact, certified, times = np.array(results).T
    counts = {"runs": len(results), "exact": exact.sum(), "certified": certified.sum()}
    return counts | {"median s": float(np.median(times)), "worst s": times.max()}


_EXACT = Target("always exact", lambda ours: ours.quality["exact"] == ours.quality["runs"])
_QUICK = Target("median under 0.5 s", lambda ours: ours.quality["median s"] < 0.5)
_CERTIFIED = Target(
    "95% certified", lambda ours: ours.quality["certified"] >= 0.95 * ours.quality["runs"]
)


def _make_extraction_case(
    title: str, tasks: list[str], run_count: int, label_noise: float, *targets: Target
) -> Case:
    run = partial(_extract_all, run_count, label_noise)
    entry = _make_single_run_entry(
        "Syntagma", partial(_load_streams, tasks), run, lambda _, quality: quality
    )
    return Case(f"Machines: {title}", [entry], targets, needs_data=True)


def _learn_generator(expressions: list[str]) -> Any:
    return recurrent.learn(expressions, chars=True)


def _measure_bits(splits: tuple[str, ...], network: Any) -> Quality:
    models = {"": replace(network, counts=None), " mixed": network}
    return {
        split + suffix: model.evaluate(text)["bits_per_symbol"]
        for split, text in zip(_SCORED_SPLITS, splits[1:], strict=True)
        for suffix, model in models.items()
    }


def _measure_ppmd_bits(splits: tuple[str, ...]) -> Quality:
    """Return the bits per character that each part adds to an archive of the training part."""
    import pyppmd

    def count_bits(text: str) -> int:
        return 8 * len(pyppmd.compress(text.encode(), max_order=8, mem_size=256 << 20))

    training_bits = count_bits(splits[0])
    return {
        split: (count_bits(splits[0] + text) - training_bits) / len(text)
        for split, text in zip(_SCORED_SPLITS, splits[1:], strict=True)
    }


def _make_sentiment_case(corpus: str, min_accuracy: float) -> Case:
    def measure_accuracy(_: Any, model: Any) -> Quality:
        texts, labels = oliva_tasks.load_reviews(corpus, "test")
        return {"accuracy": float(np.mean(np.array(model.predict(texts)) == labels))}

    learners: dict[str, Any] = {
        "Syntagma": partial(recurrent.learn, kind="documents"),
        "Syntagma, --no-mix": partial(recurrent.learn, kind="documents", mix=False),
        "tf-idf, logistic regression": oliva_tasks.fit_tf_idf,
    }
    prepare = partial(oliva_tasks.load_reviews, corpus, "train")
    entries = [
        Entry(
            name, prepare, lambda data, learn=learn: learn(*data), measure_accuracy, repeat_count=1
        )
        for name, learn in learners.items()
    ]
    target = Target(
        f"{min_accuracy:.1%}", lambda ours, *_: ours.quality["accuracy"] >= min_accuracy
    )
    return Case(f"Sentiment: {corpus}", entries, [target], needs_data=True)


def _make_command_case(copies: int) -> Case:
    x, y, network, machine = (
        Path(_temporary_directory.name, name) for name in ("x", "y", "n.syn", "m.syn")
    )
    learn = "learn", "network", x, "--outputs", y, "-o", network

    def prepare() -> None:
        stream = oliva_tasks.load_stream("tomita4")
        x.write_text("".join(map(str, stream[0])) * copies)
        y.write_text("".join(stream.outputs.tolist()) * copies)
        run_command(*learn)

    lines = learn, ("extract", network, "-o", machine), ("predict", network, x)
    entries = [
        Entry(
            line[0],
            prepare,
            lambda _, line=line: run_command(*line),
            whole_process=True,
            repeat_count=2,
        )
        for line in lines
    ]
    return Case(f"Whole commands: {50_000 * copies:,} symbols", entries, needs_data=True)


_SMALL_NETWORK_SPEEDUPS = {"PyTorch": 30, "JAX": 3}

CASES = [
    _make_update_case(Shape("elman", 3, 20, 2, 10), 500, _SMALL_NETWORK_SPEEDUPS),
    _make_update_case(Shape("dual", 3, 10, 2, 10), 500, _SMALL_NETWORK_SPEEDUPS),
    _make_update_case(Shape("dual", 3, 16, 2, 10), 500, _SMALL_NETWORK_SPEEDUPS),
    _make_update_case(Shape("lstm", 3, 16, 2, 10), 500, _SMALL_NETWORK_SPEEDUPS),
    _make_update_case(Shape("dual", 89, 256, 89, 32), 25, {"PyTorch": 1.4}),
    _make_update_case(Shape("lstm", 89, 256, 89, 32), 25, {"PyTorch": 1}),
    _make_extraction_case(
        "nine languages", [*oliva_tasks.LANGUAGES], 20, 0, _EXACT, _QUICK, _CERTIFIED
    ),
    _make_extraction_case("three additions", [*oliva_tasks.ADDITIONS], 20, 0, _EXACT, _QUICK),
    _make_extraction_case(
        "5% wrong labels", [*oliva_tasks.LANGUAGES, *oliva_tasks.ADDITIONS], 2, 0.05, _EXACT
    ),
    Case(
        "Generated expressions",
        [
            _make_single_run_entry(
                "Syntagma",
                oliva_tasks.generate_expressions,
                _learn_generator,
                lambda _, network: {"well formed": oliva_tasks.measure_well_formed(network)},
            )
        ],
        [Target("99% well formed", lambda ours: ours.quality["well formed"] >= 0.99)],
    ),
    Case(
        "Quijote",
        [
            _make_single_run_entry(
                "Syntagma",
                oliva_tasks.load_quijote_splits,
                lambda splits: recurrent.learn(splits[0], kind="text", mix=True),
                _measure_bits,
            ),
            _make_single_run_entry(
                "PPMd, order 8",
                oliva_tasks.load_quijote_splits,
                _measure_ppmd_bits,
                lambda _, quality: quality,
            ),
        ],
        [
            Target("within 5 CPU minutes", lambda ours, _: ours.cpu_seconds <= 300),
            Target("1.87 bits alone", lambda ours, _: ours.quality["validation"] <= 1.87),
            Target("below 1.797 mixed", lambda ours, _: ours.quality["validation mixed"] < 1.797),
        ],
        needs_data=True,
    ),
    _make_sentiment_case("movie_reviews", 0.888),
    _make_sentiment_case("sentence_polarity", 0.782),
    _make_command_case(1),
    _make_command_case(100),
]
