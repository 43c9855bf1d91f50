"""Slot schemas, compiled from the text of a message's fields."""

from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import grpc_tools
from grpc_tools import protoc


@cache
def descriptor_set(fields, preamble=""):
    with TemporaryDirectory() as folder:
        source, output = Path(folder, "slots.proto"), Path(folder, "slots.bin")
        source.write_text(f'syntax = "proto3"; {preamble} message Slots {{ {fields} }}')
        well_known = Path(grpc_tools.__file__).with_name("_proto")
        assert protoc.main(["", f"-I{folder}", f"-I{well_known}", f"-o{output}", str(source)]) == 0
        return output.read_bytes()


async def register(api, domain, fields, preamble="", **migration):
    reply = await api.Sessions.RegisterSchema(
        domain=domain, descriptor_set=descriptor_set(fields, preamble), migration=migration
    )
    return reply.schema
