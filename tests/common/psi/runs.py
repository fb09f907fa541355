"""Both sides of the bulk intersection on one thread, with every frame recorded and open to tampering."""

import random
import secrets
from collections import deque

from hedgerow_common.psi import kkrt
from hedgerow_common.psi.digests import unique

# Frame numbers when there are few enough ids for one frame of rows.
OFFER, SEED, ROWS, PROOF = range(4)
REPLY, CHALLENGE, TAGS = range(3)


class Run:
    def __init__(self, ours, theirs, to_passive=None, to_active=None):
        self.ours, self.theirs = ours, unique(theirs)[0]
        self.to_passive, self.to_active = to_passive or {}, to_active or {}
        self.sent, self.received, self.shares, self.turns = [], [], [], 0
        self._unread = deque()
        self._answers = kkrt.answer(self.theirs, kkrt.bins_for(len(ours)), self._unread.popleft)

    def __call__(self):
        return kkrt.ask(self.ours, len(self.theirs), self._send, self._receive, self.shares.append)

    def _send(self, frame):
        self._unread.append(self.to_passive.get(len(self.sent), bytes)(frame))
        self.sent.append(frame)

    def _receive(self):
        self.turns += bool(self._unread)
        self.received.append(next(self._answers))
        return self.to_active.get(len(self.received) - 1, bytes)(self.received[-1])


def fix_randomness(monkeypatch, seed=0):
    monkeypatch.setattr(secrets, "token_bytes", random.Random(seed).randbytes)


def spy(monkeypatch, owner, name):
    """A list that gains the result of each call."""
    results, real = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *args: results.append(real(*args)) or results[-1])
    return results
