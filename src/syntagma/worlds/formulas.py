"""Propositional formulas over events: representation, normal form and fuzzy evaluation."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import reduce
from typing import Any, NamedTuple

from syntagma.worlds import fuzzy_logic

EVENT, NOT, AND, OR, XOR, AT_MOST_ONE = "", "!", "&", "|", "^", "at_most_one"
_CONNECTIVES = {
    AND: fuzzy_logic.conjunction,
    OR: fuzzy_logic.disjunction,
    XOR: fuzzy_logic.exclusive_or,
}


class Formula(NamedTuple):
    """An operator on `parts`, or an event: a `name`, whose parts are its arguments."""

    operator: str
    name: str = ""
    parts: tuple[Formula, ...] = ()

    def __str__(self) -> str:
        if self.operator in (EVENT, AT_MOST_ONE):
            name = self.name or self.operator
            return f"{name}({','.join(map(str, self.parts))})" if self.parts else name
        if not self.parts:
            return "true" if self.operator == AND else "false"
        texts = [
            f"({part})" if part.operator in (AND, OR, XOR) else str(part) for part in self.parts
        ]
        return f"!{texts[0]}" if self.operator == NOT else f" {self.operator} ".join(texts)

    def iterate_events(self) -> Iterator[Formula]:
        if self.operator == EVENT:
            yield self
        else:
            for part in self.parts:
                yield from part.iterate_events()

    def get_conjuncts(self) -> tuple[Formula, ...]:
        """Return the operands of a conjunction, or else the formula itself."""
        return self.parts if self.operator == AND else (self,)

    def replace_events(self, substitute: Callable[[Formula], Formula]) -> Formula:
        """Return the formula with each event replaced by `substitute(event)`."""
        if self.operator == EVENT:
            return substitute(self)
        return build_formula(
            self.operator, [part.replace_events(substitute) for part in self.parts]
        )

    def rename(self, names: Mapping[str, str]) -> Formula:
        parts = [part.rename(names) for part in self.parts]
        if self.operator == EVENT:
            return Formula(EVENT, names.get(self.name, self.name), tuple(parts))
        return build_formula(self.operator, parts)

    def evaluate(
        self,
        get_event_value: Callable[[Formula], Any],
        quantise: Callable[[Any], Any] = lambda value: value,
    ) -> Any:
        """Evaluate in fuzzy logic, which is Boolean on 0 and 1. `quantise` follows each step."""
        if self.operator == EVENT:
            return get_event_value(self)
        values = (part.evaluate(get_event_value, quantise) for part in self.parts)
        if self.operator == NOT:
            return fuzzy_logic.negation(next(values))
        if self.operator == AT_MOST_ONE:
            at_least_one = at_least_two = 0.0
            for value in values:
                is_second = fuzzy_logic.conjunction(at_least_one, value)
                at_least_two = quantise(fuzzy_logic.disjunction(at_least_two, is_second))
                at_least_one = quantise(fuzzy_logic.disjunction(at_least_one, value))
            return fuzzy_logic.negation(at_least_two)
        connective = _CONNECTIVES[self.operator]
        return reduce(lambda a, b: quantise(connective(a, b)), values, float(self.operator == AND))


TRUE, FALSE = Formula(AND), Formula(OR)


def build_formula(operator: str, parts: Iterable[Formula]) -> Formula:
    """Build a formula in normal form: `&` and `|` are flattened, sorted and deduplicated.

    Deduplication is required, because in fuzzy logic `a & a` is less than `a`.
    """
    if operator not in (AND, OR):
        return Formula(operator, "", tuple(parts))
    operands = {
        operand
        for part in parts
        for operand in (part.parts if part.operator == operator else [part])
    }
    return operands.pop() if len(operands) == 1 else Formula(operator, "", tuple(sorted(operands)))


def build_factored_disjunction(readings: Iterable[Formula]) -> Formula:
    """Return the disjunction of `readings`, with their common conjuncts factored out."""
    conjunct_sets = [set(reading.get_conjuncts()) for reading in readings]
    common = set.intersection(*conjunct_sets)
    remainders = [build_formula(AND, conjuncts - common) for conjuncts in conjunct_sets]
    disjunction = TRUE if TRUE in remainders else build_formula(OR, remainders)
    return build_formula(AND, [*common, disjunction])
