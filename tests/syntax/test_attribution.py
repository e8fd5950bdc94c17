from syntagma import syntax
from tests.syntax.samples import learn_model


def test_explain_reports_predictions_and_active_features():
    words = ["The", "crane", "will", "lift", "."]
    rows = list(learn_model().explain([words]).to_records())
    answers = {(row["form"], row["decision"]): row["answer"] for row in rows}
    assert [answers["crane", name] for name in ("tag", "head", "relation")] == [
        "NOUN",
        "lift",
        "nsubj",
    ]
    assert all(row["answer"] != row["runner_up"] for row in rows)
    assert all(row["weight"] > 0 for row in rows[::3])
    assert any("class=AUX" in row["feature"] or "=will" in row["feature"] for row in rows)


def test_explain_reports_revised_heads():
    crossing = [("a", "X", 2, "x"), ("b", "X", 0, "top"), ("c", "X", 1, "y"), ("d", "X", 2, "x")]
    rows = syntax.learn([crossing] * 20).explain([list("abcd")]).to_records()
    heads = {row["form"]: row["answer"] for row in rows if row["decision"] == "head"}
    assert (heads["a"], heads["c"]) == ("b", "a")
