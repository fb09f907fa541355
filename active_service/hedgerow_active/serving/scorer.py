"""A model with the settings of one request or table, checked against each other."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from hedgerow_active.exchanges import DEFAULT_EXCHANGE, SEALED_EXCHANGE, exchange_named
from hedgerow_active.exchanges.interface import Inquiry
from hedgerow_active.exchanges.joint import JointTable
from hedgerow_active.exchanges.people import Days, People
from hedgerow_active.models.model import Model
from hedgerow_active.peers.partners import Calls
from hedgerow_active.peers.questions import Purpose
from hedgerow_active.values.settings import ScoreSettings
from hedgerow_common import limits
from hedgerow_common.errors import ConflictError, DeniedError, HedgerowError, InputError, LimitError
from hedgerow_common.tables.values.id_rules import IdRule

Failures = tuple[type[HedgerowError], ...]


class Scorer:
    def __init__(self, model: Model, name: str, settings: ScoreSettings, tolerated: Failures = ()) -> None:
        """`tolerated` failures only leave a partner silent. With fallback, every failure is."""
        self.model = model
        self.name = name  # such as credit@3
        self.settings = settings
        self.exchange = exchange_named(settings.exchange)
        if model.description.is_sealed:
            if not self.exchange.gives_buckets:
                raise InputError(f"{name} has a sealed partner, and cannot score with `exchange={settings.exchange}`.")
            self.exchange = exchange_named(SEALED_EXCHANGE)
        self.reasons = min(settings.reasons, model.layout.count)
        self.tolerated = tolerated
        if settings.fallback:
            self.tolerated = (HedgerowError,)

        if settings.fallback and len(model.variants) == 1:
            raise ConflictError(f"{name} has no baseline to fall back on. Train with own columns and a baseline.")
        if settings.reasons > limits.MAX_REASONS:
            raise LimitError(f"At most {limits.MAX_REASONS} reasons can be given.")
        if settings.reasons and not self.exchange.gives_buckets:
            raise InputError(f"`reasons` needs `exchange={DEFAULT_EXCHANGE}`.")

    @contextmanager
    def consulting(
        self, calls: Calls, people_by: Callable[[IdRule], People], days: Days | None = None
    ) -> Iterator[JointTable]:
        partners = self.model.description.partners
        inquiry = Inquiry(Purpose.SCORING, partners, self.model.sizes, people_by, days, self.tolerated)
        try:
            with self.exchange.consult(inquiry, calls) as table:
                yield table
        except (ConflictError, DeniedError) as error:
            raise type(error)(f"{self.name} cannot score. {error}") from None
