"""One Redis, or a Redis Cluster, spoken to in Lua scripts, with its errors turned into ours."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache, partial
from hashlib import sha1
from typing import Any, Self

from redis import exceptions
from redis.asyncio import BlockingConnectionPool, Redis, RedisCluster
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff

from memory.backends.breaker import Breaker
from memory.errors import InvalidFile, NotPossible, StorageFull, Unavailable

Argument = str | bytes | int | float

logger = logging.getLogger(__name__)

_CONNECTIONS = 64
# Through a script, because that is how the conversations' scripts will need it.
_INFO = "return redis.call('INFO')"
_CLAIM = """
local holder = redis.call('GET', KEYS[1]) or ARGV[1]
if holder == ARGV[1] then redis.call('SET', KEYS[1], holder, 'EX', ARGV[2]) end
return holder
"""
_RELEASE = "if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('DEL', KEYS[1]) end"


class RedisConnection:
    def __init__(self, client: Redis | RedisCluster, deadline: float) -> None:
        self._client = client
        self._breaker = Breaker("Redis", deadline, partial(self._evaluate, "return 1", (), ()))

    @classmethod
    async def open(cls, url: str, deadline: float) -> Self:
        """Connect, and refuse a Redis that is set up to throw changes away."""
        # The breaker keeps the time. A script that is sent again might be applied twice.
        options: dict[str, Any] = {"socket_timeout": None, "retry": Retry(NoBackoff(), 0)}
        try:
            pool = BlockingConnectionPool.from_url(url, max_connections=_CONNECTIONS, **options)
        except ValueError as error:
            raise InvalidFile("redis_url must look like redis://:password@host:6379/0.") from error
        single = cls(Redis.from_pool(pool), deadline)
        try:
            lines = (await single.run(_INFO, ())).decode(errors="replace").splitlines()
            info = dict(line.split(":", 1) for line in lines if ":" in line)
            _check_durability(info, await single._sync_policy())
        except BaseException:
            await single.close()
            raise
        if info.get("cluster_enabled") != "1":
            return single
        await single.close()
        return cls(RedisCluster.from_url(url, **options), deadline)

    async def run(self, script: str, keys: Sequence[str], *arguments: Argument) -> Any:
        """One atomic step. Its keys must share a hash tag."""
        return await self._breaker.call(partial(self._evaluate, script, keys, arguments))

    async def claim(self, key: str, holder: str, seconds: int) -> str:
        """Take or renew a claim unless somebody else has it, and return who has it now."""
        return str((await self.run(_CLAIM, [key], holder, seconds)).decode())

    async def release(self, key: str, holder: str) -> None:
        await self.run(_RELEASE, [key], holder)

    async def close(self) -> None:
        self._breaker.close()
        await self._client.aclose()

    async def _sync_policy(self) -> str:
        async def ask() -> Any:
            with _translated_errors():
                return await self._client.config_get("appendfsync")

        # Hosted services often withhold CONFIG.
        with suppress(Unavailable):
            return str((await self._breaker.call(ask)).get("appendfsync", ""))
        return ""

    async def _evaluate(
        self, script: str, keys: Sequence[str], arguments: Sequence[Argument]
    ) -> Any:
        send: Any = self._client.execute_command
        with _translated_errors():
            try:
                return await send("EVALSHA", _digest(script), len(keys), *keys, *arguments)
            except exceptions.NoScriptError:
                return await send("EVAL", script, len(keys), *keys, *arguments)


@cache
def _digest(script: str) -> str:
    return sha1(script.encode(), usedforsecurity=False).hexdigest()


@contextmanager
def _translated_errors() -> Iterator[None]:
    try:
        yield
    except exceptions.OutOfMemoryError as error:
        raise StorageFull(
            "Redis is out of memory. Nothing was written: raise its maxmemory and try again."
        ) from error
    except (exceptions.RedisError, exceptions.RedisClusterException) as error:
        raise Unavailable(f"Redis cannot be used: {error}") from error


def _check_durability(info: dict[str, str], sync_policy: str) -> None:
    policy = info.get("maxmemory_policy", "")
    if policy.startswith("allkeys") and info.get("maxmemory") != "0":
        raise NotPossible(
            f"Redis has maxmemory-policy {policy}, so it could evict changes that are not in the "
            "records yet. Set it to noeviction."
        )
    # With everysec, Redis replies before it writes its log whenever a sync is under way.
    if info.get("aof_enabled") == "0" or sync_policy == "everysec":
        logger.warning(
            "Redis has appendonly off or appendfsync everysec: if it is killed, dialogue changes "
            "since the last snapshot can be lost. Set appendonly yes and appendfsync always."
        )
