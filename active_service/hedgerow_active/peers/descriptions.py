"""What a partner says about a data set, checked before anything relies on it."""

import re
from datetime import date

import grpc

from hedgerow_active.peers.links import Link
from hedgerow_common import limits
from hedgerow_common.errors import LimitError, ProtocolError
from hedgerow_common.rpc.transport import PROTOCOL_VERSION
from hedgerow_common.tables.values.id_rules import IdRule
from hedgerow_common.v1.split_service_pb2 import DescribeDataSetRequest, DescribeDataSetResponse, Selection

_TOKEN = re.compile(r"[0-9A-Za-z-]{1,64}")
_DAY = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")


def describe(link: Link, selection: Selection, seconds: float) -> DescribeDataSetResponse:
    request = DescribeDataSetRequest(selection=selection, protocol_version=PROTOCOL_VERSION)
    try:
        description: DescribeDataSetResponse = link.stub.DescribeDataSet(request, timeout=seconds)
    except grpc.RpcError as error:
        raise link.explain(error) from None
    check(description, link.state.home.settings.max_partner_ids)
    if selection.cut_table not in ("", description.cut_table):
        raise ProtocolError("It described another cut table.")
    return description


def check(description: DescribeDataSetResponse, most_ids: int) -> None:
    columns, snapshots = description.columns, description.snapshots
    numbers, days = [column.number for column in columns], [s.as_of for s in snapshots]
    if not snapshots or len(columns) > limits.MAX_COLUMNS or description.id_rule not in list(IdRule):
        raise ProtocolError("Its description has no snapshot, too many columns or an unknown id rule.")
    if numbers != sorted(set(numbers)) or len({column.name for column in columns}) < len(columns):
        raise ProtocolError("Its columns repeat or are out of order.")
    for column in columns:
        text = column.name + column.description
        if not 2 <= column.size <= 256 or len(text) > 300 or not text.isprintable() or not 0 <= column.epsilon < 1e308:
            raise ProtocolError("One of its columns has an impossible size, name or epsilon.")
    dated = days if days[-1] else days[:-1]
    if dated != sorted(set(dated)) or not all(_is_day(day) for day in dated):
        raise ProtocolError("Its snapshots' dates are malformed or out of order.")
    if description.grant_ends and not _is_day(description.grant_ends):
        raise ProtocolError("Its grant's last day is malformed.")
    for name in (description.cut_table, description.tags_version or "0", *(s.id for s in snapshots)):
        token(name)
    for snapshot in snapshots:
        check_size(snapshot.rows, most_ids)


def _is_day(text: str) -> bool:
    try:
        return bool(_DAY.fullmatch(text) and date.fromisoformat(text))
    except ValueError:
        return False


def token(name: str) -> str:
    """A partner's name for a snapshot or version, which goes into file names and results."""
    if not _TOKEN.fullmatch(name):
        raise ProtocolError("It sent a malformed name for a cut table, snapshot or version.")
    return name


def check_size(ids: int, most_ids: int) -> None:
    if ids > most_ids:
        raise LimitError(f"It lists {ids:,} ids, and `max_partner_ids` in hedgerow.toml allows {most_ids:,}.")
