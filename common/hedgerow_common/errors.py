"""Failures that a user can act on. Each message gives the cause and the fix.

`reason` crosses the wire beside the message, so a caller gets the same class that the service raised.
A message names an option by its Python keyword in backticks, with any value after `=`. Only the command
line spells flags.
"""

from typing import ClassVar


class HedgerowError(Exception):
    """Any failure that Hedgerow can explain."""

    reason: ClassVar[str] = "INTERNAL"


class InputError(HedgerowError):
    """A file, setting or request that cannot be used as it is."""

    reason = "BAD_INPUT"


class LimitError(HedgerowError):
    """Input past a stated limit."""

    reason = "LIMIT"


class NotFoundError(HedgerowError):
    """A named model, job, peer or data set does not exist."""

    reason = "NOT_FOUND"


class DeniedError(HedgerowError):
    """The caller is not trusted, or has no grant."""

    reason = "DENIED"


class QuotaError(HedgerowError):
    """The peer's daily ids have run out."""

    reason = "QUOTA"


class UnavailableError(HedgerowError):
    """A service cannot answer now; the same request may succeed later."""

    reason = "UNAVAILABLE"


class StaleError(UnavailableError):
    """The snapshot or tags that a request relied on have been replaced; start again from a description."""

    reason = "STALE"


class ConflictError(HedgerowError):
    """The request does not fit the present state, such as a model whose cut table is gone."""

    reason = "CONFLICT"


class ProtocolError(HedgerowError):
    """The other party sent something that the protocol does not allow."""

    reason = "PROTOCOL"


class StorageError(HedgerowError):
    """Stored state cannot be read or written."""

    reason = "STORAGE"


class DatabaseError(StorageError):
    """Our own database refused a statement, as on a full disk. A caller sees it as a `StorageError`."""
