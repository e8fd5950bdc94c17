"""Learning a world: its situations, a situation space and a semantic parser."""

from collections import Counter
from typing import Annotated

from syntagma.core.errors import InputError, add_error_context, quote_value
from syntagma.core.io.provenance import trace_learner
from syntagma.core.memory import check_memory
from syntagma.core.rng import SeedOption, create_rng
from syntagma.core.validation import check_choice, check_range, check_unused
from syntagma.maps.grid import Size
from syntagma.recurrent.algorithms.weights import MAX_UNITS
from syntagma.worlds.algorithms import network
from syntagma.worlds.algorithms.augmentation import augment_by_entity_swaps
from syntagma.worlds.algorithms.semantic_parser import Method, SemanticParser
from syntagma.worlds.algorithms.situations import (
    Rule,
    Situations,
    apply_rule_weights,
    derive_situations,
    enumerate_situations,
    find_conflicting_rule,
)
from syntagma.worlds.algorithms.spaces import Space, SpaceKind
from syntagma.worlds.algorithms.word_rules import WordRules
from syntagma.worlds.definition import Definition
from syntagma.worlds.events import Events
from syntagma.worlds.formulas import Formula
from syntagma.worlds.io.readers import (
    SentencesLike,
    WorldLike,
    convert_to_definition,
    convert_to_examples,
)
from syntagma.worlds.model import World
from syntagma.worlds.pair_learning import learn_from_pairs
from syntagma.worlds.pair_model import PairWorld
from syntagma.worlds.sentences import Sentence, Words, collect_meanings, tokenise_sentence

_DEFAULT_SAMPLES = 20_000


@trace_learner
def learn(
    world: WorldLike,
    sentences: SentencesLike = (),
    *,
    space: Annotated[SpaceKind, "One cell per situation, a SOM, or a competitive layer."] = "exact",
    size: Annotated[Size, "The cells of a space that is not exact.  [default: 15x10]"] = None,
    method: Annotated[Method, "The semantic parser; elman is the network as published."] = "rules",
    units: Annotated[int | None, "A network's hidden units.  [default: 50; 64 for pairs]"] = None,
    epochs: Annotated[
        int | None, "A network's epochs.  [default: 100; 400 for elman; by size for pairs]"
    ] = None,
    hold_out: Annotated[float, "The fraction of sentences to reserve for evaluation."] = 0,
    samples: Annotated[
        int, "A world with more situations than this is sampled."
    ] = _DEFAULT_SAMPLES,
    seed: SeedOption = 0,
) -> World | PairWorld:
    """Find a world's situations, build a space of them, and train a semantic parser.

    Given sentence-vector pairs, train a reader and a producer for each language instead. Only
    `units`, `epochs` and `seed` apply then.

    Parameters
    ----------
    world : Definition, str, mapping or DataFrame
        The result of `read`, a world file's text or parsed tables, observations with one column
        per event, or pairs: a column ``sentence`` and a numeric column per dimension.
    sentences : iterable of (str, str), mapping or DataFrame, optional
        Sentences with their meanings, in addition to those of any grammar.
    space : {"exact", "map", "competitive"}, default="exact"
        One cell per situation, a self-organizing map, or a competitive layer.
    size : str or (int, int), optional
        Rows by columns of a space that is not exact; 15x10 by default.
    method : {"rules", "network", "elman"}, default="rules"
        Word rules, a recurrent network, or the network as published.
    units : int, optional
        A network's hidden units; 50 by default, or 64 for pairs.
    epochs : int, optional
        A network's training epochs; by default 100, or 400 for "elman", or by size for pairs.
    hold_out : float, default=0
        The fraction of the sentences to reserve for `World.evaluate`.
    samples : int, default=20000
        The maximum number of situations. A larger world is sampled.
    seed : int, default=0
        The random seed.

    Returns
    -------
    World or PairWorld
        The trained model.
    """
    check_choice("space", space, SpaceKind)
    check_choice("method", method, Method)
    check_range("units", units, 1, MAX_UNITS)
    check_range("epochs", epochs, 1)
    check_range("hold_out", hold_out, 0, 1)
    check_range("samples", samples, 1)
    definition = convert_to_definition(world)
    if definition.pair_tables:
        check_unused(
            "sentence-vector pairs",
            sentences=convert_to_examples(sentences) or None,
            space=None if space == "exact" else space,
            size=size,
            method=method if method == "elman" else None,
            hold_out=hold_out or None,
            samples=None if samples == _DEFAULT_SAMPLES else samples,
        )
        return learn_from_pairs(definition.pair_tables, units=units, epochs=epochs, seed=seed)
    if method == "rules":
        check_unused("the method rules", units=units, epochs=epochs)
    with add_error_context(file=definition.file):
        definition.check_keys()
        events = definition.parse_events()
        rules = definition.parse_rules(events)
        roles = definition.parse_roles(events)
        corpus = definition.generate_sentences(events)
    examples = [*definition.examples, *convert_to_examples(sentences)]
    corpus += (example.parse_meaning(events) for example in examples)
    with add_error_context(file=definition.file):
        situations = _build_situations(definition, events, rules, corpus, samples, seed)
        corpus, unsatisfiable = _partition_satisfiable(definition, corpus, situations, rules)
        corpus = _hold_out_randomly(definition.assign_test_groups(corpus), hold_out, seed)
    situation_space = Space.learn(space, situations, size, seed)
    training_meanings = collect_meanings(sentence for sentence in corpus if not sentence.held_out)
    if corpus and not training_meanings:
        raise InputError("every sentence is held out, so there is none to learn from")
    satisfiable = {sentence.words: False for sentence in unsatisfiable}
    satisfiable |= {sentence.words: True for sentence in corpus}
    vocabulary = sorted({word for words in satisfiable for word in words})
    codes = {word: code for code, word in enumerate(vocabulary)}
    # If a grammar has nothing held out, augmentation has no sentence to add.
    is_complete = not examples and not any(sentence.held_out for sentence in corpus)
    augmented = training_meanings
    if not is_complete:
        augmented = _augment_corpus(corpus, situations) | training_meanings
    weights = None
    if method != "rules" and training_meanings:
        published = method == "elman"
        frequencies = Counter[Words]()
        for example in examples:
            frequencies[tokenise_sentence(example.text)] += example.frequency
        weights = network.train_network(
            training_meanings if published else augmented,
            frequencies,
            codes,
            situation_space,
            published=published,
            units=units,
            epochs=epochs,
            seed=seed,
        )
    word_rules = WordRules.learn(codes, augmented)
    parser = SemanticParser(
        method, situations, situation_space, training_meanings, satisfiable, word_rules, weights
    )
    return World(corpus, parser, roles, seed)


def _augment_corpus(corpus: list[Sentence], situations: Situations) -> dict[Words, Formula]:
    """Augment each language separately, since entity names differ between languages."""
    training = [sentence for sentence in corpus if not sentence.held_out]
    augmented: dict[Words, Formula] = {}
    for language in dict.fromkeys(sentence.language for sentence in training):
        sentences = (sentence for sentence in training if sentence.language == language)
        augmented |= augment_by_entity_swaps(collect_meanings(sentences), situations)
    return augmented


def _build_situations(
    definition: Definition,
    events: Events,
    rules: list[Rule],
    corpus: list[Sentence],
    samples: int,
    seed: int,
) -> Situations:
    if observations := definition.observations:
        observed = Situations.from_observations(events, observations.rows, observations.frequencies)
        return apply_rule_weights(observed, rules)
    if definition.get_choice("situations", "rules", "sentences") == "rules":
        check_memory((10 * len(events) + 200) * samples, "sampling", "lower `samples`")
        return enumerate_situations(events, rules, samples, seed)
    if not corpus:
        raise InputError("the situations are to come from sentences, and there are none")
    return derive_situations(events, rules, [sentence.meaning for sentence in corpus])


def _partition_satisfiable(
    definition: Definition, corpus: list[Sentence], situations: Situations, rules: list[Rule]
) -> tuple[list[Sentence], list[Sentence]]:
    """Split `corpus` into satisfiable and unsatisfiable sentences, if the latter are allowed."""
    satisfiable, unsatisfiable = list[Sentence](), list[Sentence]()
    for sentence in corpus:
        if situations.compute_mask(sentence.meaning.get_conjuncts()):
            satisfiable.append(sentence)
        else:
            unsatisfiable.append(sentence)
    if definition.get_choice("contradictions", "refuse", "skip") == "refuse" and unsatisfiable:
        raise _build_contradiction_error(unsatisfiable[0], situations, rules)
    return satisfiable, unsatisfiable


def _build_contradiction_error(
    sentence: Sentence, situations: Situations, rules: list[Rule]
) -> InputError:
    """Build the error for an unsatisfiable sentence, naming the rule that it violates."""
    constraints = [Rule("", sentence.meaning), *(rule for rule in rules if rule.factor is None)]
    rule = find_conflicting_rule(situations.events, constraints)
    if rule is None:
        reason = (
            "holds in no sampled situation; raise `samples`"
            if situations.sampled
            else "holds in no situation; drop it"
        )
    else:
        reason = f"breaks the rule {quote_value(rule)}" if rule else "contradicts itself"
        reason += "; change the grammar"
    meaning = quote_value(sentence.meaning, 120)
    message = f"the sentence {quote_value(sentence.text)} means {meaning}, which {reason}"
    return InputError(f'{message}, or put contradictions = "skip" under [world]')


def _hold_out_randomly(corpus: list[Sentence], fraction: float, seed: int) -> list[Sentence]:
    """Hold out a random `fraction` of the distinct sentences, each with all of its readings."""
    distinct = list(dict.fromkeys(sentence.words for sentence in corpus))
    order = create_rng(seed).permutation(len(distinct))
    selected = {distinct[index] for index in order[: round(fraction * len(distinct))]}
    return [
        sentence._replace(held_out=sentence.held_out or "random")
        if sentence.words in selected
        else sentence
        for sentence in corpus
    ]
