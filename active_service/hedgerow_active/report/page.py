"""The page: the templates, and what they are given."""

from collections.abc import Sequence

from jinja2 import Environment, PackageLoader, StrictUndefined

from hedgerow_active.exchanges import exchange_named
from hedgerow_active.report import charts, formats, readings
from hedgerow_active.values.description import Description
from hedgerow_active.values.layout import columns_by_partner

_TEMPLATES = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters.update(
    name=formats.name, whole=formats.whole, percent=formats.percent, amount=formats.amount, signed=formats.signed
)


def render(model: Description, command: Sequence[str]) -> str:
    """`command` trains the model again. The page may break a line between its pieces."""
    return _TEMPLATES.get_template("page.html").render(
        model=model,
        settings=model.settings,
        task={0: "regression", 2: "binary"}.get(len(model.classes), "multiclass"),
        peers=list(dict.fromkeys(partner.peer for partner in model.partners)),
        labels_revealed=exchange_named(model.settings.exchange).reveals_labels,
        judged=model.curves is not None,
        compared=model.gain is not None,
        scope=_scope(model),
        whole_book=not model.is_format_1 and not model.settings.matched_only,
        weighted=not model.is_format_1 and bool(model.settings.weight_column),
        ranked=sorted(model.columns, key=lambda column: -column.importance),
        charts=charts.draw(model),
        columns_by_partner=columns_by_partner(model),
        command=command,
        readings=readings,
    )


def _scope(model: Description) -> str:
    """The rows that the figures stand for."""
    if model.is_format_1 or model.settings.matched_only:
        return "the matched part of the book"
    if any(partner.too_old for partner in model.partners):
        return "the part of the book that partners have snapshots for"
    return "the whole book"
