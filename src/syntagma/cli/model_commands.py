"""The commands that take a model file.

Each calls one method of the model, and takes its options from that method and from the model's
`read`. A kind has a command when its class has the method.
"""

import inspect
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from itertools import pairwise
from pathlib import Path
from typing import Any, get_args

import click

from syntagma.cli.learn import FORCE_MODEL, MODEL_OUTPUT, save_model
from syntagma.cli.messages import format_flag
from syntagma.cli.options import (
    JSON,
    PATH,
    THREADS,
    call_with_options,
    create_force_option,
    create_options,
    create_output_option,
    get_option_paths,
    iterate_option_keywords,
)
from syntagma.cli.printing import print_result
from syntagma.core.errors import InputError
from syntagma.core.io import files, model_file
from syntagma.core.results import ResultStream

type OptionValues = dict[str, Any]
type Handler = Callable[[Any, Callable[..., Any], OptionValues], None]

_DATA = click.Argument(["data"], type=PATH, nargs=-1, required=True)
_OPTIONAL_DATA = click.Argument(["data"], type=PATH, nargs=-1)
_OTHER_MODELS = click.Argument(["others"], type=PATH, nargs=-1, required=True)
_ENCODING = click.Option(["--encoding"], help=get_args(files.EncodingOption)[1])
_FOLLOW = click.Option(["--follow"], is_flag=True, help="Report on a stream as its lines arrive.")
_MODEL_COMMANDS: list[_ModelCommand] = []


class _ModelCommand(click.Command):
    """A command that loads its model first, because the model determines its options."""

    def __init__(self, handler: Handler, method_name: str, params: Sequence[Any]) -> None:
        self.method_name = method_name
        self.handler = handler
        self.fixed_params = [click.Argument(["model"], type=PATH), *params]
        super().__init__(
            handler.__name__,
            params=[*self.fixed_params, _ENCODING, THREADS],
            help=handler.__doc__,
            epilog=f"More options depend on the model: syntagma {handler.__name__} MODEL --help",
        )
        _MODEL_COMMANDS.append(self)

    def make_context(
        self, info_name: str | None, args: list[str], parent: Any = None, **extra: Any
    ) -> click.Context:
        path = _find_model_path(args)
        # Shell completion must neither fail nor wait for stdin.
        is_completing = extra.get("resilient_parsing")
        if path is not None and not (is_completing and path == files.STANDARD_STREAM):
            with suppress(InputError) if is_completing else nullcontext():
                command = self._bind_model(path, _find_encoding(args))
                return command.make_context(info_name, args, parent, **extra)
        return super().make_context(info_name, args, parent, **extra)

    def supports(self, model: Any) -> bool:
        if not hasattr(model, self.method_name):
            return False
        return self.method_name != "export" or bool(model.get_exporters())

    def _bind_model(self, path: str, encoding: str | None) -> click.Command:
        """Build this command for the model at `path`, with that model's options."""
        model = _load_model_or_archive(path, encoding)
        if not self.supports(model):
            names = [str(command.name) for command in _MODEL_COMMANDS if command.supports(model)]
            noun = f"{model.stored_kind} model" if hasattr(model, "stored_kind") else "archive"
            message = f"this {noun} has no command '{self.name}'; it has {', '.join(names)}"
            raise InputError(message, file=files.get_source_name(path))
        method = getattr(model, self.method_name)
        reads_data = any(param.name == "data" for param in self.fixed_params)
        options = create_options(method, model.read) if reads_data else create_options(method)
        if all(option.name != _ENCODING.name for option in options):
            options.append(_ENCODING)
        if self.name == "predict" and hasattr(model, "follow"):
            options.append(_FOLLOW)

        def run_handler(**values: Any) -> None:
            if path == files.STANDARD_STREAM and path in values.get("data", ()):
                raise click.UsageError("Only one of MODEL and DATA can be stdin.")
            if values.get("output"):
                inputs = [
                    path,
                    *values.get("data", ()),
                    *values.get("others", ()),
                    *get_option_paths(),
                ]
                files.check_output(values["output"], inputs)
            self.handler(model, method, values)

        params = [*self.fixed_params, *options, THREADS]
        return click.Command(self.name, callback=run_handler, params=params, help=self.help)


def _find_model_path(args: list[str]) -> str | None:
    """Return the first argument or, if options come first, the first file but the output."""
    if not any(map(_is_positional, args)):
        return None
    if _is_positional(args[0]):
        return args[0]
    candidates = [
        argument
        for previous, argument in pairwise(args)
        if _is_positional(argument) and previous not in ("-o", "--output")
    ]
    for candidate in candidates:
        if candidate == files.STANDARD_STREAM or Path(candidate).is_file():
            return candidate
    return candidates[0] if candidates else None


def _find_encoding(args: list[str]) -> str | None:
    """Parse `--encoding` alone, because a model in a text format is read before other options."""
    command = click.Command(None, params=[_ENCODING], add_help_option=False)
    context = command.make_context(
        None, list(args), ignore_unknown_options=True, resilient_parsing=True
    )
    encoding: str | None = context.params["encoding"]
    return encoding


def _is_positional(argument: str) -> bool:
    return argument == files.STANDARD_STREAM or not argument.startswith("-")


def _load_model_or_archive(path: str, encoding: str | None) -> Any:
    from syntagma.archives import Archive
    from syntagma.compression.container import MAGIC
    from syntagma.model import load, parse_model

    if files.get_suffix(path) == ".onnx":
        from syntagma.recurrent.query_extraction import OnnxNetwork

        return OnnxNetwork(path)
    if Path(path).is_file():
        is_archive = next(files.read_blocks(path, len(MAGIC)), b"") == MAGIC
        return Archive(path) if is_archive else load(path, encoding=encoding)
    # A pipe can be read only once.
    data = files.read_bytes(path)
    if data.startswith(MAGIC):
        return Archive(data)
    return parse_model(data, files.get_source_name(path), encoding)


def _register_model_command(
    method_name: str, *params: click.Parameter
) -> Callable[[Handler], _ModelCommand]:
    return lambda handler: _ModelCommand(handler, method_name, params)


def _call_with_data(model: Any, method: Any, values: OptionValues) -> Any:
    if values["data"]:
        return call_with_options(
            method, [call_with_options(model.read, values["data"], values)], values
        )
    for parameter in inspect.signature(method).parameters.values():
        is_positional = parameter.kind is parameter.POSITIONAL_OR_KEYWORD
        if is_positional and parameter.default is parameter.empty:
            raise click.UsageError("Missing argument 'DATA...'.")
    return call_with_options(method, [], values)


def _follow_stream(model: Any, method: Any, values: OptionValues) -> ResultStream:
    if len(values["data"]) > 1:
        raise click.UsageError("--follow reads one stream, such as - for stdin.")
    accepted = {name for name, _, _ in iterate_option_keywords(model.follow)}
    context = click.get_current_context()
    for name, _, _ in (*iterate_option_keywords(method), *iterate_option_keywords(model.read)):
        is_given = context.get_parameter_source(name) is click.core.ParameterSource.COMMANDLINE
        if is_given and name not in accepted:
            raise click.UsageError(f"{format_flag(name)} does not apply with --follow.")
    return ResultStream(call_with_options(model.follow, values["data"], values))


@_register_model_command("predict_rows", _DATA, JSON)
def predict(model: Any, method: Any, values: OptionValues) -> None:
    """Print the model's answer for each record."""
    call = _follow_stream if values.get("follow") else _call_with_data
    method = getattr(model, "stream_rows", method)  # For inputs that need not fit in memory.
    print_result(call(model, method, values), as_json=values["as_json"])


@_register_model_command("score_rows", _DATA, JSON)
def score(model: Any, method: Any, values: OptionValues) -> None:
    """Print the natural-log probability of each record."""
    print_result(_call_with_data(model, method, values), as_json=values["as_json"])


@_register_model_command("evaluate", _OPTIONAL_DATA, JSON)
def evaluate(model: Any, method: Any, values: OptionValues) -> None:
    """Measure the model on data."""
    print_result(_call_with_data(model, method, values), as_json=values["as_json"])


@_register_model_command("nearest_rows", click.Argument(["query"], required=False), JSON)
def nearest(model: Any, method: Any, values: OptionValues) -> None:
    """List what is most like a query."""
    print_result(call_with_options(method, [values["query"]], values), as_json=values["as_json"])


@_register_model_command("sample", JSON)
def sample(model: Any, method: Any, values: OptionValues) -> None:
    """Generate records from the model."""
    print_result(call_with_options(method, [], values), as_json=values["as_json"])


@_register_model_command("translate_rows", click.Argument(["text"], required=False), JSON)
def translate(model: Any, method: Any, values: OptionValues) -> None:
    """Translate text through the model. `-` translates each line of stdin."""
    text = values["text"]
    if text is None and inspect.signature(method).parameters["text"].default is not None:
        raise click.UsageError("Missing argument 'TEXT'.")
    text = files.read_text(text, values["encoding"]) if text == files.STANDARD_STREAM else text
    print_result(call_with_options(method, [text], values), as_json=values["as_json"])


@_register_model_command("extract", _OPTIONAL_DATA, MODEL_OUTPUT, FORCE_MODEL, JSON)
def extract(model: Any, method: Any, values: OptionValues) -> None:
    """Write the automaton that a network has learned."""
    model_file.check_model_output(values["output"], force=values["force"])
    machine = _call_with_data(model, method, values)
    save_model(machine, values["output"], force=values["force"], as_json=values["as_json"])


@_register_model_command("merge", _OTHER_MODELS, MODEL_OUTPUT, FORCE_MODEL, JSON)
def merge(model: Any, method: Any, values: OptionValues) -> None:
    """Add up models that are counts."""
    from syntagma.model import load

    model_file.check_model_output(values["output"], force=values["force"])
    others = [load(path, encoding=values["encoding"]) for path in values["others"]]
    merged = call_with_options(method, others, values)
    save_model(merged, values["output"], force=values["force"], as_json=values["as_json"])


@_register_model_command(
    "describe",
    create_output_option("Write the full report as an HTML page.", required=False),
    create_force_option("report"),
    JSON,
)
def show(model: Any, method: Any, values: OptionValues) -> None:
    """Summarise the model or archive, or write its report."""
    page = call_with_options(method, [], values)
    if values["output"]:
        page.save(values["output"], force=values["force"])
    else:
        print_result(page, as_json=values["as_json"])


@_register_model_command(
    "export", create_output_option("The file to write; its extension picks the format.")
)
def export(model: Any, method: Any, values: OptionValues) -> None:
    """Write the model in another tool's format."""
    call_with_options(method, [values["output"]], values)
