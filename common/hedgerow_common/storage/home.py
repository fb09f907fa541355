"""An organisation's home: its settings, keys and state."""

import tomllib
from dataclasses import asdict, dataclass, field, fields
from enum import StrEnum
from pathlib import Path
from typing import Any, get_origin

from hedgerow_common.errors import ConflictError, InputError, StorageError
from hedgerow_common.names import check_name, split_address
from hedgerow_common.storage.files import private_folder, write_file

FORMAT = 1
SETTINGS = "hedgerow.toml"


class Role(StrEnum):
    ACTIVE = "active"
    PASSIVE = "passive"


@dataclass(frozen=True)
class Settings:
    role: str
    name: str
    listen: str
    metrics: str = "127.0.0.1:0"
    hostnames: list[str] = field(default_factory=list)
    threads: int = 0
    scheduler: str = ""
    scheduler_credentials: str = ""
    max_partner_ids: int = 200_000_000
    model_memory_mb: int = 2048
    format: int = FORMAT

    def __post_init__(self) -> None:
        for setting in fields(self):
            expected: Any = get_origin(setting.type) or setting.type
            if not isinstance(getattr(self, setting.name), expected):
                raise TypeError(f"{setting.name} has the wrong type")
        Role(self.role)
        check_name(self.name, "organisation")
        split_address(self.listen)
        split_address(self.metrics)
        if min(self.threads, self.max_partner_ids, self.model_memory_mb) < 0:
            raise ValueError("threads, max_partner_ids and model_memory_mb cannot be negative")


@dataclass(frozen=True)
class Home:
    path: Path
    settings: Settings

    @classmethod
    def open(cls, path: Path) -> "Home":
        file = path / SETTINGS
        try:
            stored = tomllib.loads(file.read_text(encoding="utf-8-sig"))
            if stored.get("format", FORMAT) != FORMAT:
                raise StorageError(f"This home has format {stored['format']}; upgrade Hedgerow to open it.")
            settings = Settings(**stored)
        except FileNotFoundError:
            raise InputError(f"{path} is not a home. Pass `home`, or make one with `hedgerow init`.") from None
        except (TypeError, ValueError, InputError) as error:
            raise InputError(f"{file} has a wrong setting: {error}") from None
        return cls(path.resolve(), settings)

    def of(self, role: Role) -> "Home":
        """This home, which is refused unless it has that role."""
        if self.settings.role != role:
            raise ConflictError(
                f"This is for the {role} party, and {self.path} is the {self.settings.role} party's home."
            )
        return self

    def save(self) -> None:
        import tomlkit

        write_file(self.path / SETTINGS, tomlkit.dumps(asdict(self.settings)).encode(), 0o644)

    @property
    def is_active(self) -> bool:
        return self.settings.role == Role.ACTIVE

    @property
    def public_certificate(self) -> Path:
        return self.path / f"{self.settings.name}.pem"

    @property
    def keys(self) -> Path:
        return self.path / "keys"

    @property
    def state(self) -> Path:
        return self.path / "state"

    @property
    def metrics_url(self) -> Path:
        """Where the running service notes the address of its metrics."""
        return self.state / "metrics-url"

    @property
    def service_lock(self) -> Path:
        """Held by the running service."""
        return self.state / "service.lock"

    def folder(self, name: str) -> Path:
        return private_folder(self.state / name)

    @property
    def own_address(self) -> str:
        """Where this machine reaches the home's service."""
        host, port = split_address(self.settings.listen)
        return {"0.0.0.0": f"127.0.0.1:{port}", "::": f"[::1]:{port}"}.get(host, self.settings.listen)
