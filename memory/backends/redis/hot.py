"""Hot state on Redis: one hash of values for each user, so that `Forget` is one deletion."""

import math
from collections.abc import Sequence

from memory.backends.redis.connection import RedisConnection
from memory.clock import Clock
from memory.erasure import Erasure
from memory.identity import Owner

MAX_VALUES_PER_USER = 1_000

# KEYS are the values and their expiries. Expiry is by our clock; Redis's only clears up.
_GET = """
local values = {}
for i = 2, #ARGV do
  local expiry = redis.call('ZSCORE', KEYS[2], ARGV[i])
  values[i - 1] = expiry and tonumber(expiry) > tonumber(ARGV[1])
    and redis.call('HGET', KEYS[1], ARGV[i])
end
return values
"""
_PUT = """
local now, expiry, lifetime, limit, name, value = unpack(ARGV)
redis.call('HSET', KEYS[1], name, value)
redis.call('ZADD', KEYS[2], expiry, name)
local surplus = math.max(
  redis.call('ZCOUNT', KEYS[2], '-inf', now), redis.call('ZCARD', KEYS[2]) - limit)
for _ = 1, surplus do redis.call('HDEL', KEYS[1], redis.call('ZPOPMIN', KEYS[2])[1]) end
for _, key in ipairs(KEYS) do
  if redis.call('PTTL', key) < tonumber(lifetime) then redis.call('PEXPIRE', key, lifetime) end
end
"""
_DELETE = "redis.call('HDEL', KEYS[1], ARGV[1]) redis.call('ZREM', KEYS[2], ARGV[1])"
_FORGET = "redis.call('DEL', KEYS[1], KEYS[2])"
_COUNT = """
local now, expiry, lifetime, amount = unpack(ARGV)
if tonumber(redis.call('HGET', KEYS[1], 'expiry') or 0) <= tonumber(now) then
  redis.call('HSET', KEYS[1], 'expiry', expiry, 'total', 0)
  redis.call('PEXPIRE', KEYS[1], lifetime)
end
return redis.call('HINCRBY', KEYS[1], 'total', amount)
"""


class RedisHotStore:
    def __init__(self, redis: RedisConnection, namespace: str, clock: Clock) -> None:
        self._redis = redis
        self._namespace = namespace
        self._clock = clock

    async def get(self, owner: Owner, names: Sequence[str]) -> list[bytes | None]:
        return list(await self._redis.run(_GET, self._keys(owner), self._now(), *names))

    async def put(self, owner: Owner, name: str, value: bytes, seconds: float) -> None:
        span = self._span(seconds)
        await self._redis.run(_PUT, self._keys(owner), *span, MAX_VALUES_PER_USER, name, value)

    async def delete(self, owner: Owner, name: str) -> None:
        await self._redis.run(_DELETE, self._keys(owner), name)

    async def count(self, key: str, seconds: float, amount: int = 1) -> int:
        counter = f"{self._namespace}:count:{key}"
        return int(await self._redis.run(_COUNT, [counter], *self._span(seconds), amount))

    async def forget(self, erasure: Erasure) -> None:
        await self._redis.run(_FORGET, self._keys(erasure.owner))

    def _keys(self, owner: Owner) -> list[str]:
        return [f"{self._namespace}:{part}:{{{owner.key}}}" for part in ("hot", "expiries")]

    def _now(self) -> float:
        return self._clock().timestamp()

    def _span(self, seconds: float) -> tuple[float, float, int]:
        now = self._now()
        return now, now + seconds, max(math.ceil(seconds * 1000), 1)
