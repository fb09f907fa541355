"""Pin other organisations and, at a passive party, grant them data sets."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from hedgerow.cli.options import AsJson, HomePath, administration, listed, passive_administration
from hedgerow.cli.output import print_rows, progress_bars
from hedgerow_common.errors import InputError
from hedgerow_common.names import printable

if TYPE_CHECKING:
    from hedgerow_passive.store.state import State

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
    name: Annotated[str | None, Option(help="What to call the peer, if not its own name.")] = None,
    fingerprint: Annotated[
        str | None, Option(help="What the peer's operator told you by another way. Nothing is pinned unless it fits.")
    ] = None,
    replace: Annotated[bool, Option("--replace", help="Accept a known peer's new CA. Needs --fingerprint.")] = False,
) -> None:
    """Pin a peer's certificate authority. Run it again to change a peer."""
    admin = administration(home)
    if address and not admin.home.is_active:
        raise InputError("A passive party never connects to its peers, so it takes no --address.")
    granted = []
    if not (data_sets or columns or expires or daily_ids is not None or live_ids is not None):
        peer = admin.add_peer(certificate, address, name, replace, fingerprint)
    else:
        passive = passive_administration(home)
        with passive.state.database.transaction():
            peer = passive.add_peer(certificate, address, name, replace, fingerprint)
            granted = _grant(passive.state, peer.name, data_sets, columns, expires, daily_ids, live_ids)
    checked = "Its fingerprint is the one that you gave."
    if not fingerprint:
        checked = "Without --fingerprint it is unchecked: compare this with the one that its operator sees."
    print(f"Pinned {peer.name}. {checked}", f"Fingerprint: {peer.fingerprint}", *granted, sep="\n")


@app.command()
def grant(
    peer: PeerName,
    home: HomePath,
    data_sets: DataSets = None,
    columns: Columns = None,
    expires: Expires = None,
    daily_ids: DailyIds = None,
    live_ids: LiveIds = None,
) -> None:
    """Passive: make or change a peer's grants. What is not given stays as it was, also after a revocation."""
    if not data_sets and daily_ids is None and live_ids is None:
        raise InputError("Give --dataset, --daily-ids or --live-ids.")
    state = passive_administration(home).state
    with state.database.transaction():
        granted = _grant(state, peer, data_sets, columns, expires, daily_ids, live_ids)
    print(*granted, sep="\n")


def _grant(
    state: "State",
    peer: str,
    data_sets: list[str] | None,
    columns: list[str] | None,
    expires: str | None,
    daily_ids: int | None,
    live_ids: int | None,
) -> list[str]:
    from hedgerow_passive.access import grants, quota
    from hedgerow_passive.data_sets import preview

    if (columns or expires) and not data_sets:
        raise InputError("--columns and --expires belong to a grant: add --dataset.")
    lines = []
    for data_set in listed(data_sets):
        made = grants.grant(state, peer, data_set, columns or None, expires)
        until = f"until {made.expires}" if made.expires else "without expiry"
        lines.append(f"Granted {peer} {len(made.column_names):,} columns of {data_set}, {until}.")
        lines.append(printable(preview.consequences(state, made), 2_000))
    allowed = quota.change(state, peer, daily_ids, live_ids)
    kept = f"The last {allowed.live_ids:,} are kept for live scoring."
    return [*lines, f"{peer} may test or name {allowed.daily_ids:,} ids a day. {kept}"]


@app.command()
def revoke(peer: PeerName, data_set: Annotated[str, Option("--dataset")], home: HomePath) -> None:
    """Passive: withdraw one grant."""
    from hedgerow_passive.access import grants

    grants.revoke(passive_administration(home).state, peer, data_set)
    print(f"{peer} may no longer use {data_set}.")


@app.command()
def remove(peer: PeerName, home: HomePath) -> None:
    """Unpin a peer, with all its grants and tags."""
    administration(home).remove_peer(peer)
    print(f"Removed {peer}.")


@app.command("rotate-key")
def rotate_key(peer: PeerName, home: HomePath) -> None:
    """Passive: replace a peer's OPRF keys, so that the lookups it has kept say nothing about later snapshots."""
    from hedgerow_passive.access import grants

    with progress_bars() as progress:
        rotated = grants.rotate_keys(passive_administration(home).state, peer, lambda done: progress("tags", done))
    print(f"Rotated {peer}'s key for: {', '.join(rotated) or 'nothing, since it has no grant'}.")


@app.command("list")
def list_peers(home: HomePath, as_json: AsJson = False) -> None:
    """Show the peers and, at a passive party, their grants."""
    admin = administration(home)
    rows: list[dict[str, object]] = []
    for peer in admin.peers():
        if admin.home.is_active:
            rows.append({"peer": peer.name, "address": peer.address, "fingerprint": peer.fingerprint})
            continue
        from hedgerow_passive.access import grants, quota

        held = [
            {
                "data_set": grant.data_set,
                "columns": grant.column_names if as_json else len(grant.column_names),
                "expires": grant.expires,
                "tags": grants.tags_state(passive_administration(home).state, grant),
            }
            for grant in grants.every(passive_administration(home).state)
            if grant.peer == peer.name
        ]
        for one in held or [dict.fromkeys(["data_set", "columns", "expires", "tags"])]:
            rows.append(
                {
                    "peer": peer.name,
                    **one,
                    **vars(quota.of(passive_administration(home).state, peer.name)),
                    "fingerprint": peer.fingerprint,
                }
            )
    print_rows(rows, as_json, "No peers. Add one with `hedgerow peer add`.")
