"""A server whose Steward is a simulated LLM."""

from contextlib import asynccontextmanager

from memory.clock import system_clock
from memory_steward.v1.verdict_pb2 import Intent, Mode, VerdictSource
from server.simulation import simulated_llm
from tests.support.servers import serving

ANSWER = {"mode": "formal_spec", "intent": "task", "confidence": 0.93}


@asynccontextmanager
async def serving_with_llm(data_dir, clock=system_clock, *, llm=None, steward=None, **settings):
    """Yields an `Api` whose `llm` is the simulated one. `llm` and `steward` add to the settings."""
    async with simulated_llm(lambda _: ANSWER) as simulated:
        endpoint = {"base_url": simulated.url, "model": "simulated", "deadline_seconds": 60}
        steward = {"backend": "llm", "llm": endpoint | (llm or {}), **(steward or {})}
        async with serving(data_dir, clock, steward=steward, **settings) as api:
            api.llm = simulated
            yield api


async def classify(api, text, user="ann", **options):
    """The verdict's mode, intent and source, in lower case and without their prefixes."""
    verdict = (await api.Steward.Classify(user_id=user, input=text, **options)).verdict
    return (
        Mode.Name(verdict.mode).removeprefix("MODE_").lower(),
        Intent.Name(verdict.intent).removeprefix("INTENT_").lower(),
        VerdictSource.Name(verdict.source).removeprefix("VERDICT_SOURCE_").lower(),
    )


async def source_of(api, text, user="ann", **options):
    """Where the verdict came from. Its cache entry is written when this returns."""
    *_, source = await classify(api, text, user, **options)
    await api.app.core.background.settled()
    return source
