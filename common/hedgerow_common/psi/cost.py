"""Which intersection protocol costs less: both parties' CPU time, plus time on the link, in microseconds.

The CPU times come from the measurements in `docs/intersection.md`.
"""

_BYTE = 0.008  # the link is taken to carry 1 Gbit/s

_OPRF_LOOKUP = 198 + 64 * _BYTE
_OPRF_TAG_FETCH = 16 * _BYTE  # the passive party has computed its tags beforehand
_BULK_FIXED = 102_000 + 366_000 * _BYTE
_BULK_OWN_ID = 0.8 + 84 * _BYTE
_BULK_THEIR_ID = 0.85 + 33 * _BYTE


def cheaper_than_oprf(count: int, their_count: int, tags_cached: bool) -> bool:
    """Whether the bulk intersection should test `count` ids against a data set of `their_count`."""
    bulk = _BULK_FIXED + _BULK_OWN_ID * count + _BULK_THEIR_ID * their_count
    oprf = _OPRF_LOOKUP * count
    if not tags_cached:
        oprf += _OPRF_TAG_FETCH * their_count
    return bulk < oprf
