"""`syntagma learn KIND`: a subcommand for each kind in the registry."""

import sys
from typing import TYPE_CHECKING, Any

import click

from syntagma.cli.options import (
    JSON,
    PATH,
    THREADS,
    call_with_options,
    create_force_option,
    create_options,
    create_output_option,
    get_option_paths,
)
from syntagma.cli.printing import print_lines, print_result
from syntagma.core.errors import escape_control_characters
from syntagma.core.io import files, model_file
from syntagma.core.io.output import is_stdout
from syntagma.core.registry import KINDS, Kind

if TYPE_CHECKING:
    from syntagma.model import Model

MODEL_OUTPUT = create_output_option("The model file to write.")
FORCE_MODEL = create_force_option("model file")


class _LearnGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(KINDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return _create_command(cmd_name, KINDS[cmd_name]) if cmd_name in KINDS else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Kinds"):
            formatter.write_dl([(name, kind.summary) for name, kind in KINDS.items()])


learn = _LearnGroup(
    "learn", help="Learn a model from data.", subcommand_metavar="KIND DATA... -o MODEL"
)


def _create_command(name: str, kind: Kind) -> click.Command:
    read, learn_kind = kind.resolve(kind.read), kind.resolve(kind.learn)
    learners = [learn_kind, *([kind.resolve(kind.learn_active)] if kind.learn_active else [])]

    def run_learn(
        data: tuple[str, ...], output: str, force: bool, as_json: bool, **values: Any
    ) -> None:
        is_active = values.get("system") is not None
        if not data and not is_active and not values.get("remove"):
            raise click.UsageError("Missing argument 'DATA...'.")
        files.check_output(output, [*data, *get_option_paths()])
        model_file.check_model_output(output, force=force)
        learner = learners[-1] if is_active else learn_kind
        _check_applicable(learners, learner, read, "with" if is_active else "without")
        arguments = [] if is_active and not data else [call_with_options(read, data, values)]
        model = call_with_options(learner, arguments, values)
        save_model(model, output, force=force, as_json=as_json)

    data = click.Argument(["data"], type=PATH, nargs=-1, metavar="DATA...")
    params = [data, MODEL_OUTPUT, FORCE_MODEL, *create_options(*learners, read), THREADS, JSON]
    return click.Command(name, callback=run_learn, params=params, help=kind.summary)


def _check_applicable(learners: list[Any], learner: Any, read: Any, preposition: str) -> None:
    """Reject an option that only another of the kind's `learners` takes."""
    context = click.get_current_context()
    applicable = {option.name for option in create_options(learner, read)}
    for option in create_options(*learners):
        source = context.get_parameter_source(str(option.name))
        if option.name not in applicable and source is click.core.ParameterSource.COMMANDLINE:
            raise click.UsageError(f"{option.opts[0]} does not apply {preposition} --system.")


def save_model(model: Model, output: str, *, force: bool, as_json: bool) -> None:
    """Save a new model and print its summary, unless the model itself goes to stdout."""
    if is_stdout(output) and sys.stdout.isatty():
        raise click.UsageError("A model file is binary, so it is not written to a terminal.")
    model.save(output, force=force)
    if is_stdout(output):
        return
    if as_json:
        print_result(model.describe(), as_json=True)
    else:
        print_lines([escape_control_characters(f"{output}: {model.summary()}")])
