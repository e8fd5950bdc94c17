"""The experiments of Oliva's thesis on noisy Elman and Dual networks, with an LSTM beside each.

The authors' streams, Don Quijote and the reviews are found through SYNTAGMA_DATA. His own film
scores are not public, so sentiment uses Pang and Lee's polarity data. Of his results only the
claims were at hand, so each experiment starts with its claim.
"""

import argparse
import os
import re
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from oliva_automata import run_addition, run_length, run_noise
from oliva_output import Panel, print_row, write_plot
from oliva_tasks import (
    MAX_DEPTH,
    METHODS,
    fit_tf_idf,
    generate_expressions,
    load_quijote_splits,
    load_reviews,
    measure_well_formed,
    try_extract,
)

from syntagma import recurrent, words

# Every network gets the same coordinate search, in this order.
SEARCH_SPACE = {
    "rate": (0.003, 0.006, 0.012, 0.024),
    "dropout": (0, 0.15, 0.3),
    "state_noise": (0, 0.25, 0.5, 1),
}


class TextSettings(NamedTuple):
    """The defaults are the starting point of the search."""

    method: str
    units: int
    updates: int
    rate: float = 0.006
    dropout: float = 0
    state_noise: float = 0.25


class TextRun(NamedTuple):
    network: Any
    validation_bits: float
    entropy: float


def run_expressions(quick: bool, _: Path) -> None:
    """Networks generate well-formed expressions, and Dual's is a machine that counts brackets."""
    print(f"The true machine has {2 * (MAX_DEPTH + 1)} states.")
    print_row("network", "noise", "well formed", "states", "agreement", "machine's output")
    for method, noise in product(METHODS, [0] if quick else [0, 1]):
        options: dict[str, Any] = {"method": method, "state_noise": noise, "noise_ramp": (0.2, 0.5)}
        network = recurrent.learn(generate_expressions(), chars=True, **options)
        machine_cells = []
        if machine := try_extract(network):
            machine_cells = [
                machine.states,
                f"{machine.agreement:.2%}",
                f"{measure_well_formed(machine):.2%}",
            ]
        print_row(method, noise, f"{measure_well_formed(network):.2%}", *machine_cells)


@cache
def _train_on_quijote(settings: TextSettings) -> TextRun:
    training, validation, _ = load_quijote_splits()
    network: Any = recurrent.learn(training, kind="text", **settings._asdict())
    bits = network.evaluate(validation)["bits_per_symbol"]
    entropy = recurrent.entropy(network.states(validation[:20_000]))
    values = (getattr(settings, name) for name in SEARCH_SPACE)
    print_row(settings.method, *values, f"{bits:.3f}", f"{entropy:.2f}")
    return TextRun(network, bits, entropy)


def _tune_settings(settings: TextSettings) -> TextSettings:
    for name, values in SEARCH_SPACE.items():
        candidates = [settings._replace(**{name: value}) for value in values]
        settings = min(candidates, key=lambda other: _train_on_quijote(other).validation_bits)
    return settings


def run_quijote(quick: bool, output_directory: Path) -> None:
    """Noise lowers the hidden state's entropy, and a noisy Dual is a little ahead of an LSTM."""
    _, validation, test = load_quijote_splits()
    size = (64, 500) if quick else (128, 5000)
    print_row("network", *SEARCH_SPACE, "validation bits", "entropy")
    best = {method: _tune_settings(TextSettings(method, *size)) for method in METHODS}
    print()
    print_row("best", *SEARCH_SPACE, "validation bits", "test bits", "weights")
    for method, settings in best.items():
        network, bits, _ = _train_on_quijote(settings)
        test_bits = network.evaluate(test)["bits_per_symbol"]
        values = (getattr(settings, name) for name in SEARCH_SPACE)
        print_row(method, *values, f"{bits:.3f}", f"{test_bits:.3f}", network.weights.size)
    _print_nearest_words(_train_on_quijote(best["dual"]).network, validation)
    noise_levels = SEARCH_SPACE["state_noise"]

    def build_panel(metric: str, label: str) -> Panel:
        series = {
            method: [
                getattr(_train_on_quijote(settings._replace(state_noise=noise)), metric)
                for noise in noise_levels
            ]
            for method, settings in best.items()
        }
        axes = {"xlabel": "state noise", "xticks": noise_levels, "ylabel": label}
        return Panel(noise_levels, series, axes)

    write_plot(
        output_directory / "oliva-quijote.svg",
        build_panel("validation_bits", "validation bits per character"),
        build_panel("entropy", "entropy of a unit, bits"),
    )


def _print_nearest_words(network: Any, validation: str) -> None:
    print("\nWords after which the best Dual is in the nearest states:")
    states = network.states(validation)
    ends = dict[str, list[int]]()
    for word in re.finditer(r"[\w\u0300-\u036f]+(?= )", validation):
        ends.setdefault(word[0], []).append(word.end())
    common = [word for word in ends if len(ends[word]) >= 5]
    means = np.array([states[ends[word]].mean(axis=0) for word in common])
    for word in ("Quijote", "dijo", "con", "las", "su", "caballero"):
        order = np.linalg.norm(means - means[common.index(word)], axis=1).argsort()
        print(f"  {word}: {', '.join(common[n] for n in order[1:7])}")


def run_sentiment(quick: bool, _: Path) -> None:
    """Dual predicts the opinion in a review, after stop words and lemmas, as well as an LSTM."""
    for corpus in ["sentence_polarity"] + ["movie_reviews"] * (not quick):
        training = load_reviews(corpus, "train")
        test = load_reviews(corpus, "test")
        unmixed: dict[str, dict[str, Any]] = {method: {"method": method} for method in METHODS}
        unmixed["dual, lemmas"] = {"method": "dual", "stop_words": True, "stem": True}
        unmixed["lstm, vectors"] = {"vectors": words.learn(training[0])}
        settings = {name: options | {"mix": False} for name, options in unmixed.items()}
        print(corpus)
        for name, options in (settings | {"lstm, mixed": {}}).items():
            network = recurrent.learn(*training, kind="documents", **options)
            print_row(name, f"{network.evaluate(*test)['accuracy']:.1%}")
        print_row("tf-idf", f"{fit_tf_idf(*training).score(*test):.1%}")


def main() -> None:
    experiments = {
        "noise": run_noise,
        "length": run_length,
        "addition": run_addition,
        "expressions": run_expressions,
        "quijote": run_quijote,
        "sentiment": run_sentiment,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=experiments)
    parser.add_argument("--quick", action="store_true", help="shorter strings, smaller networks")
    parser.add_argument("--plots", type=Path, default=Path(), help="the directory for SVG files")
    arguments = parser.parse_args()
    if "SYNTAGMA_DATA" not in os.environ:
        parser.error("set SYNTAGMA_DATA to the data directory")
    for name in [arguments.only] if arguments.only else experiments:
        print(f"\n## {name}\nPublished: {experiments[name].__doc__}\n")
        experiments[name](arguments.quick, arguments.plots)


if __name__ == "__main__":
    main()
