"""How a job comes by its partner scores: by fitting them, or from an earlier model."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from hedgerow_active.exchanges.interface import ResidualSource
from hedgerow_active.exchanges.partner_scores import SCORE_BUCKETS
from hedgerow_active.exchanges.people import People
from hedgerow_active.values.description import Description, ModelColumn, Partner, PartnerScore
from hedgerow_active.values.layout import columns_by_partner
from hedgerow_active.values.settings import TrainSettings
from hedgerow_common.errors import ConflictError, InputError


class PartnerAndColumns(NamedTuple):
    partner: Partner
    columns: list[ModelColumn]  # of the model


class Sealing(ABC):
    def reused(self, partner: Partner) -> PartnerAndColumns | None:
        """Before the partner is asked to describe itself."""
        return None

    @abstractmethod
    def to_fit(self, partner: Partner) -> PartnerAndColumns:
        """For a partner whose grant turns out to be sealed."""

    def residuals(self, customers: People) -> ResidualSource | None:
        return None


class NoSealing(Sealing):
    def to_fit(self, partner: Partner) -> PartnerAndColumns:
        raise InputError(
            f"The grant of {partner.name} is sealed: it gives one score for each person, and no buckets. Train with "
            "`exchange=sealed`, which fits that score to the labels by oblivious transfer. The partner is still shown "
            "no label, but that then rests on cryptography, where otherwise nothing made from them is sent at all."
        )


class NewScores(Sealing):
    """`names` are those of a score's columns."""

    def __init__(
        self, settings: TrainSettings, names: list[str], residuals: Callable[[People], ResidualSource]
    ) -> None:
        self._settings = settings
        self._names = names
        self._residuals = residuals

    def to_fit(self, partner: Partner) -> PartnerAndColumns:
        settings = self._settings
        if settings.folds:
            raise InputError(
                f"The score of {partner.name} is fitted to every training label, so `folds` would flatter it. Measure "
                "with `holdout` or `holdout_after`."
            )
        score = PartnerScore(
            scores=len(self._names),
            holdout=settings.holdout_share,
            holdout_after=settings.holdout_after,
            seed=int(settings.trees["seed"]),
        )
        described = f"A partner score, made from {len(partner.columns):,} sealed columns"
        columns = [
            ModelColumn(f"{partner.name}/{name}", partner.peer, described, size=SCORE_BUCKETS, ordered=True)
            for name in self._names
        ]
        return PartnerAndColumns(replace(partner, score=score), columns)

    def residuals(self, customers: People) -> ResidualSource:
        return self._residuals(customers)


class ReusedScores(Sealing):
    def __init__(self, earlier: Description) -> None:
        self._earlier = earlier

    def reused(self, partner: Partner) -> PartnerAndColumns | None:
        for old, theirs in columns_by_partner(self._earlier):
            if old.name == partner.name and old.score:
                terms = replace(
                    partner, cut_table=old.cut_table, id_rule=old.id_rule, columns=old.columns, score=old.score
                )
                return PartnerAndColumns(
                    terms, [replace(column, importance=0.0, information_value=None) for column in theirs]
                )
        return None

    def to_fit(self, partner: Partner) -> PartnerAndColumns:
        raise ConflictError(
            f"The grant of {partner.name} has been sealed since {self._earlier.model}. Train without `reuse_score`."
        )


def check_reuse(settings: TrainSettings, earlier: Description) -> None:
    """Refuses settings under which the earlier model's scores would flatter the new one."""
    scores = [partner.score for partner in earlier.partners if partner.score]
    if not scores:
        raise InputError(f"{earlier.model} has no partner score, so there is nothing for `reuse_score` to take.")
    if settings.partners != earlier.settings.partners:  # another's id rule could change who is held out
        raise InputError(
            f"`reuse_score` needs the partners of {earlier.model}: {', '.join(earlier.settings.partners)}."
        )
    if not all(_holds_out_unseen(settings, score) for score in scores):
        raise InputError(
            f"The partner score of {earlier.model} has seen labels that this job would measure it on. Train with "
            f"{_holdout_options(scores[0])}, or without `reuse_score`."
        )


def _holds_out_unseen(settings: TrainSettings, score: PartnerScore) -> bool:
    """A smaller share under the same seed, or a later day, holds out only rows that the fit held out too."""
    if settings.holdout_after:
        return bool(score.holdout_after) and settings.holdout_after >= score.holdout_after
    if settings.holdout_share:
        return settings.trees["seed"] == score.seed and settings.holdout_share <= score.holdout
    return not settings.folds


def _holdout_options(score: PartnerScore) -> str:
    if score.holdout_after:
        return f"`holdout_after={score.holdout_after}`"
    return f"`holdout={score.holdout:g}` and `seed={score.seed}`"
