"""The `train` command."""

from typing import Annotated, Any

from typer import Option, Typer

from hedgerow.cli import model_view, options, views
from hedgerow.cli.declared_options import with_train_options
from hedgerow.cli.options import AsJson, HomePath, connected, listed
from hedgerow.cli.output import print_result, remark
from hedgerow_common.errors import InputError
from hedgerow_common.tables.sources.source import Source

app = Typer()


@app.command()
@with_train_options
def train(
    table: options.File,
    id_column: Annotated[str, Option("--id", metavar="COLUMN", help="The column that identifies a person.")],
    label: Annotated[str, Option(metavar="COLUMN", help="The column to predict.")],
    partners: Annotated[list[str], Option("--with", metavar="PEER/DATA_SET", help="A partner's data set. Repeats.")],
    name: Annotated[str, Option(help="The model's name. Each training makes its next version.")],
    home: HomePath,
    *,
    exchange: options.Exchange = "root",
    baseline: Annotated[bool, Option(help="Also fit without partners, to value them and to fall back on.")] = True,
    monotone: Annotated[
        list[str] | None,
        Option(metavar="COLUMN=up|down", help="Boosting: the score may only rise, or fall, with it. Repeats."),
    ] = None,
    drop: options.Drop = None,
    categorical: options.Categorical = None,
    codes: options.Codes = None,
    encoding: options.Encoding = None,
    sheet: options.Sheet = None,
    query: options.Query = None,
    decimal: options.Decimal = None,
    date_order: options.DateOrder = None,
    request_id: Annotated[
        str | None, Option(help="Submitting the same job again with the same id trains once.")
    ] = None,
    detach: Annotated[bool, Option("--detach", help="Queue the job and return.")] = False,
    as_json: AsJson = False,
    **declared: Any,
) -> None:
    """Active: train a model on our table and partners' data sets."""
    if exchange == "per-node":
        remark("Under per-node, partners see which rows share a node, and can infer labels from that.")
    source = Source(table, encoding, sheet, query, decimal, date_order)
    arguments: dict[str, Any] = {
        "id": id_column,
        "label": label,
        "partners": listed(partners),
        "name": name,
        "exchange": exchange,
        "baseline": baseline,
        "monotone": _constraints(monotone or []),
        "drop": drop or [],
        "categorical": categorical or [],
        "codes": options.codes_by_column(codes),
        "request_id": request_id,
        **declared,
    }
    with connected(home, on_read=lambda read: remark(views.reading(read))) as client:
        if detach:
            result: Any = client.submit(source, **arguments)
            view: Any = views.queued
        else:
            result = client.train(source, **arguments)
            view = model_view.model
    print_result(result, view, as_json)


def _constraints(typed: list[str]) -> dict[str, int]:
    directions = {"up": 1, "1": 1, "+1": 1, "down": -1, "-1": -1}
    constraints = {}
    for text in typed:
        pieces = [text]  # with one direction there is one column, whatever commas its name has
        if text.count("=") > 1 or text.startswith('"'):
            pieces = listed([text])
        for piece in pieces:
            column, _, direction = piece.rpartition("=")
            if not column or direction not in directions:
                raise InputError(f"--monotone takes COLUMN=up or COLUMN=down; not {piece!r}.")
            constraints[column] = directions[direction]
    return constraints
