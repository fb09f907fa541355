"""The `train` command."""

from typing import Annotated, Any, Literal

from typer import Option, Typer

from hedgerow.cli import options, views
from hedgerow.cli.options import AsJson, HomePath, connected, listed
from hedgerow.cli.output import print_json, remark
from hedgerow_common.errors import InputError
from hedgerow_common.tables.sources.source import Source

app = Typer()


@app.command()
def train(
    table: options.File,
    id_column: Annotated[str, Option("--id", metavar="COLUMN", help="The column that identifies a person.")],
    label: Annotated[str, Option(metavar="COLUMN", help="The column to predict.")],
    partners: Annotated[list[str], Option("--with", metavar="PEER/DATA_SET", help="A partner's data set. Repeats.")],
    name: Annotated[str, Option(help="The model's name. Each training makes its next version.")],
    home: HomePath,
    task: Annotated[
        Literal["binary", "multiclass", "regression"] | None, Option(help="Inferred where it is plain.")
    ] = None,
    positive: Annotated[str | None, Option(metavar="LABEL", help="The class whose probability is the score.")] = None,
    algorithm: Annotated[Literal["forest", "boosting"], Option()] = "forest",
    exchange: options.Exchange = "root",
    holdout: Annotated[
        float | None, Option(help="The share of customers kept for metrics: 0.2 by default, 0 for none.")
    ] = None,
    holdout_after: Annotated[str | None, Option(metavar="DATE", help="Hold out the rows with a later --date.")] = None,
    date: options.Date = None,
    weight: Annotated[str | None, Option(metavar="COLUMN", help="Each row's weight in training.")] = None,
    balance: Annotated[bool, Option("--balance", help="Give each class the same total weight.")] = False,
    baseline: Annotated[bool, Option(help="Also fit on our own columns alone, to show what partners add.")] = True,
    trees: Annotated[int | None, Option(help="How many; for boosting, the most rounds.")] = None,
    max_depth: Annotated[int | None, Option(help="A tree's most levels.")] = None,
    min_leaf: Annotated[int | None, Option(help="A leaf's fewest rows.")] = None,
    min_gain: Annotated[float | None, Option(help="A split's least gain.")] = None,
    row_fraction: Annotated[float | None, Option(help="Rows drawn for each tree, as a share of all.")] = None,
    tree_columns: Annotated[float | None, Option(help="The share of columns drawn for each tree.")] = None,
    node_columns: Annotated[float | None, Option(help="The share of a tree's columns drawn at each node.")] = None,
    seed: Annotated[int | None, Option(help="For the holdout and the trees.")] = None,
    learning_rate: Annotated[float | None, Option(help="Boosting: each tree's step.")] = None,
    early_stopping: Annotated[
        int | None, Option(metavar="ROUNDS", help="Boosting: stop after so many without gain; 0 never.")
    ] = None,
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
) -> None:
    """Active: train a model on our table and partners' data sets."""
    if exchange == "per-node":
        remark("Under per-node, partners see which rows share a node, and can infer labels from that.")
    with connected(home, on_read=lambda read: remark(views.reading(read))) as client:
        result: Any = (client.submit if detach else client.train)(
            Source(table, encoding, sheet, query, decimal, date_order),
            id=id_column,
            label=label,
            partners=listed(partners),
            name=name,
            task=task,
            positive=positive,
            algorithm=algorithm,
            exchange=exchange,
            holdout=holdout,
            holdout_after=holdout_after,
            date=date,
            weight=weight,
            balance=balance,
            baseline=baseline,
            monotone=_constraints(monotone or []),
            drop=drop or [],
            categorical=categorical or [],
            codes=options.codes_by_column(codes),
            request_id=request_id,
            trees=trees,
            max_depth=max_depth,
            min_leaf=min_leaf,
            min_gain=min_gain,
            row_fraction=row_fraction,
            tree_columns=tree_columns,
            node_columns=node_columns,
            seed=seed,
            learning_rate=learning_rate,
            early_stopping=early_stopping,
        )
    print_json(result) if as_json else print(views.queued(result) if detach else views.model(result))


def _constraints(typed: list[str]) -> dict[str, int]:
    directions = {"up": 1, "1": 1, "+1": 1, "down": -1, "-1": -1}
    constraints = {}
    for text in typed:
        # With one direction there is one column, whatever commas its name has.
        for piece in listed([text]) if text.count("=") > 1 or text.startswith('"') else [text]:
            column, _, direction = piece.rpartition("=")
            if not column or direction not in directions:
                raise InputError(f"--monotone takes COLUMN=up or COLUMN=down; not {piece!r}.")
            constraints[column] = directions[direction]
    return constraints
