"""`syntagma compress` and `syntagma decompress`."""

import sys
from collections.abc import Callable, Sequence
from typing import Unpack

import click

from syntagma import archives
from syntagma.archives.file_io import get_archive_path, get_original_path
from syntagma.archives.result import CompressionResult
from syntagma.cli.messages import translate_parameters
from syntagma.cli.options import (
    JSON,
    PATH,
    THREADS,
    create_options,
    create_output_option,
    get_option_paths,
)
from syntagma.cli.printing import print_result
from syntagma.compression import streams
from syntagma.compression.codecs.records import RecordModel
from syntagma.compression.streams import CompressionOptions
from syntagma.core.errors import InputError
from syntagma.core.io import files
from syntagma.core.io.files import STANDARD_STREAM
from syntagma.core.io.output import is_stdout
from syntagma.core.parallel import ExecutorOption

_PATHS = click.Argument(["paths"], type=PATH, nargs=-1, metavar="[FILE]...")
_OUTPUT = create_output_option("The file to write, or - for stdout.", required=False)
_FORCE = click.Option(
    ["-f", "--force"],
    is_flag=True,
    help="Replace an existing file, and round what looks like degrees.",
)
_FORCE_FORMAT = click.Option(
    ["-f", "--force"],
    is_flag=True,
    help="Replace an existing file, and drop what its format cannot hold of a scan.",
)
_MODEL = click.Option(
    ["--model", "model_path"],
    type=PATH,
    metavar="FILE",
    help="A model from `learn compressor`, which codes each line on its own.",
)
_TEST = click.Option(["--test"], is_flag=True, help="Check the archives, and write nothing.")


@click.command(
    params=[_PATHS, _OUTPUT, _FORCE, _MODEL, *create_options(archives.compress), THREADS, JSON]
)
def compress(
    paths: Sequence[str],
    output: str | None,
    force: bool,
    model_path: str | None,
    as_json: bool,
    **options: Unpack[CompressionOptions],
) -> None:
    """Compress each FILE losslessly to FILE.synz.

    With --bits or --precision, FILE is a 3D scan (PLY, LAS, LAZ, XYZ or CSV), and its coordinates
    are rounded. The input is kept. Without a FILE, stdin goes to stdout.
    """
    paths = _validate_paths(paths, output)
    streams.resolve_settings(options)
    model = _load_model(model_path)
    inputs = [*paths, *get_option_paths()]
    if len(paths) > 1 and output and streams.is_lossy(options):
        raise click.UsageError("Archives of points cannot be joined, so leave out -o.")

    def process_file(path: str) -> CompressionResult:
        target = output or get_archive_path(path)
        if is_stdout(target) and sys.stdout.isatty():
            raise click.UsageError("An archive is binary, so it is not written to a terminal.")
        files.check_output(target, inputs)
        return archives.compress_file(path, output, force=force, model=model, **options)

    _process_files(paths, process_file, as_json=as_json)


@click.command(
    params=[
        _PATHS,
        _OUTPUT,
        _FORCE_FORMAT,
        _TEST,
        _MODEL,
        *create_options(archives.decompress_file),
        THREADS,
        JSON,
    ]
)
def decompress(
    paths: Sequence[str],
    output: str | None,
    force: bool,
    test: bool,
    model_path: str | None,
    as_json: bool,
    encoding: str | None = None,
    executor: ExecutorOption = None,
) -> None:
    """Restore each FILE.synz as FILE.

    A scan takes the format that the output's extension names. The archive is kept.
    Without a FILE, stdin goes to stdout.
    """
    paths = _validate_paths(paths, output)
    if test and output:
        raise click.UsageError("--test writes nothing, so it takes no -o.")
    model = _load_model(model_path)
    inputs = [*paths, *get_option_paths()]

    def process_file(path: str) -> CompressionResult:
        if test:
            return archives.check_archive(path, model=model, executor=executor)
        files.check_output(output or get_original_path(path), inputs)
        return archives.decompress_file(
            path, output, force=force, encoding=encoding, model=model, executor=executor
        )

    _process_files(paths, process_file, as_json=as_json)


def _load_model(path: str | None) -> RecordModel | None:
    if path is None:
        return None
    from syntagma.model import load

    model = load(path)
    if not isinstance(model, RecordModel):
        message = f"holds a model of the kind {model.stored_kind}, but `model` must be a compressor"
        raise InputError(message, file=files.get_source_name(path))
    return model


def _validate_paths(paths: Sequence[str], output: str | None) -> Sequence[str]:
    if not paths and sys.stdin.isatty():
        raise click.UsageError("Name a file, or pipe one in.")
    if len(paths) > 1 and output not in (None, STANDARD_STREAM):
        raise click.UsageError("With several files, -o can only be - for stdout.")
    if len(paths) > 1 and STANDARD_STREAM in paths and output is None:
        raise click.UsageError("With stdin among several files, add -o -.")
    return paths or [STANDARD_STREAM]


def _process_files(
    paths: Sequence[str], process_file: Callable[[str], CompressionResult], *, as_json: bool
) -> None:
    """Process and report each file. An error in one does not stop the others."""
    has_failed = False
    for path in paths:
        try:
            result = process_file(path)
        except InputError as error:
            click.ClickException(translate_parameters(str(error))).show()
            has_failed = True
        else:
            if not (result.output and is_stdout(result.output)):
                print_result(result, as_json=as_json)
            elif result.rounded:
                click.echo(str(result.rounded), err=True)
    if has_failed:
        raise SystemExit(1)
