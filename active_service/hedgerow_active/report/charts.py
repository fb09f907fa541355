"""The charts. Names of columns and classes stay out of them, in HTML, where the browser escapes and wraps them."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from hedgerow_active.report import readings, svg
from hedgerow_common.v1 import model_service_pb2 as pb

_GREEN, _GREY, _RUST = "#17694a", "#7b8590", "#b4531f"
_JOINT = {"label": "With partners", "color": _GREEN, "linewidth": 1.8, "zorder": 3}
_OWN = {"label": "Own columns", "color": _GREY, "linewidth": 1.4, "linestyle": "--"}
_GUIDE: dict[str, Any] = {"color": "#9aa5a0", "linewidth": 0.8, "linestyle": ":"}
_MOST_CLASSES_IN_A_TABLE = 6

Painter = Callable[[pb.Model, Axes], None]


def draw(model: pb.Model) -> dict[str, Markup]:
    drawn = {key: svg.inline(key, partial(paint, model), 2.8) for key, paint in _painters(model).items()}
    if model.HasField("gain") and not readings.too_few(model.curves):
        drawn["gain"] = svg.inline("gain", partial(_gain, model.gain), 1.1)
    return drawn


def _painters(model: pb.Model) -> dict[str, Painter]:
    classes = len(model.classes)
    if not model.HasField("curves"):
        return {}
    if classes == 2:
        return {"approval": _approval, "roc": _roc, "ks": _ks, "lift": _lift, "calibration": _calibration}
    if classes == 0:
        return {"calibration": _calibration, "residuals": _residuals}
    confusion = {"confusion": _confusion} if classes > _MOST_CLASSES_IN_A_TABLE else {}
    return {"calibration": _calibration, "recall": _recall, **confusion}


def _each(model: pb.Model) -> Iterator[tuple[pb.Curves, dict[str, Any]]]:
    yield model.curves, _JOINT
    if model.HasField("baseline_curves"):
        yield model.baseline_curves, _OWN


def _in_percent(axes: Axes, which: str) -> None:
    for axis in which:
        getattr(axes, f"{axis}axis").set_major_formatter(PercentFormatter(1))


def _gain(gain: pb.Gain, axes: Axes) -> None:
    colour = _GREEN if gain.low > 0 else _RUST if gain.high < 0 else _GREY
    axes.axvline(0, color="black", linewidth=1)
    axes.plot([gain.low, gain.high], [0, 0], color=colour, linewidth=7, alpha=0.35, solid_capstyle="butt")
    axes.plot(gain.value, 0, "o", color=colour, markersize=8)
    axes.margins(x=0.12)
    axes.spines["left"].set_visible(False)
    axes.set(yticks=[], xlabel="Gain over own columns")


def _approval(model: pb.Model, axes: Axes) -> None:
    approval = np.linspace(0.05, 1, 96)
    for curves, look in _each(model):
        axes.plot(approval, readings.bad_rate(curves, approval), **look)
    axes.set(xlabel="Approval rate", ylabel="Bad rate of those approved", xlim=(0, 1), ylim=(0, None))
    _in_percent(axes, "xy")


def _roc(model: pb.Model, axes: Axes) -> None:
    axes.plot([0, 1], [0, 1], **_GUIDE)
    for curves, look in _each(model):
        positives, negatives = readings.cumulative(curves)
        axes.plot(negatives / negatives[-1], positives / positives[-1], **look)
    axes.set(xlabel="Good rows declined", ylabel="Bad rows declined", xlim=(-0.01, 1), ylim=(0, 1.01))
    _in_percent(axes, "xy")


def _ks(model: pb.Model, axes: Axes) -> None:
    positives, negatives = readings.cumulative(model.curves)
    declined, bad, good = (
        (positives + negatives) / model.curves.rows,
        positives / positives[-1],
        negatives / negatives[-1],
    )
    widest = np.argmax(bad - good)
    axes.plot(declined, bad, color=_RUST, label="Bad rows")
    axes.plot(declined, good, color="#2b6cb0", linestyle="-.", label="Good rows")
    axes.vlines(declined[widest], good[widest], bad[widest], color="black", linewidth=1)
    axes.set(xlabel="All rows declined", ylabel="Share declined", xlim=(0, 1), ylim=(0, 1.01))
    _in_percent(axes, "xy")


def _lift(model: pb.Model, axes: Axes) -> None:
    deciles = np.arange(1, len(model.curves.bands) + 1)
    each = list(_each(model))
    width = 0.8 / len(each)
    for number, (curves, look) in enumerate(each):
        left, alpha = deciles - 0.4 + number * width, 0.55 if look is _OWN else 1
        axes.bar(
            left, readings.lift(curves), width, align="edge", color=look["color"], alpha=alpha, label=look["label"]
        )
    axes.grid(False, axis="x")
    axes.axhline(1, **_GUIDE)
    axes.set(xlabel="Decile, highest scores first", ylabel="Times the overall bad rate", xticks=deciles)


def _recall(model: pb.Model, axes: Axes) -> None:
    for curves, look in _each(model):
        recalls = sorted(result.recall for result in readings.class_results(curves) if result.recall is not None)
        axes.plot(np.arange(1, len(recalls) + 1), recalls[::-1], marker="o" if len(recalls) <= 20 else "", **look)
    axes.set(xlabel="Classes, best recognised first", ylabel="Recall", xticks=[], ylim=(-0.02, 1.02))
    _in_percent(axes, "y")


def _calibration(model: pb.Model, axes: Axes) -> None:
    for curves, look in _each(model):
        axes.plot(*readings.bands(curves), marker="o", **look)
    ends = [min(axes.dataLim.extents), max(axes.dataLim.extents)]
    axes.plot(ends, ends, **_GUIDE)
    if not model.classes:
        axes.set(xlabel="Mean prediction", ylabel="Mean actual value")
        axes.locator_params(axis="x", nbins=4)
        return
    if len(model.classes) == 2:
        axes.set(xlabel="Mean score", ylabel="Actual bad rate")
    else:
        axes.set(xlabel="Predicted class's probability", ylabel="How often it was right")
    _in_percent(axes, "xy")


def _residuals(model: pb.Model, axes: Axes) -> None:
    axes.axhline(0, **_GUIDE)
    for curves, look in _each(model):
        axes.plot(np.arange(1, 100), curves.residuals, **look)
    axes.set(xlabel="Percentile of rows", ylabel="Actual minus predicted", xlim=(0, 100))


def _confusion(model: pb.Model, axes: Axes) -> None:
    shares = readings.confusion_shares(model.curves)
    image = axes.imshow(shares, cmap="Greens", vmin=0, vmax=1, interpolation="none", aspect="auto")
    axes.figure.colorbar(image, format=PercentFormatter(1))
    axes.set(xlabel="Predicted class", ylabel="Actual class", xticks=[], yticks=[])
