"""`syntagma demo classifier`: which standard module a docstring comes from."""

import inspect
from collections.abc import Iterator
from importlib import import_module

from syntagma.classifier.learning import learn
from syntagma.classifier.model import Classifier

_MODULE_NAMES = ("decimal", "ipaddress", "logging", "mailbox", "pathlib", "tarfile", "threading")


def learn_demo() -> tuple[str, Classifier]:
    rows = list({text: name for name in _MODULE_NAMES for text in _list_docstrings(name)}.items())
    training = [row for index, row in enumerate(rows) if index % 5]
    model = learn(*zip(*training, strict=True))
    metrics = model.evaluate(*zip(*rows[::5], strict=True))
    query = "Wait until the lock is released."
    [[(label, probability)]] = model.predict([query], top=1)
    description = (
        f"Learned which of {len(_MODULE_NAMES)} standard modules a docstring comes from, on "
        f"{len(training):,} docstrings.\nOn {metrics['records']:,} others the accuracy is "
        f'{metrics["accuracy"]:.1%}.\n"{query}" is {label}, with probability {probability:.2f}.'
    )
    return description, model


def _list_docstrings(module_name: str) -> Iterator[str]:
    for _, class_object in inspect.getmembers(import_module(module_name), inspect.isclass):
        if class_object.__module__.partition(".")[0] == module_name:
            for name, member in vars(class_object).items():
                if callable(member) and not name.startswith("_") and member.__doc__:
                    yield " ".join(member.__doc__.split())
