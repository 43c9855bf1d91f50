"""The plug-in's settings, and from them whose memory a request may use, and how."""

import logging
import re
from collections.abc import Mapping
from dataclasses import dataclass, fields
from enum import StrEnum
from typing import Any, Self

from memory_steward.connection import Connection

# What LiteLLM shows in place of the master key's hash, and of its owner, who is no person.
MASTER_KEY = "litellm_proxy_master_key"
NOBODY = "default_user_id"

_CONNECTION = [field.name for field in fields(Connection) if field.name != "timeout"]
_OWN = ["memory", "trusted_apps", "timeout_seconds"]

logger = logging.getLogger("memory_steward")


class Access(StrEnum):
    OFF = "off"
    READ = "read"
    READ_WRITE = "read-write"

    @classmethod
    def parse(cls, value: object) -> Access:
        # YAML reads a bare `off` as false.
        spelled = "off" if value is False else str(value).strip().lower().replace("_", "-")
        if spelled not in tuple(cls):
            raise ValueError(f"memory must be off, read or read-write, not {value!r}.")
        return cls(spelled)


@dataclass(frozen=True)
class PluginSettings:
    connection: Connection
    memory: Access
    # Hashes, since a key's alias and metadata may be chosen by whoever made the key.
    trusted_apps: frozenset[str]
    timeout_seconds: float

    @classmethod
    def parse(cls, given: Mapping[str, Any]) -> Self:
        if unknown := sorted(set(given) - {*_CONNECTION, *_OWN}):
            raise ValueError(f"{unknown[0]} is not one of: {', '.join(_CONNECTION + _OWN)}.")
        apps = given.get("trusted_apps") or []
        apps = [str(app).strip().lower() for app in (apps if isinstance(apps, list) else [apps])]
        if not all(app == MASTER_KEY or re.fullmatch(r"[0-9a-f]{64}", app) for app in apps):
            raise ValueError(
                f"Each of trusted_apps must be a key's SHA-256 (its Key ID) or {MASTER_KEY}."
            )
        timeout = given.get("timeout_seconds", 2.0)
        if type(timeout) not in (int, float) or not 0 < timeout <= 600:
            raise ValueError(f"timeout_seconds must be a number up to 600, not {timeout!r}.")
        connection = Connection.configured(**{name: given.get(name) for name in _CONNECTION})
        # A file that cannot be read should stop the start, not every request.
        connection.credentials()
        memory = Access.parse(given.get("memory", Access.READ_WRITE))
        return cls(connection, memory, frozenset(apps), timeout)

    def access(self, key_metadata: Mapping[str, Any]) -> Access:
        try:
            return Access.parse(key_metadata.get("memory_steward", self.memory))
        except ValueError as error:
            logger.warning("Memory is off for a key with bad metadata: %s", error)
            return Access.OFF

    def user(self, key_hash: str | None, owner: str | None, claimed: object) -> str:
        """Empty if there is none. A trusted app speaks for many, so its owner never counts."""
        if key_hash in self.trusted_apps:
            return claimed if isinstance(claimed, str) and claimed.strip() else ""
        return "" if key_hash == MASTER_KEY or owner == NOBODY else owner or ""
