"""The context graph's nodes. Every change moves the user's `graph` revision."""

from collections.abc import Callable, Iterable, Mapping
from datetime import datetime

from sqlalchemy import BigInteger, Column, Connection, String, Table, delete, func, select

from memory.backends.sql.database import Database, upsert
from memory.backends.sql.occasions import occasions, read_occasions, trigger_usage
from memory.backends.sql.revisions import Revisions, advance
from memory.backends.sql.schema import UserText, metadata
from memory.backends.sql.triggers import triggers
from memory.errors import InputTooLarge
from memory.graph.graph import Graph
from memory.graph.nodes import Node
from memory.graph.occasions import Occasion
from memory.identity import Owner, Revision

MAX_NODES = 5_000
MAX_GRAPH_BYTES = 4_000_000

graph_nodes = Table(
    "graph_nodes",
    metadata,
    Column("owner", String, primary_key=True),
    Column("id", String, primary_key=True),
    Column("revision", BigInteger, nullable=False),
    Column("body", UserText, nullable=False),
)

# The number of nodes, their size in bytes, and the revision of the last one written.
Extent = tuple[int, int, int]
# From the nodes by id to those that change. None deletes one.
Edit = Callable[[Mapping[str, Node]], Mapping[str, Node | None]]


def _extent(connection: Connection, owner: Owner) -> Extent:
    columns = graph_nodes.c
    totals = select(func.count(), func.sum(func.length(columns.body)), func.max(columns.revision))
    count, size, revision = connection.execute(totals.where(columns.owner == owner.key)).one()
    return count, size or 0, revision or 0


def _nodes(connection: Connection, owner: Owner) -> Iterable[Node]:
    bodies = select(graph_nodes.c.body).where(graph_nodes.c.owner == owner.key)
    return map(Node.from_json, connection.execute(bodies).scalars())


class GraphRecords:
    def __init__(self, database: Database, revisions: Revisions) -> None:
        self._database = database
        self._revisions = revisions

    async def read(
        self, owner: Owner, known: tuple[Extent, Graph] | None, since: datetime, until: datetime
    ) -> tuple[Extent, Graph, list[Occasion]]:
        """The graph, and the occasions that are current at some time in that span.

        The `known` graph is given back if no node has changed since it was read.
        """
        span = (occasions.c.ends_at > since, occasions.c.activates_at < until)

        def work(connection: Connection) -> tuple[Extent, Graph, list[Occasion]]:
            extent = _extent(connection, owner)
            same = known[1] if known and known[0] == extent else None
            graph = same or Graph(owner, _nodes(connection, owner))
            return extent, graph, read_occasions(connection, owner, *span)

        return await self._database.read(work)

    async def erase(self, owner: Owner) -> None:
        """The user's graph, triggers, occasions and usage counts."""

        def work(connection: Connection, _: Revision) -> None:
            tables = (graph_nodes, triggers, occasions, trigger_usage)
            results = [connection.execute(delete(t).filter_by(owner=owner.key)) for t in tables]
            if any(result.rowcount for result in results):
                advance(connection, owner, "graph")

        await self._revisions.write(owner, work, patient=True)

    async def change(self, owner: Owner, epoch: int, edit: Edit) -> int:
        """All or nothing. Returns how many nodes are now different."""

        def work(connection: Connection, _: Revision) -> int:
            before = {node.id: node for node in _nodes(connection, owner)}
            changed = {id: node for id, node in edit(before).items() if node != before.get(id)}
            if not changed:
                return 0
            revision = advance(connection, owner, "graph").graph
            mine = graph_nodes.c.owner == owner.key
            connection.execute(delete(graph_nodes).where(mine, graph_nodes.c.id.in_(changed)))
            if rows := [
                {"owner": owner.key, "id": id, "revision": revision, "body": node.to_json()}
                for id, node in changed.items()
                if node
            ]:
                connection.execute(upsert(connection, graph_nodes), rows)
            count, size, _revision = _extent(connection, owner)
            if count > MAX_NODES or size > MAX_GRAPH_BYTES:
                raise InputTooLarge(
                    f"A user's graph holds at most {MAX_NODES:,} nodes and {MAX_GRAPH_BYTES:,} "
                    "bytes. Nothing was changed: delete some nodes first."
                )
            return len(changed)

        return await self._revisions.write(owner, work, epoch=epoch, patient=True)
