"""Errors to gRPC statuses and back."""

from typing import NoReturn

import grpc

from hedgerow_common import errors
from hedgerow_common.names import printable

_TRAILER = "hedgerow-reason"
_MESSAGE_BYTES = 2000
_CODES: dict[type[errors.HedgerowError], grpc.StatusCode] = {
    errors.HedgerowError: grpc.StatusCode.INTERNAL,
    errors.InputError: grpc.StatusCode.INVALID_ARGUMENT,
    errors.ProtocolError: grpc.StatusCode.INVALID_ARGUMENT,
    errors.LimitError: grpc.StatusCode.RESOURCE_EXHAUSTED,
    errors.QuotaError: grpc.StatusCode.RESOURCE_EXHAUSTED,
    errors.NotFoundError: grpc.StatusCode.NOT_FOUND,
    errors.DeniedError: grpc.StatusCode.PERMISSION_DENIED,
    errors.UnavailableError: grpc.StatusCode.UNAVAILABLE,
    errors.StaleError: grpc.StatusCode.ABORTED,
    errors.ConflictError: grpc.StatusCode.FAILED_PRECONDITION,
    errors.StorageError: grpc.StatusCode.DATA_LOSS,
}
_BY_REASON = {kind.reason: kind for kind in _CODES}
_LINK_FAULTS = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED)


def abort(context: grpc.ServicerContext, error: errors.HedgerowError) -> NoReturn:
    context.set_trailing_metadata(((_TRAILER, error.reason),))
    # A status travels in a header, which gRPC limits to 8 KiB after escaping each byte as three.
    message = str(error).encode()[:_MESSAGE_BYTES].decode(errors="ignore")
    context.abort(_CODES[_BY_REASON[error.reason]], message)


def error_for(reason: str, message: str) -> errors.HedgerowError:
    return _BY_REASON.get(reason, errors.HedgerowError)(message)


def from_rpc(error: grpc.RpcError, *, prefix: str, unreachable: str, late: str) -> errors.HedgerowError:
    """The error that the service raised, after `prefix`; or `unreachable` or `late`, if no answer came."""
    details = printable(error.details() or "", _MESSAGE_BYTES)
    for key, reason in error.trailing_metadata() or ():  # type: ignore[misc]
        if key == _TRAILER:  # type: ignore[has-type]
            return error_for(str(reason), prefix + details)  # type: ignore[has-type]
    if error.code() == grpc.StatusCode.DEADLINE_EXCEEDED:
        return errors.UnavailableError(late)
    if error.code() in _LINK_FAULTS:
        return errors.UnavailableError(unreachable)
    if error.code() == grpc.StatusCode.RESOURCE_EXHAUSTED:
        return errors.LimitError(prefix + details)
    if error.code() == grpc.StatusCode.UNIMPLEMENTED:
        return errors.ConflictError(f"{prefix}That is another kind or version of service. Check the address.")
    return errors.ProtocolError(f"{prefix}The call failed with {error.code().name}: {details}")
