"""`kill -9` under write load, and a count of the acknowledged writes that it lost."""

import asyncio
import random
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count

import grpc

from tests.support.dialogue import state, update
from tests.support.servers import eventually, serving_process


@dataclass
class _Writer:
    """One conversation of its own user, written to until a call fails."""

    user: str
    slots: list = field(default_factory=list)
    turns: list = field(default_factory=list)

    async def write(self, api, with_turns):
        with suppress(grpc.RpcError):
            for name in map(str, count()):
                await update(api, user_id=self.user, slots={name: "set"})
                self.slots.append(name)
                if with_turns:
                    await api.Sessions.RecordTurn(
                        user_id=self.user, session_id="trip", turn_id=name, input=f"Step {name}?"
                    )
                    self.turns.append(name)

    async def lost(self, api):
        held = await state(api, user_id=self.user)
        exported = {
            reply.record.turn.turn_id async for reply in api.Memory.Export(user_id=self.user)
        }
        recent = {turn.turn_id for turn in held.recent_turns}
        missing_turns = set(self.turns) - exported | set(self.turns[-5:]) - recent
        return len(set(self.slots) - set(held.slots)) + len(missing_turns)


async def crash_rounds(folder, rounds, redis=None, **settings):
    """Kill the server, and with `redis` that in every other round. Gives (acknowledged, lost)."""
    chance, writers = random.Random(5), []
    if redis:
        settings["redis_url"] = redis.url

    async def crash(api, kill):
        own = [_Writer(f"writer {len(writers) + number}") for number in range(4)]
        writers.extend(own)
        load = asyncio.gather(*(writer.write(api, n % 2) for n, writer in enumerate(own)))

        async def under_way():
            return all(len(writer.slots) > 1 for writer in own)

        await eventually(under_way)
        await asyncio.sleep(chance.uniform(0, 0.4))
        await asyncio.to_thread(kill)
        await load

    for _ in range(rounds // 2 if redis else rounds):
        async with serving_process(folder, **settings) as api:
            if redis:
                await crash(api, redis.kill)
                await asyncio.to_thread(redis.start)
            await crash(api, api.process.kill)
    async with serving_process(folder, **settings) as api:
        lost = sum([await writer.lost(api) for writer in writers])
    return sum(len(writer.slots) + len(writer.turns) for writer in writers), lost
