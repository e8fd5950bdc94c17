"""Feature templates and feature hashing (Weinberger et al. 2009).

A template such as `tag@-1+word` is a conjunction of up to four atoms. An atom is either
`column@position`, a token feature of the word at that position, or a position that holds a number,
such as a distance. Each kind of decision defines its own positions. Atoms that differ only after a
`#` share their weights, as the items of a bag do.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from syntagma.core.arrays import Int32Array, Int64Array
from syntagma.core.jit.kernels import tight_kernel
from syntagma.core.model_state import ModelState, check_integrity
from syntagma.syntax.algorithms.token_features import TokenFeatures

# The key of a feature removed by dropout. It never has weights.
DROPPED_KEY = 0

_MAX_ATOMS = 4
# Scores are sums of 8-bit weights in 16 bits.
_MAX_TEMPLATES = 200
_BIAS = "bias"
_IDENTITY_COLUMNS = ("form", "word", "lemma")


class CompiledTemplates(NamedTuple):
    """Templates as arrays for kernels. The last three are buffers for the current decision."""

    values: Int32Array
    positions: NDArray[np.uint32]
    factors: NDArray[np.uint64]
    templates: NDArray[np.uint32]
    # For each atom that is not numeric, the index in `values` of the first word of its column.
    origins: Int64Array
    terms: NDArray[np.uint64]
    keys: Int32Array
    slots: Int32Array


@dataclass(frozen=True)
class Templates:
    """Feature templates as text, and the position names that their atoms may use."""

    texts: tuple[str, ...]
    positions: Sequence[str]

    @classmethod
    def restore(
        cls, stored: ModelState, name: str, positions: Sequence[str], columns: Collection[str]
    ) -> Templates:
        texts = stored.get_setting(f"{name}_templates", list)
        well_formed = 0 < len(texts) <= _MAX_TEMPLATES and all(
            isinstance(text, str) and text.count("+") < _MAX_ATOMS for text in texts
        )
        check_integrity(well_formed, f"the {name} has malformed templates")
        templates = cls(tuple(texts), positions)
        are_atoms_known = all(
            position in positions and column in (None, *columns)
            for position, column in templates._atoms.values()
        )
        check_integrity(are_atoms_known, f"the {name} has unknown templates")
        return templates

    @cached_property
    def columns(self) -> list[str]:
        return sorted({column for _, column in self._atoms.values() if column is not None})

    def restrict(self, columns: Collection[str]) -> Templates:
        """Drop the templates that need a column other than `columns`."""
        missing = {atom for atom, (_, name) in self._atoms.items() if name not in (None, *columns)}
        texts = tuple(text for text in self.texts if missing.isdisjoint(_split_atoms(text)))
        return Templates(texts, self.positions)

    def compile(self, values: Int32Array) -> CompiledTemplates:
        """Bind the templates to the hashes of `columns`. The result is not thread-safe."""
        terms = np.zeros(len(self._atoms) + 1, np.uint64)
        keys, slots = np.empty((2, len(self.texts)), np.int32)
        columns = [self.columns.index(name) for _, name in self._atoms.values() if name is not None]
        origins = np.array(columns, np.int64) * values.shape[1] + 1
        return CompiledTemplates(values.ravel(), *self._kernel_arrays, origins, terms, keys, slots)

    def drop_words(
        self, values: Int32Array, rate: float, random: np.random.Generator
    ) -> Int32Array:
        """Return the hashes of `columns` with the identity of a fraction `rate` of words erased."""
        if not rate:
            return values
        is_dropped = random.random(values.shape[1]) < rate
        is_identity = np.isin(self.columns, _IDENTITY_COLUMNS)
        return np.where(is_identity[:, None] & is_dropped, 0, values)

    def format_feature(
        self, template_index: int, token_features: TokenFeatures, positions: Int32Array
    ) -> str:
        """Format a template with its values, as in `tag@-1=DET word=can`."""

        def get_value(position: str, column: str | None) -> object:
            word = positions[self.positions.index(position)]
            return (
                word if column is None else " ".join(token_features.get_text(column, word).split())
            )

        atoms = _split_atoms(self.texts[template_index])
        return " ".join(f"{atom}={get_value(*self._atoms[atom])}" for atom in atoms) or _BIAS

    @cached_property
    def _atoms(self) -> dict[str, tuple[str, str | None]]:
        """The position and column of each atom. Numeric atoms have no column, and come last."""
        atoms: dict[str, tuple[str, str | None]] = {}
        for atom in (atom for text in self.texts for atom in _split_atoms(text)):
            column, _, position = atom.partition("@")
            atoms[atom] = (atom, None) if atom in self.positions else (position or "0", column)
        return dict(sorted(atoms.items(), key=lambda item: item[1][1] is None))

    @cached_property
    def _kernel_arrays(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        atoms = self._atoms
        positions = [self.positions.index(position) for position, _ in atoms.values()]
        digests = (
            blake2b(atom.partition("#")[0].encode(), digest_size=8).digest() for atom in atoms
        )
        factors = [int.from_bytes(digest) | 1 for digest in digests]
        # Pad short templates with the index of a term that is always 0.
        templates = np.full((len(self.texts), _MAX_ATOMS), len(atoms), np.uint32)
        for row, names in zip(templates, map(_split_atoms, self.texts), strict=True):
            row[: len(names)] = [list(atoms).index(name) for name in names]
        return (
            np.array(positions, np.uint32),
            np.array(factors, np.uint64),
            templates.ravel(),
        )


def _split_atoms(text: str) -> list[str]:
    return [] if text == _BIAS else text.split("+")


@tight_kernel
def compute_keys(features: CompiledTemplates, positions: Int32Array) -> None:
    """Fill `features.keys` by multiply-shift hashing.

    Keys are odd; the even numbers are reserved for label transitions and `DROPPED_KEY`.
    """
    values, sources, factors, templates, origins, terms, keys, _ = features
    for atom in range(len(origins)):
        value = values[np.uint64(origins[atom] + positions[sources[atom]])]
        terms[atom] = factors[atom] * np.uint64(2 * value + 1)
    for atom in range(np.uint64(len(origins)), np.uint64(len(factors))):
        terms[atom] = factors[atom] * np.uint64(2 * positions[sources[atom]] + 1)
    for index in range(len(keys)):
        first = np.uint64(index * _MAX_ATOMS)
        total = np.uint64(0)
        for offset in range(_MAX_ATOMS):
            total += terms[templates[first + np.uint64(offset)]]
        keys[index] = np.int32(total >> np.uint64(32)) | 1


@tight_kernel
def apply_dropout(keys: Int32Array, rate: float, step_count: int) -> None:
    """Drop a fraction `rate` of the features, as a deterministic function of `step_count`."""
    salt, threshold = np.uint32(step_count * 0x3C6EF372 + 0x9E3779B9), np.uint32(rate * 2**32)
    for index in range(len(keys)):
        keys[index] = (
            DROPPED_KEY if np.uint32(np.uint32(keys[index]) * salt) < threshold else keys[index]
        )
