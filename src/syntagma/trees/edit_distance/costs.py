"""Validating user-supplied edit costs, and compiling them to a `CostTable`."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from numbers import Real
from typing import Annotated, Any, TypedDict, Unpack

import numpy as np

from syntagma.core.arrays import Float64Array, Int32Array
from syntagma.core.errors import InputError, add_error_context, format_values, quote_value
from syntagma.core.io import files, json_values
from syntagma.core.memory import check_memory
from syntagma.core.symbols import normalise_symbol
from syntagma.core.validation import check_keywords
from syntagma.trees.edit_distance.cost_tables import TOLERANCE_FACTOR, CostTable

# Savings are sums of these costs, so a larger one would absorb a typical one in rounding.
MAX_NODE_COST = 1e9

_EDITS = ("insert", "delete", "rename")


class CostOptions(TypedDict, total=False):
    insert: Annotated[float | Callable[[str], float], "The cost of inserting a node.  [default: 1]"]
    delete: Annotated[float | Callable[[str], float], "The cost of deleting a node.  [default: 1]"]
    rename: Annotated[
        float | Callable[[str, str], float], "The cost of changing a label.  [default: 1]"
    ]
    costs: Annotated[
        os.PathLike[str] | str | Mapping[str, Any],
        'A JSON file of costs by label: {"delete": {"a": 2}, "rename": {"a": {"b": 0.5}}}.',
    ]


@dataclass(frozen=True)
class Costs:
    """The default cost of each edit operation, and overrides by label."""

    insert: float | Callable[[str], float] = 1.0
    delete: float | Callable[[str], float] = 1.0
    rename: float | Callable[[str, str], float] = 1.0
    inserts: Mapping[str, float] = field(default_factory=dict)
    deletes: Mapping[str, float] = field(default_factory=dict)
    renames: Mapping[str, Mapping[str, float]] = field(default_factory=dict)

    @classmethod
    def from_options(cls, **options: Unpack[CostOptions]) -> Costs:
        check_keywords(options, CostOptions)
        remaining: dict[str, Any] = dict(options)
        source = remaining.pop("costs", None)
        defaults: dict[str, Any] = {
            edit: cost if callable(cost) else _validate_cost(cost, edit)
            for edit, cost in remaining.items()
        }
        if source is None:
            return cls(**defaults)
        fields = (
            _read_cost_file(source)
            if isinstance(source, str | os.PathLike)
            else _parse_costs(source)
        )
        return cls(**fields | defaults)

    def to_options(self) -> dict[str, Any]:
        """Return the options that `from_options` would take, for a model file."""
        defaults = {edit: getattr(self, edit) for edit in _EDITS}
        if any(map(callable, defaults.values())):
            raise InputError(
                "a model cannot store a cost function; give its values by label in `costs`"
            )
        return defaults | {"costs": {edit: getattr(self, f"{edit}s") for edit in _EDITS}}

    def build_table(self, symbols: Sequence[Any], a: Int32Array, b: Int32Array) -> CostTable | None:
        """Tabulate the costs of editing labels `a` into `b`, both codes into `symbols`."""
        if self == UNIT_COSTS:
            return None
        old = {code: str(symbols[code]) for code in np.unique(a).tolist()}
        new = {code: str(symbols[code]) for code in np.unique(b).tolist()}
        delete, insert = np.full((2, len(symbols)), np.inf)
        delete[list(old)] = _list_node_costs("delete", self.delete, self.deletes, old)
        insert[list(new)] = _list_node_costs("insert", self.insert, self.inserts, new)
        if not callable(self.rename):
            targets = {label for row in self.renames.values() for label in row}
            old = {code: label for code, label in old.items() if label in self.renames}
            new = {code: label for code, label in new.items() if label in targets}
        rows, columns = np.zeros((2, len(symbols)), np.int32)
        rows[list(old)], columns[list(new)] = range(1, len(old) + 1), range(1, len(new) + 1)
        return CostTable(
            delete,
            insert,
            self._build_rename_table([*old.values()], [*new.values()]),
            rows,
            columns,
        )

    def _build_rename_table(self, old: list[str], new: list[str]) -> Float64Array:
        """Row and column 0 stand for all other labels."""
        check_memory(8 * len(old) * len(new), f"renaming {len(old):,} labels to {len(new):,}")
        table = np.full(
            (len(old) + 1, len(new) + 1), np.inf if callable(self.rename) else self.rename
        )
        columns = {label: column for column, label in enumerate(new, 1)}
        for row, label in zip(table[1:], old, strict=True):
            if callable(self.rename):
                for other, column in columns.items():
                    if other != label:
                        row[column] = _validate_cost(
                            self.rename(label, other), "rename", label, other
                        )
            for other, cost in self.renames.get(label, {}).items():
                if other in columns:
                    row[columns[other]] = cost
        return table

    def is_symmetric(self) -> bool:
        if callable(self.rename) or (self.insert, self.inserts) != (self.delete, self.deletes):
            return False
        return all(
            cost == self.renames.get(new, {}).get(old, self.rename)
            for old, row in self.renames.items()
            for new, cost in row.items()
            if new != old
        )

    def is_metric(self) -> bool:
        """Whether distances are symmetric and obey the triangle inequality."""
        if not self.is_symmetric():
            return False
        named = {*self.deletes, *self.renames, *chain.from_iterable(self.renames.values())}
        # Two more labels stand for all that have the default costs.
        longest = max(named, key=len, default="")
        labels = [*named, f"{longest}1", f"{longest}2"]
        deletes = np.array(
            _list_node_costs("delete", self.delete, self.deletes, dict(enumerate(labels)))
        )
        # Vertex 0 is the empty label, so its edges are deletions and insertions.
        graph = np.zeros((len(labels) + 1, len(labels) + 1))
        graph[0, 1:] = graph[1:, 0] = deletes
        graph[1:, 1:] = np.minimum(
            self._build_rename_table(labels, labels)[1:, 1:], deletes[:, None] + deletes
        )
        np.fill_diagonal(graph, 0)
        return all((graph <= (via[:, None] + via) * TOLERANCE_FACTOR).all() for via in graph)


UNIT_COSTS = Costs()


def _list_node_costs(
    edit: str, default: Any, overrides: Mapping[str, float], labels: Mapping[int, str]
) -> list[float]:
    def get_default(label: str) -> Any:
        return _validate_cost(default(label), edit, label) if callable(default) else default

    return [
        overrides[label] if label in overrides else get_default(label) for label in labels.values()
    ]


def _validate_cost(cost: object, edit: str, *labels: object) -> float:
    max_cost = np.finfo(float).max if edit == "rename" else MAX_NODE_COST
    if isinstance(cost, Real | np.bool_) and 0 <= (value := float(cost)) <= max_cost:
        return value
    subject = " ".join([edit, " to ".join(map(quote_value, labels))]).strip()
    allowed = "a finite number, 0 or more" if edit == "rename" else "a finite number from 0 to 1e9"
    raise InputError(f"the cost to {subject} must be {allowed}, not {quote_value(cost)}")


def _read_cost_file(path: files.FilePath) -> dict[str, Any]:
    costs = json_values.parse_single_value(
        files.read_text(path), files.get_source_name(path), parse_int=float
    )
    with add_error_context(file=files.get_source_name(path)):
        return _parse_costs(costs)


def _parse_costs(costs: object) -> dict[str, Any]:
    """Convert a `costs` object to fields of `Costs`. Each edit has a number or a mapping."""
    if not isinstance(costs, Mapping) or set(costs) - set(_EDITS):
        raise InputError(f"`costs` must be an object whose keys are among {format_values(_EDITS)}")
    fields: dict[str, Any] = {}
    for edit, value in costs.items():
        if not isinstance(value, Mapping):
            fields[edit] = _validate_cost(value, edit)
        elif edit != "rename":
            fields[f"{edit}s"] = _parse_label_costs(value, edit)
        elif all(isinstance(row, Mapping) for row in value.values()):
            fields["renames"] = {
                normalise_symbol(old): _parse_label_costs(value[old], edit, old) for old in value
            }
        else:
            raise InputError('rename costs must be keyed by old label, then new: {"a": {"b": 0.5}}')
    return fields


def _parse_label_costs(costs: Mapping[Any, Any], edit: str, *old: object) -> dict[str, float]:
    return {
        normalise_symbol(label): _validate_cost(cost, edit, *old, label)
        for label, cost in costs.items()
    }
