"""Non-recursive context-free grammars with compositional semantics, expanded exhaustively."""

import math
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache
from itertools import product
from typing import NamedTuple

from syntagma.core.errors import InputError, add_error_context, quote_value
from syntagma.worlds.events import Events, format_suggestion
from syntagma.worlds.formula_parser import MAX_DEPTH, TokenStream, parse_formula
from syntagma.worlds.formulas import AND, EVENT, TRUE, Formula, build_formula
from syntagma.worlds.sentences import (
    MAX_SENTENCES,
    MAX_WORDS,
    Sentence,
    split_words,
    tokenise_sentence,
)

_TOKEN = re.compile(r"[][()|]|[^][()|\s]+")
_WRONG_ARROW = re.compile("->|[=→⇒]")
_CLOSING_BRACKETS = {"[": "]", "(": ")"}
_PLACEHOLDERS = ("_", *(f"_{number}" for number in range(1, 10)))


class Production(NamedTuple):
    """A right-hand side. Each part is a word, a nonterminal or a group of alternatives."""

    parts: tuple[str | tuple[Production, ...], ...]
    meaning: Formula | None = None


class Phrase(NamedTuple):
    """A sequence of (word, sense) pairs with its meaning."""

    words: tuple[tuple[str, str], ...]
    meaning: Formula


def generate_sentences(
    language: str, rule_texts: Mapping[str, Sequence[str]], events: Events
) -> list[Sentence]:
    """Return every reading of every sentence. The start symbol is `S`, or else the first rule."""
    rules: dict[str, tuple[Production, ...]] = {}
    start = "S" if "S" in rule_texts else next(iter(rule_texts))
    for name, entries in rule_texts.items():
        rules[name] = ()
        needs_meanings = name == start or any("=>" in entry for entry in entries)
        for entry in entries:
            with add_error_context(f"in the rule {name} = {quote_value(entry)}"):
                alternatives = _parse_entry(entry, events, rule_texts)
                rules[name] += alternatives
                symbols = set(_iterate_symbols(alternatives))
                has_only_words = bool(symbols) and symbols.isdisjoint(rule_texts)
                if needs_meanings and has_only_words and "=>" not in entry:
                    raise InputError("it has no meaning; add `=> true` if that is intended")
    _check_finite_and_used(rules, start)

    @cache
    def expand_symbol(part: str | tuple[Production, ...]) -> list[Phrase]:
        if isinstance(part, str):
            return expand_symbol(rules[part]) if part in rules else [Phrase(((part, ""),), TRUE)]
        expansions = [[expand_symbol(symbol) for symbol in production.parts] for production in part]
        if sum(math.prod(map(len, parts)) for parts in expansions) > MAX_SENTENCES:
            raise InputError(f"it has more than {MAX_SENTENCES:,} sentences")
        expanded: list[Phrase] = []
        for production, parts in zip(part, expansions, strict=True):
            expanded += _expand_production(production, parts, rules)
        return list(dict.fromkeys(expanded))

    resolve = cache(events.resolve)
    sentences = []
    for words, meaning in (phrase for phrase in expand_symbol(start) if phrase.words):
        text = " ".join(word for word, _ in words)
        with add_error_context(f"in the meaning of {quote_value(text)}"):
            meaning = build_formula(AND, map(resolve, meaning.get_conjuncts()))
        senses = tuple(sense for word, sense in words if split_words(word))
        sentences.append(Sentence(text, tokenise_sentence(text), meaning, language, senses))
    return sentences


def _parse_entry(entry: str, events: Events, rules: Collection[str]) -> tuple[Production, ...]:
    pattern, arrow, meaning_text = entry.partition("=>")
    if not arrow and (wrong_arrow := _WRONG_ARROW.search(pattern)):
        raise InputError(f"a meaning follows `=>`, not `{wrong_arrow[0]}`")
    tokens = TokenStream(_TOKEN.findall(pattern))
    meaning = parse_formula(meaning_text) if arrow else None
    alternatives = _parse_alternatives(tokens, "")
    for event in meaning.iterate_events() if meaning else ():
        _check_names(event, events)
    references = list(map(int, re.findall(r"\$(\d{1,9})\b", meaning_text)))
    max_reference = max(references, default=0)
    is_malformed = re.search(r"\$(?![1-9]\d{0,8}\b)", meaning_text)
    if is_malformed or any(max_reference > len(production.parts) for production in alternatives):
        raise InputError("`$1`, `$2` and so on must stand for parts that the rule has")
    for reference in references:
        parts = [production.parts[reference - 1] for production in alternatives]
        words = [part for part in parts if isinstance(part, str) and part not in rules]
        if words == parts:
            message = f"`${reference}` is the word {quote_value(words[0])}, which has no meaning"
            raise InputError(message + format_suggestion(words[0], rules))
    return tuple(Production(production.parts, meaning) for production in alternatives)


def _parse_alternatives(tokens: TokenStream, closing_bracket: str) -> tuple[Production, ...]:
    alternatives: list[list[str | tuple[Production, ...]]] = [[]]
    while tokens.lookahead not in ("", *_CLOSING_BRACKETS.values()):
        if (token := tokens.consume()) == "|":
            alternatives.append([])
        else:
            with tokens.enter_nesting():
                alternatives[-1].append(
                    _parse_alternatives(tokens, _CLOSING_BRACKETS[token])
                    if token in _CLOSING_BRACKETS
                    else token
                )
    tokens.expect(closing_bracket)
    optional = (Production(()),) if closing_bracket == "]" else ()
    return optional + tuple(Production(tuple(parts)) for parts in alternatives)


def _check_names(event: Formula, events: Events) -> None:
    """Check that each name in `event` is a reference, a placeholder or part of some event."""
    for name in (event.name, *(argument.name for argument in event.parts)):
        is_variable = name.startswith("$") or name in _PLACEHOLDERS
        if not is_variable and name.casefold() not in events.vocabulary:
            hint = format_suggestion(name, events.vocabulary)
            raise InputError(f"no event has the name or argument {quote_value(name)}{hint}")


def _iterate_symbols(alternatives: tuple[Production, ...]) -> Iterator[str]:
    for part in (part for production in alternatives for part in production.parts):
        yield from [part] if isinstance(part, str) else _iterate_symbols(part)


def _check_finite_and_used(rules: Mapping[str, tuple[Production, ...]], start: str) -> None:
    visited, words = set[str](), set[str]()

    def visit_symbol(name: str, path: tuple[str, ...]) -> None:
        if name in path:
            cycle = " -> ".join([*path[path.index(name) :], name])
            raise InputError(f"it is infinite, as the rule {name} leads back to itself: {cycle}")
        if len(path) > MAX_DEPTH:
            raise InputError(f"the rule {name} is more than {MAX_DEPTH} rules deep")
        if name not in rules:
            words.add(name)
        elif name not in visited:
            for symbol in _iterate_symbols(rules[name]):
                visit_symbol(symbol, (*path, name))
            visited.add(name)

    visit_symbol(start, ())
    for name in rules:
        if name not in visited:
            hint = format_suggestion(name, words).replace("did you mean", "is it misspelt as")
            raise InputError(f"nothing that {start} leads to uses the rule {name}{hint}")


def _expand_production(
    production: Production, expansions: list[list[Phrase]], rules: Mapping[str, object]
) -> Iterator[Phrase]:
    """Yield a phrase for each combination of the parts' expansions."""
    template = production.meaning
    word_positions = [
        position
        for position, part in enumerate(production.parts)
        if isinstance(part, str) and part not in rules
    ]
    if template and word_positions and "$" not in str(template):
        # The rule's meaning is the sense of its last word.
        word = expansions[word_positions[-1]][0].words[0][0]
        expansions[word_positions[-1]] = [Phrase(((word, str(template)),), TRUE)]
    for parts in product(*expansions):
        words = sum((part.words for part in parts), ())
        meanings = [part.meaning for part in parts]
        if len(words) > MAX_WORDS:
            raise InputError(f"it has sentences of more than {MAX_WORDS} words")
        if template:
            yield Phrase(words, _instantiate_template(template, meanings))
        else:
            yield Phrase(words, build_formula(AND, meanings))


def _instantiate_template(template: Formula, parts: list[Formula]) -> Formula:
    """Substitute the meanings of `parts` for the `$n` references in `template`."""

    def get_part(name: str) -> Formula:
        return parts[int(name[1:]) - 1]

    def instantiate_event(event: Formula) -> Formula:
        names = [argument.name for argument in event.parts]
        if reference := next((name for name in names if name.startswith("$")), None):
            # An argument such as `lc & bd` distributes the event over its entities.
            def bind_entity(entity: Formula) -> Formula:
                arguments = (
                    entity if argument.name == reference else argument for argument in event.parts
                )
                return instantiate_event(Formula(EVENT, event.name, tuple(arguments)))

            return get_part(reference).replace_events(bind_entity)
        if not event.name.startswith("$"):
            return event
        # Both `_` and `_1` stand for the first argument.
        bindings = dict(zip(_PLACEHOLDERS, names[:1] + names, strict=False))
        return get_part(event.name).rename(bindings)

    return template.replace_events(instantiate_event)
