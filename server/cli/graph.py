"""`memory-steward graph`."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from pathlib import Path

from memory_steward.v1 import graph_pb2 as api
from memory_steward.v1.graph_pb2_grpc import ContextGraphStub
from server.cli.remote import add_connection_arguments, connected
from server.cli.terminal import printable

# Enough for the server to see that a file is past its limit.
_READ_BYTES = 2_000_000

Run = Callable[[Namespace], None]


def user_actions(parser: ArgumentParser) -> Callable[[str, str, Run], ArgumentParser]:
    """Gives a function that adds an action on one user of a running server."""
    actions = parser.add_subparsers(required=True, metavar="ACTION")

    def add(name: str, summary: str, run: Run) -> ArgumentParser:
        action = actions.add_parser(name, help=summary, description=summary)
        add_connection_arguments(action)
        action.add_argument("--user", required=True, metavar="ID")
        action.set_defaults(run=run)
        return action

    return add


def say(line: str, depth: int = 0) -> None:
    """Users' text stays on its own line, so it cannot pass for another."""
    print("  " * depth + printable(" ".join(line.splitlines())))


def define(parser: ArgumentParser) -> None:
    action = user_actions(parser)
    load = action("import", "add the people and entities of a YAML file", _import)
    load.add_argument("file", type=Path, metavar="FILE")
    load.add_argument("--prune", action="store_true", help="delete nodes that are not in the file")

    show = action("show", "print the graph, or one node", _show)
    show.add_argument("name", nargs="?", default="", metavar="NAME")

    note = action("note", "add beliefs, activity or relations to a node", _note)
    note.add_argument("name", metavar="NAME")
    note.add_argument("--belief", action="append", default=[], metavar="TEXT")
    note.add_argument("--activity", action="append", default=[], metavar="TEXT", help="dated now")
    note.add_argument(
        "--relation", action="append", default=[], nargs=2, metavar=("RELATION", "TARGET")
    )

    delete = action("delete", "delete nodes, and the relations that lead to them", _delete)
    delete.add_argument("names", nargs="+", metavar="NAME")


def _import(args: Namespace) -> None:
    with args.file.open("rb") as file:
        request = api.ImportGraphRequest(
            user_id=args.user,
            content=file.read(_READ_BYTES),
            file_name=args.file.name.encode(errors="replace").decode(),
            prune=args.prune,
        )
    with connected(args) as channel:
        reply = ContextGraphStub(channel).ImportGraph(request)
    say(f"People: {reply.people}. Entities: {reply.entities}. Nodes changed: {reply.changed}.")


def _show(args: Namespace) -> None:
    request = api.ListNodesRequest(user_id=args.user, name=args.name)
    with connected(args) as channel:
        while True:
            page = ContextGraphStub(channel).ListNodes(request)
            if not page.nodes:
                say("Nothing in the graph has that name." if args.name else "The graph is empty.")
            for node in page.nodes:
                say(f"{node.name} ({'person' if node.person else 'entity'})")
                for line in _details(node):
                    say(line, 1)
            if not page.next_page_token:
                return
            request.page_token = page.next_page_token


def _details(node: api.GraphNode) -> Iterator[str]:
    if node.description:
        yield node.description
    yield from (f"alias: {alias}" for alias in node.aliases)
    yield from (f"address: {address}" for address in node.addresses)
    if node.HasField("authority"):
        yield f"authority: {node.authority:g}"
    if node.HasField("relationship_value"):
        yield f"relationship value: {node.relationship_value:g}"
    yield from (f"belief: {belief}" for belief in node.beliefs)
    yield from (f"relation: {edge.relation} {edge.target}" for edge in node.relations)
    yield from (f"on {entry.at.ToJsonString()[:10]}: {entry.text}" for entry in node.activity)
    yield from (f"linked fact: {fact}" for fact in node.linked_facts)


def _note(args: Namespace) -> None:
    request = api.AnnotateNodeRequest(
        user_id=args.user,
        name=args.name,
        beliefs=args.belief,
        activity=[api.GraphActivity(text=text) for text in args.activity],
        relations=[api.GraphRelation(relation=how, target=to) for how, to in args.relation],
    )
    with connected(args) as channel:
        say("Added." if ContextGraphStub(channel).AnnotateNode(request).changed else "Nothing new.")


def _delete(args: Namespace) -> None:
    with connected(args) as channel:
        request = api.DeleteNodesRequest(user_id=args.user, names=args.names)
        ContextGraphStub(channel).DeleteNodes(request)
    say("Deleted.")
