"""A simulated LLM and a simulated source on real sockets, for the demo, tests and benchmarks."""

import asyncio
import json
import re
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

import grpc

from memory_steward.v1 import context_source_pb2_grpc
from memory_steward.v1.context_source_pb2 import RetrieveRequest, RetrieveResponse, SourceItem


@dataclass
class SimulatedLlm:
    """`answer` turns a request's last message into the content: text, or a value sent as JSON."""

    answer: Callable[[str], object]
    delay: float = 0.0
    status: int = 200
    url: str = ""
    requests: list[dict[str, Any]] = field(default_factory=list)

    async def converse(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(asyncio.IncompleteReadError, ConnectionError, asyncio.CancelledError):
            while length := re.search(rb"(?i)length: (\d+)", await reader.readuntil(b"\r\n\r\n")):
                request = json.loads(await reader.readexactly(int(length[1])))
                self.requests.append(request)
                await asyncio.sleep(self.delay)
                answer = self.answer(request["messages"][-1]["content"])
                content = answer if isinstance(answer, str) else json.dumps(answer)
                body = json.dumps({"choices": [{"message": {"content": content}}]})
                head = f"HTTP/1.1 {self.status} Simulated\r\nContent-Length: {len(body)}\r\n\r\n"
                writer.write((head + body).encode())
        writer.close()


@asynccontextmanager
async def simulated_llm(
    answer: Callable[[str], object], delay: float = 0.0
) -> AsyncIterator[SimulatedLlm]:
    llm = SimulatedLlm(answer, delay)
    server = await asyncio.start_server(llm.converse, "127.0.0.1", 0)
    llm.url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1"
    try:
        yield llm
    finally:
        server.close()


@dataclass
class SimulatedSource(context_source_pb2_grpc.ContextSourceServicer):
    """`answer` turns a query or an entity's name into texts."""

    answer: Callable[[str], list[str]]
    delay: float = 0.0
    address: str = ""
    requests: list[RetrieveRequest] = field(default_factory=list)
    cancelled: int = 0

    async def Retrieve(self, request: RetrieveRequest, context: object) -> RetrieveResponse:
        self.requests.append(request)
        try:
            await asyncio.sleep(self.delay)
        except asyncio.CancelledError:
            self.cancelled += 1
            raise
        texts = self.answer(request.query or request.entity)
        return RetrieveResponse(items=[SourceItem(text=text) for text in texts])


@asynccontextmanager
async def simulated_source(
    answer: Callable[[str], list[str]], delay: float = 0.0
) -> AsyncIterator[SimulatedSource]:
    source = SimulatedSource(answer, delay)
    server = grpc.aio.server()
    context_source_pb2_grpc.add_ContextSourceServicer_to_server(source, server)
    source.address = f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
    await server.start()
    try:
        yield source
    finally:
        await server.stop(None)
