"""API keys: each names a tenant and a role."""

import secrets
from enum import StrEnum
from hashlib import sha256

from memory.backends.sql.keys import KeyRecord, KeyRows
from memory.clock import system_clock
from memory.errors import NotFound, Unauthenticated
from memory.identity import checked_id

_ID_LENGTH = 12


class Role(StrEnum):
    SERVE = "serve"
    ADMIN = "admin"


def key_id(key: KeyRecord) -> str:
    return key.hash[:_ID_LENGTH]


def _hashed(secret: str) -> str:
    # A key is 256 random bits, so a slow hash would add nothing but time to every call.
    return sha256(secret.encode()).hexdigest()


class Keyring:
    """Mirrored in memory, so that a call costs no query and outlives an outage of the records."""

    def __init__(self, rows: KeyRows) -> None:
        self._rows = rows
        self._known: dict[str, KeyRecord] = {}

    async def refresh(self) -> list[KeyRecord]:
        keys = await self._rows.read()
        self._known = {key.hash: key for key in keys}
        return keys

    async def identify(self, secret: str) -> KeyRecord:
        hashed = _hashed(secret)
        if key := self._known.get(hashed):
            return key
        # It may have been made since the last refresh.
        for key in await self._rows.read(hashed):
            return key
        raise Unauthenticated("The API key is unknown or revoked. See `memory-steward keys list`.")

    async def create(self, tenant: str, role: Role, name: str = "") -> tuple[str, KeyRecord]:
        secret = f"msk_{secrets.token_urlsafe(32)}"
        tenant, name = checked_id("tenant", tenant), checked_id("name", name, required=False)
        key = KeyRecord(_hashed(secret), tenant, role, name, system_clock())
        await self._rows.add(key)
        return secret, key

    async def revoke(self, wanted: str) -> KeyRecord:
        for key in await self.refresh():
            if key_id(key) == wanted.lower():
                await self._rows.remove(key.hash)
                return key
        raise NotFound("No key has that id. `memory-steward keys list` shows the ids.")
