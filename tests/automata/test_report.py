import numpy as np

from syntagma import automata


def test_report_states_that_large_diagram_is_truncated():
    machine = automata.learn(np.random.default_rng(0).integers(2, size=(400, 9)).tolist() * 30)
    assert "Only the most used part is drawn" in machine.describe().render_html()
