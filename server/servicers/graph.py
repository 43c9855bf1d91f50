"""The `ContextGraph` service."""

import asyncio
from functools import partial
from typing import Any

from google.protobuf.json_format import MessageToDict, SerializeToJsonError
from google.protobuf.message import Message
from pydantic import BaseModel, ValidationError

from memory.backends.sql.graph import MAX_GRAPH_BYTES, MAX_NODES
from memory.config_file import describe
from memory.errors import InputTooLarge, InvalidInput
from memory.graph import entries
from memory.graph.entries import GraphEntries, Notes
from memory.graph.graph import MAX_FACTS
from memory.graph.graphs import Graphs
from memory.graph.nodes import Node
from memory.graph.surroundings import Surroundings
from memory.identity import Owner
from memory_steward.v1 import graph_pb2 as api
from router.anticipation.parser_process import ParserProcess
from server.rpc import Call, Role, rpc
from server.servicers.memory_messages import timestamp
from server.wiring.core import Core

_PAGE_NODES, _MAX_PAGE_NODES, _PAGE_BYTES = 100, 1_000, 1_000_000
_LISTED_FACTS = 10 * MAX_FACTS


def checked[Model: BaseModel](model: type[Model], fields: dict[str, Any]) -> Model:
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        raise InvalidInput(f"{describe(error)}.") from error


class GraphServicer:
    def __init__(self, core: Core, graphs: Graphs, parser: ParserProcess) -> None:
        self._core = core
        self._graphs = graphs
        self._parser = parser

    @rpc("ContextGraph", Role.SERVE)
    async def PutNodes(self, request: api.PutNodesRequest, call: Call) -> api.PutNodesResponse:
        owner, epoch = await self._whose(request.user_id, call)
        if not request.nodes:
            raise InvalidInput("nodes is empty: send at least one.", field="nodes")
        _check_size(request, len(request.nodes))
        given = await asyncio.to_thread(self._entries, request)
        edit = partial(entries.put, owner, entries=given, prune=False)
        return api.PutNodesResponse(changed=await self._graphs.change(owner, epoch, edit))

    @rpc("ContextGraph", Role.SERVE)
    async def ImportGraph(
        self, request: api.ImportGraphRequest, call: Call
    ) -> api.ImportGraphResponse:
        owner, epoch = await self._whose(request.user_id, call)
        name = request.file_name[:200] or "The file"
        given = await self._parser.run(partial(entries.read_graph_file, request.content, name))
        edit = partial(entries.put, owner, entries=given, prune=request.prune)
        changed = await self._graphs.change(owner, epoch, edit)
        return api.ImportGraphResponse(
            people=len(given.people), entities=len(given.entities), changed=changed
        )

    @rpc("ContextGraph", Role.SERVE)
    async def AnnotateNode(
        self, request: api.AnnotateNodeRequest, call: Call
    ) -> api.AnnotateNodeResponse:
        owner, epoch = await self._whose(request.user_id, call)
        _check_size(request, len(request.beliefs) + len(request.relations) + len(request.activity))
        edit = partial(entries.annotate, owner, notes=checked(Notes, self._fields(request)))
        return api.AnnotateNodeResponse(changed=bool(await self._graphs.change(owner, epoch, edit)))

    @rpc("ContextGraph", Role.SERVE)
    async def DeleteNodes(
        self, request: api.DeleteNodesRequest, call: Call
    ) -> api.DeleteNodesResponse:
        owner, epoch = await self._whose(request.user_id, call)
        if not request.names:
            raise InvalidInput("names is empty: name at least one node.", field="names")
        _check_size(request, len(request.names))
        edit = partial(entries.remove, owner, names=list(request.names))
        await self._graphs.change(owner, epoch, edit)
        return api.DeleteNodesResponse()

    @rpc("ContextGraph", Role.SERVE)
    async def ListNodes(self, request: api.ListNodesRequest, call: Call) -> api.ListNodesResponse:
        owner, name = call.owner(request.user_id), request.name[:1_000]
        revision = await self._core.revisions.current(owner)
        around = await self._graphs.around(owner, revision, self._core.clock())
        nodes = around.graph.names.exactly(name) if name else around.graph.nodes.values()
        limit, room = min(request.page_size or _PAGE_NODES, _MAX_PAGE_NODES), _PAGE_BYTES
        reply = api.ListNodesResponse()
        # The token is the last name given, so a change between pages skips and repeats nothing.
        for node in (node for node in nodes if node.name > request.page_token):
            if len(reply.nodes) == limit or room < 0:
                reply.next_page_token = reply.nodes[-1].name
                break
            reply.nodes.append(_message(node, around))
            room -= reply.nodes[-1].ByteSize()
        return reply

    async def _whose(self, user_id: str, call: Call) -> tuple[Owner, int]:
        owner = call.owner(user_id)
        return owner, (await self._core.revisions.current(owner)).epoch

    def _entries(self, request: api.PutNodesRequest) -> GraphEntries:
        groups: dict[str, Any] = {"people": [], "entities": []}
        for node in request.nodes:
            if not node.person and {"addresses", "authority", "relationship_value"} & {
                field.name for field, _ in node.ListFields()
            }:
                raise InvalidInput(f"{node.name[:200]!r} has a person's fields: set `person`.")
            groups["people" if node.person else "entities"].append(self._fields(node))
        return checked(GraphEntries, groups)

    def _fields(self, message: api.GraphNode | api.AnnotateNodeRequest) -> dict[str, Any]:
        try:
            fields = MessageToDict(message, preserving_proto_field_name=True)
        except SerializeToJsonError as error:
            raise InvalidInput("An activity's time is not in the years 1 to 9999.") from error
        for activity in fields.get("activity", ()):
            activity.setdefault("at", self._core.clock())
        for not_of_the_entry in ("user_id", "person", "linked_facts"):
            fields.pop(not_of_the_entry, None)
        return {"name": "", **fields}


def _check_size(request: Message, count: int) -> None:
    if count > MAX_NODES or request.ByteSize() > MAX_GRAPH_BYTES:
        raise InputTooLarge(
            f"A request holds at most {MAX_NODES:,} entries and {MAX_GRAPH_BYTES:,} bytes."
        )


def _message(node: Node, around: Surroundings) -> api.GraphNode:
    return api.GraphNode(
        name=node.name,
        person=node.person,
        description=node.description,
        aliases=node.aliases,
        addresses=node.addresses,
        authority=node.authority,
        relationship_value=node.relationship_value,
        beliefs=node.beliefs,
        relations=[api.GraphRelation(relation=r.relation, target=r.target) for r in node.relations],
        activity=[api.GraphActivity(at=timestamp(a.at), text=a.text) for a in node.activity],
        linked_facts=[fact.text for fact in around.links.get(node.id, ())[:_LISTED_FACTS]],
    )
