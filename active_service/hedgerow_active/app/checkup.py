"""What `doctor` checks at the active party: each link to a peer, and that each live model could score."""

from collections.abc import Iterator
from pathlib import Path

from hedgerow_active.app.callers import new_request_id
from hedgerow_active.app.partner_access import CHECK_SECONDS, check_partners
from hedgerow_active.models import model
from hedgerow_active.peers.diagnosis import Fault
from hedgerow_active.peers.partners import Partners, in_parallel
from hedgerow_active.store.version_table import VersionTable
from hedgerow_active.values.description import Partner, Summary
from hedgerow_common.checks import Check, grant_ending
from hedgerow_common.errors import HedgerowError
from hedgerow_common.names import printable
from hedgerow_common.storage.peers import PeerTable

_MOST_DATA_SETS = 100


class Checkup:
    def __init__(self, partners: Partners, peers: PeerTable, versions: VersionTable, model_folder: Path) -> None:
        self._partners = partners
        self._peers = peers
        self._versions = versions
        self._model_folder = model_folder

    def checks(self) -> Iterator[Check]:
        names = [peer.name for peer in self._peers.all()]
        if not names:
            yield Check("peers", False, "no peers", "Pin a partner with `hedgerow peer add`.")
        live = [summary for summary in self._versions.summaries() if summary.live]
        # Before any call, since the time that a model takes to load depends on its labels.
        damaged = {check.subject: check for check in self._damaged_files()}
        for checks in in_parallel(lambda name: list(self._check_peer(name)), names):
            yield from checks
        for summary in live:
            sound = Check(summary.model, True, "every partner has its cut table and grant")
            yield self._partner_fault(summary) or damaged.get(summary.model, sound)

    def _damaged_files(self) -> Iterator[Check]:
        for version in self._versions.all_live():
            try:
                model.load(self._model_folder / version.file, str(version))
            except HedgerowError as error:
                yield Check(str(version), False, "cannot score", str(error))

    def _partner_fault(self, summary: Summary) -> Check | None:
        try:
            check_partners(self._partners.live(new_request_id(), CHECK_SECONDS), summary.partners)
        except HedgerowError as error:
            return Check(summary.model, False, "cannot score", str(error))
        return None

    def _check_peer(self, name: str) -> Iterator[Check]:
        granted = self._partners.granted_by(name, CHECK_SECONDS)
        if isinstance(granted, Fault):
            yield Check(name, False, granted.name, granted.advice)
            return
        partners = [Partner(name, data_set) for data_set in granted]
        yield Check(name, True, "grants " + printable(", ".join(partner.name for partner in partners)))
        for partner in partners[:_MOST_DATA_SETS]:
            yield from self._check_grant(partner)

    def _check_grant(self, partner: Partner) -> list[Check]:
        subject = printable(partner.name)
        try:
            described = self._partners.live("", CHECK_SECONDS).to(partner).describe()
        except HedgerowError as error:
            return [Check(subject, False, "cannot be used", str(error))]
        fix = f"Ask {partner.peer}'s operator to extend it."
        return grant_ending(subject, printable(partner.data_set), described.grant_ends, fix)
