import sys
from contextlib import nullcontext
from random import Random
from types import SimpleNamespace

import numpy as np
import pytest

from syntagma import InputError, recurrent

_rng = Random(0)
WORDS = [_rng.choices(range(3), k=_rng.randint(1, 12)) for _ in range(300)]
LONG_WORDS = [_rng.choices(range(3), k=40) for _ in range(100)]


def classify_batch(symbols):
    return symbols.sum(axis=1) % 3 == 1


def reject_empty(symbols):
    return classify_batch(symbols) | (symbols[:, 0] < 0)


@pytest.mark.parametrize(
    "network",
    [
        classify_batch,
        reject_empty,
        lambda symbols: np.where(classify_batch(symbols), 2.0, -1.0)[:, None],
        lambda symbols: np.where(classify_batch(symbols), 0.7, 0.2),
        lambda symbols: np.eye(2)[classify_batch(symbols) * 1],
        lambda word: sum(word) % 3 == 1,
    ],
)
def test_extract_accepts_each_form_of_callable(network):
    machine = recurrent.extract(network, WORDS)
    assert (machine.kind, machine.states, machine.agreement) == ("dfa", 3, 1)
    assert machine.predict(LONG_WORDS) == classify_batch(np.array(LONG_WORDS)).tolist()


def test_extract_gives_moore_machine_for_text_labels():
    words = [["abc"[symbol] for symbol in word] for word in WORDS]
    machine = recurrent.extract(lambda word: ["x", "y", "z"][word.count("a") % 3], words)
    assert (machine.kind, machine.states, machine.predict([["a", "b"]])) == ("moore", 3, ["y"])


def test_extract_runs_torch_module_in_evaluation_mode(monkeypatch):
    class Module:
        training = True

        def train(self, mode):
            self.training = mode
            return self

        def eval(self):
            return self.train(False)

        def __call__(self, tensor):
            return SimpleNamespace(numpy=(classify_batch(tensor[0]) & (not self.training)).copy)

    namespace = SimpleNamespace(Module=Module)
    torch = SimpleNamespace(nn=namespace, no_grad=nullcontext, from_numpy=lambda array: [array])
    monkeypatch.setitem(sys.modules, "torch", torch)
    assert recurrent.extract(module := Module(), WORDS).states == 3
    assert module.training


def test_agreement_is_measured_on_withheld_words():
    machine = recurrent.extract(lambda word: hash(tuple(word)) % 7 < 3, WORDS, max_states=50)
    assert machine.states <= 50
    assert machine.agreement < 0.8
    assert f"on {machine.withheld_count} withheld words" in machine.summary()


def test_extract_reports_failing_network():
    with pytest.raises(InputError, match=r"failed on words like .*ZeroDivisionError"):
        recurrent.extract(lambda word: 1 // 0, WORDS)


def build_onnx(shapes):
    """A model of whether the sum of the symbols is odd."""
    pytest.importorskip("onnxruntime")
    parser = pytest.importorskip("onnx.parser")
    return parser.parse_model(
        f"""<ir_version: 8, opset_import: ["": 17]>
        parity ({shapes}) => (int64[batch] label) <int64[1] axes = {{1}}, int64 two = {{2}}> {{
            total = ReduceSum<keepdims = 0>(symbols, axes)
            label = Mod(total, two)
        }}"""
    ).SerializeToString()


@pytest.mark.parametrize("batch", ["batch", "1"])
def test_cli_extracts_onnx(cli, write, tmp_path, batch):
    model = write("m.onnx", build_onnx(f"int64[{batch}, length] symbols"))
    words = write("words.txt", "".join(f"{' '.join(map(str, word))}\n" for word in WORDS))
    output = cli("extract", model, words, "-o", tmp_path / "m.syn")
    assert "DFA with 2 states" in output
    assert "100% on" in output
    assert cli("predict", tmp_path / "m.syn", "-", stdin="1 2 0\n1 1\n") == "1\n0\n"


def test_cli_refuses_other_onnx_inputs(cli, write):
    model = write("m.onnx", build_onnx("int64[batch, length] symbols, float[batch, 4] mask"))
    error = cli.error("extract", model, "words.txt", "-o", "m.syn")
    assert "'symbols' tensor(int64) ['batch', 'length'], 'mask' tensor(float) ['batch', 4]" in error
    assert "is not a self-contained" in cli.error("extract", write("bad.onnx", "x"), "-o", "m.syn")


def test_extract_ignores_memorised_labels(data):
    traces = recurrent.read(data / "cases/logs/12-network-noise/traces.txt")
    assert recurrent.learn(traces).extract().states == 3
