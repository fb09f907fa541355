"""The page: the templates, and what they are given."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from hedgerow_active.report import charts, formats, readings
from hedgerow_active.report.command import train_command
from hedgerow_active.training.completion import is_per_node
from hedgerow_common.v1 import model_service_pb2 as pb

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


def render(model: pb.Model) -> str:
    return _TEMPLATES.get_template("page.html").render(
        model=model,
        settings=model.settings,
        task={0: "regression", 2: "binary"}.get(len(model.classes), "multiclass"),
        peers=list(dict.fromkeys(partner.peer for partner in model.partners)),
        per_node=is_per_node(model.settings.exchange),
        judged=model.HasField("curves"),
        compared=model.HasField("gain"),
        ranked=sorted(model.columns, key=lambda column: -column.importance),
        charts=charts.draw(model),
        command=train_command(model),
        readings=readings,
    )
