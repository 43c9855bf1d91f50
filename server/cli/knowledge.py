"""`memory-steward knowledge`."""

import sys
import time
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from memory.errors import StewardError
from memory_steward.v1 import knowledge_pb2 as api
from memory_steward.v1.knowledge_pb2_grpc import KnowledgeStub
from server.cli.remote import add_connection_arguments, connected
from server.cli.terminal import printable

_DONE = {api.SYNC_RESULT_ACTIVATED: "is live", api.SYNC_RESULT_ARCHIVED: "is archived"}
_PLANNED = {
    api.SYNC_RESULT_ACTIVATED: "would go live",
    api.SYNC_RESULT_ARCHIVED: "would be archived",
}


def define(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True, metavar="ACTION")

    def action(name: str, run: Callable[[Namespace], None], summary: str) -> ArgumentParser:
        command = actions.add_parser(name, help=summary, description=summary)
        add_connection_arguments(command)
        command.set_defaults(run=run, dry_run=name == "plan")
        return command

    sync = action("sync", _sync, "deploy the docs that a manifest lists")
    plan = action("plan", _sync_once, "show what a sync would do, and change nothing")
    for command in (sync, plan):
        command.add_argument(
            "manifest",
            metavar="MANIFEST",
            help="a file, or a folder or Git URL with knowledge.yaml",
        )
        command.add_argument("--ref", default="", help="a Git branch, tag or commit")
        command.add_argument(
            "--force",
            action="store_true",
            help="end a rollback's hold; waive all checks but probes",
        )
    sync.add_argument("--watch", action="store_true", help="sync again and again, until Ctrl-C")
    sync.add_argument(
        "--interval",
        type=_seconds,
        default=10.0,
        metavar="SECONDS",
        help="of --watch (default: 10)",
    )

    status = action("status", _status, "list the products and their editions")
    rollback = action("rollback", _rollback, "make an earlier edition live at once")
    rollback.add_argument("product", metavar="PRODUCT")
    rollback.add_argument(
        "version", nargs="?", default="", metavar="VERSION", help="default: the one live before"
    )
    prune = action("prune", _prune, "delete editions that are neither live nor in the manifest")
    extent = prune.add_mutually_exclusive_group()
    extent.add_argument("--keep", type=_count, metavar="N", help="spare editions (default: 1)")
    extent.add_argument("--remove", action="store_true", help="the whole product, live docs too")
    log = action("log", _log, "show the audit log, newest first")
    log.add_argument("--limit", type=_count, default=50, metavar="N", help="default: 50")
    for command in (status, prune, log):
        command.add_argument("product", nargs="?", default="", metavar="PRODUCT")


def _sync(args: Namespace) -> None:
    if not args.watch:
        _sync_once(args)
        return
    if args.force:
        raise StewardError("--force would waive the checks on every later change. Use it once.")
    # Each look says only what the one before did not.
    said: set[str] = set()
    while True:
        lines: list[str] = []
        try:
            _follow(args, lines.append, quiet=True)
        except StewardError as error:
            lines.append(f"error: {error}")
        for line in lines:
            if line not in said:
                _say(line)
        said = set(lines)
        time.sleep(args.interval)


def _sync_once(args: Namespace) -> None:
    _follow(args, _say, quiet=False)


def _follow(args: Namespace, say: Callable[[str], None], quiet: bool) -> None:
    # The server has another working folder.
    local = Path(args.manifest)
    is_url = ":" in args.manifest.partition("/")[0] and not local.exists()
    request = api.SyncRequest(
        manifest=args.manifest if is_url else str(local.absolute()),
        ref=args.ref,
        dry_run=args.dry_run,
        force=args.force,
    )
    with connected(args) as channel, _progress_bar(quiet) as show:
        for reply in KnowledgeStub(channel).Sync(request):
            if reply.HasField("progress"):
                show(reply.progress)
                continue
            show(None)
            say(_summary(reply.outcome, args.dry_run))
            for skipped in reply.outcome.skipped:
                say(f"  skipped {skipped.page}: {skipped.reason}")


def _summary(outcome: api.SyncOutcome, dry_run: bool) -> str:
    name = f"{outcome.product} {outcome.version}"
    size = f"{_counted(outcome.pages, 'page')}, {_counted(outcome.chunks, 'chunk')}"
    if change := (_PLANNED if dry_run else _DONE).get(outcome.result):
        work = f"{outcome.encoded:,} {'to encode' if dry_run else 'encoded'}"
        return f"{name} {change}: {size}, {work} ({outcome.collection})"
    return f"{name} is {_word(api.SyncResult.Name(outcome.result))}: {outcome.detail or size}"


@contextmanager
def _progress_bar(quiet: bool) -> Iterator[Callable[[api.SyncProgress | None], None]]:
    """Yields a function that shows progress on a terminal, or with None clears it."""
    if not sys.stderr.isatty():
        yield lambda progress: None
        return

    from rich import progress as bars
    from rich.console import Console

    bar = bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        bars.TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )

    def show(progress: api.SyncProgress | None) -> None:
        if progress is None:
            bar.stop()
            return
        if quiet and progress.step != api.SYNC_STEP_ENCODING:
            return
        subject = (
            f"{progress.product} {progress.version}" if progress.product else "for another sync"
        )
        label = printable(f"{_word(api.SyncStep.Name(progress.step))} {subject}")
        for task in bar.tasks:
            if task.description != label:
                bar.remove_task(task.id)
        if not bar.tasks:
            bar.add_task(label, total=progress.total or None)
        bar.update(bar.task_ids[0], completed=progress.done)
        bar.start()

    try:
        yield show
    finally:
        bar.stop()


def _status(args: Namespace) -> None:
    with connected(args) as channel:
        reply = KnowledgeStub(channel).GetStatus(api.GetStatusRequest(product=args.product))
    if not reply.products:
        _say("There are no reference docs yet. Run `memory-steward knowledge sync MANIFEST`.")
    for product in reply.products:
        notes = [f"alias {product.alias}"]
        notes += ["the default"] * product.is_default + ["held by a rollback"] * product.held
        _say(f"{product.product} ({', '.join(notes)})")
        _table(
            [
                f"  {edition.version}",
                _word(api.EditionState.Name(edition.state)),
                _counted(edition.chunks, "chunk"),
                f"{edition.since.ToDatetime():%Y-%m-%d %H:%M} UTC",
                edition.commit[:12] or "-",
                edition.collection,
            ]
            for edition in product.editions
        )


def _rollback(args: Namespace) -> None:
    request = api.RollbackRequest(product=args.product, version=args.version)
    with connected(args) as channel:
        done = KnowledgeStub(channel).Rollback(request).deployment
    _say(f"{done.product} {done.version} is live ({done.collection}), until the manifest changes.")


def _prune(args: Namespace) -> None:
    request = api.PruneRequest(product=args.product, keep=args.keep, remove_product=args.remove)
    with connected(args) as channel:
        pruned = KnowledgeStub(channel).Prune(request).pruned
    for edition in pruned:
        _say(f"Pruned {edition.product} {edition.version} ({edition.collection})")
    if not pruned:
        _say("Nothing to prune: every edition is live, in the manifest, or spared by --keep.")


def _log(args: Namespace) -> None:
    request = api.ListDeploymentsRequest(product=args.product, page_size=args.limit)
    events: list[api.Deployment] = []
    with connected(args) as channel:
        while len(events) < args.limit and (request.page_token or not events):
            reply = KnowledgeStub(channel).ListDeployments(request)
            events += reply.deployments
            request.page_token = reply.next_page_token
            if not reply.deployments:
                break
    _table(
        [
            f"{event.at.ToDatetime():%Y-%m-%d %H:%M:%S} UTC",
            _word(api.DeploymentAction.Name(event.action)),
            f"{event.product} {event.version}",
            event.commit or "-",
            event.detail,
        ]
        for event in events[: args.limit]
    )


def _table(rows: Iterator[Sequence[str]]) -> None:
    listed = list(rows)
    widths = [max(map(len, column)) for column in zip(*listed, strict=True)]
    for row in listed:
        _say("  ".join(map(str.ljust, row, widths, strict=True)).rstrip())


def _counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _word(enum_name: str) -> str:
    """`SYNC_RESULT_HELD` gives "held"."""
    return " ".join(enum_name.lower().split("_")[2:])


def _say(line: str) -> None:
    print(printable(line), flush=True)


def _count(text: str) -> int:
    if not (text.isdecimal() and len(text) < 10):
        raise ArgumentTypeError("must be a whole number below a billion")
    return int(text)


def _seconds(text: str) -> float:
    if not 0 < float(text) < 1e9:
        raise ArgumentTypeError("must be a number of seconds above 0")
    return float(text)
