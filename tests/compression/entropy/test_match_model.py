from syntagma.compression.entropy import match_model
from syntagma.core.jit.structs import allocate_struct
from tests.compression import samples


def test_match_precedes_the_current_position_when_keys_collide():
    history = allocate_struct(match_model.HISTORY)
    match_model.init_history(history, 2)
    for byte in samples.make_plain(20):
        match_model.append_byte(history, byte)
        match_model.find_matches(history)
        assert history.match.position < history.length
