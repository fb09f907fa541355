"""Pin other organisations and, at a passive party, grant them data sets."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

from typer import Argument, Option, Typer

from hedgerow.cli.options import AsJson, HomePath, administration, listed, passive_administration
from hedgerow.cli.output import print_rows, progress_bars
from hedgerow_common.errors import InputError
from hedgerow_common.names import printable
from hedgerow_common.storage.home import Home

if TYPE_CHECKING:
    from hedgerow_common.storage.peers import Peer
    from hedgerow_passive.app.granting import Granted, Terms
    from hedgerow_passive.app.peer_overview import PeerStatus

app = Typer()

PeerName = Annotated[str, Argument(metavar="PEER")]
DataSets = Annotated[list[str] | None, Option("--dataset", help="Passive: a data set to grant. Repeats.")]
Columns = Annotated[list[str] | None, Option(help="Passive: grant only these columns, or `all`. Commas, or repeat.")]
Expires = Annotated[str | None, Option(metavar="DATE", help="Passive: the grant's last day (UTC), or `never`.")]
DailyIds = Annotated[
    int | None,
    Option(min=0, max=10**15, help="Passive: ids tested plus rows named, each day. 5,000,000 until it is set."),
]
LiveIds = Annotated[
    int | None,
    Option(min=0, max=10**15, help="Passive: how many of those only live scoring may spend. A tenth until it is set."),
]
Sealed = Annotated[
    bool | None,
    Option(
        "--sealed/--open", help="Passive: give only a score for each person, or their buckets. Open until it is set."
    ),
]
WeeklyFits = Annotated[
    int | None, Option(min=0, max=10**9, help="Passive, sealed: fits of a data set each week. 20 until it is set.")
]
WeeklyLookups = Annotated[
    int | None, Option(min=0, max=10**9, help="Passive, sealed: lookups of one person each week. 50 until it is set.")
]


@app.command()
def add(
    certificate: Annotated[Path, Argument(help="The NAME.pem that the peer's `hedgerow init` wrote.")],
    home: HomePath,
    address: Annotated[str | None, Option(metavar="HOST:PORT", help="Active: where the peer listens.")] = None,
    data_sets: DataSets = None,
    columns: Columns = None,
    expires: Expires = None,
    daily_ids: DailyIds = None,
    live_ids: LiveIds = None,
    sealed: Sealed = None,
    weekly_fits: WeeklyFits = None,
    weekly_lookups: WeeklyLookups = None,
    name: Annotated[str | None, Option(help="What to call the peer, if not its own name.")] = None,
    fingerprint: Annotated[
        str | None, Option(help="What the peer's operator told you by another way. Nothing is pinned unless it fits.")
    ] = None,
    replace: Annotated[bool, Option("--replace", help="Accept a known peer's new CA. Needs --fingerprint.")] = False,
) -> None:
    """Pin a peer's certificate authority. Run it again to change a peer."""
    if address and not Home.open(home).is_active:
        raise InputError("A passive party never connects to its peers, so it takes no --address.")
    limits = _Limits(daily_ids, live_ids, weekly_fits, weekly_lookups)
    if data_sets or columns or expires or sealed is not None or limits != _Limits():
        passive = passive_administration(home)
        terms = _terms(data_sets, columns, expires, sealed, limits)
        granted = passive.add_granted_peer(certificate, terms, name, replace, fingerprint)
        _print_pinned(granted.peer, fingerprint)
        _print_granted(granted)
    else:
        peer = administration(home).add_peer(certificate, address, name, replace, fingerprint)
        _print_pinned(peer, fingerprint)


def _print_pinned(peer: "Peer", given_fingerprint: str | None) -> None:
    if given_fingerprint:
        checked = "Its fingerprint is the one that you gave."
    else:
        checked = "Without --fingerprint it is unchecked: compare this with the one that its operator sees."
    print(f"Pinned {peer.name}. {checked}")
    print(f"Fingerprint: {peer.fingerprint}")


@app.command()
def grant(
    peer: PeerName,
    home: HomePath,
    data_sets: DataSets = None,
    columns: Columns = None,
    expires: Expires = None,
    daily_ids: DailyIds = None,
    live_ids: LiveIds = None,
    sealed: Sealed = None,
    weekly_fits: WeeklyFits = None,
    weekly_lookups: WeeklyLookups = None,
) -> None:
    """Passive: make or change a peer's grants. What is not given stays as it was, also after a revocation."""
    limits = _Limits(daily_ids, live_ids, weekly_fits, weekly_lookups)
    if not data_sets and limits == _Limits():
        raise InputError("Give --dataset, or a limit such as --daily-ids.")
    passive = passive_administration(home)
    _print_granted(passive.granting.grant(peer, _terms(data_sets, columns, expires, sealed, limits)))


class _Limits(NamedTuple):
    """Those that belong to a peer, and not to one of its grants."""

    daily_ids: int | None = None
    live_ids: int | None = None
    weekly_fits: int | None = None
    weekly_lookups: int | None = None


def _terms(
    data_sets: list[str] | None, columns: list[str] | None, expires: str | None, sealed: bool | None, limits: _Limits
) -> "Terms":
    from hedgerow_passive.app.granting import Terms

    if (columns or expires or sealed is not None) and not data_sets:
        raise InputError("--columns, --expires, --sealed and --open belong to a grant: add --dataset.")
    return Terms(listed(data_sets), columns or None, expires, sealed=sealed, **limits._asdict())


def _print_granted(granted: "Granted") -> None:
    peer = granted.peer.name
    for made in granted.grants:
        until = f"until {made.expires}" if made.expires else "without expiry"
        kind = "sealed, " if made.sealed else ""
        print(f"Granted {peer} {len(made.columns):,} columns of {made.data_set}, {kind}{until}.")
        print(printable(made.consequences, 2_000))
    kept = f"The last {granted.quota.live_ids:,} are kept for live scoring."
    print(f"{peer} may test or name {granted.quota.daily_ids:,} ids a day. {kept}")
    if not granted.grants:
        caps = f"{granted.quota.weekly_fits:,} fits, and {granted.quota.weekly_lookups:,} lookups of each person"
        print(f"A sealed grant allows it {caps}, a week.")


@app.command()
def revoke(peer: PeerName, data_set: Annotated[str, Option("--dataset")], home: HomePath) -> None:
    """Passive: withdraw one grant."""
    passive_administration(home).granting.revoke(peer, data_set)
    print(f"{peer} may no longer use {data_set}.")


@app.command()
def remove(peer: PeerName, home: HomePath) -> None:
    """Unpin a peer, with all its grants and tags."""
    administration(home).remove_peer(peer)
    print(f"Removed {peer}.")


@app.command("rotate-key")
def rotate_key(peer: PeerName, home: HomePath) -> None:
    """Passive: replace a peer's OPRF keys, so that the lookups it has kept say nothing about later snapshots."""
    with progress_bars() as progress:
        rotated = passive_administration(home).key_rotation.rotate(peer, progress)
    print(f"Rotated {peer}'s key for: {', '.join(rotated) or 'nothing, since it has no grant'}.")


@app.command("list")
def list_peers(home: HomePath, as_json: AsJson = False) -> None:
    """Show the peers and, at a passive party, their grants."""
    rows: list[dict[str, object]] = []
    if Home.open(home).is_active:
        for peer in administration(home).peers():
            rows.append({"peer": peer.name, "address": peer.address, "fingerprint": peer.fingerprint})
    else:
        for status in passive_administration(home).peer_overview.all():
            rows += _grant_rows(status, as_json)
    print_rows(rows, as_json, "No peers. Add one with `hedgerow peer add`.")


def _grant_rows(status: "PeerStatus", as_json: bool) -> list[dict[str, object]]:
    """A row for each grant, or one with blanks for a peer that has none. Only JSON has room for columns' names."""
    blank: dict[str, object] = {
        "peer": status.peer.name,
        "data_set": None,
        "columns": None,
        "expires": None,
        "tags": None,
        "sealed": None,
        "fits_this_week": None,
        "weekly_fits": status.quota.weekly_fits,
        "weekly_lookups": status.quota.weekly_lookups,
        "daily_ids": status.quota.daily_ids,
        "live_ids": status.quota.live_ids,
        "fingerprint": status.peer.fingerprint,
    }
    rows = []
    for held in status.grants:
        row = blank | vars(held)
        if not as_json:
            row["columns"] = len(held.columns)
        rows.append(row)
    return rows or [blank]
