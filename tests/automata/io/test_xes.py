import pytest

from syntagma import InputError, automata
from syntagma.core.errors import InputWarning

NAME, TRANSITION, TIME = "concept:name", "lifecycle:transition", "time:timestamp"
CLASSIFIERS = (
    f'<global scope="event"><string key="{TRANSITION}" value="complete"/></global>'
    f'<classifier name="Case" scope="trace" keys="{NAME}"/>'
    f'<classifier name="Step" keys="{NAME} {TRANSITION}"/>'
    '<classifier name="Team" keys="\'work group\'"/>'
)


def format_event(attributes):
    fields = (f'<string key="{key}" value="{value}"/>' for key, value in attributes.items())
    return f"<event>{''.join(fields)}</event>"


def format_log(events, header=""):
    return f"<log>{header}<trace>{''.join(map(format_event, events))}</trace></log>"


EVENTS = [
    {NAME: "weld", TRANSITION: "start", "work group": "x"},
    {NAME: "weld", "work group": "y"},
]


@pytest.mark.parametrize(
    ("activity", "expected"),
    [
        (None, ["weld+start", "weld+complete"]),
        ("Team", ["x", "y"]),
        (NAME, ["weld", "weld"]),
        (f"work group {NAME}", ["x+weld", "y+weld"]),
    ],
)
def test_classifier_gives_the_symbol(write, activity, expected):
    path = write("a.xes", format_log(EVENTS, CLASSIFIERS))
    assert automata.read(path, activity=activity)[0] == expected


def test_model_keeps_the_symbols_that_it_was_learned_from(write):
    path = write("a.xes", format_log(EVENTS, CLASSIFIERS))
    reversed_path = write("b.xes", format_log(EVENTS[::-1], CLASSIFIERS))
    traces = automata.read(path, reversed_path)
    assert automata.learn(automata.read(path)).predict(traces) == ["normal", "anomalous"]
    assert automata.learn([["weld", "weld"]]).predict(traces) == ["normal", "normal"]


def test_unknown_column_error_lists_all_keys(write):
    with pytest.raises(InputError, match=f"no column 'step' .*'{TRANSITION}'"):
        automata.read(write("a.xes", format_log(EVENTS)), activity="step")


def test_trace_with_missing_time_keeps_document_order(write):
    events = [{NAME: "a", TIME: "2023-05-01T10:00:00"}, {NAME: "b"}]
    events.append({NAME: "c", TIME: "2023-05-01T24:00:00"})
    assert automata.read(write("a.xes", format_log(events)))[0] == ["a", "b", "c"]


def test_log_level_events_are_grouped_by_case_or_skipped(write):
    header = format_event({NAME: "a", "order": 1}) + format_event({NAME: "b", "order": 2})
    path = write("a.xes", f"<log>{header}</log>")
    assert list(automata.read(path, case="order")) == [["a"], ["b"]]
    with pytest.raises(InputError, match=r"set `case` to one of .*'order'"):
        automata.read(path)
    with pytest.warns(InputWarning, match="skipped 2 events outside any trace"):
        assert list(automata.read(write("b.xes", format_log([{NAME: "c"}], header)))) == [["c"]]
