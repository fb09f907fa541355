"""The ways of growing trees on buckets. Nothing here knows of partners, or of gRPC."""

from hedgerow_active.learners.boosting import Boosting
from hedgerow_active.learners.forest import Forest
from hedgerow_active.learners.learner import Learner

LEARNERS: dict[str, Learner] = {
    "forest": Forest(),
    "boosting": Boosting(),
}
DEFAULT_LEARNER = "forest"
