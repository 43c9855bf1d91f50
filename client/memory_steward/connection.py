"""One description of how to reach the server, for blocking and asyncio callers alike."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self, cast

import grpc

from memory_steward.channel import SERVICE_CONFIG, PreparedChannel
from memory_steward.options import DEFAULT_ADDRESS

_FROM_ENVIRONMENT = ("address", "api_key", "tls", "ca_file", "cert_file", "key_file")
_SWITCH = {"true": True, "yes": True, "on": True, "1": True}
_SWITCH |= {"false": False, "no": False, "off": False, "0": False}


@dataclass(frozen=True)
class Connection:
    address: str = DEFAULT_ADDRESS
    api_key: str = field(default="", repr=False)
    # Naming any of the files turns TLS on too.
    tls: bool = False
    ca_file: str | Path | None = None
    cert_file: str | Path | None = None
    key_file: str | Path | None = None
    # Seconds, for a call that sets no `timeout` of its own. Streams have none.
    timeout: float | None = 30.0

    def __post_init__(self) -> None:
        if re.match(r"(?i)(http|grpc)s?://|\d*$", str(self.address)):
            raise ValueError(f"The address must be HOST:PORT, such as {DEFAULT_ADDRESS}.")
        if not re.fullmatch(r"[!-~]*", self.api_key):
            raise ValueError("The API key holds a space or a non-ASCII character: copy it again.")
        if bool(self.cert_file) != bool(self.key_file):
            raise ValueError("Mutual TLS needs both a certificate file and its key file.")

    @classmethod
    def configured(cls, **given: Any) -> Self:
        """What is given and not None, else MEMORY_STEWARD_ADDRESS and so on, else the default."""
        values: dict[str, Any] = {
            name: value
            for name in _FROM_ENVIRONMENT
            if (value := os.environ.get(f"MEMORY_STEWARD_{name.upper()}", "").strip())
        }
        values |= {name: value for name, value in given.items() if value is not None}
        if (tls := _SWITCH.get(str(values.get("tls", False)).lower())) is None:
            raise ValueError(f"tls must be true or false, not {values['tls']!r}.")
        values["tls"] = tls
        return cls(**values)

    @property
    def secure(self) -> bool:
        return bool(self.tls or self.ca_file or self.cert_file)

    def credentials(self) -> grpc.ChannelCredentials | None:
        files = (self.ca_file, self.key_file, self.cert_file)
        return grpc.ssl_channel_credentials(*map(_pem, files)) if self.secure else None

    def channel(self) -> grpc.Channel:
        """For any generated stub."""
        return cast(grpc.Channel, self._open(grpc))

    def aio_channel(self) -> grpc.aio.Channel:
        """For any generated stub, whose calls are then awaited. Open it in their event loop."""
        return cast(grpc.aio.Channel, self._open(grpc.aio))

    def _open(self, api: Any) -> PreparedChannel:
        local = self.address.startswith(("127.", "localhost:", "[::1]"))
        options = [
            ("grpc.service_config", SERVICE_CONFIG),
            ("grpc.service_config_disable_resolution", 1),
            ("grpc.max_receive_message_length", -1),
            # gRPC's own waits grow to two minutes, long after a restarted server is back.
            ("grpc.initial_reconnect_backoff_ms", 100),
            ("grpc.max_reconnect_backoff_ms", 1_000),
            # Despite its name, this is how long one attempt to connect may take.
            ("grpc.min_reconnect_backoff_ms", 5_000),
            # A new channel must not inherit another's wait.
            ("grpc.use_local_subchannel_pool", 1),
            # gRPC would send even loopback calls to $https_proxy.
            ("grpc.enable_http_proxy", int(not local)),
        ]
        if credentials := self.credentials():
            channel = api.secure_channel(self.address, credentials, options)
        else:
            channel = api.insecure_channel(self.address, options)
        metadata = (("authorization", f"Bearer {self.api_key}"),) if self.api_key else ()
        return PreparedChannel(channel, metadata, self.timeout)


def _pem(file: str | Path | None) -> bytes | None:
    if not file:
        return None
    content = Path(file).expanduser().read_bytes()
    if b"-----BEGIN " not in content:
        raise ValueError(f"{file} is not a PEM file: it has no -----BEGIN line.")
    return content
