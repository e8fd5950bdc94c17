"""`syntagma check`: a machine's conformance tests, printed or run on a live system."""

from typing import Any

import click

from syntagma.automata import Machine, ProcessSystem, check_conformance, generate_tests
from syntagma.automata.active.process import DEFAULT_TIMEOUT, RestartOption, TimeoutOption
from syntagma.cli.options import JSON, PATH, THREADS, call_with_options, create_options
from syntagma.cli.printing import print_result
from syntagma.core.errors import InputError
from syntagma.core.io import files
from syntagma.model import load

_FAILURE_STATUS = 3


def _create_system(
    command: str, *, timeout: TimeoutOption = DEFAULT_TIMEOUT, restart: RestartOption = False
) -> ProcessSystem:
    return ProcessSystem(command, timeout=timeout, restart=restart)


@click.command(params=[*create_options(check_conformance, _create_system), THREADS, JSON])
@click.argument("model", type=PATH)
@click.option("--system", metavar="COMMAND", help="Run the tests on this command.")
def check(model: str, system: str | None, as_json: bool, **values: Any) -> None:
    """Test a live system against a machine, or print the tests.

    The exit status is 3 if the system fails a test.
    """
    if not isinstance(machine := load(model), Machine):
        raise InputError("is not a state machine", file=files.get_source_name(model))
    if system is None:
        print_result(call_with_options(generate_tests, [machine], values), as_json=as_json)
        return
    with call_with_options(_create_system, [system], values) as process:
        result = call_with_options(check_conformance, [machine, process], values)
    print_result(result, as_json=as_json)
    if not result:
        raise SystemExit(_FAILURE_STATUS)
