"""Generated loan books, trained on and scored in this process, with partners' answers made in the clear."""

import tempfile
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.special import expit

from hedgerow_active.exchanges.holding import Holding, State, no_buckets, no_places
from hedgerow_active.exchanges.joint import JointTable
from hedgerow_active.exchanges.people import in_table
from hedgerow_active.serving import scoring
from hedgerow_active.serving.scorer import Scorer
from hedgerow_active.training.answers import Answers, Outline
from hedgerow_active.training.completion import completed
from hedgerow_active.training.fitting import fit
from hedgerow_active.values.description import ModelColumn, Partner, SnapshotUse
from hedgerow_active.values.job import unwatched
from hedgerow_active.values.settings import ScoreSettings, TrainSettings
from hedgerow_common.errors import QuotaError
from hedgerow_common.rpc.streams import arrow_pieces
from hedgerow_common.runtime.runner import threads
from hedgerow_common.tables.values.id_rules import IdRule

BUCKETS = 16


class DataSet(NamedTuple):
    """Of people who are numbered from 0. A row's id is its person's number."""

    is_held: np.ndarray
    buckets: np.ndarray  # (columns, people)


class Book:
    """People whose risk has one part that the lender sees, and one for each of three partners."""

    def __init__(self, people, seed=0, bad_rate=0.1):
        self.random = np.random.default_rng(seed)
        self.own = self.random.normal(size=(3, people))
        self.hidden = self.random.normal(size=(3, people))
        self.risk = 0.7 * self.own[0] + 0.4 * self.own[1] + 0.7 * self.hidden.sum(axis=0)
        self.chance = expit(self.risk + np.log(bad_rate) - 0.6)
        self.bad = self.random.random(people) < self.chance
        own = {f"own{number}": values for number, values in enumerate(self.own)}
        self.loans = pa.table({"id": pa.array(np.arange(people)).cast(pa.string()), **own, "bad": self.bad * 1})

    def coverage(self, share, by_risk=0.5):
        wish = by_risk * self.risk + self.random.logistic(size=len(self.risk))
        return wish > np.quantile(wish, 1 - share)

    def partner(self, number, share, by_risk=0.5):
        views = self.hidden[number] + 0.5 * self.random.normal(size=(2, len(self.risk)))
        return DataSet(self.coverage(share, by_risk), ranks(views))

    def noise(self, share, by_risk=0.0, columns=6):
        return DataSet(self.coverage(share, by_risk), ranks(self.random.normal(size=(columns, len(self.risk)))))


def ranks(values):
    return (1 + values.argsort(axis=1).argsort(axis=1) * BUCKETS // values.shape[1]).astype(np.uint8)


def holding(partner, data_set, ids):
    people = in_table(ids, IdRule.EXACT)
    has_id = people.of_row >= 0
    numbers = np.zeros(len(people.digests), np.int64)
    numbers[people.of_row[has_id]] = pc.cast(ids.filter(has_id), pa.int64())
    is_held = data_set.is_held[numbers]
    place_of_person = np.where(is_held, is_held.cumsum() - 1, State.NOT_HELD)
    place_of_row = np.append(place_of_person, State.BLANK_ID)[people.of_row].astype(np.int32)
    snapshots = (SnapshotUse("s1", held=int(is_held.sum())),)
    return Holding(
        partner, people, place_of_row, np.ascontiguousarray(data_set.buckets[:, numbers[is_held]]), snapshots
    )


def train(loans, data_sets, **settings):
    """The data sets are `p0/set`, `p1/set` and so on. The learner's options go in `trees`."""
    holdings, partners, columns = [], [], []
    for number, data_set in enumerate(data_sets):
        partner = Partner(f"p{number}", "set", "cuts", "exact", tuple(range(len(data_set.buckets))))
        holdings.append(held := holding(partner, data_set, loans["id"]))
        partners.append(replace(partner, snapshots=held.snapshots, held=held.count))
        names = [f"{partner.name}/c{column}" for column in partner.columns]
        columns += [ModelColumn(name, partner.peer, size=BUCKETS + 1, ordered=True) for name in names]
    settings = completed(TrainSettings("credit", "id", "bad", tuple(one.name for one in partners), **settings))
    own = len(set(loans.column_names) - {"id", "bad", settings.weight_column})
    answers = Answers(Outline(tuple(partners), tuple(columns), {}), JointTable(holdings, own, {}))
    with tempfile.NamedTemporaryFile() as upload:
        upload.writelines(arrow_pieces(loans.to_batches()))
        upload.flush()
        return fit("bank", settings, Path(upload.name), answers, threads(), unwatched)


def score(model, loans, data_sets, silent=(), **settings):
    """`silent` are the positions of the partners that are out of quota."""
    holdings, outages = [], {}
    for number, (partner, data_set) in enumerate(zip(model.description.partners, data_sets, strict=True)):
        held = holding(partner, data_set, loans["id"])
        if number in silent:
            held = Holding(partner, held.people, no_places(held.people, State.SILENT), no_buckets(partner))
            outages[partner.name] = QuotaError("spent")
        holdings.append(held)
    own = np.array([cuts.buckets(loans[cuts.name]) for cuts in model.cuts], np.uint8).reshape(-1, len(loans))
    scorer = Scorer(model, "credit@1", ScoreSettings("credit", **settings))
    return scoring.score(scorer, scoring.gather(scorer, JointTable(holdings, len(own), outages), own, 0))


def cases(scores):
    return [scores.cases[number] for number in scores.case_of_row]
