"""What a partner says about its data sets, checked before anything relies on it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import grpc

from hedgerow_active.peers.diagnosis import Fault
from hedgerow_active.peers.links import Link
from hedgerow_common import limits
from hedgerow_common.errors import LimitError, ProtocolError
from hedgerow_common.messages import from_message
from hedgerow_common.rpc.transport import PROTOCOL_VERSION
from hedgerow_common.sealed.terms import MOST_COLUMNS
from hedgerow_common.tables.values.id_rules import IdRule
from hedgerow_common.v1 import split_service_pb2 as pb

_TOKEN = re.compile(r"[0-9A-Za-z-]{1,64}")
_DAY = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")


@dataclass(frozen=True)
class SharedColumn:
    number: int
    name: str
    description: str
    size: int
    ordered: bool
    epsilon: float  # 0 without noise


@dataclass(frozen=True)
class Snapshot:
    id: str
    rows: int
    as_of: str = ""


@dataclass(frozen=True)
class DataSetDescription:
    cut_table: str
    id_rule: str
    columns: tuple[SharedColumn, ...]
    snapshots: tuple[Snapshot, ...]  # oldest first
    tags_version: str  # empty until the current snapshot's tags are ready
    erasures: int
    grant_ends: str
    sealed: bool = False
    weekly_lookups: int = 0

    @property
    def current(self) -> Snapshot:
        return self.snapshots[-1]


def granted_data_sets(link: Link, seconds: float) -> list[str] | Fault:
    """Their names, or why the peer cannot be used."""
    name = link.peer.name
    if fault := link.diagnose():
        return fault
    try:
        listed = link.stub.ListDataSets(pb.ListDataSetsRequest(), timeout=seconds)
    except grpc.RpcError as error:
        if error.code() == grpc.StatusCode.UNIMPLEMENTED:
            return Fault("protocol version mismatch", "Upgrade the older side.")
        return Fault("refused", str(link.explain(error)))
    if listed.protocol_version != PROTOCOL_VERSION:
        versions = f"We speak version {PROTOCOL_VERSION} and {name} speaks {listed.protocol_version}."
        return Fault("protocol version mismatch", f"{versions} Upgrade the older side.")
    if not listed.data_sets:
        return Fault("no grant", f"Ask {name}'s operator to run `hedgerow peer grant`.")
    return list(listed.data_sets)


def describe(link: Link, selection: pb.Selection, seconds: float, most_ids: int) -> DataSetDescription:
    request = pb.DescribeDataSetRequest(selection=selection, protocol_version=PROTOCOL_VERSION)
    try:
        reply = link.stub.DescribeDataSet(request, timeout=seconds)
    except grpc.RpcError as error:
        raise link.explain(error) from None
    description = checked(reply, most_ids)
    if selection.cut_table not in ("", description.cut_table):
        raise ProtocolError("It described another cut table.")
    return description


def checked(reply: pb.DescribeDataSetResponse, most_ids: int) -> DataSetDescription:
    if not reply.snapshots or len(reply.columns) > limits.MAX_COLUMNS or reply.id_rule not in list(IdRule):
        raise ProtocolError("Its description has no snapshot, too many columns or an unknown id rule.")
    description = from_message(reply, DataSetDescription)
    _check_columns(description.columns)
    if description.sealed and len(description.columns) > MOST_COLUMNS:
        raise ProtocolError("Its sealed grant has too many columns.")
    _check_snapshots(description.snapshots, most_ids)
    if description.grant_ends and not _is_day(description.grant_ends):
        raise ProtocolError("Its grant's last day is malformed.")
    check_token(description.cut_table)
    if description.tags_version:
        check_token(description.tags_version)
    return description


def _check_columns(columns: Sequence[SharedColumn]) -> None:
    numbers = [column.number for column in columns]
    if numbers != sorted(set(numbers)) or len({column.name for column in columns}) < len(columns):
        raise ProtocolError("Its columns repeat or are out of order.")
    for column in columns:
        text = column.name + column.description
        if not 2 <= column.size <= 256 or len(text) > 300 or not text.isprintable() or not 0 <= column.epsilon < 1e308:
            raise ProtocolError("One of its columns has an impossible size, name or epsilon.")


def _check_snapshots(snapshots: Sequence[Snapshot], most_ids: int) -> None:
    days = [snapshot.as_of for snapshot in snapshots]
    if not days[-1]:  # only the current one may be undated
        days.pop()
    if days != sorted(set(days)) or not all(map(_is_day, days)):
        raise ProtocolError("Its snapshots' dates are malformed or out of order.")
    for snapshot in snapshots:
        check_token(snapshot.id)
        check_size(snapshot.rows, most_ids)


def _is_day(text: str) -> bool:
    try:
        return bool(_DAY.fullmatch(text) and date.fromisoformat(text))
    except ValueError:
        return False


def check_token(name: str) -> str:
    """A partner's name for a snapshot or version, which goes into file names and results."""
    if not _TOKEN.fullmatch(name):
        raise ProtocolError("It sent a malformed name for a cut table, snapshot or version.")
    return name


def check_size(ids: int, most_ids: int) -> None:
    if ids > most_ids:
        raise LimitError(f"It lists {ids:,} ids, and `max_partner_ids` in hedgerow.toml allows {most_ids:,}.")
