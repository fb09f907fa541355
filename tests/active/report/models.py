"""Models' descriptions, filled in by the product's own evaluation from generated predictions."""

from functools import cache

import numpy as np
from scipy.special import expit, softmax

from hedgerow.reproduction import train_command
from hedgerow_active.models import evaluation
from hedgerow_active.models.curves import curves
from hedgerow_active.models.evaluation import Outcomes
from hedgerow_active.report.page import render
from hedgerow_active.training.completion import completed
from hedgerow_active.values.description import Description
from hedgerow_active.values.settings import TrainSettings
from hedgerow_common.messages import from_message, to_message
from hedgerow_common.v1 import model_service_pb2 as pb

HOSTILE = "</svg></pre></title><script>alert(1)</script><img src=x.png> $\\oops{$ '\"`id` &amp; {{7*7}}"


def predictions(classes, rows, noises):
    """The actual outcomes, and then a prediction for each level of noise."""
    random = np.random.default_rng(0)
    truth = 2 * random.normal(size=(rows, classes if classes > 2 else 1))
    seen = [(truth + noise * random.normal(size=truth.shape)) / (1 + noise**2 / 4) for noise in noises]
    if classes > 2:
        return (truth + random.gumbel(size=truth.shape)).argmax(axis=1) * 1.0, *(softmax(s, axis=1) for s in seen)
    if classes == 2:
        return (random.random(rows) < expit(truth[:, 0] - 2)) * 1.0, *(expit(s - 2) for s in seen)
    return 1e5 * (truth[:, 0] + random.normal(size=rows)), *(1e5 * s for s in seen)


def outcomes(actual, classes, weights=None):
    return Outcomes(actual, classes, np.arange(len(actual)), weights)


def described(classes=2, *, rows=1000, noises=(1, 3), columns=3, peers=("shop",), text="", **settings):
    """A model of format 1. `columns` is each party's, `noises` are the model's and the baseline's, and `text` ends
    every free name."""
    if "holdout_after" not in settings:
        settings.setdefault("holdout", 0.2)
    partners = [f"{peer}/customers" for peer in peers]
    given = {"name": "credit", "id_column": f"phone{text}", "label": f"outcome{text}", "partners": partners}
    model = pb.Model(
        model="credit@1",
        created="2026-03-01T10:00:00Z",
        settings=to_message(
            completed(from_message(pb.TrainSettings(**given | settings), TrainSettings)), pb.TrainSettings
        ),
        classes=[f"class{number}{text}" for number in range(classes)],
        party="bank",
        rows=10_000,
        matched=8_000,
        training_rows=7_000,
        trees=100,
        release="0.1.0",
        warnings=[text] if text else [],
    )
    model.settings.task = model.settings.task or {0: "regression", 2: "binary"}.get(classes, "multiclass")
    if classes == 2:
        model.settings.positive = model.classes[1]
    _add_columns(model, peers, columns, text)
    actual, joint, alone = predictions(classes, rows, noises)
    model.matched_outcome.extend(outcomes(actual, classes).mean())
    model.unmatched_outcome.extend(outcomes(actual[:50], classes).mean())
    if model.settings.holdout or model.settings.holdout_after:
        judge(model, actual, joint, alone)
    return model


def judge(model, actual, joint, alone):
    judged = outcomes(actual, len(model.classes))
    model.metrics.update(evaluation.metrics(judged, joint))
    model.curves.CopyFrom(to_message(curves(judged, joint), pb.Curves))
    if not model.settings.no_baseline:
        model.baseline_metrics.update(evaluation.metrics(judged, alone))
        model.baseline_curves.CopyFrom(to_message(curves(judged, alone), pb.Curves))
        model.gain.CopyFrom(to_message(evaluation.gain(judged, joint, alone), pb.Gain))


def of_whole_book(model, lows=(0.01, -0.01, -0.2)):
    """The same model in today's format, with partners whose values' intervals begin at `lows`."""
    model.table_hash = "c0ffee" * 10
    names = [f"{partner.peer}/{partner.data_set}" for partner in model.partners]
    for partner, low in zip(model.partners, lows, strict=False):
        partner.held = 8_500
        partner.partial = True
        if model.HasField("gain"):
            value = {"metric": model.gain.metric, "gain": low + 0.02, "low": low, "high": low + 0.04}
            partner.value.CopyFrom(pb.PartnerValue(**value, being_held={"value": 0.005}))
    model.patterns.add(partners=[], rows=3, outcome=model.unmatched_outcome)
    tested = model.patterns.add(partners=names, rows=8_000, outcome=model.matched_outcome, tested=model.curves.rows)
    tested.metrics.update(model.metrics)
    tested.baseline_metrics.update(model.baseline_metrics)
    tested.mean_predicted, tested.mean_actual = 0.25, 0.125
    return model


def _add_columns(model, peers, count, text):
    for number in range(count):
        model.columns.add(name=f"own{number}{text}", party="bank", kind="number" if number else "text", size=255)
    for peer in peers:
        partner = model.partners.add(peer=peer, data_set="customers", cut_table="c0ffee", id_rule="exact")
        partner.columns.extend(range(count))
        partner.snapshots.add(id="5eed", rows=50_000, tested=9_900, held=7_900)
        for number in range(count):
            model.columns.add(name=f"{peer}/customers/c{number}{text}", party=peer, description=text, size=33)
    shares = np.random.default_rng(0).dirichlet(np.ones(len(model.columns)))
    for column, share in zip(model.columns, shares, strict=True):
        column.importance = share
        model.importance[column.party] += share
        if len(model.classes) == 2:
            column.information_value = share / 2


_LONG = "W" * 70 + "过去十二个月的逾期还款次数" * 4
CASES = {
    "hostile binary": {"text": HOSTILE, "date_column": HOSTILE, "weight_column": f"w{HOSTILE}"},
    "hostile multiclass": {"classes": 6, "text": HOSTILE},
    "long regression": {"classes": 0, "text": _LONG, "peers": ("W" * 63, "商店", "telco")},
    "100 classes": {"classes": 100, "no_baseline": True, "text": "类"},
    "4,000 columns": {"columns": 2000, "holdout": 0},
}


def rendered(model):
    return render(from_message(model, Description), train_command(model))


@cache
def page_of(case):
    return rendered(of_whole_book(described(**CASES[case])))
