"""The contents of a world's model file. Formulas are stored as text, each fact once."""

from collections.abc import Sequence
from typing import Any, get_args

import numpy as np

from syntagma.core.errors import InputError
from syntagma.core.model_state import CorruptModelError, ModelState, check_integrity
from syntagma.maps.grid import Grid
from syntagma.model import ModelContents
from syntagma.recurrent.algorithms.weights import Weights
from syntagma.worlds.algorithms.patterns import FIRST_WORD, UNORDERED, unpack_patterns
from syntagma.worlds.algorithms.semantic_parser import Method, SemanticParser
from syntagma.worlds.algorithms.situations import Situations
from syntagma.worlds.algorithms.spaces import Space, SpaceKind
from syntagma.worlds.algorithms.word_rules import WordRule, WordRules
from syntagma.worlds.events import Events
from syntagma.worlds.formula_parser import parse_event, parse_formula
from syntagma.worlds.formulas import AND, Formula, build_formula
from syntagma.worlds.sentences import Roles, Sentence, collect_meanings, tokenise_sentence


def store_world(
    sentences: Sequence[Sentence], parser: SemanticParser, roles: Roles, seed: int
) -> ModelContents:
    space, situations = parser.space, parser.situations
    conjuncts = (fact for sentence in sentences for fact in sentence.meaning.get_conjuncts())
    facts = dict.fromkeys([*conjuncts, *(rule.fact for rule in parser.rules.rules)])
    fact_indices = {fact: index for index, fact in enumerate(facts)}
    settings: dict[str, Any] = {
        "events": situations.events.names,
        "defined": {str(name): str(body) for name, body in situations.events.defined.items()},
        "sampled": situations.sampled,
        "space": space.kind,
        "grid": [space.grid.row_count, space.grid.column_count] if space.grid else [],
        "facts": list(map(str, facts)),
        "sentences": [
            [
                sentence.text,
                [fact_indices[fact] for fact in sentence.meaning.get_conjuncts()],
                sentence.language,
                sentence.senses,
                sentence.held_out,
            ]
            for sentence in sentences
        ],
        "impossible": [" ".join(words) for words, holds in parser.satisfiable.items() if not holds],
        "method": parser.method,
        "vocabulary": parser.vocabulary,
        "roles": list(roles.items()),
        "seed": seed,
    }
    rules = [(rule.pattern, fact_indices[rule.fact], rule.support) for rule in parser.rules.rules]
    arrays: dict[str, np.ndarray] = {
        "holds": situations.holds.astype(np.uint8),
        "probabilities": situations.probabilities,
        "rules": np.array(rules, np.int64).reshape(-1, 3),
    }
    if space.kind != "exact":
        arrays["planes"] = space.planes
    network_settings, network_arrays = parser.weights.store() if parser.weights else ({}, {})
    return settings | network_settings, arrays | network_arrays


def restore_world(stored: ModelState) -> tuple[list[Sentence], SemanticParser, Roles, int]:
    try:
        return _restore_parts(stored)
    except CorruptModelError:
        raise
    except (InputError, ValueError, TypeError, LookupError) as error:
        raise CorruptModelError(f"its settings are malformed ({error})") from error


def _restore_parts(stored: ModelState) -> tuple[list[Sentence], SemanticParser, Roles, int]:
    situations = _restore_situations(stored)
    space = _restore_space(stored, situations)
    facts = list(map(situations.events.parse, _get_strings(stored, "facts")))
    sentences = [
        _restore_sentence(facts, *fields) for fields in stored.get_setting("sentences", list)
    ]
    codes = {word: code for code, word in enumerate(_get_strings(stored, "vocabulary"))}
    check_integrity(
        all(
            codes.keys() >= set(sentence.words)
            and situations.compute_mask(sentence.meaning.get_conjuncts())
            for sentence in sentences
        ),
        "a sentence has an unknown word or no situation",
    )
    rows = stored.get_array("rules", np.int64, (None, 3), minimum=0)
    limits = [len(codes) + FIRST_WORD] * 3 + [UNORDERED + 1]
    check_integrity((unpack_patterns(rows[:, 0]) < limits).all(), "a word rule is out of range")
    rules = [WordRule(pattern, facts[fact], support) for pattern, fact, support in rows.tolist()]
    method = stored.get_setting("method", str)
    check_integrity(method in get_args(Method), "its reader is of an unknown kind")
    training_meanings = collect_meanings(
        sentence for sentence in sentences if not sentence.held_out
    )
    satisfiable = dict.fromkeys(map(tokenise_sentence, _get_strings(stored, "impossible")), False)
    satisfiable |= {sentence.words: True for sentence in sentences}
    weights = Weights.restore(stored, len(codes), len(space)) if "memory" in stored.arrays else None
    parser = SemanticParser(
        method, situations, space, training_meanings, satisfiable, WordRules(codes, rules), weights
    )
    roles = {
        str(role): list(dict.fromkeys(cues)) for role, cues in stored.get_setting("roles", list)
    }
    return sentences, parser, roles, stored.get_setting("seed", int)


def _restore_situations(stored: ModelState) -> Situations:
    defined = {
        parse_event(name): parse_formula(body)
        for name, body in stored.get_setting("defined", dict).items()
    }
    events = Events.from_formulas(list(map(parse_event, _get_strings(stored, "events"))), defined)
    holds = stored.get_array("holds", np.uint8, (len(events), None), below=2).astype(bool)
    probabilities = stored.get_array("probabilities", np.float64, (holds.shape[1],), minimum=5e-324)
    check_integrity(abs(probabilities.sum() - 1) < 1e-6, "its probabilities do not add up to 1")
    return Situations(events, holds, probabilities, stored.get_setting("sampled", bool))


def _restore_space(stored: ModelState, situations: Situations) -> Space:
    if (kind := stored.get_setting("space", str)) == "exact":
        return Space.build_exact(situations)
    planes = stored.get_array(
        "planes", np.float64, (len(situations.events), None), minimum=0, below=1.001
    )
    sides, cell_count = stored.get_setting("grid", list), planes.shape[1]
    grid = Grid.from_size(tuple(sides), "rectangular", 0) if sides else None
    check_integrity(
        kind in get_args(SpaceKind) and 0 < cell_count == len(grid or planes.T),
        "its space is malformed",
    )
    return Space(kind, situations.events, planes, np.full(cell_count, 1 / cell_count), grid)


def _restore_sentence(
    facts: Sequence[Formula],
    text: str,
    fact_indices: list[int],
    language: str,
    senses: list[str],
    group: str,
) -> Sentence:
    words = tokenise_sentence(text)
    are_strings = all(isinstance(value, str) for value in (text, language, group, *senses))
    check_integrity(
        are_strings and len(senses) == len(words) * bool(language), "a sentence is malformed"
    )
    meaning = build_formula(AND, [facts[index] for index in fact_indices])
    return Sentence(text, words, meaning, language, tuple(senses), group)


def _get_strings(stored: ModelState, name: str) -> list[str]:
    texts = stored.get_setting(name, list)
    check_integrity(all(isinstance(text, str) for text in texts), f"'{name}' is malformed")
    return texts
