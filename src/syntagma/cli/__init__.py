"""The command line. It parses arguments and prints; the logic lives in the areas."""

import io
import sys
from pkgutil import resolve_name
from typing import Any

import click

from syntagma.cli.messages import print_warnings, translate_parameters
from syntagma.core.errors import InputError, escape_control_characters
from syntagma.core.io.permissions import ignore_earlier_inputs
from syntagma.core.signals import terminate_on_interrupt

# With their summaries here, listing the commands imports none of them.
_COMMANDS = {
    "learn": ("learn:learn", "Learn a model from data."),
    "predict": ("model_commands:predict", "Print the model's answer for each record."),
    "score": ("model_commands:score", "Print the natural-log probability of each record."),
    "evaluate": ("model_commands:evaluate", "Measure the model on data."),
    "nearest": ("model_commands:nearest", "List what is most like a query."),
    "sample": ("model_commands:sample", "Generate records from the model."),
    "translate": ("model_commands:translate", "Translate text through the model."),
    "extract": ("model_commands:extract", "Write the automaton that a network has learned."),
    "merge": ("model_commands:merge", "Add up models that are counts."),
    "show": ("model_commands:show", "Summarise the model or archive, or write its report."),
    "export": ("model_commands:export", "Write the model in another tool's format."),
    "compress": ("compress:compress", "Store each FILE as FILE.synz, losslessly."),
    "decompress": ("compress:decompress", "Restore each FILE.synz as FILE."),
    "diff": ("diff:diff", "Show how two documents, directories, trees or machines differ."),
    "check": ("check:check", "Test a live system against a machine, or print the tests."),
    "distance": ("distance:distance", "Print tree edit distances."),
    "compile": (
        "compile:compile_command",
        "Compile every kernel now, so that no first run has to.",
    ),
    "demo": ("demo:demo", "Learn from data already on this machine, and write a report."),
}


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        command: click.Command = resolve_name(f"syntagma.cli.{_COMMANDS[cmd_name][0]}")
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in _COMMANDS.items()])

    def main(self, *args: Any, **options: Any) -> Any:
        try:
            return super().main(*args, **options)
        except OSError as error:  # Such as a full stdout, while click prints the help.
            click.ClickException(escape_control_characters(str(error))).show()
            raise SystemExit(1) from error

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with terminate_on_interrupt(), print_warnings(), ignore_earlier_inputs():
                return super().invoke(ctx)
        except InputError as error:
            raise click.ClickException(translate_parameters(str(error))) from error
        except MemoryError as error:
            raise click.ClickException("there is not enough memory for this input") from error
        except click.exceptions.NoArgsIsHelpError:
            raise
        except click.UsageError as error:
            # Without its context, click prints the message alone and not the usage block.
            command = (error.ctx or ctx).command_path
            message = escape_control_characters(" ".join(error.format_message().split()))
            raise click.UsageError(f"{message} See '{command} --help'.") from error


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="syntagma")
def main() -> None:
    """Learn small, readable models from symbolic data.

    `learn` writes a model file, and the other commands use it. Try `syntagma demo` first.
    """
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
