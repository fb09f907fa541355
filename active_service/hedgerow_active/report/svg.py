"""A matplotlib drawing as an element of the page."""

import io
import re
import threading
from collections.abc import Callable

from markupsafe import Markup
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

_INK = "#4a5550"
_RULE = "#dfe4e1"
_STYLE = {
    "svg.fonttype": "none",  # text stays text, in the page's font
    "svg.hashsalt": "hedgerow",  # the same model gives the same page
    "font.size": 10,
    "text.color": _INK,
    "axes.labelcolor": _INK,
    "axes.edgecolor": "#9aa5a0",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": _RULE,
    "grid.linewidth": 0.6,
    "xtick.color": _INK,
    "ytick.color": _INK,
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "xtick.major.pad": 6,
    "ytick.major.pad": 5,
    "legend.frameon": False,
    "legend.borderaxespad": 0,
    "legend.columnspacing": 1,
    "legend.handletextpad": 0.5,
    "lines.markersize": 3.5,
}
# Inches. At a phone's width, 10-point text in a chart this wide comes out at about 14 pixels.
_WIDTH = 3.4
_STYLE_LOCK = threading.Lock()  # matplotlib's style is global


def inline(key: str, paint: Callable[[Axes], None], height: float) -> Markup:
    """`key` sets this drawing's ids apart from the others'. `paint` must draw no text but our own."""
    file = io.StringIO()
    with _STYLE_LOCK, style.context(["default", _STYLE]):
        figure = Figure(figsize=(_WIDTH, height), layout="constrained")
        axes = figure.add_subplot()
        axes.locator_params(nbins=5)
        paint(axes)
        if axes.get_legend_handles_labels()[0]:
            figure.legend(loc="outside upper center", ncols=2)
        figure.savefig(
            file, format="svg", transparent=True, metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"])
        )
    text = file.getvalue()
    return Markup(re.sub(r'( id="|href="#|url\(#)', rf"\1{key}-", text[text.index("<svg") :]))
