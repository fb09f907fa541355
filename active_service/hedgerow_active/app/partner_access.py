"""What several use cases need of the partners."""

from collections.abc import Sequence

from hedgerow_active.peers.descriptions import DataSetDescription
from hedgerow_active.peers.links import Links
from hedgerow_active.peers.partners import Calls, Partners, in_parallel
from hedgerow_active.peers.tag_cache import TagCache
from hedgerow_active.store.active_store import ActiveStore
from hedgerow_active.store.usage_buffer import UsageBuffer
from hedgerow_active.store.version_table import VersionTable
from hedgerow_active.values.description import Partner
from hedgerow_common.storage.home import Home
from hedgerow_common.storage.peers import PeerTable

CHECK_SECONDS = 5  # for a partner to answer a check


def build_partners(home: Home, store: ActiveStore) -> Partners:
    """Once for each process. No connection is made before it is needed."""
    most_ids = home.settings.max_partner_ids
    links = Links(home, store.peers, UsageBuffer(store.usage))
    return Partners(links, TagCache(store.tag_folder, links, most_ids), most_ids)


def check_partners(calls: Calls, partners: Sequence[Partner]) -> list[DataSetDescription]:
    """Fails unless each still has its cut table, and grants its columns."""
    return in_parallel(lambda partner: calls.to(partner).describe(), partners)


def sweep_tags(partners: Partners, versions: VersionTable, peers: PeerTable) -> None:
    """Delete the tags that no stored version can use."""
    in_use = [partner for summary in versions.summaries() for partner in summary.partners]
    partners.tags.keep_only(in_use, peers.all())
