"""Answers as messages."""

from collections.abc import Iterator

from hedgerow_common.rpc import parts
from hedgerow_common.v1 import split_service_pb2 as pb
from hedgerow_passive.exchanges.description import Description
from hedgerow_passive.exchanges.membership import TagUpdate


def description(described: Description) -> pb.DescribeDataSetResponse:
    response = pb.DescribeDataSetResponse(
        cut_table=described.cut_table,
        id_rule=described.id_rule,
        tags_version=described.tags_version,
        erasures=described.erasures,
        grant_ends=described.grant_ends,
        sealed=described.sealed,
        weekly_lookups=described.weekly_lookups,
    )
    for snapshot in described.snapshots:
        response.snapshots.add(**vars(snapshot))
    for column in described.columns:
        response.columns.add(**vars(column))
    return response


def tag_messages(update: TagUpdate) -> Iterator[pb.GetTagsResponse]:
    """A head with the counts, and then the pieces."""
    yield pb.GetTagsResponse(
        version=update.version,
        is_change=update.is_change,
        added_count=len(update.added),
        removed_count=len(update.removed),
    )
    for piece in parts.pieces(update.added):
        yield pb.GetTagsResponse(added=piece)
    for piece in parts.pieces(update.removed):
        yield pb.GetTagsResponse(removed=piece)


def tag_message_count(update: TagUpdate) -> int:
    return 1 + parts.piece_count(update.added) + parts.piece_count(update.removed)
