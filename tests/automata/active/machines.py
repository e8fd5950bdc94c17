"""Random Mealy machines, and a simulator that makes one a live system."""

from random import Random

import numpy as np

from syntagma import automata
from syntagma.core.symbols import Vocabulary


def build_machine(table, outputs):
    table, outputs = np.array(table, np.int32), np.array(outputs, np.int32)
    symbols = Vocabulary(tuple("abcdefgh"[: table.shape[1]]))
    outputs = np.pad(outputs, ((0, 0), (0, 1)), constant_values=-1)
    counts = np.zeros(outputs.shape, np.int64)
    return automata.Machine("mealy", symbols, table, Vocabulary((0, 1, 2)), outputs, counts)


def generate_machine(state_count, symbol_count, seed):
    rng, shape = np.random.default_rng(seed), (state_count, symbol_count)
    return build_machine(rng.integers(state_count, size=shape), rng.random(shape) < 0.3).minimise()


class Simulator:
    def __init__(self, machine, noise=0, seed=0):
        self.machine, self.noise, self.rng, self.cost = machine, noise, Random(seed), 0

    def reset(self):
        self.state, self.cost = 0, self.cost + 1

    def step(self, symbol):
        cell = self.state, self.machine.symbols.index[symbol]
        self.state, self.cost = self.machine.table[cell], self.cost + 1
        code = self.machine.outputs[cell] + (self.rng.random() < self.noise)
        return self.machine.labels[code % len(self.machine.labels)]
