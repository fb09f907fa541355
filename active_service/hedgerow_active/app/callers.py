"""Who is calling, and what they may do."""

import secrets
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

from hedgerow_common.errors import DeniedError


class Rights(IntEnum):
    PREDICT = 1
    MANAGE = 2
    OPERATE = 3


@dataclass(frozen=True)
class Caller:
    name: str
    rights: Rights

    def require(self, rights: Rights) -> None:
        if self.rights < rights:
            raise DeniedError(
                f"{self.name}'s certificate is limited to predicting. `hedgerow client add` gives more with `manage`."
            )

    def require_operator_for(self, exchange: str) -> None:
        """For an exchange that reveals labels."""
        if self.rights < Rights.OPERATE:
            raise DeniedError(
                f"The {exchange} exchange shows partners something of the labels: only the operator may use it."
            )


def new_request_id() -> str:
    """Ours, and never a caller's own, since it goes to partners."""
    return secrets.token_hex(8)


@dataclass(frozen=True)
class Request:
    caller: Caller
    id: str
    logged: dict[str, Any]  # for its line in the log: names and counts only
