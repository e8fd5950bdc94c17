"""`syntagma demo [AREA]`."""

from pkgutil import resolve_name

import click

from syntagma.cli.options import THREADS
from syntagma.cli.printing import print_lines
from syntagma.core.io import files
from syntagma.core.registry import DEMOS, resolve_demo_name


def _complete_area(context: click.Context, parameter: click.Parameter, prefix: str) -> list[str]:
    return [name for name in DEMOS if name.startswith(prefix)]


@click.command(params=[THREADS])
@click.argument("area", default="automata", shell_complete=_complete_area)
@click.option("--force", is_flag=True, help="Replace the report of an earlier demo.")
def demo(area: str, force: bool) -> None:
    """Learn from data already on this machine, and write a report.

    AREA is a kind of model, the name of its package, `compression`, `distance` or `points`.
    """
    name = resolve_demo_name(area)
    report_path = files.find_unused_path(f"syntagma-demo-{name}.html", replace=force)
    introduction, model = resolve_name(DEMOS[name])()
    model.show(report_path, force=force)
    print_lines([introduction, "", str(model), "", f"The report is in {report_path}"])
