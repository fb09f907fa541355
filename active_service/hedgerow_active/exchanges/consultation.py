"""The steps that all exchanges share: aligning with every partner at once, and confirming at the end."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from hedgerow_active.exchanges import alignment, coverage
from hedgerow_active.exchanges.alignment import Alignment
from hedgerow_active.exchanges.holding import Holding, State, no_buckets, no_places
from hedgerow_active.exchanges.interface import Inquiry
from hedgerow_active.exchanges.joint import JointTable
from hedgerow_active.exchanges.people import People
from hedgerow_active.peers.partners import Calls, in_parallel
from hedgerow_active.peers.questions import Purpose, QuestionStream
from hedgerow_active.peers.remote_data_set import RemoteDataSet
from hedgerow_active.values.layout import Layout
from hedgerow_common.errors import DatabaseError, HedgerowError, StaleError
from hedgerow_common.limits import LEAST_SHARED_PEOPLE
from hedgerow_common.tables.values.id_rules import IdRule

_RESTARTS = 3


@dataclass(frozen=True)
class Contact:
    """A partner that has answered."""

    data_set: RemoteDataSet
    alignment: Alignment
    streams: list[QuestionStream]  # for each snapshot that holds some of our people. Nothing has been sent on them


# An exchange's first use of a partner that holds some of our people. It may add their buckets to the holding.
Opening = Callable[[Contact, Holding], Holding]


class Consultation:
    def __init__(self, inquiry: Inquiry, calls: Calls) -> None:
        self.contacts: dict[str, Contact] = {}  # by the partner's name
        self._inquiry = inquiry
        self._calls = calls
        self._is_training = inquiry.purpose is Purpose.TRAINING
        self._outages: dict[str, HedgerowError] = {}

    def align(self, opening: Opening) -> JointTable:
        """Each partner hears only of its own intersection. One that fails in a tolerated way is noted as an outage."""
        partners = self._inquiry.partners
        own_columns = len(self._inquiry.sizes) - sum(partner.width for partner in partners)
        layout = Layout(own_columns, partners)
        # Before the threads begin, so that partners with the same id rule share one set of digests.
        people = [self._inquiry.people_by(IdRule(partner.id_rule)) for partner in partners]

        def ask(number: int) -> Holding:
            partner = partners[number]
            granted = layout.partners[number].granted
            sizes = self._inquiry.sizes[granted.start : granted.stop]
            try:
                return self._ask_until_steady(self._calls.to(partner), people[number], sizes, opening)
            except DatabaseError:
                raise  # our own fault is no partner's outage
            except self._inquiry.tolerated as error:
                self._outages[partner.name] = error
                return Holding(partner, people[number], no_places(people[number], State.SILENT), no_buckets(partner))

        table = JointTable(in_parallel(ask, range(len(partners))), own_columns, self._outages)
        if self._is_training:
            coverage.refuse_too_few(table, self._inquiry.matched_only)
        return table

    def finish(self) -> None:
        """After the last question. A model must not be made of what a partner has since withdrawn."""
        self.close()  # a partner that is draining waits for open streams, and takes no new call meanwhile
        if self._is_training:
            contacts = list(self.contacts.values())
            in_parallel(lambda contact: alignment.confirm(contact.data_set, contact.alignment), contacts)

    def close(self) -> None:
        for contact in self.contacts.values():
            for stream in contact.streams:
                stream.close()

    def _ask_until_steady(
        self, data_set: RemoteDataSet, people: People, sizes: NDArray[np.int32], opening: Opening
    ) -> Holding:
        """If the partner swaps its snapshot meanwhile, start again, so that all answers come from one."""
        for _ in range(_RESTARTS):
            with suppress(StaleError):
                return self._ask(data_set, people, sizes, opening)
        return self._ask(data_set, people, sizes, opening)

    def _ask(self, data_set: RemoteDataSet, people: People, sizes: NDArray[np.int32], opening: Opening) -> Holding:
        partner = data_set.partner
        started = time.perf_counter()
        aligned = alignment.align(data_set, people, self._inquiry.days, self._inquiry.last_training_day)
        aligned_at = time.perf_counter()

        streams = []
        # A job with so few will be refused, so the partner is not told who they are.
        if not self._is_training or aligned.places >= LEAST_SHARED_PEOPLE:
            for match in aligned.matches:
                if len(match.people):
                    streams.append(data_set.questions(self._inquiry.purpose, match.use.id, match.people, sizes))
        contact = Contact(data_set, aligned, streams)

        if self._inquiry.last_training_day:
            partner = replace(partner, dates_ignored=not aligned.is_by_date)
        snapshots = tuple(match.use for match in aligned.matches)
        holding = Holding(partner, people, aligned.place_of_row, no_buckets(partner), snapshots)
        if streams:
            holding = opening(contact, holding)
        self.contacts[partner.name] = contact
        return replace(holding, seconds={"align": aligned_at - started, "exchange": time.perf_counter() - aligned_at})
