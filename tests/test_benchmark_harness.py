import pytest

from benchmarks import __main__ as runner
from benchmarks import harness
from benchmarks.harness import Case, Entry, Target


def import_missing_peer(_):
    import missing_peer  # noqa: F401


@pytest.fixture
def measurements(monkeypatch):
    entries = [Entry("ours", tuple, len), Entry("peer", tuple, import_missing_peer)]
    monkeypatch.setattr("benchmarks.verbs.CASES", [Case("", entries)])
    return [harness.measure_entry("verbs", 0, index) for index in range(2)]


def test_missing_peer_skips_only_its_row(measurements):
    assert measurements[0].megabytes > 0
    assert measurements[1].reason == "missing_peer is not installed"


def test_missing_peer_skips_only_its_targets(measurements):
    own_target = Target("", lambda ours, _: ours.seconds < 0)
    peer_target = Target("", lambda ours, peer: ours.seconds < peer.seconds)
    assert runner._check_target(own_target, measurements) == "MISSED"
    assert runner._check_target(peer_target, measurements) == "Skipped"
