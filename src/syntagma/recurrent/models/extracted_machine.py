"""An automaton that was extracted from a network."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

from syntagma.automata.model import Machine
from syntagma.core.errors import format_count
from syntagma.recurrent.algorithms.certificate import Certificate
from syntagma.report import Page
from syntagma.report.page import Cell


@dataclass(frozen=True, eq=False, repr=False)
class Extracted(Machine):
    """A machine that was extracted from a network. It is saved like any other machine.

    Attributes
    ----------
    groups : int
        The number of states before minimisation.
    agreement : float
        The fraction of outputs on which it matches the network.
    accuracy : float or None
        The fraction of outputs on which it matches the data, if that is labelled.
    certificate : Certificate or None
        The result of verification against the network. A generator has none.
    withheld_count : int
        The number of withheld words that `agreement` was measured on, after extraction by queries.
    """

    groups: int = 0
    agreement: float = 0
    accuracy: float | None = None
    certificate: Certificate | None = None
    withheld_count: int = 0

    def summary(self) -> str:
        parts = [super().summary(), f"matches the network {format_percentage(self.agreement)}"]
        if self.withheld_count:
            parts[-1] += f" on {format_count(self.withheld_count, 'withheld word')}"
        if self.accuracy is not None:
            parts[-1] += f" and the data {format_percentage(self.accuracy)}"
        if self.certificate is not None:
            parts.append(str(self.certificate))
        if self.accuracy is not None and self.accuracy < 1:
            parts.append("unless labels are wrong, `syntagma learn automaton` may fit better")
        return "; ".join(parts)

    def describe(self) -> Page:
        page = super().describe()
        return replace(page, facts={**page.facts, **self.get_facts()})

    def get_facts(self, format_fraction: Callable[[float], Cell] = float) -> dict[str, Cell]:
        facts: dict[str, Cell] = {"states before minimising": self.groups}
        facts["agreement with the network"] = format_fraction(self.agreement)
        if self.withheld_count:
            facts["withheld words"] = self.withheld_count
        if self.accuracy is not None:
            facts["agreement with the data"] = format_fraction(self.accuracy)
        if self.certificate is not None:
            facts["stability"] = str(self.certificate)
        return facts


def format_percentage(fraction: float) -> str:
    """Format a percentage, rounded down so that 100% means all."""
    return f"{math.floor(fraction * 10_000 + 1e-9) / 100:g}%"
