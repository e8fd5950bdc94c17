"""Microworlds: the two experiments, the restaurant world, pairs, and larger worlds. No peer."""

import re
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.harness import Case, Entry, Measurement, Quality, Target, get_data_path, run_command
from reproductions.letosa_honkela import (
    compute_word_accuracy,
    evaluate_unseen_sentences,
    find_seen_sentences,
    score_translations,
)
from syntagma import InputError, load, worlds
from syntagma.worlds.metrics import Scores
from syntagma.worlds.sentences import tokenise_sentence

_temp_directory = tempfile.TemporaryDirectory()
_FOLD_COUNT = 5
_DIRECTIONS = (("en", "es"), ("es", "en"))
_METRIC_NAMES = ("comprehension", "understood", "inference_error")

# After the world of Frank, Haselager and van Rooij (2009). No hyperparameter was tuned on it.
_GAMES = """
[world]
each = {{ p = {people}, g = ["chess", "soccer", "tag"], l = ["park", "street", "hall"] }}
events = ["plays(p,g)", "in(p,l)", "wins(p)", "loses(p)", "rain"]
rules = [
  "at_most_one(plays(p,chess), plays(p,soccer), plays(p,tag))",
  "exactly_one(in(p,park), in(p,street), in(p,hall))",
  "wins(p) | loses(p) -> plays(p,chess) | plays(p,soccer) | plays(p,tag)",
  "!(wins(p) & loses(p))", "plays(p,soccer) -> !in(p,hall)",
]
contradictions = "skip"
[grammar.en]
S = ["Name VP [Place] [Weather] => $2($1) & $3($1) & $4"]
Name = ["p => p"]
VP = [
  "plays Game => $2", "wins [AtGame] => wins(_) & $2", "loses [AtGame] => loses(_) & $2",
  "beats Name [AtGame] => wins(_) & loses($2) & $3 & $3($2)",
  "is beaten by Name [AtGame] => loses(_) & wins($4) & $5 & $5($4)",
]
AtGame = ["at Game"]
Game = ["g => plays(_,g)"]
Place = ["in the l => in(_,l)"]
Weather = ["while it rains => rain", "while it is dry => !rain"]
"""


def _build_experiment_entry(space: str, method: str) -> Entry:
    def evaluate_world(_: Any, world: worlds.World) -> Quality:
        # In the exact space, the correlation is 1 by definition.
        correlation = {} if space == "exact" else {"r": world.evaluate()["belief_correlation"]}
        return evaluate_unseen_sentences(world) | correlation

    learn = partial(worlds.learn, space=space, method=method)
    return Entry(
        f"{space}, {method}",
        partial(worlds.example, "singers"),
        learn,
        evaluate_world,
        repeat_count=1,
    )


def _meets_comprehension_target(measured: Measurement) -> bool:
    comprehension, understood, error = (measured.quality[name] for name in _METRIC_NAMES)
    return understood == 1 and comprehension >= 0.95 and error <= 0.02


def _load_restaurant() -> Any:
    observations = worlds.read(get_data_path("maps/restaurant-world-observations.csv"))
    return observations, worlds.read_sentences(get_data_path("maps/restaurant-world-sentences.tsv"))


def _cross_validate(method: str, data: Any) -> Quality:
    """Hold out together the sentences that differ only in names, which swapping regenerates."""
    observations, sentences = data
    entities = set(re.findall(r"[(,](\w+)(?=[,)])", " ".join(s.meaning for s in sentences)))
    templates = [
        tuple("*" if word in entities else word for word in sentence.text.split())
        for sentence in sentences
    ]
    scores = []
    for held_out in dict.fromkeys(templates):
        pairs = list(zip(sentences, templates, strict=True))
        training = [sentence for sentence, template in pairs if template != held_out]
        test = [sentence for sentence, template in pairs if template == held_out]
        world = worlds.learn(observations, training, method=method)
        assert find_seen_sentences(world).isdisjoint(tokenise_sentence(s.text) for s in test)
        # A sentence with an unknown word is refused, so it has no score.
        if {*held_out} <= {"*", *world.parser.vocabulary}:
            scores.append(world.score_sentences(test))
    return dict(Scores(*np.hstack(scores)).summarise())


type _Translator = Callable[[str, str, str], str | None]


def _learn_map_translators(definition: Any) -> Iterator[_Translator]:
    """As published, the maps translate their own training sentences."""
    for seed in range(5):
        world = worlds.learn(definition, seed=seed)
        yield lambda source, target, text, world=world: world.translate(
            text, from_=source, to=target, method="maps"
        )


def _learn_pair_translators(definition: Any) -> Iterator[_Translator]:
    """For each fold of the meanings, learn both languages from the other folds' pairs."""
    import pandas as pd

    world = worlds.learn(definition)
    meanings = list(dict.fromkeys(sentence.meaning for sentence in world.sentences))
    order = np.random.default_rng(0).permutation(len(meanings))
    folds = dict(zip(meanings, order % _FOLD_COUNT, strict=True))
    beliefs = world.space.compute_beliefs(
        np.array([world.space.evaluate(sentence.meaning) for sentence in world.sentences])
    )
    pairs = pd.DataFrame(beliefs, columns=list(world.events)).assign(
        sentence=[sentence.text for sentence in world.sentences],
        language=[sentence.language for sentence in world.sentences],
    )
    for fold in range(_FOLD_COUNT):
        training = pairs[[folds[sentence.meaning] != fold for sentence in world.sentences]]
        yield partial(_translate_unseen, worlds.learn(training), set(training.sentence))


def _translate_unseen(
    world: worlds.PairWorld, training_texts: set[str], source: str, target: str, text: str
) -> str | None:
    if text in training_texts:
        return None
    try:
        return world.translate(text, from_=source, to=target)
    except InputError:
        return ""  # An unknown word makes the whole sentence wrong.


def _build_translation_entry(name: str, learn: Callable[[Any], Iterator[_Translator]]) -> Entry:
    def measure_translation(definition: Any) -> Quality:
        world, translators, quality = worlds.learn(definition), list(learn(definition)), {}
        for direction in _DIRECTIONS:
            scored = [
                result
                for translate in translators
                for result in score_translations(world, *direction, partial(translate, *direction))
                if result.has_reference
            ]
            quality[f"words, {direction[0]}"] = compute_word_accuracy(scored)
            quality[f"sentences, {direction[0]}"] = np.mean([all(r.correct) for r in scored])
            quality[f"count, {direction[0]}"] = len(scored)
        return quality

    return Entry(
        name,
        partial(worlds.example, "bilingual"),
        measure_translation,
        lambda _, quality: quality,
        warm_up=False,
        repeat_count=1,
    )


def _write_games_world(people: int) -> Path:
    path = Path(_temp_directory.name, "games.toml")
    path.write_text(_GAMES.format(people=[f"p{number}" for number in range(people)]))
    return path


def _learn_by_cli(path: Path) -> Path:
    run_command(
        "learn", "world", path, "--hold-out", 0.5, "--threads", 1, "-o", path.with_suffix(".syn")
    )
    return path.with_suffix(".syn")


def _split_pairs(fold: int) -> tuple[Any, Any]:
    """Return the training and test pairs. All sentences of a situation are in one fold."""
    import pandas as pd

    pairs, folds = (
        pd.read_csv(get_data_path(f"situations/{name}.tsv.xz"), sep="\t")
        for name in ("pairs", "folds")
    )
    return pairs[folds.fold != fold], pairs[folds.fold == fold]


def _evaluate_pairs(split: tuple[Any, Any], world: worlds.PairWorld) -> Quality:
    """Also produce sentences for the training vectors, with Gaussian noise of deviation 0.03."""
    training, test = split
    sentences = training.groupby(world.columns).sentence.agg(set)
    vectors = np.array(sentences.index.tolist())
    produced = world.produce(vectors + np.random.default_rng(0).normal(0, 0.03, vectors.shape))
    is_exact = [text in expected for text, expected in zip(produced, sentences, strict=True)]
    return {**world.evaluate(test), "noisy": np.mean(is_exact)}


def _build_pair_target(metric: str, minimum: float) -> Target:
    return Target(
        f"{metric} {minimum}",
        lambda *folds: np.mean([fold.quality[metric] for fold in folds]) >= minimum,
    )


CASES = [
    Case(
        "Sentence-vector pairs, four folds",
        [
            Entry(
                f"fold {fold}",
                partial(_split_pairs, fold),
                lambda split: worlds.learn(split[0]),
                _evaluate_pairs,
                warm_up=False,
                repeat_count=1,
            )
            for fold in range(1, 5)
        ],
        [
            _build_pair_target("identification", 0.97),
            _build_pair_target("exact_production", 0.94),
            _build_pair_target("noisy", 0.97),
            Target("15 s of CPU", lambda *folds: max(fold.cpu_seconds for fold in folds) <= 15),
        ],
        needs_data=True,
    ),
    Case(
        "Experiment 1, on the held-out sentences that no name swap gives",
        [
            _build_experiment_entry("exact", "rules"),
            _build_experiment_entry("competitive", "rules"),
            _build_experiment_entry("exact", "network"),
            _build_experiment_entry("map", "elman"),
        ],
        [
            Target("r 0.998 with 150 cells", lambda _, layer, *__: layer.quality["r"] >= 0.998),
            Target(
                "all understood, comprehension 0.95 and inference error 0.02",
                lambda default, layer, *_: (
                    _meets_comprehension_target(default) and _meets_comprehension_target(layer)
                ),
            ),
        ],
    ),
    Case(
        "The restaurant world, leaving out one template at a time",
        [
            Entry(
                method,
                _load_restaurant,
                partial(_cross_validate, method),
                lambda _, quality: quality,
                warm_up=False,
                repeat_count=1,
            )
            for method in ("rules", "network")
        ],
        [Target("comprehension 0.94", lambda rules, _: rules.quality["comprehension"] >= 0.94)],
        needs_data=True,
    ),
    Case(
        "Translation from each language",
        [
            _build_translation_entry("maps, on training sentences", _learn_map_translators),
            _build_translation_entry("pairs, on held-out meanings", _learn_pair_translators),
        ],
        [
            Target(
                "85% of words by maps",
                lambda maps, _: min(maps.quality["words, en"], maps.quality["words, es"]) >= 0.85,
            ),
        ],
    ),
    Case(
        "CLI, whole process, on sampled worlds, with half of the sentences held out",
        [
            Entry(
                f"{n} people",
                partial(_write_games_world, n),
                _learn_by_cli,
                lambda _, path: evaluate_unseen_sentences(load(path)),
                False,
                1,
                whole_process=True,
            )
            for n in (4, 14)
        ],
    ),
]
