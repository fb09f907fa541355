"""What has been asked and served."""

from itertools import chain
from typing import Annotated, Any

from typer import Option, Typer

from hedgerow.cli.options import AsJson, HomePath, administration, passive_administration
from hedgerow.cli.output import print_json_list, print_rows, remark, table
from hedgerow_common import clock

app = Typer()

_USUAL_RECORDS = 1_000


@app.command()
def usage(home: HomePath, days: Annotated[int, Option(min=1, max=36_500)] = 31, as_json: AsJson = False) -> None:
    """Daily counts (UTC) of ids tested and rows served, for each peer. Both sides' counts reconcile."""
    print_rows(administration(home).usage(days), as_json, "Nothing has been tested or served.")


@app.command()
def audit(
    home: HomePath,
    person: Annotated[
        str | None, Option("--id", help="Only the requests that disclosed this person's buckets or score.")
    ] = None,
    peer: Annotated[str | None, Option(help="Only this peer's requests.")] = None,
    since: Annotated[str | None, Option(metavar="DATE", help="Only requests from this day (UTC) on.")] = None,
    last: Annotated[
        int | None, Option(min=1, max=10**12, help="Only the latest so many. 1,000 without --id or --since.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Passive: the record of peers' requests."""
    most = last
    if not (last or person or since):
        most = _USUAL_RECORDS
    first_day = ""
    if since:
        first_day = clock.check_day(since, "--since")
    pages = passive_administration(home).audit(person, peer, first_day, most)
    first_page = next(pages, [])
    if len(first_page) == most and not last:
        remark(f"These are the latest {most:,} requests. --since or --last gives more.")
    pages = chain([first_page], pages)
    if as_json:
        print_json_list(record.as_dict() for page in pages for record in page)
        return
    if_empty = "No request disclosed this person's buckets or score." if person else "No requests."
    for page in pages:
        print(table([_with_column_count(record.as_dict()) for record in page], if_empty))
    if person:
        print("Membership tests are blind: they show only as counts, in `hedgerow usage`.")


def _with_column_count(record: dict[str, Any]) -> dict[str, Any]:
    """In place of their names, for which a table has no room."""
    return {**record, "columns": len(record["columns"]) or None}
