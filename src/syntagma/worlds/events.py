"""The events of a world, and the expansion of named definitions into formulas over them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cached_property

from syntagma.core.errors import InputError, add_error_context, quote_value
from syntagma.worlds.formula_parser import MAX_DEPTH, parse_formula
from syntagma.worlds.formulas import EVENT, Formula

MAX_EVENTS = 1000

_MAX_FORMULA_SIZE = 20_000


def format_suggestion(name: str, known: Iterable[str]) -> str:
    """Return a "did you mean" suffix for an error message, or "" without a close match."""
    matches = get_close_matches(name, list(known), 1)
    return f"; did you mean {quote_value(matches[0])}?" if matches else ""


@dataclass(frozen=True, eq=False)
class Events:
    """`index` numbers the events. Names are case-insensitive unless that is ambiguous."""

    index: Mapping[Formula, int]
    defined: Mapping[Formula, Formula] = field(default_factory=dict)

    @classmethod
    def from_formulas(cls, events: list[Formula], defined: Mapping[Formula, Formula]) -> Events:
        index = {event: position for position, event in enumerate(dict.fromkeys(events))}
        if not 0 < len(index) <= MAX_EVENTS:
            raise InputError(f"a world has 1 to {MAX_EVENTS:,} events, not {len(index):,}")
        if duplicates := index.keys() & defined.keys():
            raise InputError(
                f"{quote_value(min(duplicates))} is an event, so it cannot be defined too"
            )
        result = cls(index, defined)
        for name in defined:
            with add_error_context(f"in the definition of {quote_value(name)}"):
                result.resolve(name)
        return result

    def __len__(self) -> int:
        return len(self.index)

    @cached_property
    def names(self) -> list[str]:
        return list(map(str, self.index))

    @cached_property
    def vocabulary(self) -> set[str]:
        """Every event name and argument, case-folded."""
        known = [*self.index, *self.defined]
        return {part.name.casefold() for event in known for part in (event, *event.parts)}

    def parse(self, text: str) -> Formula:
        return self.resolve(parse_formula(text))

    def resolve(self, formula: Formula, stack: tuple[Formula, ...] = ()) -> Formula:
        """Expand definitions; `stack` holds those being expanded, to detect cycles."""
        resolved = formula.replace_events(lambda name: self._resolve_name(name, stack))
        _check_size(resolved)
        return resolved

    def _resolve_name(self, name: Formula, stack: tuple[Formula, ...]) -> Formula:
        if name not in self.index and name not in self.defined:
            if str(name).casefold() not in self._by_folded_name:
                hint = format_suggestion(str(name), [*self.names, *map(str, self.defined)])
                raise InputError(f"there is no event {quote_value(name)}{hint}")
            name = self._by_folded_name[str(name).casefold()]
        if name in self.defined and name not in self._expansion_cache:
            if name in stack:
                raise InputError(f"{quote_value(name)} is defined through itself")
            if len(stack) > MAX_DEPTH:
                raise InputError(
                    f"{quote_value(name)} is defined through too many others (limit {MAX_DEPTH})"
                )
            self._expansion_cache[name] = self.resolve(self.defined[name], (*stack, name))
        return self._expansion_cache.get(name, name)

    @cached_property
    def _expansion_cache(self) -> dict[Formula, Formula]:
        return {}

    @cached_property
    def _by_folded_name(self) -> dict[str, Formula]:
        return {str(name).casefold(): name for name in [*self.defined, *self.index]}


def _check_size(formula: Formula) -> None:
    level, size = [formula], 0
    for _ in range(MAX_DEPTH // 2):
        level = [part for parent in level if parent.operator != EVENT for part in parent.parts]
        size += len(level)
        if not level:
            return
        if size > _MAX_FORMULA_SIZE:
            break
    limits = f"{_MAX_FORMULA_SIZE:,} parts or {MAX_DEPTH // 2} levels"
    raise InputError(f"with definitions expanded, the formula exceeds the limit of {limits}")
