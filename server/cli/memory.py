"""`memory-steward memory`."""

import json
import sys
from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from io import TextIOWrapper
from pathlib import Path
from tempfile import TemporaryDirectory

import grpc
from google.protobuf.json_format import MessageToDict
from google.protobuf.message import Message

from memory.errors import InvalidFile, InvalidInput
from memory_steward.errors import failure
from memory_steward.v1 import admission_pb2, memory_pb2
from memory_steward.v1.memory_pb2_grpc import MemoryStub
from memory_steward.v1.steward_pb2_grpc import StewardStub
from server.cli.memory_file import as_line, read_records
from server.cli.remote import add_connection_arguments, connected
from server.cli.terminal import printable

_BATCH_RECORDS = 100
_BATCH_BYTES = 2_000_000

Batch = Sequence[tuple[int, memory_pb2.MemoryRecord]]


def define(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True, metavar="ACTION")

    def action(name: str, run: Callable[[Namespace], None], summary: str) -> ArgumentParser:
        command = actions.add_parser(name, help=summary, description=summary)
        add_connection_arguments(command)
        command.add_argument("--user", required=True, metavar="ID", help="whose memory")
        if run is _search:
            command.add_argument("--space", action="append", help="search this team space too")
        else:
            command.add_argument("--space", default="", help="a team space, in place of the user's")
        if run in (_admit, _search, _list):
            command.add_argument("--json", action="store_true", help="print JSON Lines")
        command.set_defaults(run=run)
        return command

    action("admit", _admit, "store the facts that a text states").add_argument("text")

    search = action("search", _search, "find facts and past turns")
    search.add_argument("query")
    search.add_argument("--limit", type=_count, default=10, metavar="N")

    listing = action("list", _list, "list facts, newest first")
    listing.add_argument("--history", action="store_true", help="with those that were replaced")

    correct = action("correct", _correct, "replace a fact with your wording")
    correct.add_argument("fact_id")
    correct.add_argument("text")

    export = action("export", _export, "write facts and turns as JSON Lines")
    export.add_argument("--output", type=Path, metavar="FILE", help="(default: standard output)")

    importing = action("import", _import, "read an export, or chat history, from JSON Lines")
    importing.add_argument("file", type=Path, help="- is standard input")

    forget = action("forget", _forget, "erase a fact, a conversation or a user, for good")
    target = forget.add_mutually_exclusive_group(required=True)
    target.add_argument("--fact", metavar="ID", help="with its earlier versions and its turns")
    target.add_argument("--session", metavar="ID", help="with the facts stated only there")
    target.add_argument("--everything", action="store_true", help="all that is held on the user")


def _admit(args: Namespace) -> None:
    request = admission_pb2.AdmitRequest(user_id=args.user, input=args.text, space=args.space)
    with connected(args) as channel:
        for decision in StewardStub(channel).Admit(request).decisions:
            stored = f"  [{decision.fact_id}]" if decision.admitted else ""
            _show(
                args,
                decision,
                f"{decision.reason:<12} {decision.fact or decision.sentence}{stored}",
            )


def _search(args: Namespace) -> None:
    request = memory_pb2.SearchRequest(
        user_id=args.user, query=args.query, limit=args.limit, spaces=args.space
    )
    with connected(args) as channel:
        for hit in MemoryStub(channel).Search(request).hits:
            weak = "" if hit.relevant else ", weak match"
            _show(args, hit, f"{hit.kind:<10} {hit.text}  ({hit.source}{weak})")


def _list(args: Namespace) -> None:
    request = memory_pb2.ListFactsRequest(
        user_id=args.user, include_history=args.history, space=args.space
    )
    with connected(args) as channel:
        while True:
            page = MemoryStub(channel).ListFacts(request)
            for fact in page.facts:
                day = fact.stated_at.ToDatetime().date()
                history = f"  (replaced by {fact.replaced_by})" if fact.replaced_by else ""
                _show(args, fact, f"{fact.id}  {day}  {fact.text}{history}")
            if not page.next_page_token:
                break
            request.page_token = page.next_page_token
    if page.pending_turns:
        print(f"Turns that still wait for admission: {page.pending_turns:,}", file=sys.stderr)


def _correct(args: Namespace) -> None:
    request = memory_pb2.CorrectFactRequest(
        user_id=args.user, fact_id=args.fact_id, text=args.text, space=args.space
    )
    with connected(args) as channel:
        fact = MemoryStub(channel).CorrectFact(request).fact
    print(printable(f"{fact.id}  {fact.text}"))


def _forget(args: Namespace) -> None:
    request = memory_pb2.ForgetRequest(
        user_id=args.user,
        fact_id=args.fact,
        session_id=args.session,
        everything=args.everything,
        space=args.space,
    )
    with connected(args) as channel:
        erased = MemoryStub(channel).Forget(request)
    print(f"Erased. Facts: {erased.facts:,}, turns: {erased.turns:,}.")


def _export(args: Namespace) -> None:
    request = memory_pb2.ExportRequest(user_id=args.user, space=args.space)
    with connected(args) as channel:
        replies = MemoryStub(channel).Export(request)
        lines = (f"{printable(as_line(reply.record))}\n".encode() for reply in replies)
        if args.output is None:
            sys.stdout.buffer.writelines(lines)
            return
        target = args.output.resolve()
        if not target.parent.is_dir() or (target.exists() and not target.is_file()):
            raise InvalidInput(f"--output {args.output} is not a file in an existing folder.")
        # An export that fails leaves an earlier one as it was.
        with TemporaryDirectory(dir=target.parent) as folder:
            draft = Path(folder, target.name)
            draft.touch(0o600)
            with draft.open("wb") as file:
                file.writelines(lines)
            draft.replace(target)


def _import(args: Namespace) -> None:
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    piped = str(args.file) == "-"
    name = "standard input" if piped else str(args.file)
    with TextIOWrapper(sys.stdin.buffer if piped else args.file.open("rb"), "utf-8-sig") as file:
        records = read_records(file, name)
    console = Console(stderr=True)
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    totals: Counter[str] = Counter()
    with (
        connected(args) as channel,
        Progress(*columns, console=console, disable=not console.is_terminal) as progress,
    ):
        task = progress.add_task("Importing", total=len(records))
        for batch in _batches(records):
            reply = _send(MemoryStub(channel), args, name, batch)
            totals.update(turns=reply.turns, facts=reply.facts, known=reply.unchanged)
            progress.advance(task, len(batch))
    print(
        f"Imported. Turns: {totals['turns']:,}, facts: {totals['facts']:,}, "
        f"already there: {totals['known']:,}."
    )


def _send(stub: MemoryStub, args: Namespace, name: str, batch: Batch) -> memory_pb2.ImportResponse:
    records = [record for _, record in batch]
    try:
        request = memory_pb2.ImportRequest(user_id=args.user, records=records, space=args.space)
        return stub.Import(request)
    except grpc.RpcError as error:
        failed = failure(error)
        if "record" not in failed.details:
            raise
        line = batch[int(failed.details["record"]) - 1][0]
        raise InvalidFile(
            f"{name}, line {line}: {failed.message.partition(': ')[2]} Earlier lines may be in "
            "already; importing them again adds nothing."
        ) from error


def _batches(records: Batch) -> Iterator[Batch]:
    start = size = 0
    for end, (_, record) in enumerate(records, 1):
        size += record.ByteSize()
        if end - start == _BATCH_RECORDS or size > _BATCH_BYTES or end == len(records):
            yield records[start:end]
            start, size = end, 0


def _show(args: Namespace, message: Message, line: str) -> None:
    if args.json:
        fields = MessageToDict(message, preserving_proto_field_name=True)
        line = json.dumps(fields, ensure_ascii=False)
    # Indented, so that a user's line break cannot pass for another row.
    print(printable(line).replace("\n", "\n    "))


def _count(text: str) -> int:
    if not 0 < int(text) < 2**31:
        raise ValueError(text)
    return int(text)
