"""`syntagma demo ngram`: a character n-gram classifier of Python's prose and code."""

import inspect
import re
from importlib import import_module
from pydoc_data.topics import topics

from syntagma.ngrams.learning import learn
from syntagma.ngrams.model import NgramModel

_MODULE_NAMES = (
    "argparse ast calendar csv difflib fractions heapq shutil statistics tarfile zipfile"
)
_STATEMENT_PATTERN = re.compile(
    r"^ +((?:if|for|return|raise|def|while|\S+ =) .{15,})$", re.MULTILINE
)


def learn_demo() -> tuple[str, NgramModel]:
    prose = re.findall(r"^[A-Za-z].{30,}$", "\n".join(topics.values()), re.MULTILINE)
    source = "\n".join(inspect.getsource(import_module(name)) for name in _MODULE_NAMES.split())
    rows = [(line, "prose") for line in dict.fromkeys(prose)]
    rows += [(line, "code") for line in dict.fromkeys(_STATEMENT_PATTERN.findall(source))]
    training = [row for index, row in enumerate(rows) if index % 5]
    model = learn(*zip(*training, strict=True), chars=True)
    metrics = model.evaluate(*zip(*rows[::5], strict=True))
    sample = max(model.sample(count=3, label="prose"), key=len)
    description = (
        f"Learned the characters of {len(training):,} lines: prose from Python's language "
        f"reference, and code from its standard library.\nOn {metrics['sequences']:,} held-out "
        f"lines the accuracy is {metrics['accuracy']:.1%}, and the cross-entropy is "
        f"{metrics['bits_per_symbol']:.2f} bits per character.\n"
        f"Sampled prose: {sample[:90]}"
    )
    return description, model
