"""The `Knowledge` service."""

import asyncio
from collections.abc import AsyncIterator
from dataclasses import asdict

from memory.errors import InputTooLarge, InvalidInput
from memory.identity import checked_id
from memory.references.catalog import Catalog
from memory.references.records import EditionRecord, Event, ProductRecord, Stage
from memory_steward.v1 import knowledge_pb2 as api
from server.rpc import Call, Role, rpc
from steward.knowledge.operator import Operator
from steward.knowledge.reports import Outcome, Progress
from steward.knowledge.rollout import SyncRequest

MAX_LOCATION_LENGTH = 4096
DEFAULT_PAGE_SIZE = 50
MAX_PAGE_SIZE = 500


class KnowledgeServicer:
    def __init__(self, operator: Operator, catalog: Catalog) -> None:
        self._operator = operator
        self._catalog = catalog

    @rpc("Knowledge", Role.ADMIN)
    async def Sync(self, request: api.SyncRequest, call: Call) -> AsyncIterator[api.SyncResponse]:
        if not request.manifest.strip():
            raise InvalidInput(
                "manifest is empty: name a file, folder or Git URL.", field="manifest"
            )
        if len(request.manifest) > MAX_LOCATION_LENGTH:
            raise InputTooLarge(f"manifest is longer than {MAX_LOCATION_LENGTH:,} characters.")
        ref = checked_id("ref", request.ref, required=False)
        wanted = SyncRequest(
            call.tenant, call.keyed, request.manifest, ref, request.force, request.dry_run
        )
        reports: asyncio.Queue[Progress | Outcome | None] = asyncio.Queue()
        sync = asyncio.create_task(self._operator.sync(wanted, reports.put_nowait))
        sync.add_done_callback(lambda _: reports.put_nowait(None))
        try:
            while report := await reports.get():
                yield _response(report)
            await sync
        finally:
            sync.cancel()
            await asyncio.gather(sync, return_exceptions=True)

    @rpc("Knowledge", Role.ADMIN)
    async def GetStatus(self, request: api.GetStatusRequest, call: Call) -> api.GetStatusResponse:
        if checked_id("product", request.product, required=False):
            products = [await self._operator.product(call.tenant, request.product)]
        else:
            await self._catalog.refresh()
            products = list(self._catalog.records(call.tenant).values())
        return api.GetStatusResponse(products=[_status(p) for p in products if p.editions])

    @rpc("Knowledge", Role.ADMIN)
    async def Rollback(self, request: api.RollbackRequest, call: Call) -> api.RollbackResponse:
        product = checked_id("product", request.product)
        version = checked_id("version", request.version, required=False)
        event = await self._operator.roll_back(call.tenant, product, version)
        return api.RollbackResponse(deployment=_deployment(event))

    @rpc("Knowledge", Role.ADMIN)
    async def Prune(self, request: api.PruneRequest, call: Call) -> api.PruneResponse:
        product = checked_id("product", request.product, required=request.remove_product)
        if not request.remove_product:
            keep = request.keep if request.HasField("keep") else 1
            events = await self._operator.prune(call.tenant, product, keep)
        elif request.HasField("keep"):
            raise InvalidInput("Removing a product keeps nothing: leave keep unset.", field="keep")
        else:
            events = await self._operator.remove(call.tenant, product)
        return api.PruneResponse(pruned=map(_deployment, events))

    @rpc("Knowledge", Role.ADMIN)
    async def ListDeployments(
        self, request: api.ListDeploymentsRequest, call: Call
    ) -> api.ListDeploymentsResponse:
        token = request.page_token
        if token and not (token.isascii() and token.isdigit() and len(token) <= 18):
            raise InvalidInput("page_token is not one that this call gave.", field="page_token")
        product = checked_id("product", request.product, required=False).strip().lower()
        size = min(request.page_size or DEFAULT_PAGE_SIZE, MAX_PAGE_SIZE)
        rows = await self._catalog.rows.events(
            call.tenant, product or None, size + 1, int(token) if token else None
        )
        return api.ListDeploymentsResponse(
            deployments=[_deployment(event) for _, event in rows[:size]],
            next_page_token=str(rows[size - 1][0]) if len(rows) > size else "",
        )


def _response(report: Progress | Outcome) -> api.SyncResponse:
    fields = asdict(report)
    if isinstance(report, Progress):
        fields["step"] = f"SYNC_STEP_{report.step.name}"
        return api.SyncResponse(progress=api.SyncProgress(**fields))
    fields["result"] = f"SYNC_RESULT_{report.result.name}"
    fields["skipped"] = [api.SkippedFile(page=page, reason=why) for page, why in report.skipped]
    return api.SyncResponse(outcome=api.SyncOutcome(**fields))


def _status(product: ProductRecord) -> api.ProductStatus:
    live = product.find(product.live)
    editions = sorted(product.editions, key=lambda edition: -edition.sequence)
    return api.ProductStatus(
        product=product.name,
        names=product.names,
        is_default=product.default,
        live_version=live.version if live else "",
        alias=product.alias,
        held=product.held,
        editions=[_edition(edition, edition is live) for edition in editions],
    )


def _edition(edition: EditionRecord, live: bool) -> api.EditionStatus:
    states = {
        Stage.READY: api.EDITION_STATE_LIVE if live else api.EDITION_STATE_ARCHIVED,
        Stage.SHADOW: api.EDITION_STATE_SHADOW,
        Stage.PRUNED: api.EDITION_STATE_PRUNED,
    }
    status = api.EditionStatus(
        version=edition.version,
        state=states[edition.stage],
        collection=edition.collection,
        pages=edition.pages,
        chunks=edition.chunks,
        commit=edition.commit,
    )
    status.since.FromDatetime(edition.since)
    return status


def _deployment(event: Event) -> api.Deployment:
    fields = asdict(event)
    fields["action"] = f"DEPLOYMENT_ACTION_{event.action.name}"
    return api.Deployment(**fields)
