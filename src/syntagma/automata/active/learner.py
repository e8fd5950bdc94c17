"""Active learning of a Mealy machine: L# with tolerant merging and reset-free identification.

The basis is a prefix-closed set of pairwise apart nodes, so every state of a hypothesis is a state
of the system. Only the transitions are conjectured, and queries repair those that conflict.
"""

import numpy as np

from syntagma.automata.active.coverage import Coverage, find_alternatives, measure_coverage
from syntagma.automata.active.folding import Hypothesis, fold_tree
from syntagma.automata.active.observation_tree import update_candidates
from syntagma.automata.active.planning import Planner
from syntagma.automata.active.teacher import StepLimitError, Teacher
from syntagma.automata.algorithms.prefix_tree import NO_NODE, ROOT
from syntagma.automata.automaton import NO_STATE, Automaton
from syntagma.core.errors import InputError, format_count
from syntagma.core.progress import Progress
from syntagma.core.symbols import UNKNOWN_CODE, Vocabulary

MAX_ACTIVE_STATES = 1_000

# The inputs for each transition that must pass without a counterexample. Larger machines tend to
# have longer separating sequences, which hide states better.
_MIN_TEST_FACTOR, _TEST_FACTOR_PER_STATE, _MAX_TEST_FACTOR = 120, 8, 200
_MIN_TEST_INPUTS = 2_000
# The prior that a transition causes a conflict, relative to the next transition of its trace.
_SUSPICION_DECAY = 0.7
_SUSPICION_EXPONENT = 1.5
# Past this many states, direct queries replace most of the rebuilding of the hypothesis.
_MAX_LAZY_STATES = 64


class Learner:
    """Learns the machine behind a teacher."""

    def __init__(self, teacher: Teacher, rng: np.random.Generator) -> None:
        self.teacher, self.tree, self._rng = teacher, teacher.tree, rng
        self.tested_count = 0  # The inputs and resets since the last counterexample.
        self._folded_size = 0  # The size of the tree when the hypothesis was built.
        self._accepted: Hypothesis | None = None
        self._clear_basis()

    def learn(self) -> bool:
        """Query until a hypothesis passes its tests (`True`), or the budget is spent."""
        with Progress("Querying") as progress:
            try:
                while not self._refine_hypothesis(progress):
                    self.tested_count = 0
            except StepLimitError:
                return False
        return True

    def build_hypothesis(self) -> Hypothesis:
        """Return the best machine for the observations so far, without any further query."""
        if self._accepted is not None:
            return self._accepted
        self._update_basis(can_query=False)
        return fold_tree(self.tree, self._basis, self._is_candidate)

    def build_automaton(self) -> Automaton:
        table, outputs = self.build_hypothesis()
        labels, codes = Vocabulary.factorise(self.teacher.output_symbols)
        outputs = np.pad(outputs, ((0, 0), (0, 1)), constant_values=UNKNOWN_CODE)
        outputs = np.append(codes, np.int32(UNKNOWN_CODE))[outputs]
        counts = np.zeros(outputs.shape, np.int64)
        return Automaton("mealy", self.teacher.symbols, table, labels, outputs, counts)

    def _refine_hypothesis(self, progress: Progress) -> bool:
        """Build a hypothesis and query until it fails. Return `True` if it never does."""
        self._update_basis()
        if len(self._basis) > _MAX_LAZY_STATES:
            self._identify_frontier()
        hypothesis = fold_tree(self.tree, self._basis, self._is_candidate)
        progress.advance(detail=format_count(len(self._basis), "state"))
        coverage, conflict = measure_coverage(self.tree, self._basis, hypothesis)
        if conflict != NO_NODE:
            self._repair_conflict(conflict, hypothesis, coverage)
            return False
        if self._test_hypothesis(hypothesis, coverage) and self._confirm_basis():
            self._accepted = hypothesis
        return self._accepted is not None

    def _clear_basis(self) -> None:
        self._basis = np.array([ROOT], np.int32)
        # [state, symbol, target]: whether that child of the basis may be the state `target`.
        self._is_candidate = np.ones((1, len(self.teacher.symbols), 1), bool)

    def _has_stale_basis(self) -> bool:
        """Return whether an output that the basis may depend on has been outvoted."""
        return self.teacher.oldest_changed_node < self._folded_size

    def _update_basis(self, *, can_query: bool = True) -> None:
        """Promote each child of the basis that is apart from all of it."""
        tree = self.tree
        while True:
            if self._has_stale_basis():
                self._clear_basis()
            self.teacher.oldest_changed_node, self._folded_size = np.inf, tree.size
            node = update_candidates(tree.nodes, tree.queue, self._basis, self._is_candidate)
            if node == NO_NODE:
                return
            if can_query and self.teacher.is_noisy:
                self._confirm_apartness(node, self._basis.tolist())
            if not self._has_stale_basis():
                self._promote_node(node)

    def _promote_node(self, node: int) -> None:
        if len(self._basis) == MAX_ACTIVE_STATES:
            raise InputError(
                f"the system exceeds the limit of {MAX_ACTIVE_STATES:,} states; "
                "remove counters and ids from its outputs, or set `max_steps`"
            )
        self._basis = np.append(self._basis, np.int32(node))
        self._is_candidate = np.pad(self._is_candidate, ((0, 1), (0, 0), (0, 1)), constant_values=1)

    def _confirm_apartness(self, node: int, others: list[int]) -> None:
        confidence = self.teacher.required_confidence
        for other in others:
            for end in self.tree.find_witness(node, other, confidence):
                if end != NO_NODE:
                    self.teacher.confirm(end, confidence)

    def _confirm_basis(self) -> bool:
        """Repeat the observations that separate states, in case one was a rare wrong output."""
        basis = self._basis.tolist()
        for index, node in enumerate(basis):
            self._confirm_apartness(node, basis[:index])
        return not self._has_stale_basis()

    def _test_hypothesis(self, hypothesis: Hypothesis, coverage: Coverage) -> bool:
        """Identify all targets, then search for new states. Return `False` at any surprise."""
        teacher, tree = self.teacher, self.tree
        alternatives = find_alternatives(tree, self._basis, hypothesis, coverage)
        planner = Planner(hypothesis, coverage, alternatives, self._rng)
        node, history = teacher.position, tree.get_word(teacher.position)
        state = coverage.node_states.item(node)
        factor = _MIN_TEST_FACTOR + _TEST_FACTOR_PER_STATE * len(self._basis)
        budget = max(min(factor, _MAX_TEST_FACTOR) * hypothesis.table.size, _MIN_TEST_INPUTS)
        is_identified = False
        while self.tested_count < budget or not is_identified:
            plan = None if is_identified else planner.plan_identification(history, state)
            is_identified = plan is None
            should_reset, word = plan or planner.plan_test(len(history), state)
            if should_reset:
                node, state, history = ROOT, 0, []
            cost = teacher.cost
            node, state = teacher.compare(node, word, hypothesis, state)
            if state == NO_STATE:
                return False
            history += word
            # Inputs that the tree has answered count too, and so do those repeated for a vote.
            self.tested_count += max(len(word) + should_reset, teacher.cost - cost)
        return True

    def _repair_conflict(self, conflict: int, hypothesis: Hypothesis, coverage: Coverage) -> None:
        """Find a wrong transition on the path to `conflict` (Rivest and Schapire 1993).

        The suffix from `low` conflicts when it is run from its state's basis node, and the suffix
        from `high` does not. The search is a bisection, weighted by each transition's prior.
        """
        teacher, tree = self.teacher, self.tree
        path, word = tree.get_path(conflict), tree.get_word(conflict)
        states = coverage.node_states[[ROOT, *path[:-1]]]
        if teacher.has_output(conflict, hypothesis.outputs.item(states[-1], word[-1])):
            return
        starts = self._basis[states].tolist()
        is_basis_edge = np.isin(list(map(tree.get_child, starts, word)), self._basis[1:])
        priors = ~is_basis_edge / (1.0 + coverage.counts[states, word]) ** _SUSPICION_EXPONENT
        low, high = int(np.append(is_basis_edge[:-1], False).argmin()), len(word)
        while high - low > 1:
            decay = _SUSPICION_DECAY ** np.arange(high - low)[::-1]
            cumulative = (priors[low:high] * decay).cumsum()
            middle = low + 1 + int(abs(cumulative[:-1] - cumulative[-1] / 2).argmin())
            end, state = teacher.compare(starts[middle], word[middle:], hypothesis, states[middle])
            if state == NO_STATE:
                low, word = middle, word[:middle] + tree.get_word(end, starts[middle])
                high = min(high, len(word))
            else:
                high = middle
        if high < len(word):
            self._separate_node(tree.get_child(starts[low], word[low]), starts[high])

    def _separate_node(self, node: int, former_target: int) -> None:
        """Query `node` for as long as it resembles `former_target` more than its other candidates.

        A node that is apart from its former target is often a new state that is similar to it.
        """
        teacher, tree = self.teacher, self.tree
        if teacher.is_noisy:
            for end in tree.find_witness(node, former_target, 2):
                if end != NO_NODE:
                    teacher.confirm(end, 2)
        suffixes = {
            other: tree.get_word(end, other)
            for other in self._basis.tolist()
            if not tree.find_witness(node, other)[0]
            and (end := tree.find_witness(other, former_target)[0])
        }
        for other in sorted(suffixes, key=lambda other: -len(suffixes[other])):
            if not tree.find_witness(node, other)[0]:
                teacher.query(node, suffixes[other])
                if not tree.find_witness(node, other)[0]:
                    return

    def _identify_frontier(self) -> None:
        """Query each child of the basis until it has at most one candidate, as L# does."""
        tree = self.tree
        for state, symbol in np.argwhere(self._is_candidate.sum(axis=2) > 1).tolist():
            node = self.teacher.query(self._basis.item(state), [symbol])
            survivor = None
            for other in self._basis[self._is_candidate[state, symbol]].tolist():
                if tree.find_witness(node, other)[0]:
                    continue
                if survivor is not None and (end := tree.find_witness(other, survivor)[0]):
                    self.teacher.query(node, tree.get_word(end, other))
                if not tree.find_witness(node, other)[0]:
                    survivor = other
        self._update_basis()
