"""The definition of a world: a validated world file, observations and example sentences."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from itertools import product
from typing import Any, NamedTuple

from syntagma.core.arrays import BoolArray, Float64Array
from syntagma.core.errors import InputError, add_error_context, quote_value
from syntagma.core.io.tables import Table
from syntagma.core.symbols import normalise_symbol
from syntagma.worlds.algorithms import grammar
from syntagma.worlds.algorithms.situations import Rule
from syntagma.worlds.events import Events, format_suggestion
from syntagma.worlds.formula_parser import NAME_PATTERN, parse_event, parse_formula
from syntagma.worlds.formulas import Formula
from syntagma.worlds.sentences import MAX_SENTENCES, Example, Roles, Sentence, tokenise_sentence

_SECTIONS = ("world", "grammar", "held_out")
_WORLD_KEYS = (
    "each",
    "events",
    "rules",
    "define",
    "weights",
    "roles",
    "situations",
    "contradictions",
)
_MAX_EXPANSIONS = 100_000


class Observations(NamedTuple):
    """A Boolean matrix of observations by events, and each row's frequency."""

    events: list[Formula]
    rows: BoolArray
    frequencies: Float64Array


@dataclass(frozen=True)
class Definition:
    """The input of `learn`. `document` is the parsed TOML of the world file."""

    document: Mapping[str, Any] = field(default_factory=dict)
    file: str | None = None
    observations: Observations | None = None
    examples: Sequence[Example] = ()
    pair_tables: Sequence[Table] = ()

    def check_keys(self) -> None:
        _check_keys(self.document, _SECTIONS, "the file")
        _check_keys(self._world_table, _WORLD_KEYS, "[world]")

    def get_choice(self, key: str, default: str, alternative: str) -> str:
        """Return the value of a `[world]` key that has two valid values."""
        if (value := self._world_table.get(key, default)) not in (default, alternative):
            raise InputError(
                f"the key '{key}' must be '{default}' or '{alternative}', not {quote_value(value)}"
            )
        return str(value)

    def parse_events(self) -> Events:
        events = list(self.observations.events if self.observations else ())
        defined: dict[Formula, Formula] = {}
        for entry in _convert_to_strings(self._world_table.get("events", []), "events"):
            with add_error_context(f"in the event {quote_value(entry)}"):
                expanded = [parse_event(text) for (text,) in self._expand_variables(entry)]
                if self.observations and (unseen := set(expanded) - set(events)):
                    raise InputError(f"the observations have no column {quote_value(min(unseen))}")
                events += expanded
        for name, body in _get_table(self._world_table, "define").items():
            with add_error_context(f"in the definition of {quote_value(name)}"):
                for key, text in self._expand_variables(
                    name, " & ".join(_convert_to_strings(body, name))
                ):
                    if defined.setdefault(parse_event(key), parse_formula(text)) != parse_formula(
                        text
                    ):
                        raise InputError("it has a variable of 'each' that its name lacks")
        if not events:
            raise InputError("a world needs 'events' under [world], or a table of observations")
        return Events.from_formulas(events, defined)

    def parse_rules(self, events: Events) -> list[Rule]:
        hard_rules = [
            (text, None)
            for text in _convert_to_strings(self._world_table.get("rules", []), "rules")
        ]
        rules: list[Rule] = []
        factor: Any
        for entry, factor in [*hard_rules, *_get_table(self._world_table, "weights").items()]:
            with add_error_context(
                f"in the {'rule' if factor is None else 'weight of'} {quote_value(entry)}"
            ):
                is_factor = type(factor) in (int, float) and 0 < factor < math.inf
                if factor is not None and not is_factor:
                    raise InputError(f"expected a number above 0, not {quote_value(factor)}")
                rules += (
                    Rule(text, events.parse(text), factor)
                    for (text,) in self._expand_variables(entry)
                )
        return rules

    def generate_sentences(self, events: Events) -> list[Sentence]:
        """Return every reading of every sentence of the grammars."""
        sentences = []
        grammars = _get_table(self.document, "grammar")
        for language in grammars:
            with add_error_context(f"in the grammar {quote_value(language)}"):
                if not (rules := _get_table(grammars, language)):
                    raise InputError("it has no rules")
                entries = {
                    normalise_symbol(name): list(self._expand_grammar_entries(name, rules[name]))
                    for name in rules
                }
                sentences += grammar.generate_sentences(language, entries, events)
        return sentences

    def assign_test_groups(self, sentences: list[Sentence]) -> list[Sentence]:
        """Assign each sentence to the first test group that matches it. `*` matches any words."""
        if len(sentences) > MAX_SENTENCES:
            raise InputError(f"there are more than {MAX_SENTENCES:,} sentences")
        # With a bar on both sides of each word, a wildcard cannot match part of one.
        lines = ["".join(f"|{word}|" for word in sentence.words) for sentence in sentences]
        groups: dict[int, str] = {}
        for group, patterns in _get_table(self.document, "held_out").items():
            for pattern in _convert_to_strings(patterns, group):
                glob = "".join(
                    word if word == "*" else f"|{word}|" for word in tokenise_sentence(pattern)
                )
                matches = [index for index, line in enumerate(lines) if fnmatchcase(line, glob)]
                if not matches:
                    raise InputError(f"the held-out {quote_value(pattern)} matches no sentence")
                groups = dict.fromkeys(matches, group) | groups
        return [
            sentence._replace(held_out=groups.get(index, ""))
            for index, sentence in enumerate(sentences)
        ]

    def parse_roles(self, events: Events) -> Roles:
        roles: Roles = {}
        for role, value in _get_table(self._world_table, "roles").items():
            entries = value if isinstance(value, list) else [value]
            with add_error_context(f"in the role {quote_value(role)}"):
                roles[role] = [
                    entry if type(entry) is int else str(events.parse(str(entry)))
                    for entry in entries
                ]
        return roles

    @property
    def _world_table(self) -> Mapping[str, Any]:
        return _get_table(self.document, "world")

    def _expand_grammar_entries(self, name: str, value: object) -> Iterator[str]:
        """Expand `each` over the meaning's variables only, as a word may be spelt like one."""
        for entry in _convert_to_strings(value, name):
            pattern, arrow, meaning = entry.partition("=>")
            yield from (
                f"{left}{arrow}{right}"
                for right, left in self._expand_variables(meaning, extra_text=pattern)
            )

    def _expand_variables(self, *texts: str, extra_text: str | None = None) -> Iterator[list[str]]:
        """Yield the texts once per assignment of the `each` variables that they contain.

        `extra_text` receives the same substitutions, but its own variables cause no expansion.
        """
        variables = _get_table(self._world_table, "each")
        names = NAME_PATTERN.findall(" ".join(texts))
        values = {
            name: _convert_to_strings(variables[name], name) for name in variables if name in names
        }
        if math.prod(map(len, values.values())) > _MAX_EXPANSIONS:
            raise InputError(f"it would be repeated more than {_MAX_EXPANSIONS:,} times")
        for assignment in product(*values.values()):
            bindings = dict(zip(values, assignment, strict=True))
            yield [
                _substitute_variables(text, bindings)
                for text in (texts if extra_text is None else (*texts, extra_text))
            ]


def _substitute_variables(text: str, values: Mapping[str, str]) -> str:
    return NAME_PATTERN.sub(lambda name: values.get(name[0], name[0]), text)


def _get_table(parent: Mapping[str, Any], key: str) -> Mapping[str, Any]:
    if not isinstance(table := parent.get(key, {}), Mapping):
        raise InputError(f"the key '{key}' must be a table, such as [world] or [grammar.en]")
    return table


def _convert_to_strings(value: object, key: str) -> list[str]:
    values = value if isinstance(value, list | tuple) else [value]
    if not all(type(item) in (str, int) for item in values):
        raise InputError(f"the key '{key}' must be a string or a list of strings")
    return list(map(normalise_symbol, values))


def _check_keys(table: Mapping[str, Any], valid_keys: Sequence[str], location: str) -> None:
    for key in table:
        if key not in valid_keys:
            hint = format_suggestion(key, valid_keys) or f"; it may have {', '.join(valid_keys)}"
            raise InputError(f"{location} has the unknown key {quote_value(key)}{hint}")
