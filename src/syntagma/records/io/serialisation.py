"""Validation of a stored compressor, whose arrays the coder reads without bounds checks."""

import numpy as np

from syntagma.core.model_state import ModelState, check_integrity
from syntagma.records.algorithms import tables
from syntagma.records.algorithms.byte_contexts import BUCKET_COUNT, FIRST_PARENT
from syntagma.records.algorithms.items import FIRST_FIELD
from syntagma.records.algorithms.tables import MAX_LEVEL_COUNT, NONE, UNUSED, Parameters
from syntagma.records.report import Statistics


def restore_parameters(stored: ModelState) -> Parameters:
    get_array = stored.get_array
    field_keys = get_array("field_keys", np.int32, (None,), minimum=0)
    slot_count = 2 * (FIRST_FIELD + len(field_keys))
    levels = (slot_count, MAX_LEVEL_COUNT)
    lengths = get_array("item_lengths", np.int32, (None,), minimum=0)
    sizes = get_array(
        "context_sizes", np.uint16, (None,), minimum=1, below=tables.MAX_ITEM_COUNT + 1
    )
    entry_count = int(sizes.sum())
    escape_shape = (slot_count, 2, MAX_LEVEL_COUNT, BUCKET_COUNT)
    parameters = Parameters(
        field_keys,
        get_array("parents", np.int32, (*levels, 2), minimum=UNUSED, below=slot_count),
        get_array("byte_kinds", np.int32, levels, minimum=UNUSED, below=FIRST_PARENT + slot_count),
        get_array("references", np.int32, (slot_count,), minimum=NONE, below=slot_count),
        get_array("escape_probabilities", np.uint16, escape_shape, minimum=1),
        get_array("item_slots", np.uint16, lengths.shape, below=slot_count),
        lengths,
        get_array("item_is_last", np.uint8, lengths.shape, below=2),
        get_array("item_text", np.uint8, (int(lengths.sum()),)),
        get_array("context_keys", np.int32, sizes.shape, minimum=0),
        sizes,
        get_array("symbols", np.uint16, (entry_count,)),
        get_array("counts", np.uint16, (entry_count,), minimum=1),
        get_array("check_table", np.uint8, (None,)),
    )
    check_integrity(
        slot_count <= tables.MAX_SLOT_COUNT
        and len(lengths) <= tables.MAX_ITEM_COUNT
        and len(parameters.item_text) <= tables.MAX_DICTIONARY_BYTES
        and entry_count <= tables.MAX_ENTRY_COUNT,
        "its tables exceed their limits",
    )
    check_integrity(len(parameters.check_table) in (0, 256), "'check_table' must have 256 bytes")
    check_integrity(NONE not in parameters.byte_kinds, "'byte_kinds' has values out of range")
    return parameters


def restore_statistics(stored: ModelState, slot_count: int) -> Statistics:
    names = stored.get_setting("field_names", list)
    has_names = len(names) == slot_count // 2 and all(isinstance(name, str) for name in names)
    check_integrity(has_names, "'field_names' must have a string for each field")
    return Statistics(
        stored.get_setting("record_count", int),
        stored.get_setting("mean_record_bytes", float),
        names,
        stored.get_array(
            "bits_per_record", np.float64, (slot_count,), minimum=0, below=1e9
        ).tolist(),
        stored.get_array("new_fractions", np.float64, (slot_count,), minimum=0, below=2).tolist(),
    )
