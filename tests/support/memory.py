"""Short ways to fill and read a user's long-term memory through the API."""

from memory.identity import DEFAULT_TENANT, Owner
from memory.query import Inquiry, prepare
from server.servicers.memory import SearchServicer
from tests.support.servers import eventually


async def record(api, text, turn_id="", session_id="s1", user_id="ann", **fields):
    return await api.Sessions.RecordTurn(
        user_id=user_id, session_id=session_id, input=text, turn_id=turn_id, **fields
    )


async def facts(api, user_id="ann", **fields):
    """The user's facts, once admission has seen all their turns."""

    async def listed():
        reply = await api.Memory.ListFacts(user_id=user_id, **fields)
        return not reply.pending_turns and reply

    return list((await eventually(listed)).facts)


async def fact_texts(api, user_id="ann", **fields):
    return [fact.text for fact in await facts(api, user_id, **fields)]


async def search(api, query, user_id="ann", **fields):
    return list((await api.Memory.Search(user_id=user_id, query=query, **fields)).hits)


async def remembered(api, text, user_id="ann", **fields):
    """The text and source of each retrieved item in the envelope."""
    reply = await api.Router.Assemble(user_id=user_id, input=text, **fields)
    entries = reply.envelope.retrieval_context.relevance_filtered_facts
    return [(entry.text, entry.source) for entry in entries]


async def exported(api, user_id="ann", **fields):
    return [reply.record async for reply in api.Memory.Export(user_id=user_id, **fields)]


def recall_of(api):
    """What the Router of a server in this process reads from."""
    return next(s for s in api.app.core.servicers if isinstance(s, SearchServicer))._recall


async def inquiry(api, text, user_id="ann", spaces=()):
    core, owner = api.app.core, Owner(DEFAULT_TENANT, user_id)
    query = await prepare(text, core.encoders)
    return Inquiry(owner, await core.revisions.current(owner), query, core.clock(), "", spaces)


def files_with(folder, text):
    files = (path for path in folder.rglob("*") if path.is_file())
    return [path.name for path in files if text.lower().encode() in path.read_bytes().lower()]
