"""`memory-steward keys`. It works on the records, whether or not the server runs."""

import asyncio
import sys
from argparse import ArgumentParser, Namespace
from contextlib import AsyncExitStack

from memory.backends.sql.keys import KeyRows
from memory.identity import DEFAULT_TENANT
from server.cli.local import add_settings_arguments, settings_from
from server.cli.terminal import printable
from server.security.keys import Keyring, Role, key_id
from server.wiring.core import open_records


def define(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True, metavar="ACTION")
    create = actions.add_parser("create", help="make a key and print it, this once")
    create.add_argument("--tenant", default=DEFAULT_TENANT, help="(default: %(default)s)")
    create.add_argument("--role", type=str.lower, choices=[r.value for r in Role], default="serve")
    create.add_argument("--name", default="", help="a reminder of who holds it")
    listing = actions.add_parser("list", help="show each key's id, tenant and role")
    revoke = actions.add_parser("revoke", help="end a key, within a second on every replica")
    revoke.add_argument("id", help="as `keys list` shows it")
    for action, work in ((create, _create), (listing, _list), (revoke, _revoke)):
        add_settings_arguments(action)
        action.set_defaults(run=lambda args: asyncio.run(_run(args)), work=work)


async def _run(args: Namespace) -> None:
    async with AsyncExitStack() as stack:
        await args.work(Keyring(KeyRows(await open_records(settings_from(args), stack))), args)


async def _create(keyring: Keyring, args: Namespace) -> None:
    secret, key = await keyring.create(args.tenant, Role(args.role), args.name)
    print(f"Key {key_id(key)} is below. Only its hash is kept, so copy it now.", file=sys.stderr)
    print(secret)


async def _list(keyring: Keyring, args: Namespace) -> None:
    for key in await keyring.refresh():
        fields = (key_id(key), f"{key.created_at:%Y-%m-%d}", key.role, key.tenant, key.name)
        print(printable("\t".join(fields)))


async def _revoke(keyring: Keyring, args: Namespace) -> None:
    print(f"Revoked {key_id(await keyring.revoke(args.id))}.")
