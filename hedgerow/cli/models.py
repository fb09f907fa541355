"""Active: list, promote, roll back, export and delete model versions."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from hedgerow.cli import model_view, views
from hedgerow.cli.options import AsJson, HomePath, ModelName, connected
from hedgerow.cli.output import print_result, print_rows
from hedgerow_common.errors import InputError

app = Typer()


@app.command("list")
def list_models(home: HomePath, as_json: AsJson = False) -> None:
    """Show every stored version."""
    with connected(home) as client:
        models = client.models()
    rows = []
    for model in models:
        row = {field: getattr(model, field) for field in ("model", "live", "created", "rows", "matched")}
        row["metrics"] = dict(model.metrics) if as_json else views.headline(model.metrics)
        rows.append(row)
    print_rows(rows, as_json, "No models. Make one with `hedgerow train`.")


@app.command()
def describe(model: ModelName, home: HomePath, as_json: AsJson = False) -> None:
    """Show a version's rows, metrics and most important columns; with --json, all that it records."""
    with connected(home) as client:
        description = client.describe(model)
    print_result(description, model_view.model, as_json)


@app.command()
def promote(version: Annotated[str, Argument(help="Such as credit@2.")], home: HomePath) -> None:
    """Make a version live, if every partner still has its cut table and grant."""
    with connected(home) as client:
        live = client.promote(version)
    print(f"{live} is live.")


@app.command()
def rollback(name: str, home: HomePath) -> None:
    """Return to the version that was live before."""
    with connected(home) as client:
        live = client.rollback(name)
    print(f"{live} is live.")


@app.command()
def delete(
    model: Annotated[str, Argument(help="A version such as credit@2; or, with --all, a name.")],
    home: HomePath,
    every: Annotated[bool, Option("--all", help="Delete every version of the name.")] = False,
) -> None:
    """Delete a version for good. Its number is not used again."""
    if ("@" in model) == every:
        raise InputError("Name one version, such as credit@2; or give a bare name with --all.")
    with connected(home) as client:
        deleted = client.delete(model)
    print(f"Deleted {', '.join(deleted)}.")


@app.command("export")
def export_model(model: ModelName, output: Annotated[Path, Option(help="The file to write.")], home: HomePath) -> None:
    """Write a version to a file. It is derived from labels: never give it to a partner."""
    with connected(home) as client:
        client.export_model(model, output)
    print(f"Wrote {output}.")


@app.command("import")
def import_model(
    file: Path,
    home: HomePath,
    name: Annotated[str | None, Option(help="By default, the name it was trained under.")] = None,
) -> None:
    """Store an exported model as the next version of its name."""
    with connected(home) as client:
        stored = client.import_model(file, name)
    print(f"Imported {stored}.")
