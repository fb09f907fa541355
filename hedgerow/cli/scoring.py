"""Commands that use a trained model."""

from pathlib import Path
from typing import Annotated

from typer import Exit, Option, Typer

from hedgerow.cli import options, views
from hedgerow.cli.flags import spelled
from hedgerow.cli.options import AsJson, HomePath, ModelName, connected
from hedgerow.cli.output import plain, print_json, print_result, remark
from hedgerow_common.errors import InputError
from hedgerow_common.tables.sources.source import Source

app = Typer()

_DRIFTED = 3  # 1 is a failure, and 2 a mistyped command
IdColumn = Annotated[str | None, Option("--id", metavar="COLUMN", help="The id column, if not named as in training.")]
Fallback = Annotated[
    bool, Option("--fallback", help="Score rows that are unmatched, or whose partner is silent, without that partner.")
]
Force = Annotated[bool, Option("--force", help="Score even if a column is plainly not what the model was trained on.")]


@app.command()
def predict(
    model: ModelName,
    table: options.File,
    home: HomePath,
    output: Annotated[Path | None, Option(help="A .csv or .parquet file. By default, CSV on standard output.")] = None,
    id_column: IdColumn = None,
    exchange: options.Exchange = "root",
    fallback: Fallback = False,
    reasons: Annotated[
        int, Option(metavar="K", min=0, max=100, help="Add the K columns that moved each score most.")
    ] = 0,
    force: Force = False,
    date: options.Date = None,
    encoding: options.Encoding = None,
    sheet: options.Sheet = None,
    query: options.Query = None,
    decimal: options.Decimal = None,
    date_order: options.DateOrder = None,
    as_json: AsJson = False,
) -> None:
    """Active: score a table, one row out for each row in."""
    if as_json and not output:
        raise InputError("--json prints a summary, so the scores need --output.")
    if output and output.resolve() == Path(table).resolve():
        raise InputError("--output would overwrite the table. Choose another file.")
    source = Source(table, encoding, sheet, query, decimal, date_order)
    with connected(home) as client:
        summary = client.predict_to(
            model,
            source,
            output,
            id=id_column,
            date=date,
            exchange=exchange,
            fallback=fallback,
            reasons=reasons,
            force=force,
        )
    for warning in summary.warnings:
        remark(f"Warning: {spelled(warning)}")
    if as_json:
        print_json(summary)
    elif output:
        print(f"{views.scored(summary)} Wrote {output}.")
        for partner, snapshot in sorted(summary.snapshots.items()):
            print(f"{partner} answered from snapshot {snapshot}.")


@app.command()
def evaluate(
    model: ModelName,
    table: options.File,
    home: HomePath,
    against: Annotated[str | None, Option(metavar="MODEL", help="Compare with this one, on the same rows.")] = None,
    label: Annotated[
        str | None, Option(metavar="COLUMN", help="The label column, if not named as in training.")
    ] = None,
    include_trained: Annotated[
        bool, Option("--include-trained", help="Also count the people whom a model was trained on.")
    ] = False,
    id_column: IdColumn = None,
    fallback: Fallback = False,
    force: Force = False,
    date: options.Date = None,
    encoding: options.Encoding = None,
    sheet: options.Sheet = None,
    query: options.Query = None,
    decimal: options.Decimal = None,
    date_order: options.DateOrder = None,
    as_json: AsJson = False,
) -> None:
    """Active: measure a model on a labelled table, or compare two."""
    source = Source(table, encoding, sheet, query, decimal, date_order)
    with connected(home) as client:
        result = client.evaluate(
            model,
            source,
            against=against,
            label=label,
            include_trained=include_trained,
            id=id_column,
            date=date,
            fallback=fallback,
            force=force,
        )
    print_result(result, views.comparison, as_json)


@app.command()
def drift(
    model: ModelName,
    table: options.File,
    home: HomePath,
    threshold: Annotated[
        float,
        Option(
            min=0, help="Exit with 3 if a stability index is above this, or a match rate moves by this share of itself."
        ),
    ] = 0.25,
    id_column: IdColumn = None,
    date: options.Date = None,
    encoding: options.Encoding = None,
    sheet: options.Sheet = None,
    query: options.Query = None,
    decimal: options.Decimal = None,
    date_order: options.DateOrder = None,
    as_json: AsJson = False,
) -> None:
    """Active: compare a table's scores, columns and match rate with those of training."""
    with connected(home) as client:
        result = client.drift(
            model, Source(table, encoding, sheet, query, decimal, date_order), id=id_column, date=date
        )
    indexes = [result.match_psi, result.score_psi, *(column.psi for column in result.columns)]
    changes = [partner.change for partner in result.partners]
    drifted = max(*indexes, *changes) > threshold or not any(partner.rate for partner in result.partners)
    if as_json:
        print_json({**plain(result), "drifted": drifted})
    else:
        print(views.drift(result, threshold))
    if drifted:
        raise Exit(_DRIFTED)


@app.command()
def report(model: ModelName, output: Annotated[Path, Option(help="The HTML file to write.")], home: HomePath) -> None:
    """Active: write a one-page report on a model, for a risk committee."""
    with connected(home) as client:
        client.report(model, output)
    print(f"Wrote {output}.")
