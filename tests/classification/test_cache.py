import asyncio

import grpc
import pytest

from memory.identity import Owner
from memory.query import prepare
from steward.classification.cache import COLLECTION, SemanticCache
from tests.support.api import refused
from tests.support.qdrant import simulated_qdrant
from tests.support.servers import eventually
from tests.support.steward import ANSWER, classify, serving_with_llm, source_of

QUESTION = "How do I configure connection pooling in the client?"
PASTE = "The worker reads a batch, retries it and then writes the offsets. " * 40
HUNCH = [0.2] * 10
PATIENT = {"cache": {"lookup_seconds": 30}}


@pytest.fixture(scope="module")
async def shared(tmp_path_factory):
    async with serving_with_llm(tmp_path_factory.mktemp("data"), steward=PATIENT) as api:
        yield api


@pytest.fixture
async def api(tmp_path, clock):
    async with serving_with_llm(tmp_path, clock, steward=PATIENT) as api:
        yield api


@pytest.fixture
async def remote(tmp_path, clock):
    """A server whose cache is on a simulated Qdrant server, and holds `QUESTION`."""
    with simulated_qdrant() as qdrant:
        steward = {"cache": {"lookup_seconds": 1}}
        async with serving_with_llm(tmp_path, clock, steward=steward, qdrant_url=qdrant.url) as api:

            async def cached():
                return await source_of(api, QUESTION) == "cache"

            await eventually(cached)
            api.qdrant = qdrant
            yield api


def cache_of(api):
    return next(holder for holder in api.app.core.holders if isinstance(holder, SemanticCache))


def entries(api):
    return api.qdrant.local.scroll(COLLECTION, limit=100)[0]


async def asked(api, times):
    async def reached():
        return len(api.llm.requests) >= times

    await eventually(reached)


@pytest.mark.parametrize(
    ("first", "again"),
    [
        (QUESTION, QUESTION.upper()),
        (QUESTION, "how do i configure connection pooling in the client"),
        (QUESTION, "How can I configure the connection pooling in the client?"),
        ("what's a monad?", "Whats a monad!!"),
        ("In Go, why is my map nil?", "in go why is my map nil"),
        (PASTE + "Why is it slow?", PASTE.lower() + "why is it slow"),
        (PASTE * 20 + "Why is it slow?", PASTE.lower() * 20 + "why is it slow"),
    ],
    ids=range(7),
)
async def test_a_repeat_gets_the_llms_reading_without_a_call(shared, request, first, again):
    assert await source_of(shared, first, request.node.name) == "llm"
    calls = len(shared.llm.requests)
    assert await classify(shared, again, request.node.name) == ("formal_spec", "task", "cache")
    assert len(shared.llm.requests) == calls


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("turn retries off", "turn retries on"),
        ("Explain a token bucket rate limiter", "Implement a token bucket rate limiter"),
        ("We use Postgres for billing.", "We use Postgres for billing?"),
        ("We deploy the billing service on Fridays", "Do we deploy the billing service on Fridays"),
        ("How do validators work in pydantic 1.10?", "How do validators work in pydantic 2.0?"),
        ("Why does the job retry on a timeout?", "Why does the job not retry on a timeout?"),
        ("What does a == b do here in Java?", "What does a != b do here in Java?"),
        (PASTE + "Explain this.", PASTE + "Rewrite this."),
        (PASTE + "Explain this. " + PASTE, PASTE + "Rewrite this. " + PASTE),
        ("yes, do it", "yes, do it"),
        ('{"status": "ok", "rows": 3}', '{"status": "ok", "rows": 3}'),
    ],
    ids=range(11),
)
async def test_look_alikes_and_follow_ups_do_not_hit(shared, request, first, second):
    await source_of(shared, first, request.node.name)
    assert await source_of(shared, second, request.node.name) == "llm"


async def test_nothing_crosses_between_users_or_tenants(shared):
    for user in ("a", "a:b", "a*", "*", "A"):
        assert await source_of(shared, QUESTION, user) == "llm"
    cache, query = cache_of(shared), await prepare(QUESTION, shared.app.core.encoders)
    assert (await cache.find(Owner("default", "a"), query, HUNCH))[1]
    assert not (await cache.find(Owner("other", "a"), query, HUNCH))[1]


async def test_an_entry_expires_and_is_swept(remote, clock):
    clock.advance(hours=23)
    assert await source_of(remote, QUESTION) == "cache"
    clock.advance(hours=2)
    query = await prepare(QUESTION, remote.app.core.encoders)
    assert not (await cache_of(remote).find(Owner("default", "ann"), query, HUNCH))[1]
    await cache_of(remote).maintain()
    assert entries(remote) == []


async def test_a_full_cache_drops_its_oldest_entries(tmp_path, clock):
    steward = {"cache": {"max_entries": 5, "lookup_seconds": 30}}
    async with serving_with_llm(tmp_path, clock, steward=steward) as api:
        for number in range(8):
            clock.advance(seconds=1)
            await source_of(api, f"What does error {number} mean?")
        await cache_of(api).maintain()
        assert await source_of(api, "What does error 7 mean?") == "cache"
        assert await source_of(api, "What does error 0 mean?") == "llm"


async def test_entries_outlive_a_restart_but_not_a_change_of_model(tmp_path):
    for model, source in (("one", "llm"), ("one", "cache"), ("two", "llm")):
        async with serving_with_llm(tmp_path, llm={"model": model}, steward=PATIENT) as api:
            assert await source_of(api, QUESTION) == source


async def test_turning_it_off_also_drops_what_it_held(tmp_path):
    async with serving_with_llm(tmp_path) as api:
        await source_of(api, QUESTION)
    assert (tmp_path / "vectors" / COLLECTION).exists()
    async with serving_with_llm(tmp_path, steward={"cache": {"enabled": False}}) as api:
        assert [await source_of(api, QUESTION) for _ in range(2)] == ["llm", "llm"]
    assert not (tmp_path / "vectors" / COLLECTION).exists()


async def test_an_entry_holds_no_text_and_no_user_id(remote):
    [entry] = entries(remote)
    stored = " ".join(map(str, entry.payload.values()))
    assert not any(word in stored for word in ("pooling", "configure", "client", "ann"))


async def test_identical_misses_in_flight_share_one_call(api):
    api.llm.delay = 0.3
    verdicts = await asyncio.gather(*(classify(api, QUESTION) for _ in range(8)))
    assert {mode for mode, _, _ in verdicts} == {"formal_spec"}
    assert len(api.llm.requests) == 1


async def test_a_caller_who_leaves_does_not_stop_a_shared_call(api):
    api.llm.delay = 1.5
    leaving = api.Steward.Classify(user_id="ann", input=QUESTION)
    await asked(api, 1)
    staying = asyncio.create_task(classify(api, QUESTION))
    await asyncio.sleep(0.7)
    leaving.cancel()
    assert (await staying)[0] == "formal_spec"
    assert len(api.llm.requests) == 1


async def test_a_caller_who_leaves_stops_an_unshared_call(tmp_path):
    connected, hung_up = asyncio.Event(), asyncio.Event()

    async def never_answer(reader, writer):
        await reader.readuntil(b"\r\n\r\n")
        connected.set()
        await reader.read()
        hung_up.set()
        writer.close()

    async with await asyncio.start_server(never_answer, "127.0.0.1", 0) as silent:
        llm = {"base_url": f"http://127.0.0.1:{silent.sockets[0].getsockname()[1]}/v1"}
        async with serving_with_llm(tmp_path, llm=llm) as api:
            call = api.Steward.Classify(user_id="ann", input=QUESTION)
            await connected.wait()
            call.cancel()
            await asyncio.wait_for(hung_up.wait(), 30)
            assert await call.code() == grpc.StatusCode.CANCELLED


async def test_a_fallback_is_not_cached(api):
    api.llm.status = 500
    assert await source_of(api, QUESTION) == "fallback"
    api.llm.status = 200
    assert await source_of(api, QUESTION) == "llm"


@pytest.mark.parametrize("what", [{"everything": True}, {"session_id": "s"}])
async def test_forget_clears_one_users_entries(remote, what):
    await remote.Sessions.RecordTurn(user_id="ann", session_id="s", input="hello")
    await source_of(remote, QUESTION, "bob")
    await remote.Memory.Forget(user_id="ann", **what)
    assert len(entries(remote)) == 1
    assert await source_of(remote, QUESTION, "bob") == "cache"
    assert await source_of(remote, QUESTION) == "llm"


async def test_an_answer_that_arrives_after_forget_is_not_stored(remote):
    calls, remote.llm.delay = len(remote.llm.requests), 1.5
    in_flight = asyncio.create_task(source_of(remote, "Why is the build slow?"))
    await asked(remote, calls + 1)
    await remote.Memory.Forget(user_id="ann", everything=True)
    await in_flight
    assert entries(remote) == []


async def test_a_write_that_lands_after_forget_is_taken_back(remote):
    def answer_and_slow_the_store(_):
        remote.qdrant.delay = 1.5
        return ANSWER

    remote.llm.answer = answer_and_slow_the_store
    await classify(remote, "Why is the build slow?")
    await asyncio.sleep(0.3)
    remote.qdrant.delay = 0
    await remote.Memory.Forget(user_id="ann", everything=True)
    await remote.app.core.background.settled()
    assert entries(remote) == []


async def test_a_frozen_store_is_left_alone_until_it_recovers(remote):
    with remote.qdrant.lock:
        assert [await source_of(remote, QUESTION) for _ in range(3)] == ["llm"] * 3
    await cache_of(remote).maintain()
    assert await source_of(remote, QUESTION) == "cache"


async def test_a_store_that_is_down_fails_no_turn_and_forget_says_so(tmp_path):
    with simulated_qdrant() as stopped:
        pass
    async with serving_with_llm(tmp_path, qdrant_url=stopped.url) as api:
        assert await source_of(api, QUESTION) == "llm"
        with refused("UNAVAILABLE", "Qdrant"):
            await api.Memory.Forget(user_id="ann", everything=True)
