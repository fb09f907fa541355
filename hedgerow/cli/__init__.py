"""The `hedgerow` command. Each command imports what it needs when it runs, so that `--help` and `status` are quick."""

import os
import sys
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from hedgerow.cli import clients, data_sets, jobs, models, peers, records, scoring, service, training
from hedgerow.cli.flags import spelled
from hedgerow_common.errors import HedgerowError


class _Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except HedgerowError as error:
            raise type(error)(spelled(str(error))) from None


app = typer.Typer(
    cls=_Commands,
    help="Tree models trained across organisations. Try `hedgerow demo`.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
for commands in (service.app, training.app, scoring.app, records.app):
    app.add_typer(commands)
for name, group in {"dataset": data_sets, "peer": peers, "client": clients, "model": models, "job": jobs}.items():
    app.add_typer(group.app, name=name, help=group.__doc__, no_args_is_help=True)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(version("hedgerow"))
        raise typer.Exit


@app.callback()
def _main(
    _: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Options that come before a command."""


def main() -> None:
    # gRPC's own log lines are not JSON, and say less than our messages. BLAS threads only slow the start.
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # LightGBM's threads spin while they wait, which makes it twenty times slower when the cores are shared.
    os.environ.setdefault("GOMP_SPINCOUNT", "2000")
    try:
        app(prog_name="hedgerow")
    except HedgerowError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        if error.filename:
            sys.exit(f"Error: {error.strerror or error}: {error.filename}")
        sys.exit(f"Error: {error.strerror or error}.")
