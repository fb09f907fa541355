"""Figures, their targets, and the Markdown rows that show them."""

from collections.abc import Mapping
from dataclasses import dataclass, field

SECONDS, BYTES, RATE = "s", "B", "calls/s"
TIMES = "\N{MULTIPLICATION SIGN}"
_HEADINGS = ["work", "ours", "peer", "ratio", "target", "accuracy", "bytes sent", "peak memory"]
HEADER = f"| {' | '.join(_HEADINGS)} |\n|{'---|' * len(_HEADINGS)}"


@dataclass(frozen=True)
class Accuracy:
    metric: str
    value: float


@dataclass(frozen=True)
class Figure:
    """Ours has no name. Where `value` is None, `note` says why."""

    name: str
    value: float | None
    unit: str = SECONDS
    accuracy: Accuracy | None = None
    sent: int | None = None
    peaks: Mapping[str, int] = field(default_factory=dict)
    note: str = ""


@dataclass(frozen=True)
class Target:
    """Bounds on the ratio of the two figures, or on ours if it stands alone.

    `faster` is the peer's time over ours; the other two bound ours over the peer's. Our accuracy may be `within`
    so much below the peer's, and we may send `bytes_under` so many.
    """

    faster: float | None = None
    at_most: float | None = None
    at_least: float | None = None
    within: float | None = None
    bytes_under: int | None = None


@dataclass(frozen=True)
class Row:
    work: str
    ours: Figure
    peer: Figure | None = None
    target: Target | None = None

    @property
    def ratio(self) -> float | None:
        if self.peer is None or self.peer.value is None or self.ours.value is None:
            return None
        return self.peer.value / self.ours.value if self._is_race else self.ours.value / self.peer.value

    @property
    def _is_race(self) -> bool:
        return self.target is None or self.target.faster is not None

    def checks(self) -> dict[str, bool | None]:
        """Each part of the target, and whether it is met; None where a figure is lacking."""
        target, ours, found = self.target or Target(), self.ours, dict[str, bool | None]()
        value = self.ratio if self.peer else ours.value

        def bound(amount: float) -> str:
            return f"{amount:.3g}{TIMES}" if self.peer else _amount(amount, ours.unit)

        if target.faster is not None:
            found[f"{bound(target.faster)} as fast"] = None if value is None else value >= target.faster
        if target.at_least is not None:
            found[f"at least {bound(target.at_least)}"] = None if value is None else value >= target.at_least
        if target.at_most is not None:
            found[f"at most {bound(target.at_most)}"] = None if value is None else value <= target.at_most
        if target.within is not None and ours.accuracy:
            theirs = self.peer and self.peer.accuracy
            is_met = ours.accuracy.value >= theirs.value - target.within if theirs else None
            found[f"{ours.accuracy.metric} within {target.within}"] = is_met
        if target.bytes_under is not None and ours.sent is not None:
            found[f"under {_amount(target.bytes_under, BYTES)}"] = ours.sent < target.bytes_under
        return found

    def __str__(self) -> str:
        sides = {"ours": self.ours, **({"peer": self.peer} if self.peer else {})}.items()
        verdicts = {True: "met", False: "**missed**", None: "not judged"}
        cells = [
            self.work,
            _figure(self.ours),
            _figure(self.peer) if self.peer else "",
            "" if self.ratio is None else f"{self.ratio:,.2f}{TIMES}{' as fast' if self._is_race else ''}",
            "; ".join(f"{part}: {verdicts[is_met]}" for part, is_met in self.checks().items()),
            ", ".join(f"{side} {f.accuracy.metric} {f.accuracy.value:.4f}" for side, f in sides if f.accuracy),
            ", ".join(f"{side} {_amount(f.sent, BYTES)}" for side, f in sides if f.sent is not None),
            ", ".join(f"{party} {_amount(peak, BYTES)}" for _, f in sides for party, peak in f.peaks.items()),
        ]
        return f"| {' | '.join(cells)} |"


def not_run(name: str, reason: object) -> Figure:
    return Figure(name, None, note=str(reason))


def _figure(figure: Figure) -> str:
    absent = "not run" if figure.name else "no figure"
    amount = absent if figure.value is None else _amount(figure.value, figure.unit)
    return f"{figure.name}{': ' if figure.name else ''}{amount}{f' ({figure.note})' if figure.note else ''}"


def _amount(value: float, unit: str) -> str:
    scales = {
        SECONDS: {"s": 1, "ms": 1e-3, "µs": 1e-6, "ns": 1e-9},
        BYTES: {"GB": 1e9, "MB": 1e6, "kB": 1e3, "B": 1},
    }.get(unit, {unit: 1})
    name = next((name for name, scale in scales.items() if value >= scale), next(iter(scales)))
    scaled = value / scales[name]
    return f"{scaled:,.0f} {name}" if scaled >= 100 else f"{scaled:.3g} {name}"
