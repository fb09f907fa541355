"""Hedgerow: tree models trained across organisations."""

from typing import TYPE_CHECKING, Any

from hedgerow_common.errors import HedgerowError
from hedgerow_common.tables.sources.source import Source

if TYPE_CHECKING:
    from hedgerow.client import Client

__all__ = ["Client", "HedgerowError", "Source"]


def __getattr__(name: str) -> Any:
    """The client is imported when first used, so that `hedgerow --help` does not wait for gRPC."""
    if name == "Client":
        from hedgerow.client import Client

        return Client
    raise AttributeError(name)
