"""What has been asked and served."""

from itertools import chain
from typing import Annotated

from typer import Option, Typer

from hedgerow.cli.options import AsJson, HomePath, administration, passive_administration
from hedgerow.cli.output import print_json_list, print_rows, remark, table
from hedgerow_common import clock

app = Typer()


@app.command()
def usage(home: HomePath, days: Annotated[int, Option(min=1, max=36_500)] = 31, as_json: AsJson = False) -> None:
    """Daily counts (UTC) of ids tested and rows served, for each peer. Both sides' counts reconcile."""
    print_rows(administration(home).usage(days), as_json, "Nothing has been tested or served.")


@app.command()
def audit(
    home: HomePath,
    person: Annotated[
        str | None, Option("--id", help="Only the requests that disclosed this person's buckets.")
    ] = None,
    peer: Annotated[str | None, Option(help="Only this peer's requests.")] = None,
    since: Annotated[str | None, Option(metavar="DATE", help="Only requests from this day (UTC) on.")] = None,
    last: Annotated[
        int | None, Option(min=1, max=10**12, help="Only the latest so many. 1,000 without --id or --since.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Passive: the record of peers' requests."""
    from hedgerow_passive.access.audit import Record, records

    most = last or (None if person or since else 1_000)
    day = clock.check_day(since, "--since") if since else ""
    pages = records(passive_administration(home).state, person, peer, day, most)
    first = next(pages, [])
    if len(first) == most and not last:
        remark(f"These are the latest {most:,} requests. --since or --last gives more.")
    if as_json:
        print_json_list(record.as_dict() for page in chain([first], pages) for record in page)
        return
    for page in chain([first], pages):
        rows = [{**found, "columns": len(found["columns"]) or None} for found in map(Record.as_dict, page)]
        print(table(rows, "No request disclosed this person's buckets." if person else "No requests."))
    if person:
        print("Membership tests are blind: they show only as counts, in `hedgerow usage`.")
