"""Where a job's partner scores come from. Learners are imported only when they are needed, as in `job_steps.py`."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from hedgerow_active.exchanges import SEALED_EXCHANGE
from hedgerow_active.store.active_store import ActiveStore
from hedgerow_active.store.version_table import VersionTable
from hedgerow_active.training.sealing import NewScores, NoSealing, ReusedScores, Sealing
from hedgerow_active.values.settings import TrainSettings

if TYPE_CHECKING:
    from hedgerow_active.models.model import Model


def sealing_for(settings: TrainSettings, upload: Path, versions: VersionTable) -> Sealing:
    if settings.exchange != SEALED_EXCHANGE:
        return NoSealing()
    if settings.reuse_score:
        return ReusedScores(versions.described(settings.reuse_score))

    from hedgerow_active.training.residuals import Residuals

    residuals = Residuals(upload, settings)
    return NewScores(settings, residuals.names, lambda customers: partial(residuals.of, customers))


def with_people_of_reused(model: Model, store: ActiveStore) -> Model:
    """The score has seen the labels that its first model was trained on, so `evaluate` must leave those out too."""
    from hedgerow_active.models.model import load

    version = store.versions.resolve(model.description.settings.reuse_score)
    earlier = load(store.model_folder / version.file, str(version))
    marks = [one for one in (model.trained_people, earlier.trained_people) if one is not None]
    return replace(model, trained_people=np.unique(np.concatenate(marks)))
