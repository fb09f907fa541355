"""Passive: load, preview, refresh and erase what peers may be granted."""

from collections import defaultdict
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option, Typer

from hedgerow.cli import data_set_views, options
from hedgerow.cli.options import AsJson, HomePath, passive_administration
from hedgerow.cli.output import print_json, print_rows, progress_bars
from hedgerow_common.errors import InputError
from hedgerow_common.tables.sources.source import Source
from hedgerow_common.tables.values.columns import name_key
from hedgerow_common.tables.values.id_rules import IdRule

if TYPE_CHECKING:
    from hedgerow_passive.data_sets.loading import Cutting

app = Typer()

_NOBODY_FOUND = 3  # 1 is a failure, and 2 a mistyped command

Name = Annotated[str, Argument(metavar="DATA_SET")]
AsOf = Annotated[str | None, Option(metavar="DATE", help="Keep this snapshot, as true on that day, for back-tests.")]
Buckets = Annotated[list[str] | None, Option(metavar="[COLUMN=]N", help="The most buckets; 32 by default. Repeats.")]
MinBucket = Annotated[
    list[str] | None, Option(metavar="[COLUMN=]N", help="A bucket's fewest rows; 20 by default. Repeats.")
]
Epsilon = Annotated[
    list[str] | None,
    Option(metavar="[COLUMN=]E", help="Add noise, with this epsilon for each column, or `none`. Repeats."),
]
_COLUMNS = "The columns to share, with commas; or `all`, which leaves out copies of the id and unique text."


@app.command()
def add(
    name: Name,
    table: options.File,
    id_column: Annotated[str, Option("--id", metavar="COLUMN", help="The column that identifies a person.")],
    columns: Annotated[list[str], Option(help=_COLUMNS)],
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
    from hedgerow_passive.data_sets import loading

    source = Source(table, encoding, sheet, query, decimal, date_order)
    cutting = _cutting(columns, drop, categorical, codes, buckets, min_bucket, epsilon)
    with progress_bars() as progress:
        progress("read", 0)
        loaded = loading.add(
            passive_administration(home).state, name, source, id_column, normalise, cutting, as_of, progress
        )
    print_json(loaded) if as_json else print(data_set_views.loaded(loaded))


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
    columns: Annotated[list[str] | None, Option(help=f"With --new-cuts. {_COLUMNS}")] = None,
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
    from hedgerow_passive.data_sets import refreshing

    source = Source(table, encoding, sheet, query, decimal, date_order)
    cut_options = (columns, drop, categorical, codes, buckets, min_bucket, epsilon)
    if any(cut_options) and not new_cuts:
        raise InputError("Columns, buckets and noise belong to the cut table. To change them, add --new-cuts.")
    cutting = _cutting(*cut_options) if new_cuts else None
    with progress_bars() as progress:
        progress("read", 0)
        loaded = refreshing.update(passive_administration(home).state, name, source, as_of, cutting, force, progress)
    print_json(loaded) if as_json else print(data_set_views.loaded(loaded))


@app.command()
def rollback(name: Name, home: HomePath, as_json: AsJson = False) -> None:
    """Undo the last update. People who were erased since then stay erased."""
    from hedgerow_passive.data_sets import refreshing

    with progress_bars() as progress:
        result = refreshing.roll_back(passive_administration(home).state, name, progress)
    print_json(result) if as_json else print(data_set_views.rolled_back(result))


@app.command()
def retire(
    name: Name,
    home: HomePath,
    cut_table: Annotated[str | None, Argument(help="By default, every cut table but the latest.")] = None,
) -> None:
    """Stop serving an older cut table. Models trained on it can no longer score."""
    from hedgerow_passive.data_sets import refreshing

    print(f"Retired cut table {', '.join(refreshing.retire(passive_administration(home).state, name, cut_table))}.")


def _cutting(
    columns: list[str] | None,
    drop: list[str] | None,
    categorical: list[str] | None,
    codes: list[str] | None,
    *disclosure: list[str] | None,
) -> "Cutting":
    from hedgerow_passive.data_sets.disclosure import Choices
    from hedgerow_passive.data_sets.loading import Cutting

    parsers: dict[str, Callable[[str], Any]] = {
        "buckets": int,
        "min_bucket": int,
        "epsilon": lambda text: None if text == "none" else float(text),
    }
    changes: dict[str, dict[str, Any]] = defaultdict(dict)
    for (setting, parse), given in zip(parsers.items(), disclosure, strict=True):
        for text in given or []:
            column, _, value = text.rpartition("=")
            try:
                changes[column][setting] = parse(value)
            except ValueError:
                raise InputError(
                    f"--{setting.replace('_', '-')} takes a number, or COLUMN=NUMBER; not {text!r}."
                ) from None
    for column, numbers in options.codes_by_column(codes).items():
        changes[column]["codes"] = numbers
    named = [text for text in columns or [] if text.strip()]
    return Cutting(named or None, drop or [], categorical or [], Choices(changes.pop("", {}), changes))


@app.command()
def show(name: Name, home: HomePath, as_json: AsJson = False) -> None:
    """Preview what a peer that is granted this data set would learn."""
    from hedgerow_passive.data_sets.preview import preview

    shown = preview(passive_administration(home).state, name)
    print_json(shown) if as_json else print(data_set_views.preview(shown))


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
    from hedgerow_passive.data_sets import catalogue

    state = passive_administration(home).state
    known = set(map(name_key, catalogue.column_names(state, name)))
    names = dict(_assignment(text, known) for text in columns or [])
    descriptions = dict(_assignment(text, known) for text in describe or [])
    if not (names or descriptions) or None in descriptions.values():
        raise InputError("Name the columns to publish, or give --describe COLUMN=TEXT.")
    catalogue.publish(state, name, names, descriptions)
    print(f"Published. Models trained from now on carry these names; `hedgerow dataset show {name}` lists them.")


def _assignment(text: str, known: set[str]) -> tuple[str, str | None]:
    """COLUMN or COLUMN=TEXT. Either part may hold = too, so the column is the longest start that names one."""
    pieces = text.split("=")
    count = next((n for n in range(len(pieces), 1, -1) if name_key("=".join(pieces[:n])) in known), 1)
    return "=".join(pieces[:count]), "=".join(pieces[count:]) if pieces[count:] else None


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
    from hedgerow_passive.access import erasure
    from hedgerow_passive.data_sets import catalogue

    state, words = passive_administration(home).state, words or []
    names, ids = (catalogue.names(state), words) if every else (words[:1], words[1:])
    ids += id_options or []
    if not ids and not file:
        raise InputError("Give the data set or --all, and the ids to forget or --file.")
    if not names:
        raise InputError("There are no data sets." if every else "Name the data set, or give --all.")
    erased = erasure.forget(state, names, ids, Source(file, encoding) if file else None, column)
    held = sum(one.held for one in erased.values())
    if as_json:
        print_json({"held": held, "data_sets": erased} if every else erased[names[0]])
    else:
        print(data_set_views.erased(erased))
    raise Exit(0 if held else _NOBODY_FOUND)


@app.command()
def remove(name: Name, home: HomePath) -> None:
    """Delete a data set with its cut tables and grants. Models trained on it can no longer score."""
    from hedgerow_passive.data_sets import catalogue

    catalogue.remove(passive_administration(home).state, name)
    print(f"Removed {name}.")


@app.command("list")
def list_data_sets(home: HomePath, as_json: AsJson = False) -> None:
    """Show each data set's snapshots. The last of each is the current one."""
    from hedgerow_passive.data_sets import catalogue, snapshots

    state = passive_administration(home).state
    rows = [
        {"data_set": name, **snapshot.summary}
        for name in catalogue.names(state)
        for cut_table in catalogue.get(state, name).cut_tables
        for snapshot in snapshots.served(state, cut_table)
    ]
    print_rows(rows, as_json, "No data sets. Add one with `hedgerow dataset add`.")
