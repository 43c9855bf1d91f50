"""Who a caller is, and whether their role and their tenant's quota allow the call."""

from collections.abc import Mapping
from contextlib import suppress

from memory.errors import PermissionDenied, RateLimited, Unauthenticated, Unavailable
from memory.hot import HotStore
from memory.identity import DEFAULT_TENANT, digest
from server.security.keys import Keyring, Role
from server.security.settings import SecuritySettings


class Guard:
    def __init__(
        self, keyring: Keyring, hot: HotStore, settings: SecuritySettings, *, keys_required: bool
    ) -> None:
        self._keyring = keyring
        self._hot = hot
        self._settings = settings
        self._keys_required = keys_required

    async def check(self, headers: Mapping[str, object], needed: Role) -> tuple[str, Role, bool]:
        """The caller's tenant and role, and whether they hold a key."""
        scheme, _, secret = str(headers.get("authorization", "")).partition(" ")
        if scheme.lower() == "bearer":
            key = await self._keyring.identify(secret.strip())
            tenant, role = key.tenant, Role(key.role)
        elif scheme or self._keys_required:
            raise Unauthenticated("Send an API key as the metadata `authorization: Bearer KEY`.")
        else:
            tenant, role = DEFAULT_TENANT, Role.ADMIN
        if needed is Role.ADMIN and role is not Role.ADMIN:
            raise PermissionDenied("This call needs a key with the admin role.")
        await self._count(tenant)
        return tenant, role, bool(scheme)

    async def _count(self, tenant: str) -> None:
        limit = self._settings.tenant_calls_per_second.get(tenant, self._settings.calls_per_second)
        if limit:
            # An outage of the hot store is no reason to refuse everyone; shedding still holds.
            with suppress(Unavailable):
                if await self._hot.count(digest("calls", tenant), 1) > limit:
                    raise RateLimited(
                        f"This tenant may make {limit} calls a second. Try again in a second.",
                        limit=limit,
                    )
