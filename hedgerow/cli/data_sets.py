"""Passive: load, preview, refresh and erase what peers may be granted."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option, Typer

from hedgerow.cli import data_set_views, options
from hedgerow.cli.cut_options import COLUMNS_HELP, Buckets, CutOptions, Epsilon, MinBucket
from hedgerow.cli.options import AsJson, HomePath, passive_administration
from hedgerow.cli.output import print_json, print_result, print_rows, progress_bars
from hedgerow_common.errors import InputError
from hedgerow_common.tables.sources.source import Source
from hedgerow_common.tables.values.id_rules import IdRule

if TYPE_CHECKING:
    from hedgerow_passive.app.load_report import Loaded

app = Typer()

_NOBODY_FOUND = 3  # 1 is a failure, and 2 a mistyped command

Name = Annotated[str, Argument(metavar="DATA_SET")]
AsOf = Annotated[str | None, Option(metavar="DATE", help="Keep this snapshot, as true on that day, for back-tests.")]


@app.command()
def add(
    name: Name,
    table: options.File,
    id_column: Annotated[str, Option("--id", metavar="COLUMN", help="The column that identifies a person.")],
    columns: Annotated[list[str], Option(help=COLUMNS_HELP)],
    home: HomePath,
    normalise: Annotated[
        IdRule, Option(help="Compare ids in lower case, or by digits only. Peers do the same.")
    ] = IdRule.EXACT,
    as_of: AsOf = None,
    buckets: Buckets = None,
    min_bucket: MinBucket = None,
    epsilon: Epsilon = None,
    drop: options.Drop = None,
    categorical: options.Categorical = None,
    codes: options.Codes = None,
    encoding: options.Encoding = None,
    sheet: options.Sheet = None,
    query: options.Query = None,
    decimal: options.Decimal = None,
    date_order: options.DateOrder = None,
    as_json: AsJson = False,
) -> None:
    """Load a table and fix its cut table. Nothing is shared until a peer is granted it."""
    source = Source(table, encoding, sheet, query, decimal, date_order)
    cutting = CutOptions(columns, drop, categorical, codes, buckets, min_bucket, epsilon).parsed()
    with progress_bars() as progress:
        progress("read", 0)
        loaded = passive_administration(home).inventory.add(
            name, source, id_column, normalise, cutting, as_of, progress
        )
    _print_loaded(loaded, as_json)


@app.command()
def update(
    name: Name,
    table: options.File,
    home: HomePath,
    as_of: AsOf = None,
    new_cuts: Annotated[
        bool, Option("--new-cuts", help="Make a new cut table. The old one is served too, until `dataset retire`.")
    ] = False,
    force: Annotated[bool, Option("--force", help="Load it however unlike the current snapshot it is.")] = False,
    columns: Annotated[list[str] | None, Option(help=f"With --new-cuts. {COLUMNS_HELP}")] = None,
    buckets: Buckets = None,
    min_bucket: MinBucket = None,
    epsilon: Epsilon = None,
    drop: options.Drop = None,
    categorical: options.Categorical = None,
    codes: options.Codes = None,
    encoding: options.Encoding = None,
    sheet: options.Sheet = None,
    query: options.Query = None,
    decimal: options.Decimal = None,
    date_order: options.DateOrder = None,
    as_json: AsJson = False,
) -> None:
    """Load a new snapshot, check it against the current one, and swap it in once its tags are ready."""
    source = Source(table, encoding, sheet, query, decimal, date_order)
    cut_options = CutOptions(columns, drop, categorical, codes, buckets, min_bucket, epsilon)
    cutting = None
    if new_cuts:
        cutting = cut_options.parsed()
    elif cut_options.any_given:
        raise InputError("Columns, buckets and noise belong to the cut table. To change them, add --new-cuts.")
    with progress_bars() as progress:
        progress("read", 0)
        loaded = passive_administration(home).updating.update(name, source, as_of, cutting, force, progress)
    _print_loaded(loaded, as_json)


def _print_loaded(loaded: "Loaded", as_json: bool) -> None:
    loaded = data_set_views.with_flags(loaded)
    if as_json:
        print_json(loaded)
    else:
        print(data_set_views.loaded(loaded))


@app.command()
def rollback(name: Name, home: HomePath, as_json: AsJson = False) -> None:
    """Undo the last update. People who were erased since then stay erased."""
    with progress_bars() as progress:
        result = passive_administration(home).withdrawing.roll_back(name, progress)
    if as_json:
        print_json(result)
    else:
        print(data_set_views.rolled_back(result))


@app.command()
def retire(
    name: Name,
    home: HomePath,
    cut_table: Annotated[str | None, Argument(help="By default, every cut table but the latest.")] = None,
) -> None:
    """Stop serving an older cut table. Models trained on it can no longer score."""
    retired = passive_administration(home).withdrawing.retire(name, cut_table)
    print(f"Retired cut table {', '.join(retired)}.")


@app.command()
def show(
    name: Name,
    home: HomePath,
    sealed: Annotated[bool, Option("--sealed", help="Under a sealed grant. --json gives the very counts.")] = False,
    columns: Annotated[list[str] | None, Option(help="With --sealed: only these columns. Commas, or repeat.")] = None,
    as_json: AsJson = False,
) -> None:
    """Preview what a peer that is granted this data set would learn."""
    if columns and not sealed:
        raise InputError("--columns goes with --sealed.")
    passive = passive_administration(home)
    if sealed:
        print_result(passive.sealed_previews.of_data_set(name, columns), data_set_views.sealed_preview, as_json)
    else:
        print_result(passive.previews.of_data_set(name), data_set_views.preview, as_json)


@app.command()
def publish(
    name: Name,
    home: HomePath,
    columns: Annotated[
        list[str] | None,
        Argument(
            metavar="[COLUMN[=NAME]]...", help="COLUMN publishes its own name, `all` every name, and COLUMN= hides one."
        ),
    ] = None,
    describe: Annotated[list[str] | None, Option(metavar="COLUMN=TEXT", help="Publish a description. Repeats.")] = None,
) -> None:
    """Let peers see columns' names or descriptions, which are otherwise opaque."""
    passive_administration(home).publishing.publish(name, columns or [], describe or [])
    print(f"Published. Models trained from now on carry these names; `hedgerow dataset show {name}` lists them.")


@app.command()
def forget(
    home: HomePath,
    words: Annotated[list[str] | None, Argument(metavar="DATA_SET [ID]...")] = None,
    every: Annotated[bool, Option("--all", help="From every data set. Give only ids, and no data set's name.")] = False,
    id_options: Annotated[
        list[str] | None, Option("--id", metavar="ID", help="The same as giving it as an argument.")
    ] = None,
    file: Annotated[str | None, Option(metavar="TABLE", help="A table of people.")] = None,
    column: Annotated[str | None, Option(help="Its column of ids, if not named as in the data set.")] = None,
    encoding: options.Encoding = None,
    as_json: AsJson = False,
) -> None:
    """Erase people from every snapshot, and keep them out of later ones. Exits with 3 if none of them was held."""
    from hedgerow_passive.app.forgetting import People

    forgetting = passive_administration(home).forgetting
    ids = list(words or [])
    name = None
    if ids and not every:
        name = ids.pop(0)
    ids += id_options or []
    if not ids and not file:
        raise InputError("Give the data set or --all, and the ids to forget or --file.")
    people = People(ids, Source(file, encoding) if file else None, column)
    if every:
        erased = forgetting.forget_everywhere(people)
    elif name is not None:
        erased = forgetting.forget([name], people)
    else:
        raise InputError("Name the data set, or give --all.")

    held = sum(one.held for one in erased.values())
    if not as_json:
        print(data_set_views.erased(erased))
    elif name is None:
        print_json({"held": held, "data_sets": erased})
    else:
        print_json(erased[name])
    if not held:
        raise Exit(_NOBODY_FOUND)


@app.command()
def remove(name: Name, home: HomePath) -> None:
    """Delete a data set with its cut tables and grants. Models trained on it can no longer score."""
    passive_administration(home).inventory.remove(name)
    print(f"Removed {name}.")


@app.command("list")
def list_data_sets(home: HomePath, as_json: AsJson = False) -> None:
    """Show each data set's snapshots. The last of each is the current one."""
    rows = passive_administration(home).inventory.served()
    print_rows(rows, as_json, "No data sets. Add one with `hedgerow dataset add`.")
