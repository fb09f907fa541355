"""Which intersection protocol is quicker. The constants are microseconds of both parties' CPU time."""

_OPRF_LOOKUP = 200.0
_OPRF_TAG = 80.0
_BULK_FIXED = 110_000.0
_BULK_OWN_ID = 0.8
_BULK_THEIR_ID = 0.9


def cheaper_than_oprf(count: int, their_count: int, tags_cached: bool) -> bool:
    """Whether the bulk intersection should test `count` ids against a data set of `their_count`."""
    bulk = _BULK_FIXED + _BULK_OWN_ID * count + _BULK_THEIR_ID * their_count
    return bulk < _OPRF_LOOKUP * count + (0 if tags_cached else 0.2 * their_count)
