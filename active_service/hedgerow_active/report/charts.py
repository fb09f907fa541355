"""The charts. Names of columns and classes stay out of them, in HTML, where the browser escapes and wraps them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from hedgerow_active.report import readings, svg
from hedgerow_active.values.description import Curves, Description

_GREEN = "#17694a"
_GREY = "#7b8590"
_RUST = "#b4531f"
_JOINT = {"label": "With partners", "color": _GREEN, "linewidth": 1.8, "zorder": 3}
_OWN = {"label": "Own columns", "color": _GREY, "linewidth": 1.4, "linestyle": "--"}
_GUIDE: dict[str, Any] = {"color": "#9aa5a0", "linewidth": 0.8, "linestyle": ":"}
_MOST_CLASSES_IN_A_TABLE = 6


@dataclass(frozen=True)
class _Holdout:
    classes: int  # 0 for regression
    curves: Curves
    baseline_curves: Curves | None

    @property
    def lines(self) -> list[tuple[Curves, dict[str, Any]]]:
        """Each model's curves, with how they look."""
        if self.baseline_curves is None:
            return [(self.curves, _JOINT)]
        return [(self.curves, _JOINT), (self.baseline_curves, _OWN)]


Painter = Callable[[_Holdout, Axes], None]


def draw(model: Description) -> dict[str, Markup]:
    if model.curves is None:
        return {}
    holdout = _Holdout(len(model.classes), model.curves, model.baseline_curves)
    drawn = {key: svg.inline(key, partial(paint, holdout), 2.8) for key, paint in _painters(holdout.classes).items()}
    worths = readings.worths(model)
    if worths and not readings.too_few(model.curves):
        drawn["gain"] = svg.inline("gain", partial(_worths, worths), 0.8 + 0.3 * len(worths))
    return drawn


def _painters(classes: int) -> dict[str, Painter]:
    if classes == 2:
        return {"approval": _approval, "roc": _roc, "ks": _ks, "lift": _lift, "calibration": _calibration}
    if classes == 0:
        return {"calibration": _calibration, "residuals": _residuals}
    if classes <= _MOST_CLASSES_IN_A_TABLE:
        return {"calibration": _calibration, "recall": _recall}
    return {"calibration": _calibration, "recall": _recall, "confusion": _confusion}


def _in_percent(axes: Axes, which: str) -> None:
    for axis in which:
        getattr(axes, f"{axis}axis").set_major_formatter(PercentFormatter(1))


def _worths(worths: list[readings.Worth], axes: Axes) -> None:
    """Several are numbered, as in the page's table."""
    axes.axvline(0, color="black", linewidth=1)
    for number, worth in enumerate(worths, 1):
        colour = {"better": _GREEN, "worse": _RUST, "unclear": _GREY}[worth.verdict]
        interval = [worth.gain.low, worth.gain.high]
        axes.plot(interval, [number, number], color=colour, linewidth=7, alpha=0.35, solid_capstyle="butt")
        axes.plot(worth.gain.value, number, "o", color=colour, markersize=8)
    axes.margins(x=0.12)
    axes.spines["left"].set_visible(False)
    axes.set(yticks=[], ylim=(len(worths) + 0.5, 0.5), xlabel="What the data adds")
    if len(worths) > 1:
        axes.set_yticks(range(1, len(worths) + 1))


def _approval(holdout: _Holdout, axes: Axes) -> None:
    approval = np.linspace(0.05, 1, 96)
    for curves, look in holdout.lines:
        axes.plot(approval, readings.bad_rate(curves, approval), **look)
    axes.set(xlabel="Approval rate", ylabel="Bad rate of those approved", xlim=(0, 1), ylim=(0, None))
    _in_percent(axes, "xy")


def _roc(holdout: _Holdout, axes: Axes) -> None:
    axes.plot([0, 1], [0, 1], **_GUIDE)
    for curves, look in holdout.lines:
        positives, negatives = readings.cumulative(curves)
        axes.plot(negatives / negatives[-1], positives / positives[-1], **look)
    axes.set(xlabel="Good rows declined", ylabel="Bad rows declined", xlim=(-0.01, 1), ylim=(0, 1.01))
    _in_percent(axes, "xy")


def _ks(holdout: _Holdout, axes: Axes) -> None:
    positives, negatives = readings.cumulative(holdout.curves)
    declined = (positives + negatives) / (positives[-1] + negatives[-1])
    bad = positives / positives[-1]
    good = negatives / negatives[-1]
    widest = np.argmax(bad - good)
    axes.plot(declined, bad, color=_RUST, label="Bad rows")
    axes.plot(declined, good, color="#2b6cb0", linestyle="-.", label="Good rows")
    axes.vlines(declined[widest], good[widest], bad[widest], color="black", linewidth=1)
    axes.set(xlabel="All rows declined", ylabel="Share declined", xlim=(0, 1), ylim=(0, 1.01))
    _in_percent(axes, "xy")


def _lift(holdout: _Holdout, axes: Axes) -> None:
    deciles = np.arange(1, len(holdout.curves.bands) + 1)
    width = 0.8 / len(holdout.lines)
    for number, (curves, look) in enumerate(holdout.lines):
        left = deciles - 0.4 + number * width
        alpha = 0.55 if look is _OWN else 1
        axes.bar(
            left, readings.lift(curves), width, align="edge", color=look["color"], alpha=alpha, label=look["label"]
        )
    axes.grid(False, axis="x")
    axes.axhline(1, **_GUIDE)
    axes.set(xlabel="Decile, highest scores first", ylabel="Times the overall bad rate", xticks=deciles)


def _recall(holdout: _Holdout, axes: Axes) -> None:
    for curves, look in holdout.lines:
        recalls = sorted(result.recall for result in readings.class_results(curves) if result.recall is not None)
        axes.plot(np.arange(1, len(recalls) + 1), recalls[::-1], marker="o" if len(recalls) <= 20 else "", **look)
    axes.set(xlabel="Classes, best recognised first", ylabel="Recall", xticks=[], ylim=(-0.02, 1.02))
    _in_percent(axes, "y")


def _calibration(holdout: _Holdout, axes: Axes) -> None:
    for curves, look in holdout.lines:
        axes.plot(*readings.bands(curves), marker="o", **look)
    ends = [min(axes.dataLim.extents), max(axes.dataLim.extents)]
    axes.plot(ends, ends, **_GUIDE)
    if holdout.classes == 0:
        axes.set(xlabel="Mean prediction", ylabel="Mean actual value")
        axes.locator_params(axis="x", nbins=4)
        return
    if holdout.classes == 2:
        axes.set(xlabel="Mean score", ylabel="Actual bad rate")
    else:
        axes.set(xlabel="Predicted class's probability", ylabel="How often it was right")
    _in_percent(axes, "xy")


def _residuals(holdout: _Holdout, axes: Axes) -> None:
    axes.axhline(0, **_GUIDE)
    for curves, look in holdout.lines:
        axes.plot(np.arange(1, 100), curves.residuals, **look)
    axes.set(xlabel="Percentile of rows", ylabel="Actual minus predicted", xlim=(0, 100))


def _confusion(holdout: _Holdout, axes: Axes) -> None:
    shares = readings.confusion_shares(holdout.curves)
    image = axes.imshow(shares, cmap="Greens", vmin=0, vmax=1, interpolation="none", aspect="auto")
    axes.figure.colorbar(image, format=PercentFormatter(1))
    axes.set(xlabel="Predicted class", ylabel="Actual class", xticks=[], yticks=[])
