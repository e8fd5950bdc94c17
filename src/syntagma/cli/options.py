"""Command-line options, made from the signatures of the functions that they configure.

A keyword-only parameter annotated as `Annotated[type, "help"]` is an option, and so is each such
field of a `**options: Unpack[...]`. Python and the command line therefore cannot drift apart.
"""

import inspect
import os
import typing
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from typing import Annotated, Any, Literal

import click

from syntagma.cli.messages import format_flag
from syntagma.core.parallel import use_threads

PATH = click.Path(readable=False, allow_dash=True)


def _set_threads(context: click.Context, _: click.Parameter, count: int | None) -> None:
    context.with_resource(use_threads(count))


def _connect_cluster(
    context: click.Context, _: click.Parameter, address: str | None
) -> Executor | None:
    if address is None or context.resilient_parsing:
        return None
    from syntagma.core.cluster import cluster

    return context.with_resource(cluster(address))


THREADS = click.Option(
    ["--threads"],
    type=click.IntRange(min=1),
    metavar="N",
    expose_value=False,
    callback=_set_threads,
    help="Threads to use. The result stays the same.  [default: all cores]",
)
JSON = click.Option(["--json", "as_json"], is_flag=True, help="Print JSON, one object a line.")


def create_force_option(noun: str) -> click.Option:
    return click.Option(
        ["--force"], is_flag=True, help=f"Replace the output even if it is not a {noun}."
    )


def create_output_option(description: str, *, required: bool = True) -> click.Option:
    return click.Option(
        ["-o", "--output"], type=PATH, metavar="FILE", required=required, help=description
    )


def create_options(*functions: Callable[..., Any]) -> list[click.Parameter]:
    """Create the options of `functions`. A keyword that several share is one option."""
    options = {
        name: _create_option(name, annotation, default)
        for function in functions
        for name, annotation, default in iterate_option_keywords(function)
    }
    return list(options.values())


def call_with_options(
    function: Callable[..., Any], arguments: Sequence[Any], values: Mapping[str, Any]
) -> Any:
    """Call `function` with those of the user's options that it takes."""
    context = click.get_current_context()
    keywords = {
        name: values[name]
        for name, _, _ in iterate_option_keywords(function)
        if context.get_parameter_source(name) is click.core.ParameterSource.COMMANDLINE
    }
    return function(*arguments, **keywords)


def get_option_paths() -> list[str]:
    """Return the paths in the current command's options, except its output."""
    context = click.get_current_context()
    paths = [
        context.params.get(str(param.name))
        for param in context.command.params
        if isinstance(param, click.Option) and param.type is PATH and param.name != "output"
    ]
    return [path for path in paths if isinstance(path, str)]


def iterate_option_keywords(function: Callable[..., Any]) -> Iterator[tuple[str, Any, Any]]:
    """Yield the name, `Annotated` type and default of each keyword that is an option."""
    for name, parameter in inspect.signature(function).parameters.items():
        annotation = parameter.annotation
        if parameter.kind is parameter.KEYWORD_ONLY and typing.get_origin(annotation) is Annotated:
            yield name, annotation, parameter.default
        elif typing.get_origin(annotation) is typing.Unpack:
            fields = typing.get_type_hints(typing.get_args(annotation)[0], include_extras=True)
            yield from (
                (field, field_annotation, None) for field, field_annotation in fields.items()
            )


def _create_option(name: str, annotation: Any, default: Any) -> click.Option:
    value_type, description = typing.get_args(annotation)
    if value_type == Executor | None:
        flags = ["--cluster", name]
        return click.Option(flags, metavar="ADDRESS", callback=_connect_cluster, help=description)
    if value_type == float | bool:
        return click.Option(
            [format_flag(name), name],
            type=_parse_float_or_true,
            is_flag=False,
            flag_value="",
            metavar="[FLOAT]",
            help=description,
        )
    if value_type in (bool, bool | None):
        is_opt_in = value_type is bool and not default
        switch = (
            format_flag(name) if is_opt_in else f"{format_flag(name)}/{format_flag(f'no_{name}')}"
        )
        return click.Option([switch, name], is_flag=True, default=default, help=description)
    if typing.get_origin(value_type) is typing.Union:
        value_type = typing.get_args(value_type)[0]
    settings: dict[str, Any] = {"help": description}
    if typing.get_origin(value_type) is Sequence:
        value_type, settings["multiple"] = typing.get_args(value_type)[0], True
    if default is inspect.Parameter.empty:
        settings["required"] = True
    elif default not in (None, ()):
        settings |= {"default": default, "show_default": True}
    return click.Option([format_flag(name), name], type=_get_click_type(value_type), **settings)


def _parse_float_or_true(text: str) -> float | bool:
    try:
        return float(text) if text else True
    except ValueError:
        raise ValueError(f"{text} is not a number; put files before this option.") from None


class _ModelFileType(click.Path):
    def __init__(self, model_class: type) -> None:
        super().__init__(readable=False, allow_dash=True)
        self.name, self.model_class = "model", model_class

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        from syntagma.model import load

        if not isinstance(loaded := load(value), self.model_class):
            self.fail(f"{value} holds the wrong kind of model: {loaded.summary()}.", param, ctx)
        return loaded


def _get_click_type(value_type: Any) -> Any:
    from syntagma.model import Model

    if typing.get_origin(value_type) is Literal:
        return click.Choice(typing.get_args(value_type), case_sensitive=False)
    if typing.get_origin(value_type) is tuple:
        return typing.get_args(value_type)
    if typing.get_origin(value_type) is os.PathLike:
        return PATH
    if isinstance(value_type, type) and issubclass(value_type, Model):
        return _ModelFileType(value_type)
    return value_type


def get_explicit_options(values: dict[str, Any]) -> dict[str, Any]:
    source = click.get_current_context().get_parameter_source
    return {
        name: values[name] for name in values if source(name) is click.ParameterSource.COMMANDLINE
    }


def reject_options(options: dict[str, Any], context_description: str) -> None:
    if options:
        context = click.get_current_context()
        parameters = context.command.get_params(context)
        flag = next(option.opts[0] for option in parameters if option.name in options)
        raise click.UsageError(f"{flag} does not apply {context_description}.")
