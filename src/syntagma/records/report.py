"""The report of a record compressor: where the bits go."""

from functools import partial
from typing import NamedTuple

import numpy as np

from syntagma.records.algorithms.byte_contexts import FIRST_PARENT, REFERENCE
from syntagma.records.algorithms.tables import Parameters
from syntagma.report import Figure, Page, Table, plots

_MAX_BAR_COUNT = 25


class Statistics(NamedTuple):
    """From training. The last two lists are by slot, and measured on validation records."""

    record_count: int
    mean_record_bytes: float
    field_names: list[str]
    bits_per_record: list[float]
    new_fractions: list[float]


def build_page(parameters: Parameters, statistics: Statistics) -> Page:
    names, bits = statistics.field_names, statistics.bits_per_record
    item_counts = np.bincount(parameters.item_slots, minlength=len(bits))

    def describe_sources(slot: int) -> str:
        slots = [int(parent) for parent in parameters.parents[slot].flat]
        slots += (parameters.byte_kinds[slot] - FIRST_PARENT).tolist()
        if REFERENCE in parameters.byte_kinds[slot]:
            slots.append(int(parameters.references[slot]))
        sources = (names[s // 2] if s % 2 else "(structure)" for s in slots if s >= 0)
        return ", ".join(dict.fromkeys(sources))

    # A field's name, its bits, the fraction of new values, its dictionary's size, and its sources.
    fields = [
        (
            names[slot // 2],
            bits[slot],
            statistics.new_fractions[slot],
            int(count),
            describe_sources(slot),
        )
        for slot, count in enumerate(item_counts)
        if slot % 2 and (count or bits[slot])
    ]
    structure = ("(structure)", sum(bits[::2]), 0.0, int(item_counts[::2].sum()), "")
    check = [("(check byte)", 8.0, 0.0, 0, "")] if len(parameters.check_table) else []
    fields = sorted([*fields, structure, *check], key=lambda field: -field[1])
    total_bits = sum(field[1] for field in fields)
    rows = [
        (
            name,
            round(size, 1),
            round(100 * size / (total_bits or 1), 1),
            round(100 * new, 1),
            count,
            sources,
        )
        for name, size, new, count, sources in fields
    ]
    header = ["field", "bits per record", "% of bits", "% new", "dictionary size", "predicted from"]
    note = (
        "Measured on the last 40% of the samples, with the counts of the first 60%. "
        "Structure is keys and punctuation. A new value is not in the dictionary."
    )
    labels, values = zip(*(field[:2] for field in fields[:_MAX_BAR_COUNT]), strict=True)
    facts = {
        "sample records": statistics.record_count,
        "bytes per record": round(statistics.mean_record_bytes, 1),
        "estimated bytes per payload": round(total_bits / 8, 1),
        "dictionary entries": len(parameters.item_slots),
        "contexts": len(parameters.context_keys),
    }
    chart = partial(plots.draw_bar_chart, labels, values, "bits per record")
    blocks = Figure("Where the bits go", chart), Table("Fields", header, rows, note)
    return Page("Record compressor", facts, blocks)
