"""Where the server listens, and with which certificates."""

import ipaddress
import ssl

import grpc

from memory.errors import InvalidFile
from server.security.settings import TlsSettings


def is_loopback(listen: str) -> bool:
    host = listen.rpartition(":")[0].strip("[]")
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def server_credentials(tls: TlsSettings) -> grpc.ServerCredentials:
    try:
        # gRPC would only say that it cannot bind the port.
        check = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        check.load_cert_chain(tls.cert_file, tls.key_file, password="")
        if tls.client_ca_file:
            check.load_verify_locations(tls.client_ca_file)
    except OSError as error:
        raise InvalidFile(
            f"security.tls needs PEM certificates and their key, with no password: {error}"
        ) from error
    return grpc.ssl_server_credentials(
        [(tls.key_file.read_bytes(), tls.cert_file.read_bytes())],
        tls.client_ca_file.read_bytes() if tls.client_ca_file else None,
        require_client_auth=bool(tls.client_ca_file),
    )
