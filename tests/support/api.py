"""The whole API over a real channel: `await api.Router.Assemble(user_id="ann", input="hi")`."""

from contextlib import contextmanager
from types import SimpleNamespace

import grpc
from google.protobuf.message_factory import GetMessageClass
from google.rpc import error_details_pb2, status_pb2

from server.rpc import services


class Api:
    """Calls take the request's fields, or a ready request or stream, and an optional `timeout`."""

    def __init__(self, address, key=None, credentials=None):
        self.address = address
        options = [("grpc.max_receive_message_length", -1), ("grpc.use_local_subchannel_pool", 1)]
        if credentials:
            self.channel = grpc.aio.secure_channel(address, credentials, options)
        else:
            self.channel = grpc.aio.insecure_channel(address, options)
        self._metadata = (("authorization", f"Bearer {key}"),) if key else ()
        for name, service in services().items():
            calls = {method.name: self._caller(service, method) for method in service.methods}
            setattr(self, name, SimpleNamespace(**calls))

    def _caller(self, service, method):
        request_type = GetMessageClass(method.input_type)
        sides = (method.client_streaming, method.server_streaming)
        send = getattr(self.channel, "_".join("stream" if side else "unary" for side in sides))(
            f"/{service.full_name}/{method.name}",
            request_type.SerializeToString,
            GetMessageClass(method.output_type).FromString,
        )

        def call(request=None, /, *, timeout=120, metadata=(), **fields):
            request = request_type(**fields) if request is None else request
            return send(request, timeout=timeout, metadata=(*self._metadata, *metadata))

        return call

    async def __aenter__(self):
        return self

    async def __aexit__(self, *_):
        await self.channel.close()


def error_info(error):
    """The `ErrorInfo` of a failed call, which is empty if the transport refused it."""
    info = error_details_pb2.ErrorInfo()
    if details := dict(tuple(error.trailing_metadata())).get("grpc-status-details-bin"):
        status_pb2.Status.FromString(details).details[0].Unpack(info)
    return info


@contextmanager
def refused(reason, saying=""):
    """Expect a call to fail with that stable reason, and with those words in its message."""
    try:
        yield
    except grpc.RpcError as error:
        assert error_info(error).reason == reason, error
        assert saying in error.details(), error.details()
    else:
        raise AssertionError(f"The call was not refused with {reason}.")
