"""The context graph's nodes. Every change moves the user's `graph` revision."""

from collections.abc import Callable, Iterable, Mapping

from sqlalchemy import BigInteger, Column, Connection, String, Table, delete, func, select

from memory.backends.sql.database import Database, upsert
from memory.backends.sql.revisions import Revisions, advance
from memory.backends.sql.schema import UserText, metadata
from memory.errors import InputTooLarge
from memory.graph.graph import Graph
from memory.graph.nodes import Node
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

    async def read(self, owner: Owner, known: tuple[Extent, Graph] | None) -> tuple[Extent, Graph]:
        """Gives `known` back if no node has changed since it was read."""

        def work(connection: Connection) -> tuple[Extent, Graph]:
            extent = _extent(connection, owner)
            if known and known[0] == extent:
                return known
            return extent, Graph(owner, _nodes(connection, owner))

        return await self._database.read(work)

    async def change(self, owner: Owner, edit: Edit) -> int:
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

        return await self._revisions.write(owner, work, patient=True)
