"""The `security` settings."""

from collections.abc import Mapping

from pydantic import Field, FilePath, PositiveInt

from memory.config_file import Section


class TlsSettings(Section):
    cert_file: FilePath
    key_file: FilePath
    # With this, callers must show a certificate that it has signed.
    client_ca_file: FilePath | None = None


class SecuritySettings(Section):
    # Keys are always required beyond loopback. This requires them on loopback too.
    require_keys: bool = False
    tls: TlsSettings | None = None
    # For each tenant, over all replicas. Unset means no limit.
    calls_per_second: PositiveInt | None = None
    tenant_calls_per_second: Mapping[str, PositiveInt] = {}
    # How many of one tenant's calls may wait for a busy server.
    max_waiting: int = Field(256, ge=0)
