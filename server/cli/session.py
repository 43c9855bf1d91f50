"""`memory-steward session`."""

import json
import subprocess
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Iterable
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

from google.protobuf.json_format import MessageToDict
from google.protobuf.message import Message

from memory.errors import InputTooLarge, InvalidFile, InvalidInput
from memory_steward.text import well_formed
from memory_steward.v1 import sessions_pb2 as pb
from memory_steward.v1.sessions_pb2_grpc import SessionsStub
from server.cli.remote import add_connection_arguments, connected
from server.cli.terminal import printable

MAX_SCHEMA_FILE_BYTES = 1_000_000


def define(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True, metavar="ACTION")

    def action(name: str, summary: str, run: Callable[[Namespace], None]) -> ArgumentParser:
        command = actions.add_parser(name, help=summary, description=summary)
        add_connection_arguments(command)
        command.set_defaults(run=run)
        return command

    show = action("show", "print a conversation's state as JSON", _show)
    update = action("update", "change a conversation's state, and print it", _update)
    for command in (show, update):
        command.add_argument("--user", required=True, metavar="ID")
        command.add_argument("--session", required=True, metavar="ID")
    _define_update(update)
    _define_register(action("register", "add a version of a domain's slot schema", _register))
    action("schemas", "list the latest schema of each domain", _schemas)


def _define_update(parser: ArgumentParser) -> None:
    parser.add_argument("slots", nargs="*", type=_pair, metavar="SLOT=VALUE")
    _repeated(parser, "--remove", "SLOT", "remove a slot")
    parser.add_argument("--summary", metavar="TEXT", help="replace the summary")
    _repeated(parser, "--constraint", "TEXT", "add a constraint")
    _repeated(parser, "--remove-constraint", "TEXT", "remove a constraint")
    parser.add_argument("--clear-constraints", action="store_true", help="remove all first")
    parser.add_argument("--domain", help="type the slots by this domain's schema")
    parser.add_argument(
        "--expected-revision", type=_revision, metavar="N", help="refuse if it has moved on"
    )


def _define_register(parser: ArgumentParser) -> None:
    parser.add_argument("domain", metavar="DOMAIN")
    parser.add_argument("file", type=Path, metavar="FILE", help="a .proto or a descriptor set")
    parser.add_argument("--message", default="", help="needed if the file has several")
    parser.add_argument(
        "-I", "--proto-path", action="append", default=[], type=Path, metavar="DIR",
        help="where imports are, beside the file's own folder",
    )  # fmt: skip
    _repeated(parser, "--drop", "SLOT", "give up an old slot's values")
    _repeated(parser, "--rename", "OLD=NEW", "rename a slot")
    _repeated(parser, "--replace", "SLOT:OLD=NEW", "replace one value of a slot")
    _repeated(parser, "--otherwise", "SLOT=VALUE", "for values that do not fit the new type")
    _repeated(parser, "--default", "SLOT=VALUE", "for migrated conversations without the slot")


def _repeated(parser: ArgumentParser, flag: str, form: str, summary: str) -> None:
    kind = _pair if "=" in form else well_formed
    parser.add_argument(flag, action="append", default=[], type=kind, metavar=form, help=summary)


def _pair(argument: str) -> tuple[str, str]:
    name, equals, value = well_formed(argument).partition("=")
    if not equals:
        raise ArgumentTypeError(f"{argument!r} needs an = and a value")
    return name, value


def _revision(argument: str) -> int:
    if not argument.isdecimal() or len(argument) > 18:
        raise ArgumentTypeError(f"{argument!r} is not a revision")
    return int(argument)


def _once_each(pairs: Iterable[tuple[str, str]]) -> dict[str, str]:
    given: dict[str, str] = {}
    for name, value in pairs:
        if given.setdefault(name, value) != value:
            raise InvalidInput(f"{name!r} is given two values: keep one.")
    return given


def _show(args: Namespace) -> None:
    request = pb.GetSessionRequest(user_id=args.user, session_id=args.session)
    with connected(args) as channel:
        _print(SessionsStub(channel).GetSession(request))


def _update(args: Namespace) -> None:
    request = pb.UpdateSessionRequest(
        user_id=args.user,
        session_id=args.session,
        slots=_once_each(args.slots),
        remove_slots=args.remove,
        summary=args.summary,
        add_constraints=args.constraint,
        remove_constraints=args.remove_constraint,
        clear_constraints=args.clear_constraints,
        domain=args.domain,
        expected_revision=args.expected_revision,
    )
    with connected(args) as channel:
        _print(SessionsStub(channel).UpdateSession(request))


def _register(args: Namespace) -> None:
    migration = pb.SlotMigration(
        drop=args.drop, rename=_once_each(args.rename), defaults=_once_each(args.default)
    )
    for target, new in _once_each(args.replace).items():
        slot, colon, old = target.partition(":")
        if not colon:
            raise InvalidInput(f"--replace takes SLOT:OLD=NEW, but {target!r} has no colon.")
        migration.values[slot].replace[old] = new
    for slot, value in _once_each(args.otherwise).items():
        migration.values[slot].otherwise = value
    request = pb.RegisterSchemaRequest(
        domain=args.domain,
        descriptor_set=_descriptor_set(args.file, args.proto_path),
        message=args.message,
        migration=migration,
    )
    with connected(args) as channel:
        _print(SessionsStub(channel).RegisterSchema(request).schema)


def _schemas(args: Namespace) -> None:
    with connected(args) as channel:
        _print(SessionsStub(channel).ListSchemas(pb.ListSchemasRequest()))


def _descriptor_set(file: Path, folders: list[Path]) -> bytes:
    with file.open("rb") as opened:
        content = opened.read(MAX_SCHEMA_FILE_BYTES + 1)
    if len(content) > MAX_SCHEMA_FILE_BYTES:
        raise InputTooLarge(f"{file} is larger than {MAX_SCHEMA_FILE_BYTES:,} bytes.")
    if file.suffix.lower() != ".proto":
        return content
    # googleapis-common-protos brings google/type/date.proto and its like.
    common = Path(str(files("google.type") / "date.proto")).parents[2]
    paths = [f"--proto_path={folder.absolute()}" for folder in (*folders, file.parent, common)]
    with TemporaryDirectory() as scratch:
        output = Path(scratch, "schema")
        protoc = [sys.executable, "-m", "grpc_tools.protoc", "--include_imports", f"-o{output}"]
        compiled = subprocess.run(
            [*protoc, *paths, file.absolute()], capture_output=True, text=True, errors="replace"
        )
        if compiled.returncode:
            causes = "\n".join(compiled.stderr.splitlines()[:5])
            raise InvalidFile(f"{file} does not compile as a UTF-8 .proto file:\n{causes}")
        return output.read_bytes()


def _print(reply: Message) -> None:
    fields = MessageToDict(
        reply, always_print_fields_with_no_presence=True, preserving_proto_field_name=True
    )
    print(printable(json.dumps(fields, indent=2, ensure_ascii=False, sort_keys=True)))
