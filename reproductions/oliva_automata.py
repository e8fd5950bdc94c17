"""Oliva's experiments on regular languages and addition, which `oliva.py` runs.

Every network gets one start, since restarts would select the networks that have a certificate.
"""

from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import oliva_tasks as tasks
from oliva_output import Panel, print_row, write_plot
from oliva_tasks import ADDITIONS, LANGUAGES, METHODS

from syntagma import recurrent

TEST_STREAMS = ("testGrande", "cadenasLargas", "extremo_muchasA", "extremo_muchasB")
NOISE_LEVELS = (0, 0.5, 1, 2)
# The control differs from the default in its noise alone, and keeps the L1 penalty.
CONTROL_NOISE, DEFAULT_NOISE = 0, 1
AUTHORS_OPTIONS: dict[str, Any] = {
    "starts": 1,
    "optimiser": "sgd",
    "momentum": 0,
    "rate": 0.01,
    "state_noise": 1,
    "l1": 0.1,
}
AUTHORS_LANGUAGE_OPTIONS = AUTHORS_OPTIONS | {
    "method": "dual",
    "units": 20,
    "dense": 10,
    "updates": 20_000,
    "noise_ramp": (0, 0),
    "l1_ramp": (0, 0),
}
AUTHORS_ADDITION_OPTIONS = AUTHORS_OPTIONS | {
    "units": 10,
    "updates": 40_000,
    "noise_ramp": (0, 0.5),
    "l1_ramp": (0, 0.1),
}
# The thesis has 100, which take ten times as long.
LONG_STRING_COUNT = 10


def _train_network(task: str, method: str, noise: float, seed: int = 0) -> Any:
    options: dict[str, Any] = {"method": method, "state_noise": noise, "starts": 1}
    return recurrent.learn(tasks.load_stream(task), seed=seed, **options)


def _assess_network(network: Any, task: str) -> tuple[float, bool, bool, bool]:
    """Return the accuracy on the worst test stream, and three checks of `_print_assessment`."""
    streams = (tasks.load_stream(task, split) for split in TEST_STREAMS)
    accuracy = min(network.evaluate(stream)["accuracy"] for stream in streams)
    machine = tasks.try_extract(network)
    is_exact = tasks.is_exact(machine, task)
    return accuracy, accuracy == 1, is_exact, is_exact and bool(machine.certificate)


def _print_assessment(name: str, noise: float, results: np.ndarray) -> None:
    counts = (f"{count:.0f} of {len(results)}" for count in results[:, 1:].sum(axis=0))
    print_row(name, noise, f"{results[:, 0].mean():.2%}", *counts)


def run_noise(quick: bool, output_directory: Path) -> None:
    """With noise, a network becomes the minimal automaton of its language."""
    runs = list(product(LANGUAGES, range(1 if quick else 2)))
    print_row("network", "noise", "worst stream", "no error", "exact machine", "and certified")
    accuracies: dict[str, list[float]] = {method: [] for method in METHODS}
    certified: dict[str, list[float]] = {method: [] for method in METHODS}
    for method, noise in product(METHODS, NOISE_LEVELS):
        results = np.array(
            [
                _assess_network(_train_network(task, method, noise, seed), task)
                for task, seed in runs
            ]
        )
        _print_assessment(method, noise, results)
        accuracies[method].append(100 * results[:, 0].mean())
        certified[method].append(100 * results[:, -1].mean())
    networks = (
        (recurrent.learn(tasks.load_stream(task), seed=seed, **AUTHORS_LANGUAGE_OPTIONS), task)
        for task, seed in runs
    )
    _print_assessment("dual, authors'", 1, np.array([_assess_network(*run) for run in networks]))
    x_axis = {"xlabel": "state noise", "xticks": NOISE_LEVELS}
    write_plot(
        output_directory / "oliva-noise.svg",
        Panel(NOISE_LEVELS, accuracies, x_axis | {"ylabel": "accuracy on the worst stream, %"}),
        Panel(NOISE_LEVELS, certified, x_axis | {"ylabel": "exact and certified, %"}),
    )


def run_length(quick: bool, output_directory: Path) -> None:
    """With noise, a network stays right on strings of any length."""
    lengths = [10**exponent for exponent in range(1, 5 if quick else 7)]
    settings = list(product(METHODS, (CONTROL_NOISE, DEFAULT_NOISE)))
    accuracies = np.zeros((len(settings), len(lengths), len(LANGUAGES)))
    for task_index, task in enumerate(LANGUAGES):
        networks = [_train_network(task, *setting) for setting in settings]
        for length_index, length in enumerate(lengths):
            traces = tasks.generate_traces(task, LONG_STRING_COUNT, length)
            accuracies[:, length_index, task_index] = [
                network.evaluate(traces)["output_accuracy"] for network in networks
            ]
    means = dict(zip(settings, 100 * accuracies.mean(axis=2), strict=True))
    print(f"Accuracy by length, on {LONG_STRING_COUNT} strings of each language")
    print_row("network", "noise", *(f"{length:,}" for length in lengths), "errors on the longest")
    for setting, longest in zip(settings, accuracies[:, -1], strict=True):
        pairs = zip(LANGUAGES, longest, strict=True)
        failures = ", ".join(f"{task} {accuracy:.5%}" for task, accuracy in pairs if accuracy < 1)
        print_row(*setting, *(f"{mean:.2f}%" for mean in means[setting]), failures or None)
    _plot_lengths(output_directory / "oliva-length.svg", lengths, means)


def _plot_lengths(path: Path, lengths: list[int], means: dict[tuple[str, int], Any]) -> None:
    exponents = np.log10(lengths)
    axes = {"xticks": exponents, "xlabel": "log10 of the string length", "ylabel": "accuracy, %"}
    y_limits = min(map(min, means.values())) - 1, 101
    panels = (
        Panel(
            exponents,
            {method: means[method, noise] for method in METHODS},
            axes | {"title": f"state noise {noise}", "ylim": y_limits},
        )
        for noise in (CONTROL_NOISE, DEFAULT_NOISE)
    )
    write_plot(path, *panels)


def run_addition(quick: bool, _: Path) -> None:
    """As the base grows Elman needs more states, while Dual's state holds little but the carry."""
    print("The authors' settings. Accuracy is on new sums. Each cell has a value for each seed.")
    print_row("base", "network", "accuracy, %", "sign patterns", "Mealy states", "exact")
    for (task, base), method in product(ADDITIONS.items(), METHODS):
        options = AUTHORS_ADDITION_OPTIONS | {"method": method}
        options |= {"dense": 20} if method == "dual" else {}
        test_traces, rows = tasks.generate_traces(task, 1000, 20), []
        for seed in range(1 if quick else 3):
            network = recurrent.learn(tasks.load_stream(task), seed=seed, **options)
            patterns = tasks.try_extract(network, method="saturation", max_states=1000)
            machine = tasks.try_extract(network)
            rows.append(
                [
                    f"{100 * network.evaluate(test_traces)['output_accuracy']:.4g}",
                    patterns.groups if patterns else "-",
                    machine.states if machine else "-",
                    "yes" if tasks.is_exact(machine, task) else "no",
                ]
            )
        print_row(base, method, *(" ".join(map(str, cell)) for cell in zip(*rows, strict=True)))
