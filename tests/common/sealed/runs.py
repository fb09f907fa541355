"""Both ends of each protocol in one process, with every frame kept, and open to tampering."""

from collections import deque

import numpy as np

from hedgerow_common.psi import base_ot
from hedgerow_common.sealed import sums, totals, transfers


def session():
    offerer = base_ot.Offerer()
    sender = transfers.Sender(lambda: offerer.offer)
    return transfers.Receiver(offerer, lambda: sender.reply), sender


class Wire:
    """`answer` is given a function that receives. The two `tamper`s get each frame's number and bytes."""

    def __init__(self, answer, tamper_sent=None, tamper_received=None):
        self.sent, self.received, self._waiting = [], [], deque()
        self._answers = answer(self._waiting.popleft)
        self._tamper_sent = tamper_sent or (lambda number, frame: frame)
        self._tamper_received = tamper_received or (lambda number, frame: frame)

    def send(self, frame):
        self.sent.append(self._tamper_sent(len(self.sent), frame))
        self._waiting.append(self.sent[-1])

    def receive(self):
        self.received.append(self._tamper_received(len(self.received), next(self._answers)))
        return self.received[-1]


def run_sums(residuals, positions, noise, ends=None, **tampering):
    receiver, sender = ends or session()
    wire = Wire(lambda receive: sums.answer(sender, positions, noise, receive), **tampering)
    return sums.ask(receiver, residuals, len(noise), wire.send, wire.receive, lambda done: None), wire


def run_totals(points, buckets, ends=None, **tampering):
    receiver, sender = ends or session()
    wire = Wire(lambda receive: totals.answer(receiver, buckets, len(points), receive), **tampering)
    return totals.ask(sender, points, buckets.shape[1], wire.send, wire.receive, lambda done: None), wire


def random_buckets(random, sizes, people):
    """(columns, people)."""
    return np.array([random.integers(size, size=people) for size in sizes], np.uint8)


def positions_of(buckets, sizes):
    return (buckets.T + np.cumulative_sum(sizes, include_initial=True)[:-1]).astype(np.uint16)
