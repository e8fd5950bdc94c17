"""The result of `predict`, for both kinds of world."""

from collections.abc import Iterable

from syntagma.core.results import ResultTable, format_cell

type Beliefs = dict[str, float]


class BeliefPredictions(ResultTable):
    def format_column(self, column: str) -> Iterable[str]:
        if column != "beliefs":
            return super().format_column(column)
        return (
            format_cell(" ".join(f"{event}={belief:.3f}" for event, belief in beliefs.items()))
            for beliefs in self[column]
        )
