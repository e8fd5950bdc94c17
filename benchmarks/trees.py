"""Reading treebanks, learning grammars and classifying trees, beside NLTK."""

import re
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.harness import Case, Entry, Quality, Target, get_data_path, run_command
from syntagma import trees
from syntagma.core.io import files

_temp_directory = tempfile.TemporaryDirectory()


def read_inex(split: str) -> trees.Forest:
    """Read a split of INEX 2005. A line is `class:tree`, and `($)` marks a leaf."""
    text = get_data_path(f"trees/inex05.{split}.tree").read_text()
    return trees.parse(re.sub(r"(?m)^(\d+):", r"\1\t", text).replace("($)", ""))


def _write_treebank(copies: int = 1) -> Path:
    path = Path(_temp_directory.name, "gum.ptb")
    path.write_bytes(files.read_bytes(get_data_path("trees/gum_six_genres.ptb.xz")) * copies)
    return path


def _learn_pcfg(path: Path) -> str:
    return trees.learn(trees.read(path), k=2).exported()


def _learn_nltk_pcfg(path: Path) -> Any:
    import nltk

    # One call for the whole file is faster than NLTK's corpus reader.
    treebank = nltk.Tree.fromstring(f"(ALL {path.read_text()})")
    rules = [rule for tree in treebank for rule in tree.productions()]
    return nltk.induce_pcfg(nltk.Nonterminal("ROOT"), rules)


def _measure_rules(path: Path, grammar: Any) -> Quality:
    import nltk

    rules = (nltk.PCFG.fromstring(grammar) if isinstance(grammar, str) else grammar).productions()
    return {"Rules": len(rules), "Sum of squares": sum(rule.prob() ** 2 for rule in rules)}


def _run_learn_command(path: Path) -> str:
    return run_command(
        "learn", "trees", path, "--k", 2, "--threads", 1, "-o", path.with_suffix(".syn")
    )


def _build_pcfg_case(title: str, copies: int) -> Case:
    prepare = partial(_write_treebank, copies)
    return Case(
        f"Reading a treebank and learning its PCFG: {title}",
        [
            Entry("Syntagma", prepare, _learn_pcfg, _measure_rules),
            Entry(
                "NLTK",
                prepare,
                _learn_nltk_pcfg,
                _measure_rules,
                warm_up=False,
                repeat_count=3 if copies == 1 else 1,
            ),
            Entry("syntagma learn trees --k 2", prepare, _run_learn_command, whole_process=True),
        ],
        [Target("20 times NLTK", lambda ours, peer, _: peer.cpu_seconds >= 20 * ours.cpu_seconds)],
        needs_data=True,
    )


def _build_classifier_entry(method: Any) -> Entry:
    def run(splits: tuple[trees.Forest, trees.Forest]) -> Quality:
        model = trees.learn(splits[0], method=method)
        metrics = model.evaluate(splits[1])
        return {
            "Accuracy": metrics["accuracy"],
            "Bits per node": metrics["bits_per_node"],
            "k": model.k,
        }

    return Entry(
        method or "default",
        lambda: (read_inex("train"), read_inex("test")),
        run,
        lambda _, quality: quality,
    )


CASES = [
    _build_pcfg_case("GUM", 1),
    _build_pcfg_case("GUM ten times over", 10),
    Case(
        "INEX 2005: choosing k, learning and classifying",
        [_build_classifier_entry(method) for method in (None, "interpolation", "prior", "ppm")],
        [Target("96.5% by default", lambda ours, *_: ours.quality["Accuracy"] >= 0.965)],
        needs_data=True,
    ),
]
